"""Rasters as pixels to learn from and to map."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from landecho.engine.run import Run
from landecho.engine.windows import sweep_windows
from landecho.features.image_recipe import ImageRecipe
from landecho.features.samples import Samples
from landecho.formats.marks import Marks
from landecho.formats.stack import Stack
from landecho.geo.windows import Window
from landecho.model.class_model import ClassModel

_CHECKED = 7  # every so many rows and columns are compared with the samples


class MappedWindow(NamedTuple):
    codes: np.ndarray  # 0 is nodata
    confidence: np.ndarray | None
    outside: np.ndarray  # how many were outside the samples' range in each feature, and last how many were checked


@dataclass(frozen=True)
class PixelScene:
    stack: Stack  # its bands are the features
    image: ImageRecipe
    run: Run
    noun = "pixel"

    @property
    def facts(self) -> dict[str, Any]:
        return {"unit": "pixel"}

    def samples(self, marks: Marks, *, most: int, seed: int, group: str | None) -> Samples:
        from landecho.features.pixel_samples import pixel_samples

        return pixel_samples(self.stack, marks, self.run, most=most, seed=seed, group=group)

    def equipped(self, model: ClassModel) -> ClassModel:
        return replace(model, image=self.image)

    def mapped(
        self, model: ClassModel, windows: list[Window] | None = None, *, confidence: bool = False
    ) -> Iterator[tuple[Window, MappedWindow]]:
        task = _Classifying(model, self.stack.only(model.features), confidence)
        return sweep_windows(self.run, task, windows or task.stack.windows(24), "Mapping")


@dataclass(frozen=True)
class _Classifying:
    model: ClassModel
    stack: Stack
    with_confidence: bool

    def __call__(self, window: Window) -> MappedWindow:
        values, valid = self.stack.read(window)
        classes, confidence = self.model.classifier.decide(valid_columns(values, valid))
        # Two decimals are all that they are good for, and compress far better.
        sureness = spread_over(confidence.round(2), valid, np.nan) if self.with_confidence else None
        checked = np.s_[-window.top % _CHECKED :: _CHECKED, -window.left % _CHECKED :: _CHECKED]
        outside = self.model.count_outside(valid_columns(values[:, *checked], valid[checked]))
        return MappedWindow(spread_over(self.model.codes_of(classes), valid, 0), sureness, outside)


def valid_columns(values: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """A row for each band, and a column for each valid pixel."""
    columns = values.reshape(len(values), -1)
    return columns if valid.all() else columns.compress(valid.ravel(), axis=1)


def spread_over(column: np.ndarray, valid: np.ndarray, fill: float) -> np.ndarray:
    if len(column) == valid.size:
        return column.reshape(valid.shape)
    band = np.full(valid.shape, fill, column.dtype)
    band[valid] = column
    return band
