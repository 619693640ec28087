"""Plot values from a field sheet, and the blank sheet."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from landecho.engine.run import Run
from landecho.errors import LandechoError, counted, listing
from landecho.features.options import one_of
from landecho.forest.plot_values import MISSING_ROWS, plot_values, shared_columns
from landecho.formats.field_sheets import blank_sheet, plot_column, read_quadrants
from landecho.formats.labels import label_keys
from landecho.formats.paths import Location, PathLike
from landecho.formats.survey import Note
from landecho.formats.table import Table
from landecho.formats.tables import VECTOR_SUFFIXES
from landecho.jobs.inputs import Inputs
from landecho.jobs.results import deliver_table, stage_file


def tally(
    sheet: Any = None,
    *,
    plots: Any = None,
    blank: bool = False,
    quadrant_area: float = 10.0,
    missing: str | None = None,
    encoding: str | None = None,
    output: PathLike | None = None,
    overwrite: bool = False,
    quiet: bool = False,
) -> Any:
    """Hd, Ht, Nt, Nd and the species' shares for each plot of a field sheet, joined to the `plots` if they are given.

    With `blank`, an empty sheet for those plots instead. Returns a data frame, or the summary when `output` is given.
    """
    if blank == (sheet is not None):
        raise LandechoError("Give either a field sheet to tally, or --blank for an empty one.")
    if not 0.1 <= quadrant_area <= 10_000:
        raise LandechoError(f"--quadrant-area must be from 0.1 to 10,000 square metres, not {quadrant_area:g}.")
    missing = missing and one_of(missing, MISSING_ROWS, "--missing")
    with Run(quiet=quiet) as run:
        inputs = Inputs(run, None, None, encoding)
        given, positions = (None if each is None else inputs.table(each) for each in (sheet, plots))
        has_shapes = given and positions and positions.geometries is not None
        if Path(output or "").suffix.lower() in VECTOR_SUFFIXES and not has_shapes:
            raise LandechoError(f"{output} needs a sheet, and --plots from a vector file. Write CSV or Excel instead.")
        draft = stage_file(inputs, output, overwrite, raster=False)
        if given is None:
            names = positions.frame[_name_column(positions)] if positions else pd.Series([1])
            return deliver_table(_table(blank_sheet(names), None), {}, draft, run, {"plots": len(names)})
        quadrants = read_quadrants(given, run.note)
        values = plot_values(quadrants, quadrant_area, missing, run.note)
        table = _table(pd.concat([quadrants.names, shared_columns(quadrants, run.note)], axis=1), given.path)
        findings = [f"Tallied {counted(len(given), 'quadrant')} on {counted(len(table), 'plot')}."]
        table = _joined(table, positions, run.note) if positions else table
        return deliver_table(table, values, draft, run, {"plots": len(table), "findings": findings})


def _table(frame: pd.DataFrame, path: Location | None) -> Table:
    return Table(frame, path, np.arange(1, len(frame) + 1))


def _name_column(plots: Table) -> str:
    keys = pd.Series(label_keys(plots, column := plot_column(plots)))
    if len(wrong := plots.lines[keys.duplicated() | (keys == "")]):
        raise LandechoError(f"{plots.name}, row {listing(wrong)}: {column} is empty or repeated. Name each plot once.")
    return column


def _joined(tallied: Table, plots: Table, note: Note) -> Table:
    """In the sheet's order. Of columns in both, the sheet's value counts where it has one."""
    own, theirs = str(tallied.frame.columns[0]), _name_column(plots)
    rows = pd.Index(label_keys(plots, theirs)).get_indexer(label_keys(tallied, own))
    if (rows < 0).any():
        raise LandechoError(
            f"Plot {listing(tallied.frame[own][rows < 0])} of {tallied.name} is not in {plots.name}. Check the names."
        )
    if len(left := np.setdiff1d(np.arange(len(plots)), rows)):
        note(f"Plot {listing(plots.frame[theirs].iloc[left])} of {plots.name} is not on the sheet, and was left out.")
    frame = plots.frame.iloc[rows].reset_index(drop=True)
    for name, column in tallied.frame.drop(columns=own).items():
        both = plots.find(name)
        frame[both or name] = (
            column.astype(object).where(column.notna(), frame[both]).infer_objects() if both else column
        )
    return replace(
        _table(frame, plots.path),
        geometries=None if plots.geometries is None else plots.geometries[rows],
        crs=plots.crs,
    )
