"""A survey with a recipe: where every job gets its features."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from landecho.cloud.custom_metrics import MetricFunction
from landecho.cloud.metric_sets import METRIC_SETS
from landecho.engine.run import Run
from landecho.engine.sweep import sweep
from landecho.errors import LandechoError, counted, listing
from landecho.features.heights import Heights
from landecho.features.measure import COVERED, Measure, left_out_notes
from landecho.features.recipe import Recipe
from landecho.formats.survey import Survey
from landecho.formats.zone_tables import PlacedZones
from landecho.geo.boxes import BoxIndex
from landecho.geo.crs import crs_name
from landecho.geo.grid import Grid
from landecho.geo.rows import Columns, Rows

WHOLE = 0.95  # a zone that is covered less than this is called partly covered


@dataclass(frozen=True)
class Source:
    survey: Survey
    recipe: Recipe
    heights: Heights
    functions: Mapping[str, MetricFunction]
    run: Run
    counts: Counter[str] = field(default_factory=Counter)  # of the points read and left out so far

    @property
    def empty_values(self) -> dict[str, float]:
        """What a zone without returns has instead of NaN."""
        counts_returns = any("n" in METRIC_SETS[name].names for name in self.recipe.sets)
        return {COVERED: 0.0} | ({"n": 0.0} if counts_returns else {})

    @property
    def facts(self) -> dict[str, object]:
        """For summaries."""
        left_out = {reason: self.counts[reason] for reason in ("noise", "overlap", "no_height")}
        return {"points": self.counts["points"], "left_out": left_out, "crs": crs_name(self.survey.crs)}

    def cells(
        self, grid: Grid, *, only: tuple[str, ...] | None = None, areas: BoxIndex | None = None
    ) -> Iterable[Rows]:
        """Patches of the cells that have returns, from north to south. With `areas`, at least those that touch one."""
        task = Measure(self.recipe, self.heights, grid, self.functions, coverage=areas is not None, only=only)
        patches = self._sweep(task, f"Cells of {grid.cell:g} m", areas)
        if not any(len(patch.ids) for patch in patches):
            raise LandechoError("No cell has a usable point. Check --returns, the ground and what is classed as noise.")
        return patches

    def zones(self, zones: PlacedZones) -> Columns:
        """A value for every zone, in order, with the share of it that the scan covers."""
        task = Measure(self.recipe, self.heights, zones.shapes, self.functions, coverage=True)
        rows = Rows.join(list(self._sweep(task, f"Zones of {Path(zones.table.name).name}", zones.shapes.index)))
        names = [name for metric_set in self.recipe.sets for name in METRIC_SETS[metric_set].names]
        names += [name for name in rows.columns if name != COVERED]
        columns = {name: np.full(len(zones.shapes), self.empty_values.get(name, np.nan)) for name in [*names, COVERED]}
        for name, values in rows.columns.items():
            columns[name][rows.ids] = values
        if "n" in self.empty_values:
            columns["n"] = columns["n"].astype(np.int64)
        self._note_coverage(zones, rows.ids, columns[COVERED])
        return columns

    def _sweep(self, task: Measure, title: str, areas: BoxIndex | None) -> Iterable[Rows]:
        results, counts = sweep(self.survey, task, self.run, title=title, areas=areas)
        self.heights.require_ground(self.survey, counts)
        for text in left_out_notes(counts, self.heights):
            self.run.note(f"{title}: {text}")
        self.counts.update(counts)
        return results

    def _note_coverage(self, zones: PlacedZones, filled: np.ndarray, covered: np.ndarray) -> None:
        table, empty = zones.table, np.setdiff1d(np.flatnonzero(zones.has_geometry), filled)
        if len(empty):
            self.run.note(
                f"No returns in {counted(len(empty), 'zone')} of {table.name}: {listing(table.labels(empty))}."
            )
        if len(partial := filled[covered[filled] < WHOLE]):
            self.run.note(
                f"The scan only partly covers {counted(len(partial), 'zone')} of {table.name}: "
                f"{listing(table.labels(partial))}. The column `{COVERED}` gives the share."
            )
