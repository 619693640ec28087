"""Field plots with their features, and the checks that their values can be modelled."""

from dataclasses import dataclass, field
from itertools import compress

import numpy as np

from landecho.errors import LandechoError, counted, listing
from landecho.formats.survey import Note
from landecho.formats.table import Table
from landecho.geo.rows import Columns
from landecho.learn.design import Design
from landecho.learn.folds import Places
from landecho.model.model import matrix

FEWEST_PLOTS = 5


@dataclass(frozen=True)
class Plots:
    """Every array has an entry for each row of `table`. A target is NaN where the plot cannot be used for it."""

    table: Table
    observed: Columns
    features: Columns
    usable: np.ndarray  # the rows that have features
    candidates: tuple[str, ...]
    anchors: tuple[str, ...]  # features that tell whether a zone is like the plots, even if no equation uses them
    strata: tuple[str, ...]  # features that mark one each
    places: Places
    clusters: np.ndarray  # names, from --group; each plot's own without it
    neighbours: np.ndarray = field(default_factory=lambda: np.empty((2, 0), int))  # pairs of rows in one stand

    @property
    def measured(self) -> np.ndarray:
        """The rows that have a value for some target."""
        return np.flatnonzero(np.any([~np.isnan(values) for values in self.observed.values()], axis=0))

    def rows_with(self, target: str, among: np.ndarray | None = None) -> np.ndarray:
        rows = np.arange(len(self.table)) if among is None else among
        return rows[~np.isnan(self.observed[target][rows])]

    def design(self, values: np.ndarray, rows: np.ndarray, names: tuple[str, ...] | None = None) -> Design:
        """A feature that over half of these rows lack is no candidate."""
        offered = self.candidates if names is None else names
        known = np.isfinite(features := matrix(self.features, offered, rows)).mean(axis=0) >= 0.5
        return Design(features[:, known], tuple(compress(offered, known)), values[rows], self.places.numbers[rows])


def observed_values(table: Table, target: str, usable: np.ndarray, note: Note) -> np.ndarray:
    values = table.numbers(target)
    if len(missing := np.flatnonzero(usable & np.isnan(values))):
        note(f"Left out {counted(len(missing), 'row')} with no {target}: {listing(table.labels(missing))}.")
    known = values[~np.isnan(values)]
    unlikely = [-1, -9] if len(known) and np.median(known) > 10 else []
    codes = np.flatnonzero(np.isin(values, (-99, -999, -9999, -99999, *unlikely)))
    if len(codes) and (np.delete(values, codes) < 0).sum() == 0:
        raise LandechoError(
            f"{table.name}, row {table.lines[codes[0]]}: {target} is {values[codes[0]]:g}, which looks like a code "
            "for a missing value. Leave such cells empty."
        )
    if len(negative := np.flatnonzero(usable & (values < 0))) == 1:
        note(f"{target} is negative only for {table.labels(negative)[0]}, so predictions can be too.")
    return np.where(usable, values, np.nan)


def require_enough(plots: Plots) -> None:
    name = plots.table.name
    for target, values in plots.observed.items():
        if len(rows := plots.rows_with(target)) < FEWEST_PLOTS:
            raise LandechoError(
                f"{name} has {counted(len(rows), 'plot')} with both {target} and features. "
                f"A model needs at least {FEWEST_PLOTS}: add plots."
            )
        if np.ptp(values[rows]) == 0:
            raise LandechoError(f"{target} is {values[rows[0]]:g} in every plot of {name}. Choose another --target.")
