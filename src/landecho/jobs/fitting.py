"""What `train` and `inventory` share: from plots, or from a table of features, to a validated model."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from landecho.engine.run import Run
from landecho.errors import LandechoError, counted, listing
from landecho.features.measure import COVERED
from landecho.features.options import Names, filled, names_in
from landecho.features.source import Source
from landecho.forest.stands import ADVICE, AREA, TENDING_SHARE
from landecho.forest.tending_options import TendingOptions, verdicts
from landecho.formats.labels import label_keys
from landecho.formats.table import Table
from landecho.formats.zone_tables import PlacedZones
from landecho.geo.grid import SMALLEST_CELL, Grid
from landecho.geo.rows import Columns
from landecho.jobs.study import Measured, Outcome, Study
from landecho.learn.candidates import NOT_FOREST, chosen_names, table_features
from landecho.learn.quantity_methods import Method
from landecho.learn.target_rules import Assignments, columns_named, target_rules
from landecho.learn.targets import Targets
from landecho.model.attributes import Attributes
from landecho.model.model import EXTRAPOLATED, Model, describable
from landecho.model.tending_rule import TENDING_BANDS

_LEAST_COVERED = 0.5
_GROUP_NAME = re.compile(r"(cluster|stand|site|group|tract)([_. ]?(id|nr|no|number|name))?", re.IGNORECASE)


@dataclass(frozen=True)
class Fitting:
    method: Method
    tending: TendingOptions
    target: Names
    group: str | None = None
    use: Names | None = None
    skip: Names | None = None
    per_hectare: Names | None = None
    cap: Assignments = None
    parts: Assignments = None
    weight: Assignments = None
    covariates: Names | None = None
    strata: str | None = None

    @classmethod
    def from_options(cls, options: dict[str, Any]) -> "Fitting":
        names = ("method", "max_predictors", "criterion", "transform", "search", "folds", "seed")
        method = Method.from_options(*(options[name] for name in names))
        return filled(cls, options, method=method, tending=filled(TendingOptions, options).checked())

    def study(self, table: Table, site: str | None, run: Run) -> Study:
        """`site` is the column of site index that the model of tending may use."""
        rules = target_rules(table, self.target, self.per_hectare, self.cap, self.parts, self.weight, run.note)
        own = {EXTRAPOLATED, COVERED, AREA, *(f"{name}_{end}" for name in rules for end in ("se", "total"))}
        if reserved := set(rules) & (
            own | ({ADVICE, TENDING_SHARE, *TENDING_BANDS} if self.tending.tending else set())
        ):
            raise LandechoError(f"The outputs have a column {min(reserved)} of their own. Rename it in {table.name}.")
        covariates = tuple(columns_named(table, names_in(self.covariates), "--covariates"))
        strata, tending = (
            self.strata and table.column(self.strata, "--strata"),
            self.tending.in_table(table, rules, site, run.note),
        )
        sites = [tending.site_column] if tending.site_column else []
        if both := {*covariates, strata, *sites} & {*rules, tending.tending} - {None}:
            raise LandechoError(f"{both.pop()} cannot be predicted and also help to predict. Name it only once.")
        if strata in sites:
            raise LandechoError(f"{strata} is the site index for tending. For --strata, copy it to another column.")
        # Reading them now names a bad cell before the long work.
        for name in (*rules, *sites):
            table.numbers(name)
        if tending.tending:
            verdicts(table, tending.tending)
        attributes = Attributes.of(table, dict.fromkeys([*covariates, *sites]), strata)
        group = self.group and table.column(self.group, "--group")
        if not group and (column := _likely_group(table)):
            run.note(f"Plots share a {column}. Unless --group {column} holds them out together, scores may flatter.")
        return Study(Targets(rules, self.method), group, attributes, covariates, strata, tending, run)

    def on_table(self, table: Table, test: Table | None, taken: str | None, run: Run) -> Outcome:
        """`taken` is one more column that is no feature."""
        study = self.study(table, self.tending.site_in(table), run)
        observed = {name: table.numbers(name) for name in study.targets.rules}
        others = [study.group, study.tending.tending, *study.attributes.columns, taken]
        features = table_features(table, observed, others, names_in(self.use), names_in(self.skip), run.note)
        tested = _described(test, Model.columns_of(test, tuple(features)), run) if test else None
        return study.fit(_described(table, features, run), tested, features)

    def on_bands(self, table: Table, test: Table | None, means: Callable[[Table], Columns], run: Run) -> Outcome:
        if self.covariates or self.strata or self.tending.site_column:
            raise LandechoError(
                "--covariates, --strata and --site-column go with clouds or a table. Add a band instead."
            )
        study, bands = self.study(table, None, run), means(table)
        names = chosen_names(bands, names_in(self.use), names_in(self.skip))
        return study.fit(_described(table, bands, run), _described(test, means(test), run) if test else None, names)

    def on_clouds(
        self,
        study: Study,
        source: Source,
        sets: list[PlacedZones],
        cell: float | None,
        stand_of: np.ndarray | None = None,
    ) -> tuple[Outcome, list[Columns]]:
        """`sets` are the plots, and perhaps the test plots. Also returns the features of each."""
        recipe, use, skip = source.recipe, names_in(self.use), names_in(self.skip)
        area = float(np.median(sets[0].shapes.areas(np.flatnonzero(sets[0].has_geometry))))
        grid = Grid(max(round(2 * area**0.5) / 2, SMALLEST_CELL) if cell is None else cell)
        if not 0.5 <= grid.cell**2 / area <= 2:
            source.run.note(
                f"Cells of {grid.cell**2:.0f} m2 differ much from plots of {area:.0f} m2. "
                "Metrics such as hmax depend on area."
            )
        if not recipe.custom:
            chosen_names(recipe.features, use, skip)
        if clashing := set(study.attributes.columns) & {*recipe.features, COVERED}:
            raise LandechoError(f"{min(clashing)} is also the name of a metric. Rename the column.")

        features = [source.zones(zones) for zones in sets]
        names = chosen_names(features[0], use, skip, {*NOT_FOREST, *recipe.counts})
        anchors = [name for each in recipe.metric_sets() for name in each.anchors]
        given, *test = (_scanned(*each, [*names, *anchors], source.run) for each in zip(sets, features, strict=True))
        outcome = study.fit(given._replace(stands=stand_of), test[0] if test else None, names, anchors)
        model = replace(outcome.training.model, recipe=replace(recipe, cell=float(grid.cell), plot_area=area))
        return outcome._replace(training=replace(outcome.training, model=model)), features


def _likely_group(table: Table) -> str | None:
    for column in filter(_GROUP_NAME.fullmatch, table.frame.columns):
        if 2 < len(set(keys := label_keys(table, column)) - {""}) < (keys != "").sum():
            return column
    return None


def _described(table: Table, features: Columns, run: Run) -> Measured:
    usable = describable(features, len(table))
    if len(blank := np.flatnonzero(~usable)):
        run.note(f"Left out {counted(len(blank), 'row')} with no features: {listing(table.labels(blank))}.")
    return Measured(table, features, usable)


def _scanned(zones: PlacedZones, features: Columns, needed: list[str], run: Run) -> Measured:
    table, features = zones.table, {name: column.astype(float) for name, column in features.items()}
    usable = (features[COVERED] >= _LEAST_COVERED) & describable({name: features[name] for name in needed}, len(table))
    if len(dropped := np.flatnonzero(~usable & zones.has_geometry)):
        run.note(
            f"Left out {counted(len(dropped), 'plot')} of which the scan covers less than half: "
            f"{listing(table.labels(dropped))}."
        )
    centres = np.where(zones.has_geometry[:, None], zones.shapes.centres(np.arange(len(table))), np.nan)
    return Measured(table, features, usable, zones.shapes.outlines(), centres)
