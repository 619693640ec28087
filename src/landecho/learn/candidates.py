"""Which columns may become predictors."""

import re
from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase

import numpy as np

from landecho.cloud.metric_sets import METRIC_SETS
from landecho.errors import LandechoError, choices, listing
from landecho.features.measure import COVERED
from landecho.formats.geometries import COORDINATE_NAMES
from landecho.formats.survey import Note
from landecho.formats.table import Table
from landecho.geo.rows import Columns
from landecho.model.model import EXTRAPOLATED, without_nodata

# These follow the flight or the zone's size, not the forest.
NOT_FOREST = frozenset({"n", "ntot", "itot", "area", COVERED, EXTRAPOLATED})
_IDENTIFIER = re.compile(
    r"(.*[_. ])?(id|nr|no|number)([_. ].*)?|(f|o|object|poly|polygon|plot|roi)id|column_\d+|unnamed: \d+"
    r"|index|plot|stand|cluster|polygon|poly|roi|patch|segment|group|fold"
)
_PLACE = re.compile(r"site|field|parcel|object|crown|tree|sample|region|location|name")
_KIND = re.compile(r"class|type|species|label|cover|categor|code|descr|genus|use")
_PIXEL = frozenset({"row", "col", "column"})
_RESULTS = re.compile(rf"{COVERED}|{EXTRAPOLATED}|confidence|probability_.*")
_BUILT_IN = frozenset(name for metric_set in METRIC_SETS.values() for name in metric_set.names)
_MOST_CANDIDATES = 2000


def chosen_names(
    names: Collection[str], use: Iterable[str], skip: Iterable[str], unless_used: Collection[str] = NOT_FOREST
) -> list[str]:
    """Apply --use and --skip. Without --use, counts are left out."""
    wanted = matching(names, use, "--use") or set(names) - set(unless_used)
    wanted -= matching(names, skip, "--skip")
    if not wanted:
        raise LandechoError(f"No feature is left to predict from, of: {listing(names, 12)}. Check --use and --skip.")
    if len(wanted) > _MOST_CANDIDATES:
        raise LandechoError(
            f"{len(wanted):,} features are over the limit of {_MOST_CANDIDATES:,}. Narrow them with --use."
        )
    return [name for name in names if name in wanted]


def matching(names: Collection[str], patterns: Iterable[str], option: str) -> set[str]:
    found = set()
    for pattern in patterns:
        matches = {name for name in names if name == pattern or fnmatchcase(name, pattern)}
        matches = matches or {name for name in names if fnmatchcase(name.lower(), pattern.lower())}
        if not matches:
            raise LandechoError(f"{option} {pattern} matches no feature. {choices(pattern, names)}")
        found |= matches
    return found


def table_features(
    table: Table,
    observed: Columns,
    taken: Collection[str | None],
    use: Collection[str],
    skip: Collection[str],
    note: Note,
) -> Columns:
    """A table's numeric columns, less those that would let a model cheat. --use overrules the guesses."""
    numeric = _numeric_columns(table, [*observed, *taken])
    names = chosen_names(numeric, use, skip)
    if not use:
        # In a table of plots with their metrics, what stands before the metrics was measured in the field.
        metrics = [position for position, name in enumerate(numeric) if name in _BUILT_IN - NOT_FOREST]
        fieldwork = set(numeric[: metrics[0]]) if len(metrics) >= 9 else set()
        doubtful = [name for name in names if name in fieldwork or _gives_it_away(table, name, observed)]
        names = _without(names, doubtful, table, "field values", note)
        others = [name for name in names if name not in _BUILT_IN]
        if others:
            kind = (
                "Other candidate features than the built-in metrics"
                if len(others) < len(names)
                else "Candidate features"
            )
            note(f"{kind}: {listing(others, 30)}. Leave out any that was measured in the field with --skip.")
    return {name: table.numbers(name) for name in names}


