"""What is to be modelled, settled against the table of plots before any point is read."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import shapely

from landecho.engine.run import Run
from landecho.errors import counted, listing
from landecho.forest.tending import Tended, with_tending
from landecho.forest.tending_options import TendingOptions
from landecho.formats.labels import label_keys
from landecho.formats.table import Table
from landecho.geo.lattice import TICKS
from landecho.geo.rows import Columns
from landecho.learn.folds import places
from landecho.learn.plots import Plots, observed_values
from landecho.learn.quantities import Training, fit_quantities, with_test
from landecho.learn.targets import Targets
from landecho.model.attributes import Attributes

_VERY_NEAR, _NEAR, _WIDEST_STAND = 30.0, 100.0, 1000.0  # metres


class Measured(NamedTuple):
    """Plots with what the scan says of them."""

    table: Table
    features: Columns
    usable: np.ndarray
    outlines: np.ndarray | None = None
    centres: np.ndarray | None = None
    stands: np.ndarray | None = None  # the one that each lies in, or -1


class Outcome(NamedTuple):
    training: Training
    tended: Tended | None

    @property
    def held_out(self) -> Columns:
        columns = {f"{name}_predicted": values for name, values in self.training.held_out.items()}
        return columns | (self.tended.held_out if self.tended else {})


@dataclass(frozen=True)
class Study:
    targets: Targets
    group: str | None
    attributes: Attributes
    covariates: tuple[str, ...]
    strata: str | None
    tending: TendingOptions
    run: Run

    def fit(
        self, given: Measured, test: Measured | None, candidates: Collection[str], anchors: Collection[str] = ()
    ) -> Outcome:
        plots = self._plots(given, candidates, anchors)
        training = fit_quantities(plots, self.targets, self.run.messages, self.run.map)
        training = replace(training, model=replace(training.model, attributes=self.attributes))
        if test is not None:
            self._note_shared_places(given, test)
            training = with_test(training, self._plots(test, candidates, anchors), self.targets)
        if self.tending.tending is None:
            return Outcome(training, None)
        tended = with_tending(training, self.targets, self.tending, self.run.messages)
        return Outcome(tended.training, tended)

    def _plots(self, given: Measured, candidates: Collection[str], anchors: Collection[str]) -> Plots:
        table, usable, note = given.table, given.usable, self.run.note
        observed = {
            name: observed_values(table, table.column(name, "--target"), usable, note) for name in self.targets.rules
        }
        attributes = self.attributes.read(table)
        for column in self.attributes.columns:
            if len(gaps := np.flatnonzero(usable & np.isnan(attributes[self.attributes.features_from(column)[0]]))):
                note(f"No known {column} for {listing(table.labels(gaps))} of {table.name}, so they get the usual one.")
        classes = self.attributes.features_from(*self.attributes.levels)
        if lone := [name for name in classes if np.nansum(attributes[name]) == 1]:
            note(f"Only one plot of {table.name} has {listing(lone)}. Check the spelling.")
        group = self.group and table.find(self.group)
        groups = label_keys(table, group) if group else None
        if groups is not None and len(blank := np.flatnonzero(groups == "")):
            note(f"No {group} for {listing(table.labels(blank))}. Each is a group of its own.")
        clusters = places(len(table), groups, group, None).numbers
        covariates = self.attributes.features_from(*self.covariates)
        strata = self.attributes.features_from(self.strata) if self.strata else ()
        return Plots(
            table=table,
            observed=observed,
            features=given.features | attributes,
            usable=usable,
            candidates=tuple(dict.fromkeys([*candidates, *covariates])),
            anchors=(*anchors, *covariates, *strata),
            strata=strata,
            places=places(len(table), groups, group, given.outlines),
            clusters=clusters,
            neighbours=_neighbours(given, clusters if group else None),
        )

    def _note_shared_places(self, given: Measured, test: Measured) -> None:
        shared = np.zeros(len(test.table), bool)
        if given.outlines is not None and test.outlines is not None:
            shared[shapely.STRtree(given.outlines).query(test.outlines, predicate="intersects")[0]] = True
        if self.group and (column := test.table.find(self.group)):
            keys = label_keys(test.table, column)
            shared |= np.isin(keys, label_keys(given.table, self.group)) & (keys != "")
        if len(rows := np.flatnonzero(shared)):
            self.run.note(
                f"The test is not independent for {counted(len(rows), 'plot')} of {test.table.name} that overlap the "
                f"model's plots or share a group with them: {listing(test.table.labels(rows))}."
            )


def _neighbours(given: Measured, groups: np.ndarray | None) -> np.ndarray:
    """Pairs of plots in one stand. A pair from two stands would make stands look surer than they are.

    Plots outside the known stands count if they are near each other in one group, or very near without groups.
    """
    if given.centres is None:
        return np.empty((2, 0), int)
    points = np.where(np.isfinite(given.centres).all(axis=1), shapely.points(given.centres), np.array(None))
    stands = np.full(len(points), -1) if given.stands is None else given.stands
    units = stands if groups is None else np.where(stands < 0, -1 - groups, stands)
    reach = np.where(stands < 0, _VERY_NEAR if groups is None else _NEAR, _WIDEST_STAND) * TICKS
    pairs = shapely.STRtree(points).query(points, predicate="dwithin", distance=reach)
    return pairs[:, (pairs[0] != pairs[1]) & (units[pairs[0]] == units[pairs[1]])]
