"""From the quadrants of a field sheet to the values of its plots."""

import numpy as np
import pandas as pd

from landecho.errors import LandechoError, listing
from landecho.formats.field_sheets import QUADRANTS, SPECIES, SUBPLOT_NAMES, Quadrants
from landecho.formats.labels import label_keys
from landecho.formats.survey import Note
from landecho.geo.rows import Columns

MISSING_ROWS = ("empty", "skipped")


def plot_values(sheet: Quadrants, quadrant_area: float, missing: str | None, note: Note) -> Columns:
    """Stems per hectare, heights in metres weighted by the quadrants' counts, and the species' shares of all stems."""

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(sheet.plots, values, len(sheet.names))

    quadrants, visited = _quadrants(sheet, missing, note), total(np.isfinite(sheet.counts).any(axis=(0, 1))) > 0
    if not visited.any():
        raise LandechoError(f"{sheet.table.name} has no counts. Fill it in first.")
    if not visited.all():
        note(f"Plot {listing(sheet.names[~visited])} has no counts, so no values. Write 0 where there were no trees.")
    per_hectare, counts = np.where(visited, 10_000 / quadrant_area / quadrants, np.nan), np.nan_to_num(sheet.counts)
    heights, stems = {}, {}
    for kind, by_species, height, growth in zip("td", counts, sheet.heights, sheet.growths, strict=True):
        trees = by_species.sum(axis=0)
        if len(unmeasured := sheet.table.lines[(trees > 0) & np.isnan(height)]):
            note(f"Row {listing(unmeasured)} has trees but no height for H{kind}, so the plot's other rows give it.")
        weights = trees * np.isfinite(height)
        at_scan = np.nan_to_num(height) - _growth(sheet, growth, weights > 0, note)
        heights[f"H{kind}"] = _ratio(total(weights * at_scan), total(weights))
        stems[f"N{kind}"] = total(trees) * per_hectare
        stems |= {f"N{kind}_{name}": total(each) * per_hectare for name, each in zip(SPECIES, by_species, strict=True)}
    shares = {f"share_{name}": _ratio(stems[f"Nt_{name}"], stems["Nt"]) for name in SPECIES}
    values = {"Hd": heights["Hd"], "Ht": heights["Ht"], "Nt": stems["Nt"], "Nd": stems["Nd"]} | stems | shares
    return {name: column.round(10) for name, column in values.items()} | {"quadrants": quadrants * visited}


def shared_columns(sheet: Quadrants, note: Note) -> pd.DataFrame:
    """The sheet's other columns that have one value for each plot, on any or all of its rows."""
    shared = {}
    for name, column in sheet.table.frame.items():
        keys = pd.Series(label_keys(sheet.table, name))
        kinds = keys.where(keys != "").groupby(sheet.plots).nunique().to_numpy()
        if kinds.max() > 1:
            note(f"Left out the column {name}, as it has several values in plot {listing(sheet.names[kinds > 1])}.")
        elif kinds.any():
            shared[name] = column.where((keys != "").to_numpy()).groupby(sheet.plots).first()
    return pd.DataFrame(shared, index=sheet.names.index)


def _quadrants(sheet: Quadrants, missing: str | None, note: Note) -> np.ndarray:
    """How many each plot has. A quadrant without a row may have been empty or skipped, and only the crew knows."""
    rows, usual = np.bincount(sheet.plots), QUADRANTS * len(SUBPLOT_NAMES)
    if rows.max() > usual and (np.ptp(rows) or rows.max() % QUADRANTS):
        raise LandechoError(
            f"In {sheet.table.name}, plot {listing(sheet.names[rows > usual])} has more than {usual} rows, from row "
            f"{sheet.table.lines[np.argmax(rows[sheet.plots] > usual)]}. Check the names of plots and subplots."
        )
    if missing:
        return np.maximum(rows, usual) if missing == "empty" else rows
    if np.ptp(rows) or rows[0] % QUADRANTS:
        short = np.flatnonzero(rows < usual)
        first = sheet.table.lines[np.unique(sheet.plots, return_index=True)[1]]
        which = listing(f"{sheet.names[plot]} ({rows[plot]} from row {first[plot]})" for plot in short)
        raise LandechoError(
            f"In {sheet.table.name}, plot {which} has fewer than {usual} rows. Add the rest, or say what quadrants "
            "without a row were with --missing empty or --missing skipped."
        )
    if rows[0] != usual:
        note(f"Every plot has {rows[0]} quadrants and not {usual}, and was tallied on their area.")
    return rows


def _growth(sheet: Quadrants, given: np.ndarray, needed: np.ndarray, note: Note) -> np.ndarray:
    """A tree without one gets its plot's mean."""
    means = pd.Series(given).groupby(sheet.plots).transform("mean").to_numpy()
    if np.isfinite(given).any() and len(without := np.unique(sheet.plots[needed & np.isnan(means)])):
        note(f"Plot {listing(sheet.names[without])} has no growth, so nothing was subtracted from its heights.")
    return np.nan_to_num(np.where(np.isnan(given), means, given))


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.where(whole > 0, whole, np.nan)
