"""What `train` and `inventory` share: from plots, or from a table of features, to a validated model."""

from dataclasses import dataclass, replace

import numpy as np

from landecho.engine.run import Run
from landecho.errors import LandechoError, counted, listing
from landecho.features.measure import COVERED
from landecho.features.options import Names, checked_seed, names_in
from landecho.features.source import Source
from landecho.formats.table import Table
from landecho.formats.zone_tables import PlacedZones
from landecho.geo.grid import SMALLEST_CELL, Grid
from landecho.geo.rows import Columns
from landecho.learn.candidates import NOT_FOREST, chosen_names, table_features
from landecho.learn.folds import Places, places
from landecho.learn.quantities import Plots, Training, fit_quantities
from landecho.learn.regression import Regression
from landecho.model.model import EXTRAPOLATED, describable

_LEAST_COVERED = 0.5


@dataclass(frozen=True)
class Fitting:
    targets: tuple[str, ...]
    group: str | None
    use: tuple[str, ...]
    skip: tuple[str, ...]
    method: Regression
    seed: int
    per_hectare: tuple[str, ...] = ()

    @classmethod
    def from_options(
        cls,
        target: Names,
        group: str | None,
        use: Names | None,
        skip: Names | None,
        method: Regression,
        seed: int,
        per_hectare: Names | None,
    ) -> "Fitting":
        if not names_in(target):
            raise LandechoError("--target names no column. Give the field values to model, such as --target volume.")
        return cls(
            names_in(target), group, names_in(use), names_in(skip), method, checked_seed(seed), names_in(per_hectare)
        )

    def on_table(self, table: Table, run: Run) -> Training:
        observed, group = self._observed(table), self.group and table.column(self.group, "--group")
        features = table_features(table, observed, group, self.use, self.skip, run.note)
        return self._on_features(table, observed, features, run)

    def on_bands(self, table: Table, means: Columns, run: Run) -> Training:
        features = {name: means[name] for name in chosen_names(means, self.use, self.skip)}
        return self._on_features(table, self._observed(table), features, run)

    def _on_features(self, table: Table, observed: Columns, features: Columns, run: Run) -> Training:
        usable = describable(features, len(table))
        if len(blank := np.flatnonzero(~usable)):
            run.note(f"Left out {counted(len(blank), 'row')} with no features: {listing(table.labels(blank))}.")
        plots = Plots(
            table, observed, features, {}, usable, self._places(table, None, run), self._per_hectare(table, observed)
        )
        return fit_quantities(plots, self.method, None, self.seed, run.messages)

    def on_clouds(self, source: Source, zones: PlacedZones, cell: float | None) -> tuple[Training, Columns]:
        """Also returns the plots' features. Options are checked before any point is read."""
        table, run, recipe = zones.table, source.run, source.recipe
        observed, plot_places = self._observed(table), self._places(table, zones.shapes.outlines(), run)
        per_hectare = self._per_hectare(table, observed)
        area = float(np.median(zones.shapes.areas(np.flatnonzero(zones.has_geometry))))
        grid = Grid(max(round(2 * area**0.5) / 2, SMALLEST_CELL) if cell is None else cell)
        if not 0.5 <= grid.cell**2 / area <= 2:
            run.note(
                f"Cells of {grid.cell**2:.0f} m2 differ much from plots of {area:.0f} m2. "
                "Metrics such as hmax depend on area."
            )
        if not recipe.custom:
            chosen_names(recipe.features, self.use, self.skip)

        features = source.zones(zones)
        names = chosen_names(features, self.use, self.skip, {*NOT_FOREST, *recipe.counts})
        candidates = {name: features[name].astype(float) for name in names}
        anchors = {name: features[name] for each in recipe.metric_sets() for name in each.anchors}
        usable = (features[COVERED] >= _LEAST_COVERED) & describable(candidates | anchors, len(table))
        if len(dropped := np.flatnonzero(~usable & zones.has_geometry)):
            run.note(
                f"Left out {counted(len(dropped), 'plot')} of which the scan covers less than half: "
                f"{listing(table.labels(dropped))}."
            )
        plots = Plots(table, observed, candidates, anchors, usable, plot_places, per_hectare)
        recipe = replace(recipe, cell=float(grid.cell), plot_area=area)
        return fit_quantities(plots, self.method, recipe, self.seed, run.messages), features

    def _observed(self, table: Table) -> Columns:
        names = _columns(table, self.targets, "--target")
        if reserved := set(names) & {
            EXTRAPOLATED,
            COVERED,
            "area_ha",
            *(f"{name}_{end}" for name in names for end in ("se", "total")),
        }:
            raise LandechoError(f"The outputs have a column {min(reserved)} of their own. Rename it in {table.name}.")
        return {name: table.numbers(name) for name in names}

    def _per_hectare(self, table: Table, observed: Columns) -> list[str]:
        names = _columns(table, self.per_hectare, "--per-hectare")
        if others := [name for name in names if name not in observed]:
            raise LandechoError(f"--per-hectare {others[0]} is not among the targets. Add it to --target.")
        return names

    def _places(self, table: Table, outlines: np.ndarray | None, run: Run) -> Places:
        if self.group is None:
            return places(len(table), None, None, outlines)
        column = table.column(self.group, "--group")
        groups = table.keys(column)
        if len(blank := np.flatnonzero(groups == "")):
            run.note(f"No {column} for {listing(table.labels(blank))}. Each is a group of its own.")
        return places(len(table), groups, column, outlines)


def _columns(table: Table, names: tuple[str, ...], option: str) -> list[str]:
    """One column's name may itself hold a comma."""
    whole = table.find(", ".join(names)) or table.find(",".join(names))
    return [whole] if names and whole else [table.column(name, option) for name in names]
