"""The rows of a table as samples."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import shapely

from landecho.errors import LandechoError, counted, listing
from landecho.features.options import Names, names_in
from landecho.features.samples import Samples
from landecho.formats.geometries import coordinate_columns, geometries_of
from landecho.formats.labels import labels_in
from landecho.formats.table import Table
from landecho.geo.links import linked
from landecho.geo.pixel_sizes import metres_per_unit
from landecho.jobs.inputs import Inputs
from landecho.learn.candidates import class_features, polygon_column
from landecho.learn.classes.places import stretches
from landecho.model.model import describable, matrix

_LEAST_FOR_REPEATS = 8  # features; with fewer, rows are alike by chance


@dataclass(frozen=True)
class TableOptions:
    label: str | None
    group: str | None
    use: Names | None
    skip: Names | None
    x: str | None
    y: str | None

    def samples(self, table: Table, inputs: Inputs) -> Samples:
        if self.label is None:
            raise LandechoError(f"Name the classes of {table.name} with --label, from: {listing(table.frame, 12)}.")
        note, group = inputs.run.note, self.group and table.column(self.group, "--group")
        legend, classes = labels_in(table, self.label)
        taken = [legend.label, legend.parent_label, group, *(name and table.find(name) for name in (self.x, self.y))]
        polygons = polygon_column(table, classes, taken)
        features = class_features(table, classes, taken, names_in(self.use), names_in(self.skip), note, polygons)
        has_features = describable(features, len(table))
        for lacking, what in ((classes < 0, "class"), (~has_features & (classes >= 0), "features")):
            if len(blank := np.flatnonzero(lacking)):
                note(f"Left out {counted(len(blank), 'row')} with no {what}: {listing(table.labels(blank))}.")
        rows = np.flatnonzero((classes >= 0) & has_features)
        values, units, noun = matrix(features, tuple(features), rows), np.arange(len(rows)), "row"
        if group is None and polygons:
            units, noun = np.unique(table.keys(polygons)[rows], return_inverse=True)[1], f"group ({polygons})"
        if len(features) >= _LEAST_FOR_REPEATS:  # a copy of a row in another fold would give its class away
            _, first, alike = np.unique(
                values.view(f"V{values.strides[0]}")[:, 0], return_index=True, return_inverse=True
            )
            units = linked(units, np.arange(len(rows)), first[alike])
        samples = Samples(tuple(features), np.ascontiguousarray(values.T), legend, classes[rows], rows, units, noun)
        if group:
            samples = replace(samples, groups=table.keys(group)[rows], group_column=group)
        elif not polygons and not self._has_places(table):
            samples = replace(samples, stretches=stretches(values, classes[rows]))
        return self._placed(samples, table, inputs)

    def _has_places(self, table: Table) -> bool:
        return bool(self.x or self.y or table.geometries is not None or coordinate_columns(table))

    def _placed(self, samples: Samples, table: Table, inputs: Inputs) -> Samples:
        if not self._has_places(table):
            return samples
        shapes, crs = geometries_of(table, self.x, self.y, inputs.crs)
        xy = shapely.bounds(shapely.centroid(shapes[samples.rows]))[:, :2]
        if len(nowhere := samples.rows[np.isnan(xy[:, 0])]) == len(xy):
            return samples
        if len(nowhere):
            inputs.run.note(f"No position for {listing(table.labels(nowhere))}. They are held out together.")
        xy = np.where(np.isnan(xy), np.nanmin(xy, axis=0), xy)
        return replace(samples, xy=xy, metres=metres_per_unit(crs, xy[:, 1].mean()))


def labelled_frame(features: Any, classes: Any) -> tuple[pd.DataFrame, str]:
    """Features and their classes as one table, and the name of the classes in it."""
    if np.ndim(features) != 2 or len(features) != len(classes):
        raise LandechoError(
            f"Give label the name of a column, or a class for each row of an array or a frame. It has {len(classes):,}."
        )
    frame = (
        features if isinstance(features, pd.DataFrame) else pd.DataFrame(features).rename(columns=lambda k: f"b{k + 1}")
    )
    label = str(getattr(classes, "name", None) or "class")
    return frame.assign(**{label: list(classes)}), label
