"""Tree tops: points that are the highest in a window, and are parted from higher ones by a dip.

Points are compared by elevation. Heights above a slope would tilt every crown, and move its top downhill.
"""

import numpy as np

from landecho.cloud.canopy import BORDER, CELL, Canopy, offset
from landecho.kernel import kernel, kernel_in_place

# The window's radius is a constant, a share of the height, and some spacings, since a sparse scan misses the tips.
_RADIUS, _RADIUS_BY_HEIGHT, _RADIUS_BY_SPACING, _WIDEST = 0.2, 0.05, 1.0, 4.5
_DIP_BY_HEIGHT, _LEAST_DIP, _REACH, _REACH_BY_HEIGHT = 0.025, 0.2, 1.5, 0.1
_STRIDE_BY_SPACING, _LEAST_STRIDE = 1.5, 1.0


def tree_tops(canopy: Canopy, least_height: float) -> np.ndarray:
    """Their cells, ascending."""
    tall = canopy.height >= np.float32(least_height)
    return np.flatnonzero(_tops(tall, canopy.height, canopy.z, canopy.east, canopy.north, canopy.spacing))


@kernel
def _tops(
    tall: np.ndarray, height: np.ndarray, z: np.ndarray, east: np.ndarray, north: np.ndarray, spacing: np.ndarray
) -> np.ndarray:
    is_top, seen = np.zeros(z.shape, np.bool_), np.zeros(z.shape, np.int32)
    queue = np.empty(((2 * BORDER + 1) ** 2, 2), np.int64)
    for row in range(BORDER, len(z) - BORDER):
        for column in range(BORDER, len(z) - BORDER):
            level, own, apart = z[row, column], height[row, column], spacing[row, column]
            beaten = (z[row, column - 1] > level) | (z[row, column + 1] >= level)
            if beaten | (z[row - 1, column] > level) | (z[row + 1, column] >= level) or not tall[row, column]:
                continue
            radius = min(_RADIUS + _RADIUS_BY_HEIGHT * own + _RADIUS_BY_SPACING * apart, _WIDEST)
            if _is_highest(z, east, north, row, column, radius):
                is_top[row, column] = not _leads_higher(z, east, north, row, column, own, apart, seen, queue)
    return is_top


@kernel_in_place
def _beats(z: np.ndarray, j: int, i: int, row: int, column: int) -> bool:
    """Of equals, the one farther north and then east wins, so that a flat top is one top."""
    later = j > row or (j == row and i > column)
    return z[j, i] > z[row, column] or (later and z[j, i] == z[row, column])


@kernel_in_place
def _is_highest(z: np.ndarray, east: np.ndarray, north: np.ndarray, row: int, column: int, radius: float) -> bool:
    reach = int(radius / CELL) + 1
    for j in range(row - reach, row + reach + 1):
        for i in range(column - reach, column + reach + 1):
            if _beats(z, j, i, row, column):
                x, y = offset(east, north, row, column, j, i)
                if x * x + y * y < radius * radius:
                    return False
    return True


@kernel_in_place
def _leads_higher(
    z: np.ndarray,
    east: np.ndarray,
    north: np.ndarray,
    row: int,
    column: int,
    height: float,
    spacing: float,
    seen: np.ndarray,
    queue: np.ndarray,
) -> bool:
    """Whether a walk from point to point gets higher without a dip, as from one bough of a broad crown to the next."""
    floor = z[row, column] - max(_DIP_BY_HEIGHT * height, _LEAST_DIP)
    reach, stride = min(_REACH + _REACH_BY_HEIGHT * height, _WIDEST), max(_STRIDE_BY_SPACING * spacing, _LEAST_STRIDE)
    mark, steps, done, count = row * len(z) + column, int(stride / CELL) + 1, 0, 1
    queue[0, 0], queue[0, 1], seen[row, column] = row, column, mark
    while done < count:
        from_j, from_i, done = queue[done, 0], queue[done, 1], done + 1
        for j in range(max(from_j - steps, 0), min(from_j + steps + 1, len(z))):
            for i in range(max(from_i - steps, 0), min(from_i + steps + 1, len(z))):
                if not z[j, i] > floor or seen[j, i] == mark:
                    continue
                x, y = offset(east, north, from_j, from_i, j, i)
                far_x, far_y = offset(east, north, row, column, j, i)
                if x * x + y * y < stride * stride and far_x * far_x + far_y * far_y < reach * reach:
                    if _beats(z, j, i, row, column):
                        return True
                    queue[count, 0], queue[count, 1], seen[j, i] = j, i, mark
                    count += 1
    return False
