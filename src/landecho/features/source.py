"""A survey with a recipe: where every job gets its features."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from landecho.cloud.custom_metrics import MetricFunction
from landecho.cloud.forest_metrics import CEILING
from landecho.cloud.points import GROUND, NO_CHANNEL
from landecho.engine.deal import Adjustment, channel_count
from landecho.engine.limits import require_raster
from landecho.engine.replay import replay
from landecho.engine.run import Run
from landecho.engine.sweep import Swept, sweep
from landecho.engine.tasks import BlockTask, Stage
from landecho.engine.windows import sweep_files
from landecho.errors import DamagedError, LandechoError, counted, listing
from landecho.features.heights import Heights
from landecho.features.measure import COVERED, Measure
from landecho.features.recipe import Recipe
from landecho.features.stages import Denoise, FindGround
from landecho.formats.channels import ChannelMapping
from landecho.formats.las_attributes import attributes
from landecho.formats.survey import Survey
from landecho.formats.zone_tables import PlacedZones
from landecho.geo.boxes import BoxIndex
from landecho.geo.crs import crs_name
from landecho.geo.grid import Grid
from landecho.geo.rows import Columns, Rows
from landecho.geo.segments import Segments

WHOLE = 0.95  # a zone that is covered less than this is called partly covered


@dataclass(frozen=True)
class Source:
    survey: Survey
    recipe: Recipe
    heights: Heights
    functions: Mapping[str, MetricFunction]
    run: Run
    correction: Adjustment | None = None  # of intensity
    counts: Counter[str] = field(default_factory=Counter)  # of the points read and left out so far
    prepared: Swept | None = None  # the points themselves, where an earlier pass has kept them

    @property
    def empty_values(self) -> dict[str, float]:
        """What a zone without returns has instead of NaN."""
        return dict.fromkeys([COVERED, *self.recipe.counts], 0.0)

    @property
    def facts(self) -> dict[str, object]:
        """For summaries."""
        left_out = {reason: self.counts[reason] for reason in ("noise", "overlap", "no_height", "above_ceiling")}
        facts = {"points": self.counts["points"], "left_out": left_out, "crs": crs_name(self.survey.crs)}
        channels = {name: self.counts[channel_count(number)] for number, name in enumerate(self.recipe.channels)}
        return facts | ({"channels": channels} if channels else {})

    def cells(
        self, grid: Grid, *, only: tuple[str, ...] | None = None, areas: BoxIndex | None = None, coverage: bool = False
    ) -> Iterable[Rows]:
        """Patches of the cells that have returns, from north to south. With `areas`, at least those that touch one."""
        if areas is None:
            require_raster(self.survey, grid.cell, as_file=self.run.output is not None)
        task = Measure(self.recipe, self.heights, grid, self.functions, coverage=coverage, only=only)
        patches = self._sweep(task, "Cells", areas)
        if not any(len(patch.ids) for patch in patches):
            raise LandechoError("No cell has a usable point. Check --returns, the ground and what is classed as noise.")
        return patches

    def segments(self, segments: Segments, *, only: tuple[str, ...] | None = None) -> Iterable[Rows]:
        """Patches of the segments that have returns. Each id is in one patch."""
        task = Measure(self.recipe, self.heights, segments, self.functions, coverage=False, only=only)
        return self._sweep(task, "Segments", segments.extent)

    def zones(self, zones: PlacedZones, *, only: tuple[str, ...] | None = None) -> Columns:
        """A value for every zone, in order, with the share of it that the scan covers."""
        task = Measure(self.recipe, self.heights, zones.shapes, self.functions, coverage=True, only=only)
        rows = Rows.join(list(self._sweep(task, "Zones", zones.shapes.index)))
        names = [name for name in self.recipe.features if only is None or name in only]
        names += [name for name in rows.columns if name != COVERED]
        empty = self.empty_values
        columns = {name: np.full(len(zones.shapes), empty.get(name, np.nan)) for name in [*names, COVERED]}
        for name, values in rows.columns.items():
            columns[name][rows.ids] = values
        columns |= {name: columns[name].astype(np.int64) for name in self.recipe.counts if name in columns}
        self._note_coverage(zones, rows.ids, columns[COVERED])
        return columns

    def sweep(self, task: BlockTask, title: str, areas: BoxIndex | None = None, stages: Sequence[Stage] = ()) -> Swept:
        """One pass, after denoising if the recipe says so, and after the ground filter if the clouds need it."""
        if self.prepared:
            results, counts = replay(self.prepared.results, task, self.run, title, areas)
            self.counts.update(counts := counts + self.prepared.counts)
            return Swept(results, counts)
        stages = [*[Denoise()] * self.recipe.denoise, *stages]
        may_filter = self.heights.ground_classes == Recipe.ground_classes

        def attempt(*more: Stage) -> Swept:
            steps = [*stages, *more]
            return sweep(
                self.survey, task, self.run, title=title, stages=steps, areas=areas, adjustment=self.correction
            )

        # The filter serves if a plain pass finds no ground. A look at a few points only decides what to try first.
        filtering = may_filter and not _shows_ground(self.survey)
        results, counts = attempt(FindGround()) if filtering else attempt()
        if filtering and counts["given_ground"]:
            filtering, (results, counts) = False, attempt()
        if may_filter and not filtering and not counts["ground"]:
            filtering, (results, counts) = True, attempt(FindGround())
        if filtering:
            self.run.note(f"There is no ground class in {self.survey.name}, so the ground filter was run first.")
        elif self.heights.ground_classes and not counts["ground"]:
            raise LandechoError(
                f"There are no points of class {' or '.join(map(str, self.heights.ground_classes))} in "
                f"{self.survey.name}. Correct --ground-classes, or give 2,9 to have the ground found."
            )
        require_channels(self.survey, self.recipe, counts)
        self.note_too_bright(counts)
        for doubt in self.heights.doubts(counts):
            self.run.note(doubt)
        self.counts.update(counts)
        return Swept(results, counts)

    def note_left_out(self, counts: Counter[str]) -> None:
        if counts["above_ceiling"] > counts["measured"] / 2 and self.recipe.ceiling is None:
            raise LandechoError(
                f"Most points of {self.survey.name} are over {CEILING:g} m above the ground, which cannot be right. "
                "Check --normalized, --dtm and the unit of Z, or set --ceiling."
            )
        isolated = counts["low_noise"] + counts["high_noise"]
        reasons = {
            "withheld or classed as noise": counts["noise"] - isolated,
            "isolated": isolated,
            "overlap": counts["overlap"],
            "in none of the channels": counts[channel_count(NO_CHANNEL)],
            "above the ceiling": counts["above_ceiling"],
        }
        if shown := [f"{count:,} {reason}" for reason, count in reasons.items() if count > 0]:
            self.run.note(f"Points left out of {self.survey.name}: {', '.join(shown)}.")
        if counts["no_height"]:
            self.run.note(self.heights.explain_missing(counts["no_height"], "were left out"))

    def note_too_bright(self, counts: Counter[str]) -> None:
        if counts["too_bright"]:
            self.run.note(f"Corrected intensity was cut to 65,535 at {counted(counts['too_bright'], 'point')}.")

    def _sweep(self, task: Measure, title: str, areas: BoxIndex | None) -> Iterable[Rows]:
        results, counts = self.sweep(task, title, areas)
        self.note_left_out(counts)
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


def with_channels(survey: Survey, recipe: Recipe, run: Run) -> tuple[Survey, Recipe]:
    """A survey whose points know their channels, and the recipe with every channel named."""
    if recipe.channel_mapping is None:
        return survey, recipe
    mapping = ChannelMapping.parse(recipe.channel_mapping).settled(
        survey, lambda task: sweep_files(run, task, survey, "Channels")
    )
    if not recipe.channels:
        recipe = recipe.with_channels(str(mapping))
        if len(recipe.channels) == 1:
            run.note(f"Every point of {survey.name} has {mapping.describe(recipe.channels[0])}.")
    return mapping.applied(survey, recipe.channels), recipe


def require_channels(survey: Survey, recipe: Recipe, counts: Counter[str]) -> None:
    """For a field. Paths were checked before any file was read, and files far from all zones never are."""
    if recipe.channel_mapping is None or not any(counts.values()):
        return
    mapping = ChannelMapping.parse(recipe.channel_mapping)
    for number, name in enumerate(recipe.channels):
        if mapping.field and not counts[channel_count(number)]:
            raise LandechoError(
                f"No point of {survey.name} has {mapping.describe(name)}. "
                "Say with --channels how this survey marks its channels; `landecho info` suggests a mapping."
            )


def _shows_ground(survey: Survey) -> bool:
    for file in survey.files[:: len(survey.files) // 20 + 1]:
        with suppress(DamagedError):  # the sweep names it, or skips it
            records = next(file.batches(5000, parallel=False, fields=()))
            if GROUND in attributes(records, file.point_format, ["classification"])["classification"]:
                return True
    return False
