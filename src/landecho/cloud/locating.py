"""Finding the triangles that hold many points."""

import numpy as np

from landecho.cloud.delaunay import insertion_order
from landecho.cloud.tin import Tin, bounds, inner_triangle, step_towards, walk
from landecho.kernel import kernel, kernel_in_place

_GROUP = 256  # walks that advance together
_CROWD, _SAMPLED = 200, 32  # vertices in a cell, judged from one in so many


def locate(tin: Tin, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The triangle that holds each point, or an outside one.

    A walk starts from the centre of the point's cell, so any order of points is fast.
    """
    if len(x) == 0:
        return np.empty(0, np.int32)
    west, south, east, north = bounds(x, y).tolist()
    shift = 1
    while (((east - west) >> shift) + 1) * (((north - south) >> shift) + 1) > len(x) // 3 + 1:
        shift += 1
    half = 1 << (shift - 1)
    centres = (
        np.arange(low, high + 1, 2 * half, dtype=np.int32) + half for low, high in ((west, east), (south, north))
    )
    grid = _under_grid(*tin, *centres)
    found = _in_cells(grid, x, y, west, south, shift)
    # Around a terrestrial scanner, a cell holds so many triangles that the point before is a far better start.
    columns, rows = ((tin.vertices[::_SAMPLED, :2] - [west, south]) >> shift).T
    within = (columns >= 0) & (columns < grid.shape[1]) & (rows >= 0) & (rows < len(grid))
    is_crowded = np.bincount((rows * grid.shape[1] + columns)[within], minlength=grid.size) * _SAMPLED > _CROWD
    if is_crowded.any():
        crowded = np.flatnonzero(_in_cells(is_crowded.reshape(grid.shape), x, y, west, south, shift))
        places = np.column_stack([x.take(crowded), y.take(crowded)])
        _walk_in_turn(*tin, x, y, crowded.take(insertion_order(places)), found)
    _walk_together(*tin, x, y, found)
    return found


@kernel_in_place
def _walk_in_turn(
    vertices: np.ndarray,
    corners: np.ndarray,
    neighbours: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    order: np.ndarray,
    found: np.ndarray,
) -> None:
    triangle = len(x) * 0
    for point in order:
        triangle = walk(vertices, corners, neighbours, triangle, x[point], y[point])
        found[point] = inner_triangle(corners, neighbours, triangle)


@kernel
def _under_grid(
    vertices: np.ndarray, corners: np.ndarray, neighbours: np.ndarray, x: np.ndarray, y: np.ndarray
) -> np.ndarray:
    """An inner triangle at or near each crossing of the lines `x` and `y`. Each row starts from the one before."""
    grid, found, triangle = np.empty((len(y), len(x)), np.int32), np.empty(len(x), np.int32), len(x) * 0
    for column in range(len(x)):
        triangle = walk(vertices, corners, neighbours, triangle, x[column], y[0])
        found[column] = inner_triangle(corners, neighbours, triangle)
    for row in range(len(y)):
        _walk_together(vertices, corners, neighbours, x, np.full(len(x), y[row]), found)
        for column in range(len(x)):
            grid[row, column] = found[column] = inner_triangle(corners, neighbours, found[column])
    return grid


@kernel
def _in_cells(grid: np.ndarray, x: np.ndarray, y: np.ndarray, west: int, south: int, shift: int) -> np.ndarray:
    values = np.empty(len(x), grid.dtype)
    for point in range(len(x)):
        values[point] = grid[np.uint64((y[point] - south) >> shift), np.uint64((x[point] - west) >> shift)]
    return values


@kernel
def _walk_together(
    vertices: np.ndarray, corners: np.ndarray, neighbours: np.ndarray, x: np.ndarray, y: np.ndarray, found: np.ndarray
) -> None:
    """From the inner triangles in `found` to those that hold the points.

    Walks advance in step, and who goes on is settled in a loop of its own, so that the processor has nothing to guess.
    """
    walking, ahead, moves = np.empty(_GROUP, np.uint32), np.empty(_GROUP, np.int32), np.empty(_GROUP, np.uint8)
    for first in range(0, len(x), _GROUP):
        count = np.uint64(min(_GROUP, len(x) - first))
        for k in range(count):
            walking[k] = first + np.int64(k)
            ahead[k] = found[walking[k]]
        while count:
            for k in range(count):
                point = walking[k]
                found[point] = triangle = ahead[k]
                moves[k], ahead[k] = step_towards(vertices, corners, neighbours, triangle, x[point], y[point])
            left, count = count, np.uint64(0)
            for k in range(left):
                walking[count], ahead[count] = walking[k], ahead[k]
                count += moves[k]
