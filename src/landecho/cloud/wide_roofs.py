"""Finding roofs that are too wide for the ground filter's openings, by looking for their walls."""

import numpy as np

from landecho.cloud.ground_seeds import lowest_in_cells
from landecho.geo.lattice import BLOCK, TICKS
from landecho.image.gaps import dilated
from landecho.kernel import kernel

_CELL = 2  # metres, as are the rest
_WALL, _REACH, _NARROWEST, _HIGHEST_RIDGE, _WIDEST_GAP = 2.5, 200, 36, 20, 30
_SPREAD = 24
_CORE, _CORE_SHARE = 7, 0.5  # squares across, and how many of them must be walled
_OPEN, _UNKNOWN = -1.0, 0.0


def on_wide_roofs(points: np.ndarray, around: np.ndarray) -> np.ndarray:
    """Which points have walls below them in nearly every direction, and far apart.

    Both are rows of x, y, z from the corner of the middle one of nine blocks, which `around` covers.
    """
    x, y, z = around[:, 0] + BLOCK, around[:, 1] + BLOCK, around[:, 2].copy()
    grid = lowest_in_cells(x, y, z, _CELL * TICKS, 3 * BLOCK // (_CELL * TICKS))
    levels = np.where(grid >= 0, z.take(grid) / TICKS, np.nan).astype(np.float32)
    rows, columns = ((points[:, axis] + BLOCK) // (2 * _CELL * TICKS) for axis in (1, 0))
    roofs = _walled(levels, rows, columns)
    # Here and there on rough terrain, the walls line up by chance. On a roof they do so all over.
    walled = np.pad(~np.isnan(roofs), (_CORE // 2 + 1, _CORE // 2)).cumsum(axis=0).cumsum(axis=1)
    nearby = walled[_CORE:, _CORE:] - walled[_CORE:, :-_CORE] - walled[:-_CORE, _CORE:] + walled[:-_CORE, :-_CORE]
    roofs[nearby < _CORE_SHARE * _CORE**2] = np.nan
    if np.isnan(roofs).all():
        return np.zeros(len(points), bool)
    # Corners, rims and towers fail the test. Left standing alone, they would pass for ground.
    squares = np.fmin.reduce(levels.reshape(len(roofs), 2, len(roofs), 2), axis=(1, 3))
    for _ in range(_SPREAD // (2 * _CELL)):
        beside = dilated(roofs, 1, np.fmin)
        roofs = np.where(np.isnan(roofs) & ~(squares < beside - _WALL / 2), beside, roofs)
    return points[:, 2] / TICKS > roofs[rows, columns] - _WALL / 2


@kernel
def _walled(levels: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """For these squares of four cells, the level of those that are roofs, else NaN."""
    shape = len(levels) // 2, len(levels) // 2
    roofs, seen = np.full(shape, np.nan, np.float32), np.zeros(shape, np.bool_)
    for point in range(len(rows)):
        j, i = rows[point], columns[point]
        if seen[j, i]:
            continue
        seen[j, i], row, column, lowest = True, 0, 0, np.inf
        for k in range(4):
            if levels[2 * j + k // 2, 2 * i + k % 2] < lowest:
                row, column = 2 * j + k // 2, 2 * i + k % 2
                lowest = levels[row, column]
        walls = opens = 0
        for down, right in ((0, 1), (1, 0), (1, 1), (1, -1)):
            ahead, behind = _look(levels, row, column, down, right), _look(levels, row, column, -down, -right)
            walls, opens = walls + (ahead > 0) + (behind > 0), opens + (ahead == _OPEN) + (behind == _OPEN)
            opens += 2 * (ahead > 0 and behind > 0 and ahead + behind < _NARROWEST)
            if opens > 1:
                break
        if walls >= 5 and opens <= 1:
            roofs[j, i] = lowest
    return roofs


@kernel
def _look(levels: np.ndarray, row: int, column: int, down: int, right: int) -> float:
    """Metres to a wall that drops below all that was passed on the way, or `_OPEN` for terrain that has none.

    It is `_UNKNOWN` where the data ends first, or the drop is from something higher than the surface followed.
    """
    stride = _CELL * np.sqrt(down**2 + right**2)
    start = lowest = last = levels[row, column]
    wall = foot = height = last_distance = 0.0
    for step in range(1, int(_REACH / stride)):
        row, column, distance = row + down, column + right, step * stride
        if not (0 <= row < len(levels) and 0 <= column < len(levels)) or distance - last_distance > _WIDEST_GAP:
            return wall
        level = levels[row, column]
        if np.isnan(level):
            continue
        steep = 0.7 * stride + 0.2 * (distance - last_distance)  # across a gap, a wall looks less steep than it is
        if wall and level < foot - height / 2:
            wall = 0.0  # it goes on falling, so it was a steep slope
        elif wall and distance > wall + 2 * stride:
            return wall
        elif not wall and lowest - level > _WALL and last - level > steep:
            if last > lowest + _WALL:
                return _UNKNOWN
            wall, foot, height = distance, level, lowest - level
        lowest, last, last_distance = min(lowest, level), level, distance
        if not wall and lowest < start - _HIGHEST_RIDGE:
            break
    return wall or _OPEN
