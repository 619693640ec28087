"""The upper surface of a cloud: the highest point in each half-metre cell, where it really lies."""

from typing import NamedTuple

import numpy as np

from landecho.cloud.coverage import TILE, tile_spacing
from landecho.cloud.points import Points
from landecho.geo.lattice import HIGHEST, TICKS
from landecho.image.gaps import dilated, with_gaps_filled
from landecho.kernel import kernel, kernel_in_place

CELL, STEP = 0.5, TICKS // 2  # in metres and in ticks
BORDER = 16  # empty cells on every side, so that no search needs to mind the edge
WIDEST_SPACING = 2.0  # metres: searches stop growing for sparser scans
_GAP_STEPS = 3


class Canopy(NamedTuple):
    """Square rasters with their rows upward. Lengths are metres."""

    point: np.ndarray  # the position of the highest point, or -1
    height: np.ndarray  # of that point, or NaN
    z: np.ndarray
    east: np.ndarray  # of that point, from its cell's corner, so that a block's place cannot change a distance
    north: np.ndarray
    depth: np.ndarray  # from the highest point down to the lowest
    spacing: np.ndarray  # between the pulses nearby

    @classmethod
    def of(cls, points: Points, usable: np.ndarray, side: int) -> tuple["Canopy", np.ndarray]:
        """With each point's cell. x and y run from 0 to `side`, a multiple of `TILE`."""
        x, y, across = points["x"], points["y"], TILE // STEP
        found, has_points = tile_spacing(x, y, points["return_number"] == 1)
        tiles = np.full((side // TILE,) * 2, WIDEST_SPACING, np.float32)
        np.minimum(found, WIDEST_SPACING, out=tiles[: len(found), : len(found)], where=has_points)
        spacing = np.pad(tiles.repeat(across, 0).repeat(across, 1), BORDER)
        cells, point, surface = _highest(x, y, points["z"], points["height"], usable, len(spacing))
        height, z, east, north, depth = surface.reshape(-1, *spacing.shape)
        return cls(point.reshape(spacing.shape), height, z, east, north, depth, spacing), cells

    def without(self, cells: np.ndarray) -> "Canopy":
        """As if these cells showed bare ground."""
        height = np.where(cells, np.float32(0), self.height)
        return self._replace(height=height, z=np.where(cells, self.z - self.height, self.z))

    def envelope(self) -> np.ndarray:
        """Heights with the scan's gaps filled, and the pits closed where a pulse slipped into a crown."""
        filled = with_gaps_filled(self.height, _GAP_STEPS)
        return np.where(np.isnan(filled), filled, dilated(dilated(filled, 1, np.fmax), 1, np.fmin))


@kernel
def _highest(
    x: np.ndarray, y: np.ndarray, z: np.ndarray, height: np.ndarray, usable: np.ndarray, across: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Of equally high points, the one farthest north and then east."""
    size, cells = across * across, np.empty(len(x), np.uint32)
    for point in range(len(x)):
        cells[point] = (np.uint32(y[point]) // STEP + BORDER) * across + np.uint32(x[point]) // STEP + BORDER
    # A point that is not the highest so far goes to a spare cell, since a branch would often be guessed wrong.
    highest, ranks, lowest = np.full(size + 1, -1, np.int32), np.full(size, -(2**63)), np.full(size, HIGHEST, np.int32)
    for point in range(len(x)):
        if usable[point]:
            cell = cells[point]
            rank = (np.int64(z[point]) << 32) + (np.uint32(y[point]) % STEP << 16) + np.uint32(x[point]) % STEP
            highest[np.uint64(cell if rank > ranks[cell] else size)] = point
            ranks[cell], lowest[cell] = max(rank, ranks[cell]), min(height[point], lowest[cell])
    tips, surface = np.empty(size, np.int32), np.empty((5, size), np.float32)
    for place in range(size):
        tips[place] = height[np.uint32(max(highest[place], 0))]
    for place in range(size):
        unit, rank = TICKS if highest[place] >= 0 else np.nan, ranks[place]
        surface[0, place], surface[1, place] = tips[place] / unit, np.int32(rank >> 32) / unit
        surface[2, place], surface[3, place] = np.int32(rank & 65535) / unit, np.int32(rank >> 16 & 65535) / unit
        surface[4, place] = np.int32(tips[place] - lowest[place]) / unit
    return cells, highest[:size], surface


@kernel_in_place
def offset(east: np.ndarray, north: np.ndarray, row: int, column: int, j: int, i: int) -> tuple[float, float]:
    """Metres east and north, from the highest point at `row` and `column` to that at `j` and `i`."""
    return (
        (i - column) * CELL + (east[j, i] - east[row, column]),
        (j - row) * CELL + (north[j, i] - north[row, column]),
    )
