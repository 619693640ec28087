"""Which square metres of a block the scan covers."""

import numpy as np

from landecho.geo.lattice import BLOCK, TICKS
from landecho.kernel import kernel

_SIDE = BLOCK // TICKS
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
    return ~dilated(~dilated(hit, steps), steps).ravel()


def dilated(mask: np.ndarray, steps: int) -> np.ndarray:
    mask = mask.copy()
    for view in (mask, mask.T) * steps:
        view[1:] |= view[:-1]
        view[:-1] |= view[1:]
    return mask


@kernel
def _hit_squares(x: np.ndarray, y: np.ndarray, usable: np.ndarray) -> np.ndarray:
    hit = np.zeros((_SIDE, _SIDE), np.bool_)
    for point in range(len(x)):
        if usable[point]:
            hit[y[point] // TICKS, x[point] // TICKS] = True
    return hit
