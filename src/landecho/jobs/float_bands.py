"""Mapping what is not a class: quantities, or the probability of each class."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from landecho.engine.run import Run
from landecho.engine.windows import sweep_windows
from landecho.formats.images import Layout
from landecho.formats.stack import Stack
from landecho.geo.windows import Window
from landecho.jobs.pixel_scene import spread_over, valid_columns
from landecho.model.class_model import ClassModel
from landecho.model.quantity_model import QuantityModel


@dataclass(frozen=True)
class FloatBands:
    model: ClassModel | QuantityModel
    stack: Stack  # with the model's features as bands

    @property
    def layout(self) -> Layout:
        if isinstance(self.model, ClassModel):
            return Layout(self.model.probability_names)
        return Layout(self.model.bands)

    def windows(self, run: Run) -> Iterator[tuple[Window, np.ndarray]]:
        size = 16 * (len(self.layout.names) + len(self.stack.names))
        return sweep_windows(run, self, self.stack.windows(size), "Mapping")

    def __call__(self, window: Window) -> np.ndarray:
        values, valid = self.stack.read(window)
        columns = valid_columns(values, valid)
        if isinstance(self.model, ClassModel):
            bands = list(self.model.classifier.probabilities(columns).round(3))
        else:
            features = dict(zip(self.stack.names, columns, strict=True))
            bands = list(self.model.apply(features, np.ones(columns.shape[1], bool)).values())
        return np.array([spread_over(band, valid, np.nan) for band in bands], np.float32)
