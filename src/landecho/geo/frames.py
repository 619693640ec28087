"""Where points fall in a raster: one on the map, one like another raster, or one on a plane."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pyproj import CRS, Transformer

from landecho.geo.crs import horizontal, horizontal_unit, same_map
from landecho.geo.lattice import TICKS
from landecho.geo.planes import Plane
from landecho.kernel import kernel


@dataclass(frozen=True)
class Frame:
    """Columns count to the right and rows upward. A cell holds its left and lower edges."""

    axes: np.ndarray  # three rows that take x, y, z and 1 to ticks along the columns, along the rows, and in depth
    steps: tuple[float, float]  # ticks per column and row
    to_map: tuple[float, ...]  # the affine from column and row to the raster's own coordinates
    crs: CRS | None
    cell: float  # metres; the side of a square as large as a cell
    size: tuple[int, int] | None = None  # columns and rows, where they are fixed
    plane: Plane | None = None
    reprojection: tuple[Transformer, float, float] | None = None  # with the map unit before and after

    @classmethod
    def anchored(cls, cell: float, crs: CRS | None, unit: float) -> "Frame":
        step = round(cell * TICKS, 5)
        return cls(np.eye(3, 4), (step, step), (cell / unit, 0, 0, 0, cell / unit, 0), crs, cell)

    @classmethod
    def like(cls, transform: Any, shape: tuple[int, int], own: CRS | None, crs: CRS | None, unit: float) -> "Frame":
        """The grid of a raster in the CRS `own`, for points in `crs`."""
        a, b, c, d, e, f = tuple(transform)[:6]
        to_map = (a, -b, c + b * shape[0], d, -e, f + e * shape[0])
        reprojection, own_unit = None, unit
        if own and crs and not same_map(own, crs):
            own_unit = 111_000 if own.is_geographic else horizontal_unit(own)
            reprojection = Transformer.from_crs(crs, horizontal(own), always_xy=True), unit, own_unit
        in_ticks = np.reshape(to_map, (2, 3)) * own_unit * TICKS
        steps, axes = np.linalg.norm(in_ticks[:, :2], axis=0), np.eye(3, 4)
        axes[:2, :2] = np.linalg.inv(in_ticks[:, :2] / steps)
        axes[:2, 3] = -axes[:2, :2] @ np.round(in_ticks[:, 2])
        frame = cls(axes, tuple(np.round(steps, 5)), to_map, own or crs, 1.0, shape[::-1], None, reprojection)
        x, y = frame.centres(shape[1] // 2 + np.array([0, 1, 0]), shape[0] // 2 + np.array([0, 0, 1]))
        area = abs((x[1] - x[0]) * (y[2] - y[0]) - (x[2] - x[0]) * (y[1] - y[0]))
        return replace(frame, cell=round(float(np.sqrt(area)) / TICKS, 9))

    def on_plane(self, plane: Plane, level: float) -> "Frame":
        """This grid, in metres on a plane. Points count their z from `level` metres."""
        directions = np.array([plane.right, plane.up, plane.away], float)
        to_plane = np.vstack(
            [np.column_stack([directions, directions @ ([0, 0, level] - np.array(plane.origin)) * TICKS]), [0, 0, 0, 1]]
        )
        return replace(self, axes=self.axes @ to_plane, crs=None, plane=plane)

    def place(self, x: np.ndarray, y: np.ndarray, z: np.ndarray, corner: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Column and row of points counted from a block's `corner`."""
        if self.reprojection:
            transformer, before, after = self.reprojection
            there = transformer.transform((x + corner[0]) / (before * TICKS), (y + corner[1]) / (before * TICKS))
            (x, y), corner = np.clip(there, -1e9, 1e9) * (after * TICKS), np.zeros(2)
        return _place(x, y, z, self.axes, self.axes @ [*corner, 0, 1], *self.steps)

    def depths(self, x: np.ndarray, y: np.ndarray, z: np.ndarray, corner: np.ndarray) -> np.ndarray:
        """Ticks behind the plane."""
        along = self.axes[2]
        return along[0] * x + along[1] * y + along[2] * z + along @ [*corner, 0, 1]

    def centres(self, columns: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """In ticks on the points' map."""
        along, up = (columns + 0.5) * self.steps[0] - self.axes[0, 3], (rows + 0.5) * self.steps[1] - self.axes[1, 3]
        (a, b), (c, d) = np.linalg.inv(self.axes[:2, :2])
        x, y = a * along + b * up, c * along + d * up
        if self.reprojection:
            transformer, before, after = self.reprojection
            back = transformer.transform(x / (after * TICKS), y / (after * TICKS), direction="INVERSE")
            x, y = np.array(back) * (before * TICKS)
        return x, y


@kernel
def _place(
    x: np.ndarray, y: np.ndarray, z: np.ndarray, axes: np.ndarray, shift: np.ndarray, width: float, height: float
) -> tuple[np.ndarray, np.ndarray]:
    columns, rows = np.empty(len(x), np.int64), np.empty(len(x), np.int64)
    a, b, c, d, e, f = axes[0, 0], axes[0, 1], axes[0, 2], axes[1, 0], axes[1, 1], axes[1, 2]
    right, up = shift[0], shift[1]
    for point in range(len(x)):
        columns[point] = np.floor((a * x[point] + b * y[point] + c * z[point] + right) / width)
        rows[point] = np.floor((d * x[point] + e * y[point] + f * z[point] + up) / height)
    return columns, rows
