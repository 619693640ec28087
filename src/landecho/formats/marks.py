"""The pixels of a grid that samples give a class: polygons, points, or a raster of labels."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import rasterio.features
import shapely
from pyproj import Transformer

from landecho.formats.class_maps import ClassMap
from landecho.formats.labels import Legend
from landecho.formats.raster_files import RasterGrid, unwarned
from landecho.geo.boxes import BoxIndex
from landecho.geo.lattice import Box
from landecho.geo.windows import Window

if TYPE_CHECKING:
    from landecho.formats.table import Table

CONTESTED = -1  # the class of a pixel that polygons of two classes cover


class Marked(NamedTuple):
    pixels: np.ndarray  # row * width + column, in a window
    classes: np.ndarray
    shapes: np.ndarray  # which polygon or point, or -1

    def where(self, chosen: np.ndarray) -> "Marked":
        return Marked(*(each[chosen] for each in self))


_NOTHING = Marked(*np.empty((3, 0), int))


@dataclass(frozen=True)
class ShapeMarks:
    """A polygon marks the pixels whose centres it covers, and a point the pixel under it."""

    table: "Table"
    legend: Legend
    shapes: np.ndarray  # single points and polygons, in columns and rows
    classes: np.ndarray
    rows: np.ndarray  # of the table
    index: BoxIndex

    @property
    def name(self) -> str:
        return self.table.name

    @property
    def has_polygons(self) -> bool:
        return bool(shapely.get_dimensions(self.shapes).any())

    def windows(self, candidates: list[Window]) -> list[Window]:
        return [window for window in candidates if len(self._near(window))]

    def read(self, window: Window) -> Marked:
        near = self._near(window)
        is_polygon = shapely.get_dimensions(self.shapes[near]) > 0
        parts = self._of_polygons(near[is_polygon], window), self._of_points(near[~is_polygon], window)
        return Marked(*map(np.concatenate, zip(*parts, strict=True)))

    def one_by_one(self, window: Window) -> Iterator[tuple[int, np.ndarray]]:
        """Each shape with its pixels, whatever else covers them."""
        for shape in self._near(window):
            west, north, east, south = self.index.boxes[shape]
            if part := Window(int(north), int(west), int(south) + 1, int(east) + 1).shared_with(window):
                mark = self._of_polygons if shapely.get_dimensions(self.shapes[shape]) else self._of_points
                rows, columns = np.divmod(mark(np.array([shape]), part).pixels, part.shape[1])
                yield shape, (rows + part.top - window.top) * window.shape[1] + columns + part.left - window.left

    def _near(self, window: Window) -> np.ndarray:
        return self.index.touching(Box(window.left, window.top, window.right, window.bottom))

    def _of_points(self, points: np.ndarray, window: Window) -> Marked:
        columns, rows = np.floor(self.index.boxes[points, :2]).astype(int).T
        pixels = (rows - window.top) * window.shape[1] + columns - window.left
        return Marked(pixels, self.classes[points], points).where((rows < window.bottom) & (columns < window.right))

    def _of_polygons(self, polygons: np.ndarray, window: Window) -> Marked:
        if not len(polygons):
            return _NOTHING
        polygons = polygons[np.argsort(self.classes[polygons], kind="stable")]
        outlines = [(self.shapes[k].__geo_interface__, int(k)) for k in polygons]
        place = rasterio.Affine.translation(window.left, window.top)
        # The last one drawn wins, so drawing in both orders shows where classes overlap.
        with unwarned():
            last, first = (
                rasterio.features.rasterize(order, window.shape, -1, transform=place, dtype="int32").ravel()
                for order in (outlines, outlines[::-1])
            )
        pixels = np.flatnonzero(first >= 0)
        classes = self.classes[first[pixels]]
        return Marked(pixels, np.where(classes == self.classes[last[pixels]], classes, CONTESTED), first[pixels])


@dataclass(frozen=True)
class RasterMarks:
    """Each pixel of `grid` takes the label under its centre."""

    labels: ClassMap
    legend: Legend
    class_of: np.ndarray  # each code's position in the legend
    grid: RasterGrid
    reprojection: Transformer | None  # from the grid to the labels
    has_polygons = True

    @property
    def name(self) -> str:
        return self.labels.stack.name

    def windows(self, candidates: list[Window]) -> list[Window]:
        return [window for window in candidates if self._under(window)]

    def read(self, window: Window) -> Marked:
        # Labels may be far finer than the grid, and are then read in parts.
        if (under := self._under(window)) and under.size > 2**24 and window.shape[0] > 1:
            middle = (window.top + window.bottom) // 2
            upper, lower = self.read(window._replace(bottom=middle)), self.read(window._replace(top=middle))
            lower = lower._replace(pixels=lower.pixels + (middle - window.top) * window.shape[1])
            return Marked(*map(np.concatenate, zip(upper, lower, strict=True)))
        if under is None or not (labelled := self.labels.read(under))[1].any():
            return _NOTHING
        classes = np.pad(np.where(labelled[1], self.class_of[labelled[0]], -1), 1, constant_values=-1)
        rows, columns = np.ogrid[window.within()]
        columns, rows = self._in_labels(columns + 0.5, rows + 0.5)
        rows, columns = (
            (np.floor(along) - start + 1).clip(0, size - 1).astype(np.int32)
            for along, start, size in zip((rows, columns), under, classes.shape, strict=False)
        )
        pixels = np.flatnonzero((found := classes[rows, columns].ravel()) >= 0)
        return Marked(pixels, found[pixels].astype(int), np.full(len(pixels), -1))

    def _in_labels(self, columns: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        to_labels = ~self.labels.stack.grid.transform
        if self.reprojection:
            x, y = np.nan_to_num(self.reprojection.transform(*self.grid.transform @ (columns, rows)), posinf=1e12)
            return to_labels @ (x, y)
        both = to_labels @ self.grid.transform
        return (both.a * columns + both.c, both.e * rows + both.f) if both.b == both.d == 0 else both @ (columns, rows)

    def _under(self, window: Window) -> Window | None:
        lattice = np.meshgrid(np.linspace(window.left, window.right, 9), np.linspace(window.top, window.bottom, 9))
        columns, rows = self._in_labels(*lattice)
        around = Window(int(rows.min()), int(columns.min()), int(rows.max()), int(columns.max())).grown(2)
        return around.shared_with(Window.whole(self.labels.stack.grid.shape))


Marks = ShapeMarks | RasterMarks
