"""Low outliers among the ground filter's candidates: rows of x, y, z, in a grid of one to a square metre."""

import numpy as np

from landecho.geo.lattice import TICKS
from landecho.kernel import kernel, kernel_in_place

_CLOSE, _NEAR, _FAR = 3, 8, 24  # metres
_PEERS = 8


@kernel
def low_outliers(points: np.ndarray, grid: np.ndarray) -> np.ndarray:
    """Which points have almost no peer: another point about as low, allowing for slope.

    Under a canopy the ground itself has few. There, all is rough, and the ground shows again farther away.
    """
    outliers = np.zeros(len(points), np.bool_)
    for row in range(len(grid)):
        for column in range(len(grid)):
            if grid[row, column] < 0:
                continue
            close_peers, close = _peers(points, grid, row, column, _CLOSE)
            if close_peers >= _PEERS:
                continue
            near_peers, near = _peers(points, grid, row, column, _NEAR)
            if near_peers < min(_PEERS, near / 10):
                on_a_floor = _peers(points, grid, row, column, _FAR)[0] >= min(near_peers + _PEERS / 2, _PEERS)
                outliers[grid[row, column]] = not on_a_floor or _level_share(points, grid, row, column, 12) > 0.4
            elif close_peers < (close - 6) / 8:
                outliers[grid[row, column]] = _level_share(points, grid, row, column, _CLOSE) > 0.7
    return outliers


@kernel_in_place
def _peers(points: np.ndarray, grid: np.ndarray, row: int, column: int, radius: int) -> tuple[int, int]:
    """The peers and all other points within `radius`. Counting stops once there are plenty."""
    z, peers, others = points[grid[row, column], 2], 0, 0
    for step in range(2 * radius + 1):
        j = row + (step + 1) // 2 * (1 if step % 2 else -1)  # the nearest rows first
        for i in range(max(column - radius, 0), min(column + radius + 1, len(grid)) if 0 <= j < len(grid) else 0):
            distance = np.sqrt((j - row) ** 2 + (i - column) ** 2)
            if 0 < distance <= radius and grid[j, i] >= 0:
                others += 1
                peers += points[grid[j, i], 2] - z < (1 + 0.3 * distance) * TICKS
        if peers >= _PEERS:
            break
    return peers, others


@kernel_in_place
def _level_share(points: np.ndarray, grid: np.ndarray, row: int, column: int, reach: int) -> float:
    """How many of the points around are about level with the next one to their west."""
    pairs = level = 0
    for j in range(max(row - reach, 0), min(row + reach + 1, len(grid))):
        before = -1
        for i in range(max(column - reach, 0), min(column + reach + 1, len(grid))):
            if grid[j, i] >= 0:
                if before >= 0:
                    pairs += 1
                    level += abs(points[grid[j, i], 2] - points[grid[j, before], 2]) < 0.3 * (i - before) * TICKS
                before = i
    return level / max(pairs, 1)
