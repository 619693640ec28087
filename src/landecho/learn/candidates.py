"""Which columns may become predictors."""

import re
from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase

import numpy as np

from landecho.cloud.metric_sets import METRIC_SETS
from landecho.errors import LandechoError, choices, listing
from landecho.features.measure import COVERED
from landecho.formats.survey import Note
from landecho.formats.table import Table
from landecho.formats.zone_tables import COORDINATE_NAMES
from landecho.geo.rows import Columns
from landecho.model.model import EXTRAPOLATED

# These follow the flight or the zone's size, not the forest.
_NOT_FOREST = frozenset({"n", "ntot", "itot", "area", COVERED, EXTRAPOLATED})
_IDENTIFIER = re.compile(r"(.*[_. ])?(id|nr|no|number)([_. ].*)?|fid|objectid|index|plot|stand|cluster|column_\d+")
_BUILT_IN = frozenset(name for metric_set in METRIC_SETS.values() for name in metric_set.names)
_MOST_CANDIDATES = 2000


def chosen_names(names: Collection[str], use: Iterable[str], skip: Iterable[str]) -> list[str]:
    """Apply --use and --skip. Without --use, counts are left out."""
    wanted = _matching(names, use, "--use") or set(names) - _NOT_FOREST
    wanted -= _matching(names, skip, "--skip")
    if not wanted:
        raise LandechoError(f"No feature is left to predict from, of: {listing(names, 12)}. Check --use and --skip.")
    if len(wanted) > _MOST_CANDIDATES:
        raise LandechoError(
            f"{len(wanted):,} features are over the limit of {_MOST_CANDIDATES:,}. Narrow them with --use."
        )
    return [name for name in names if name in wanted]


def _matching(names: Collection[str], patterns: Iterable[str], option: str) -> set[str]:
    found = set()
    for pattern in patterns:
        matches = {name for name in names if name == pattern or fnmatchcase(name, pattern)}
        if not matches:
            raise LandechoError(f"{option} {pattern} matches no feature. {choices(pattern, names)}")
        found |= matches
    return found


def table_features(
    table: Table, observed: Columns, group: str | None, use: Collection[str], skip: Collection[str], note: Note
) -> Columns:
    """A table's numeric columns, less those that would let a model cheat. --use overrules the guesses."""
    numeric = [name for name in table.frame.columns if table.is_mostly_numbers(name)]
    free = [name for name in numeric if name not in observed and name != group]
    if not free:
        raise LandechoError(f"{table.name} has no numeric columns to predict from. Add some with `landecho metrics`.")
    names = chosen_names(free, use, skip)
    if not use:
        # In a table of plots with their metrics, what stands before the metrics was measured in the field.
        metrics = [position for position, name in enumerate(numeric) if name in _BUILT_IN - _NOT_FOREST]
        fieldwork = set(numeric[: metrics[0]]) if len(metrics) >= 9 else set()
        doubtful = [name for name in names if name in fieldwork or _gives_it_away(table, name, observed)]
        if doubtful:
            note(
                f"Not used as features, as they look like ids, positions or field values: {listing(doubtful, 20)}. "
                "--use overrules this."
            )
        names = [name for name in names if name not in doubtful]
        if not names:
            raise LandechoError(f"No column of {table.name} looks like a feature. Name the features with --use.")
        others = [name for name in names if name not in _BUILT_IN]
        if others:
            kind = (
                "Other candidate features than the built-in metrics"
                if len(others) < len(names)
                else "Candidate features"
            )
            note(f"{kind}: {listing(others, 30)}. Leave out any that was measured in the field with --skip.")
    return {name: table.numbers(name) for name in names}


def _gives_it_away(table: Table, name: str, observed: Columns) -> bool:
    lower = name.lower()
    if lower in COORDINATE_NAMES or _IDENTIFIER.fullmatch(lower) or lower.endswith(("_predicted", "_input")):
        return True
    values = table.numbers(name)
    both_known = (
        (values[known], target[known]) for target in observed.values() for known in [~np.isnan(values + target)]
    )
    return any(len(one) and (one == other).all() for one, other in both_known)
