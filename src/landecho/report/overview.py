"""Small maps side by side, of values that come in patches of cells or as points."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.image import AxesImage

from landecho.geo.grid import Grid, pieces
from landecho.geo.rows import Rows
from landecho.report.panes import as_map

_MOST_CELLS, _MOST_PIXELS = 300_000, 800
PER_ROW = 3  # panels


class Overview(NamedTuple):
    """Pixels over the largest piece of a survey."""

    pixels: np.ndarray  # of the chosen positions
    chosen: np.ndarray
    shape: tuple[int, int]
    extent: tuple[float, ...]  # in map units
    metres: float  # across a pixel
    others: int  # the pieces that are not shown

    @classmethod
    def of_cells(cls, ids: np.ndarray, cell: float, unit: float) -> "Overview":
        """Ids may repeat."""
        chosen, *others = pieces(ids, Grid(cell))
        columns, rows = Grid.columns_and_rows(ids[chosen])
        west, south, step = columns.min(), rows.min(), max(np.ptp(columns), np.ptp(rows)) // _MOST_PIXELS + 1
        shape = np.ptp(rows) // step + 1, np.ptp(columns) // step + 1
        extent = np.array([west, west + shape[1] * step, south, south + shape[0] * step]) * cell / unit
        pixels = (rows - south) // step * shape[1] + (columns - west) // step
        return cls(pixels, chosen, shape, tuple(extent), step * cell, len(others))

    @property
    def aspect(self) -> float:
        """Height over width, within what a page can show."""
        return float(np.clip(self.shape[0] / self.shape[1], 0.35, 1.4))

    def image(self, values: np.ndarray) -> np.ndarray:
        """The mean in each pixel, of the values that are not NaN."""
        known, size = ~np.isnan(values := values[self.chosen]), self.shape[0] * self.shape[1]
        counts = np.bincount(self.pixels[known], minlength=size)
        return (np.bincount(self.pixels[known], values[known], size) / np.where(counts, counts, np.nan)).reshape(
            self.shape
        )

    def draw(self, axes: Axes, image: np.ndarray, title: str, colours: str, limits: Iterable[float]) -> AxesImage:
        axes.set_title(title)
        as_map(axes, self.metres)
        low, high = limits
        return axes.imshow(image, colours, vmin=low, vmax=high, origin="lower", interpolation="nearest")

    @property
    def caption(self) -> str:
        west, east, south, north = self.extent
        rest = f" Separate pieces that are not shown: {self.others}." * bool(self.others)
        return f"North is up. x runs from {west:.0f} to {east:.0f}, and y from {south:.0f} to {north:.0f}.{rest}"


def coarsened(patches: Iterable[Rows], cell: float) -> tuple[Rows, float]:
    """Few enough cells to draw, and their size. `patches` are read twice, and never held together."""
    step, coarse = int(np.sqrt(sum(len(patch.ids) for patch in patches) / _MOST_CELLS)) + 1, []
    for patch in patches:
        ids, owner = np.unique(Grid.ids(*np.floor_divide(Grid.columns_and_rows(patch.ids), step)), return_inverse=True)
        coarse.append(
            Rows(ids, {name: np.bincount(owner, own) / np.bincount(owner) for name, own in patch.columns.items()})
        )
    return Rows.join(coarse), cell * step
