"""Which square metres of a block the scan covers, and how densely."""

import numpy as np

from landecho.geo.lattice import BLOCK, TICKS
from landecho.image.gaps import closed
from landecho.kernel import kernel

_SIDE, TILE = BLOCK // TICKS, 8 * TICKS
_MOST_STEPS = 8
_CENTRES = np.arange(TICKS // 2, BLOCK, TICKS, dtype=np.int32)
SQUARES_X, SQUARES_Y = np.tile(_CENTRES, _SIDE), np.repeat(_CENTRES, _SIDE)


def covered_squares(x: np.ndarray, y: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """One flag for each of `SQUARES_X` and `SQUARES_Y`.

    Gaps under five point spacings wide belong to the scan pattern and are closed. Closing leaves a survey's edge where
    it is, which coarse cells would not.
    """
    hit, tiles, side = _hit_squares(x, y, usable), _SIDE * TICKS // TILE, TILE // TICKS
    by_tile = np.zeros((tiles, tiles), int)
    spacing = tile_spacing(x, y, np.ones(len(x), bool))[0]
    by_tile[: len(spacing), : len(spacing)] = np.minimum(2.5 * spacing + 0.5, _MOST_STEPS)
    widths, covered = by_tile.repeat(side, axis=0).repeat(side, axis=1), closed(hit, 1)
    for steps in set(by_tile[by_tile > 1].tolist()):
        covered |= closed(hit, steps) & (widths == steps)
    return covered.ravel()


@kernel
def _hit_squares(x: np.ndarray, y: np.ndarray, usable: np.ndarray) -> np.ndarray:
    hit = np.zeros((_SIDE, _SIDE), np.bool_)
    for point in range(len(x)):
        if usable[point]:
            hit[np.uint32(y[point]) // TICKS, np.uint32(x[point]) // TICKS] = True
    return hit


@kernel
def tile_spacing(x: np.ndarray, y: np.ndarray, counted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Metres between the `counted` points in and around each 8 m tile, seen from above, and which tiles have any.

    Of the nine tiles, those with points serve. No x or y is negative.
    """
    across = 0
    for point in range(len(x)):
        across = max(across, x[point], y[point])
    across = across // TILE + 1
    counts, by_tile = np.zeros((across + 2, across + 2), np.int64), np.empty((across, across), np.float32)
    for point in range(len(x)):
        counts[np.uint32(y[point]) // TILE + 1, np.uint32(x[point]) // TILE + 1] += counted[point]
    for row in range(across):
        for column in range(across):
            total = tiles = 0
            for k in range(9):
                count = counts[row + k // 3, column + k % 3]
                total, tiles = total + count, tiles + (count > 0)
            by_tile[row, column] = TILE / TICKS * np.sqrt(tiles / max(total, 1))
    return by_tile, counts[1:-1, 1:-1] > 0


@kernel
def at_points(by_tile: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    values = np.empty(len(x), by_tile.dtype)
    for point in range(len(x)):
        values[point] = by_tile[np.uint32(y[point]) // TILE, np.uint32(x[point]) // TILE]
    return values


def local_spacing(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """That of each point's tile."""
    return at_points(tile_spacing(x, y, np.ones(len(x), bool))[0], x, y)
