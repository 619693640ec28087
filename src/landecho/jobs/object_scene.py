"""Rasters or clouds as objects to learn from and to map."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from landecho.engine.run import Run
from landecho.engine.windows import sweep_windows
from landecho.features.image_recipe import ImageRecipe
from landecho.features.object_samples import IdStack, on_objects
from landecho.features.objects import ObjectFeatures, cell_objects, measure_columns, zone_objects
from landecho.features.pixel_samples import pixel_samples
from landecho.features.samples import Samples
from landecho.features.segment_measures import measure_segments
from landecho.features.segmentation import MOST_BANDS, Segmentation, Segments, segment_stack
from landecho.formats.geometries import geometries_of
from landecho.formats.marking import shape_marks
from landecho.formats.marks import Marks
from landecho.formats.stack import Stack
from landecho.geo.rows import Rows
from landecho.geo.windows import Window
from landecho.jobs.inputs import Inputs
from landecho.jobs.pixel_scene import MappedWindow
from landecho.model.class_model import ClassModel
from landecho.model.classifier import Decisions

if TYPE_CHECKING:
    from landecho.features.source import Source
    from landecho.formats.table import Table
    from landecho.formats.zone_tables import PlacedZones


_FINER = 0.6  # a classifier can join segments, and can never part one
_CLOUD_WINDOW = 256  # cells. The raster of a survey is small, and larger windows would leave workers idle.
_MOST_IN_ZONES = 2_000_000  # sample pixels, so that a small zone is not missed


class Zoning(NamedTuple):
    table: "Table"
    radius: float | str | None
    x: str | None
    y: str | None


@dataclass
class ObjectScene:
    """Each step is taken when it is first needed. `rasters` or `clouds` is given."""

    inputs: Inputs
    image: ImageRecipe
    names: tuple[str, ...]  # of the features
    rasters: Stack | None = None
    clouds: "Source | None" = None
    zoning: Zoning | None = None
    scale: float | None = None
    _placed: "PlacedZones | None" = None
    _decided: tuple[ClassModel, Decisions, np.ndarray] | None = None

    @property
    def run(self) -> Run:
        return self.inputs.run

    @property
    def noun(self) -> str:
        return "cell" if self.image.unit == "pixel" else self.image.unit

    @cached_property
    def stack(self) -> Stack:
        if self.clouds is None:
            assert self.rasters
            return self.rasters
        from landecho.features.cloud_objects import cloud_stack
        from landecho.features.feature_channels import channels_used
        from landecho.features.prepared import prepared

        if self.zoning:  # before the long work, as they may be refused
            self._placed = self.inputs.zones(self.zoning.table, self.clouds.survey, *self.zoning[1:])
        self.clouds = prepared(self.clouds, self.names)
        stack, check, cell = cloud_stack(self.clouds, alone=self.noun == "cell")
        used = channels_used(self.names, self.clouds.recipe)
        self.clouds = replace(self.clouds, recipe=replace(check.noted(used), cell=cell))
        return stack

    @cached_property
    def objects(self) -> Segments:
        stack, run = self.stack, self.inputs.run
        if self.zoning:
            table, radius, x, y = self.zoning
            marks = shape_marks(table, None, stack, note=run.note, radius=radius, x=x, y=y, crs=self.inputs.crs)
            return zone_objects(stack, marks, run)
        if self.image.unit == "pixel":
            return cell_objects(stack, run)
        if self.image.segmentation is None:
            weights = self._weights()
            settings = Segmentation.fitted(
                stack.only(list(weights)), run, scale=self.scale, weights=[*weights.values()]
            )
            settings = replace(settings, scale=self.scale or round(_FINER * settings.scale, 2))
            settings = replace(settings, window=_CLOUD_WINDOW, halo=_CLOUD_WINDOW // 4) if self.clouds else settings
            self.image = replace(self.image, segmented=tuple(weights), segmentation=settings)
        assert self.image.segmentation
        return segment_stack(stack.only(self.image.segmented), self.image.segmentation, run)

    def _weights(self) -> dict[str, float]:
        if self.clouds:
            from landecho.features.cloud_objects import band_weights

            return band_weights(self.clouds.recipe)
        plain = [name for name in self.stack.names if name in self.image.bands] or self.stack.names
        return dict.fromkeys(plain[:: -(-len(plain) // MOST_BANDS)], 1.0)

    @cached_property
    def _measured(self) -> tuple[ObjectFeatures, np.ndarray]:
        """With the size of each object in pixels."""
        objects, columns, cells = self.objects, {}, np.ones(self.objects.count, int)
        if self.noun != "cell":
            measures = measure_segments(objects, self.stack, self.run)
            columns, cells = measure_columns(measures, self.stack.names), measures.cells
        if self.clouds is None or set(self.names) <= set(columns):
            return ObjectFeatures(objects.count, columns), cells
        from landecho.features.cloud_objects import WithShares, needed_metrics, point_metrics

        recipe, only = self.clouds.recipe, [name for name in self.names if name not in columns]
        if self._placed is None:
            return ObjectFeatures(objects.count, columns, point_metrics(self.clouds, objects, self.stack, only)), cells
        rows = Rows(np.arange(objects.count), self.clouds.zones(self._placed, only=needed_metrics(recipe, only)))
        return ObjectFeatures(objects.count, columns, WithShares([rows], recipe, first_id=0)), cells

    @property
    def features(self) -> ObjectFeatures:
        return self._measured[0]

    @property
    def cells(self) -> np.ndarray:
        return self._measured[1]

    @property
    def facts(self) -> dict[str, Any]:
        facts = {"unit": self.image.unit, "objects": self.objects.count}
        facts |= {"scale": self.image.segmentation.scale} if self.image.segmentation else {}
        return facts | (self.clouds.facts | {"cell": self.clouds.recipe.cell} if self.clouds else {})

    def samples(self, marks: Marks, *, most: int, seed: int, group: str | None) -> Samples:
        """The user's own zones, and cells, are scored one by one. Segments are scored by the sample pixels in them."""
        ids, most = IdStack.of(self.stack, self.objects), max(most, _MOST_IN_ZONES) if self.zoning else most
        found = on_objects(pixel_samples(ids, marks, self.run, most=most, seed=seed, group=group), self.cells)
        found = found.training_part() if self.zoning else found
        return replace(found, names=self.names, values=self.features.of(found.values[0].astype(int) - 1, self.names))

    def zone_table(self) -> "Table":
        """With geometries also where they came from columns."""
        assert self.zoning
        table, _, x, y = self.zoning
        geometries, crs = geometries_of(table, x, y, self.inputs.crs or self.stack.grid.crs)
        return replace(table, geometries=geometries, crs=crs)

    def equipped(self, model: ClassModel) -> ClassModel:
        return replace(model, image=self.image, recipe=self.clouds.recipe if self.clouds else None)

    def decisions(self, model: ClassModel) -> tuple[Decisions, np.ndarray]:
        """For each object, and the counts of `count_outside` by area. One with no pixel has the class -1."""
        if self._decided is None or self._decided[0] is not model:
            count, outside = self.objects.count, np.zeros(len(model.features) + 1)
            decisions = Decisions(np.full(count, -1, np.int16), np.full(count, np.nan, np.float32))
            batches = self.features.batches(model.features, self.cells > 0)
            for rows, found, beyond in self.run.map(partial(_decide, model, self.cells), batches):
                decisions.classes[rows], decisions.confidence[rows] = found
                outside += beyond
            self._decided = model, decisions, outside
        return self._decided[1:]

    def mapped(
        self, model: ClassModel, windows: list[Window] | None = None, *, confidence: bool = False
    ) -> Iterator[tuple[Window, MappedWindow]]:
        (classes, sureness), outside = self.decisions(model)
        codes = np.pad(model.codes_of(classes) * (classes >= 0), (1, 0))
        sureness = np.pad(sureness.round(2), (1, 0), constant_values=np.nan)
        for window, ids in sweep_windows(self.run, self.objects.read, windows or self.objects.windows, "Mapping"):
            yield window, MappedWindow(codes[ids], sureness[ids] if confidence else None, outside)
            outside = np.zeros_like(outside)


def _decide(
    model: ClassModel, cells: np.ndarray, batch: tuple[np.ndarray, np.ndarray]
) -> tuple[np.ndarray, Decisions, np.ndarray]:
    rows, values = batch
    return rows, model.classifier.decide(values), model.count_outside(values, cells[rows])
