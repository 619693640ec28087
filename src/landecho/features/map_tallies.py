"""How much of a map each class covers."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from landecho.engine.run import Run
from landecho.engine.windows import sweep_windows
from landecho.formats.class_maps import ClassMap
from landecho.formats.labels import MOST_CODE
from landecho.formats.raster_files import RasterGrid
from landecho.geo.pixel_sizes import pixel_hectares
from landecho.geo.windows import Window
from landecho.image.overview import Overview
from landecho.image.tallies import tally


@dataclass
class Cover:
    """By code. A picture with no coordinates has no hectares, and its pixels count as 1 m²."""

    grid: RasterGrid
    totals: np.ndarray = field(default_factory=lambda: np.zeros((2, MOST_CODE + 1)))

    pixels = property(lambda self: self.totals[0].astype(np.int64))
    hectares = property(lambda self: self.totals[1])
    has_scale = property(lambda self: not self.grid.transform.is_identity)

    def add(self, totals: np.ndarray) -> None:
        self.totals[:, : totals.shape[1]] += totals


def window_cover(grid: RasterGrid, window: Window, codes: np.ndarray, valid: np.ndarray) -> np.ndarray:
    return tally(codes, valid, pixel_hectares(grid.transform, grid.crs, range(window.top, window.bottom)))


def map_cover(classes: ClassMap, run: Run, overview: Overview | None = None) -> Cover:
    cover = Cover(classes.stack.grid)
    for window, (totals, *codes) in sweep_windows(run, partial(_read, classes), classes.stack.windows(4), "Counting"):
        cover.add(totals)
        if overview:
            overview.add(window, *codes)
    return cover


def code_counts(classes: ClassMap, run: Run) -> np.ndarray:
    """The pixels of each code, also of 0 where that stands for no class."""
    return map_cover(replace(classes, zero_is_class=True), run).pixels


def _read(classes: ClassMap, window: Window) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    codes, valid = classes.read(window)
    return window_cover(classes.stack.grid, window, codes, valid), codes, valid
