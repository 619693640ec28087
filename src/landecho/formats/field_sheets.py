"""Field sheets of quadrant counts and sample heights, as crews type them."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from landecho.errors import LandechoError, counted, listing
from landecho.formats.labels import label_keys
from landecho.formats.numbers import parse_number
from landecho.formats.sheets import SUMMARY_ROW
from landecho.formats.survey import Note
from landecho.formats.table import Table

SPECIES = ("spruce", "pine", "broadleaf")
SUBPLOT_NAMES, QUADRANTS = ("N", "E", "S", "W"), 4
MOST_CROP_TREES, LEAST_HEIGHT = 2, 0.5  # in a quadrant; metres
PLACES = ("plot", "subplot", "quadrant")
COUNTS = tuple(f"{kind}_{species}" for kind in ("total", "crop") for species in SPECIES)
HEIGHTS, GROWTHS = ("height", "crop_height"), ("growth", "crop_growth")

_METRES = {"dm": 0.1, "cm": 0.01, "m": 1.0}
_MOST_STEMS, _MOST_HEIGHT, _MOST_SHOWN = 500, 50.0, 8
_DITTO = ("", '"', "''", "〃", "»", '-"-')
_SYNONYMS = {
    "plot": "plot flate prøveflate",
    "subplot": "subplot sub delflate",
    "quadrant": "quadrant quad kvadrant",
    "spruce": "spruce gran",
    "pine": "pine furu",
    "broadleaf": "broadleaf broadleaves broadleaved deciduous birch lauv løv bjørk",
    "crop": "crop nd hd dominant",
    "height": "height h høyde",
    "growth": "growth increment tilvekst",
    "": "total totalt tot all nt n count stems tree trees first counted sample id nr no number name of in",
}
_MEANINGS = {word: meaning for meaning, words in _SYNONYMS.items() for word in words.split()}
_ROLES = {frozenset(role.split("_")) - {"total"}: role for role in (*PLACES, *COUNTS, *HEIGHTS, *GROWTHS)}
_ROLES[frozenset({"plot", "subplot"})] = "subplot"  # as in sub-plot


class Quadrants(NamedTuple):
    """An entry for each row. Of the two in `counts`, `heights` and `growths`, the second is of crop trees."""

    table: Table  # with the columns that are not the sheet's own
    names: pd.Series  # of the plots, in the sheet's order
    plots: np.ndarray  # positions in `names`
    counts: np.ndarray  # by kind, species and row; NaN where the cell is empty
    heights: np.ndarray  # metres
    growths: np.ndarray


def plot_column(table: Table) -> str:
    if name := next((name for name in table.frame.columns if _role(name)[0] == "plot"), None):
        return name
    raise LandechoError(f"{table.name} has no column of plot names. Call one `plot`, of: {listing(table.frame, 12)}.")


def read_quadrants(table: Table, note: Note) -> Quadrants:
    """All faulty rows are named at once."""
    columns, units = _columns(table)
    table = _without_sums(table, [columns[role] for role in PLACES], note)
    faults: list[tuple[int, str]] = []
    plots, first_rows = _places(table, columns, faults)
    values = {role: _numbers(table, columns.get(role), faults) for role in (*COUNTS, *HEIGHTS, *GROWTHS)}
    counts = np.reshape([values[role] for role in COUNTS], (2, len(SPECIES), -1))
    heights, growths = (np.array([values[role] * units.get(role, 1) for role in each]) for each in (HEIGHTS, GROWTHS))
    heights[heights == 0] = np.nan
    growths[1] = growths[1] if "crop_growth" in columns else growths[0]
    # A cell that cannot be read would make its neighbours look wrong too.
    unread = {row for row, _ in faults}
    faults += [fault for fault in _implausible(columns, counts, heights, growths) if fault[0] not in unread]
    if faults:
        shown = " ".join(f"Row {table.lines[row]}: {text}." for row, text in sorted(faults)[:_MOST_SHOWN])
        later = np.unique([table.lines[row] for row, _ in sorted(faults)[_MOST_SHOWN:]])
        more = f" See also row {listing(later, 20)}." if len(later) else ""
        raise LandechoError(f"{table.name} has {counted(len(faults), 'fault')} to correct. {shown}{more}")
    others = Table(table.frame.drop(columns=list(columns.values())), table.path, table.lines, table.decimal)
    names = table.frame[columns["plot"]].iloc[first_rows].reset_index(drop=True).convert_dtypes()
    return Quadrants(others, names, plots, counts, heights, growths)


def blank_sheet(names: pd.Series) -> pd.DataFrame:
    places = pd.MultiIndex.from_product([names, SUBPLOT_NAMES, range(1, QUADRANTS + 1)], names=PLACES)
    empty = [*COUNTS, *(f"{role}_dm" for role in (*HEIGHTS, "growth")), "tending"]
    return places.to_frame(index=False).assign(**dict.fromkeys(empty, np.nan))


def _role(heading: str) -> tuple[str | None, float]:
    """What a column holds, in any order of words, and its unit in metres."""
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", heading).casefold())
    meanings = {_MEANINGS.get(word, word) for word in words if word not in _METRES}
    if {"ht", "hd"} & set(words):
        meanings = meanings - {"ht"} | {"height"}
    return _ROLES.get(frozenset(meanings - {""})), next((_METRES[word] for word in words if word in _METRES), 0.1)


def _columns(table: Table) -> tuple[dict[str, str], dict[str, float]]:
    columns: dict[str, str] = {}
    units: dict[str, float] = {}
    for heading in table.frame.columns:
        role, unit = _role(heading)
        if role in columns:
            raise LandechoError(f"{table.name} has both {columns[role]!r} and {heading!r} for {role}. Keep one.")
        if role:
            columns[role], units[role] = heading, unit
    if missing := [role for role in (*PLACES, *COUNTS, *HEIGHTS) if role not in columns]:
        raise LandechoError(
            f"{table.name} has no column for {listing(missing, 11)}, among: {listing(table.frame, 15)}. Head the "
            "columns as `landecho tally --blank -o sheet.xlsx` does, in one row."
        )
    return columns, units


def _without_sums(table: Table, headings: list[str], note: Note) -> Table:
    is_sum = np.any([[bool(SUMMARY_ROW.fullmatch(key)) for key in table.keys(name)] for name in headings], axis=0)
    if is_sum.any():
        note(f"Took row {listing(table.lines[is_sum])} of {table.name} for sums, and left them out.")
    return Table(table.frame[~is_sum], table.path, table.lines[~is_sum], table.decimal)


def _places(table: Table, columns: dict[str, str], faults: list[tuple[int, str]]) -> tuple[np.ndarray, list[int]]:
    """Each row's plot, and each plot's first row. A plot or subplot that is not written is that of the row above."""
    first_rows: dict[str, int] = {}
    seen: dict[tuple[str, str, str], int] = {}
    plots, plot, subplot = [], "", ""
    for row, (named, part, quadrant) in enumerate(
        zip(*(label_keys(table, columns[role]) for role in PLACES), strict=True)
    ):
        if named not in _DITTO and named != plot:
            plot, subplot = named, ""
        subplot = subplot if part in _DITTO else part
        place = plot, subplot, quadrant
        if not all(place):
            faults.append((row, f"{columns[PLACES[place.index('')]]} is empty"))
        elif seen.setdefault(place, row) != row:
            faults.append((row, f"the plot, subplot and quadrant are those of row {table.lines[seen[place]]}"))
        plots.append(first_rows.setdefault(plot, row))
    return np.unique(plots, return_inverse=True)[1], list(first_rows.values())


def _numbers(table: Table, heading: str | None, faults: list[tuple[int, str]]) -> np.ndarray:
    values = np.full(len(table), np.nan)
    if heading is None or pd.api.types.is_numeric_dtype(table.frame[heading]):
        return table.numbers(heading) if heading else values
    for row, text in enumerate(table.keys(heading)):
        try:
            values[row] = parse_number(text, table.decimal)
        except ValueError as problem:
            faults.append((row, f"{heading} {text[:20]!r} {str(problem).split('.')[0]}"))
    return values


def _implausible(
    columns: dict[str, str], given: np.ndarray, heights: np.ndarray, growths: np.ndarray
) -> list[tuple[int, str]]:
    counts = np.nan_to_num(given)
    checks = [
        (
            (values < 0) | (values > _MOST_STEMS) | (values % 1 != 0),
            f"{columns[role]} is no count from 0 to {_MOST_STEMS}",
        )
        for role, values in zip(COUNTS, counts.reshape(len(COUNTS), -1), strict=True)
    ]
    checks += [
        (
            crop > np.maximum(total, 0),
            f"{columns[f'crop_{name}']} is above {columns[f'total_{name}']}, which includes it",
        )
        for name, total, crop in zip(SPECIES, *counts, strict=True)
    ]
    checks.append((counts[1].sum(axis=0) > MOST_CROP_TREES, f"there are more than {MOST_CROP_TREES} crop trees"))
    for role, trees, height, growth in zip(HEIGHTS, counts.any(axis=1), heights, growths, strict=True):
        name, outside = columns[role], (height < LEAST_HEIGHT - 1e-9) | (height > _MOST_HEIGHT)
        checks += [
            (
                outside,
                f"{name} is not from {LEAST_HEIGHT:g} to {_MOST_HEIGHT:g} m (in dm, unless the heading says m or cm)",
            ),
            (~trees & (height > 0), f"{name} is given, but no such tree is counted"),
            (~outside & ((growth < 0) | (growth > height)), f"the growth is negative, or more than {name}"),
        ]
    return [(row, text) for wrong, text in checks for row in np.flatnonzero(wrong).tolist()]
