"""Which square metres of a block the scan covers, and how densely."""

import numpy as np

from landecho.geo.lattice import BLOCK, TICKS
from landecho.image.gaps import closed
from landecho.kernel import kernel

_SIDE, _TILE = BLOCK // TICKS, 8 * TICKS
_CENTRES = np.arange(TICKS // 2, BLOCK, TICKS, dtype=np.int32)
SQUARES_X, SQUARES_Y = np.tile(_CENTRES, _SIDE), np.repeat(_CENTRES, _SIDE)


def covered_squares(x: np.ndarray, y: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """One flag for each of `SQUARES_X` and `SQUARES_Y`.

    Gaps under five point spacings wide belong to the scan pattern and are closed. Closing leaves a survey's edge where
    it is, which coarse cells would not.
    """
    hit = _hit_squares(x, y, usable)
    scanned_area = 64 * hit.reshape(_SIDE // 8, 8, _SIDE // 8, 8).any(axis=(1, 3)).sum()
    spacing = np.sqrt(scanned_area / max(np.count_nonzero(usable), 1))
    steps = max(int(2.5 * spacing + 0.5), 1)
    return closed(hit, steps).ravel()


@kernel
def _hit_squares(x: np.ndarray, y: np.ndarray, usable: np.ndarray) -> np.ndarray:
    hit = np.zeros((_SIDE, _SIDE), np.bool_)
    for point in range(len(x)):
        if usable[point]:
            hit[y[point] // TICKS, x[point] // TICKS] = True
    return hit


@kernel
def local_spacing(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Metres between points seen from above, around each one: over those of nine 8 m tiles that have any.

    No x or y is negative.
    """
    across = 0
    for point in range(len(x)):
        across = max(across, x[point], y[point])
    across = across // _TILE + 3
    counts, by_tile = np.zeros((across, across), np.int64), np.empty((across, across), np.float32)
    for point in range(len(x)):
        counts[np.uint32(y[point]) // _TILE + 1, np.uint32(x[point]) // _TILE + 1] += 1
    for row in range(1, across - 1):
        for column in range(1, across - 1):
            total = tiles = 0
            for k in range(9):
                count = counts[row + k // 3 - 1, column + k % 3 - 1]
                total, tiles = total + count, tiles + (count > 0)
            by_tile[row, column] = _TILE / TICKS * np.sqrt(tiles / max(total, 1))
    spacing = np.empty(len(x), np.float32)
    for point in range(len(x)):
        spacing[point] = by_tile[np.uint32(y[point]) // _TILE + 1, np.uint32(x[point]) // _TILE + 1]
    return spacing