def class_features(
    table: Table,
    classes: np.ndarray,
    taken: Collection[str | None],
    use: Collection[str],
    skip: Collection[str],
    note: Note,
    polygons: str | None = None,
) -> Columns:
    """As `table_features`, for `classes`, which are -1 where a row has none. `polygons` is a column of ids."""
    names = chosen_names(_numeric_columns(table, taken), use, skip, ())
    given = {name: table.numbers(name) for name in names}
    columns = {name: without_nodata(values) for name, values in given.items()}
    if not use:
        doubtful = [
            name
            for name, values in columns.items()
            if name == polygons
            or name.lower() in _PIXEL
            or _is_bookkeeping(name)
            or _counts_the_rows(values)
            or _follows_from(classes, values)
        ]
        names = _without(names, doubtful, table, "class codes", note)
    if coded := [name for name in names if np.isnan(columns[name]).sum() > np.isnan(given[name]).sum()]:
        note(f"Nodata codes such as -9999 were read as missing values in {listing(coded, 12)}.")
    return {name: columns[name] for name in names}


def polygon_column(table: Table, classes: np.ndarray, taken: Collection[str | None]) -> str | None:
    """An id that several rows share, always of one class, as in a table of the pixels of polygons."""
    known = classes >= 0
    named = [name for name in table.frame.columns if _IDENTIFIER.fullmatch(name.lower())]
    others = [name for name in table.frame.columns if name not in (*named, *taken) and _may_be_id(table, name)]
    for name in named + others:
        ids, numbers = np.unique(table.keys(name)[known], return_inverse=True)
        pairs = np.unique(numbers * (classes.max() + 1) + classes[known])
        if (classes.max() + 1) * (1 if name in named else 2) < len(ids) == len(pairs) <= known.sum() / 1.5:
            return name
    return None


def _may_be_id(table: Table, name: str) -> bool:
    """Text that is no finer kind of class, or whole numbers that name a place or come in one run of rows each."""
    column = table.frame[name]
    if _KIND.search(name.lower()) or column.isna().mean() > 0.5:
        return False
    if column.dtype.kind == "f":
        return bool(_PLACE.fullmatch(name.lower()))
    if _PLACE.fullmatch(name.lower()) or not table.is_mostly_numbers(name):
        return True
    values = table.numbers(name)
    return not (values % 1).any() and np.count_nonzero(np.diff(values)) + 1 == len(np.unique(values)) <= len(values) / 5


def _numeric_columns(table: Table, taken: Collection[str | None]) -> list[str]:
    names = [name for name in table.frame.columns if name not in taken and table.is_mostly_numbers(name)]
    if not names:
        raise LandechoError(f"{table.name} has no numeric columns to predict from. Add some with `landecho metrics`.")
    return names


def _without(names: list[str], doubtful: list[str], table: Table, kind: str, note: Note) -> list[str]:
    if doubtful:
        note(
            f"Not used as features, as they look like ids, positions or {kind}: {listing(doubtful, 20)}. "
            "--use overrules this."
        )
    if len(doubtful) == len(names):
        raise LandechoError(f"No column of {table.name} looks like a feature. Name the features with --use.")
    return [name for name in names if name not in doubtful]


def _is_bookkeeping(name: str) -> bool:
    lower = name.lower()
    is_result = _RESULTS.fullmatch(lower) or lower.endswith(("_predicted", "_input"))
    return bool(lower in COORDINATE_NAMES or _IDENTIFIER.fullmatch(lower) or is_result)


def _counts_the_rows(values: np.ndarray) -> bool:
    return len(values) >= 10 and bool((values % 1 == 0).all() and (np.diff(values) > 0).all())


def _follows_from(classes: np.ndarray, values: np.ndarray) -> bool:
    """Whether each class has one value throughout, and not all the same."""
    known = (classes >= 0) & ~np.isnan(values)
    pairs, present = np.unique(classes[known] + 1j * values[known]), np.unique(classes[known])
    return len(pairs) == len(present) < int(known.sum()) / 2 and len(np.unique(pairs.imag)) > 1


def _gives_it_away(table: Table, name: str, observed: Columns) -> bool:
    if _is_bookkeeping(name):
        return True
    values = table.numbers(name)
    both_known = (
        (values[known], target[known]) for target in observed.values() for known in [~np.isnan(values + target)]
    )
    return any(len(one) and (one == other).all() for one, other in both_known)
