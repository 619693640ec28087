"""Exact Delaunay triangulation of whole-number coordinates.

Points are inserted one by one (Bowyer 1981, Watson 1981), in random rounds that each follow a Hilbert curve (Amenta,
Choi and Rote 2003). Ties between points on one circle are broken by their coordinates, so the triangles depend on the
set of points alone, and two overlapping sets agree wherever their points do.
"""

from typing import NamedTuple

import numpy as np

from landecho.kernel import kernel, kernel_in_place

LARGEST_EXTENT = 2**27  # beyond this the in-circle test would not be exact
OUTSIDE = -1  # the third corner of the triangles that line the hull from outside
_GROUP = 256  # walks that advance together
_CROWD, _SAMPLED = 200, 32  # vertices in a cell, judged from one in so many


class Tin(NamedTuple):
    """Corners run anticlockwise, and `neighbours[t, k]` lies across from corner k.

    A triangle with an `OUTSIDE` corner has it last. Points on one line have no triangles.
    """

    vertices: np.ndarray  # rows of x, y, z
    corners: np.ndarray
    neighbours: np.ndarray


def triangulate(points: np.ndarray, *, ordered: bool = False) -> Tin:
    """Triangulate int32 rows of x, y, z. Where x and y repeat, the lowest z is kept.

    Points that are `ordered` by `insertion_order`, or are some of such points, keep their positions.
    """
    if len(points) < 3:
        return Tin(points, np.empty((0, 3), np.int32), np.empty((0, 3), np.int32))
    vertices = points if ordered else points.take(insertion_order(points), axis=0)
    return Tin(vertices, *_insert_all(vertices))


def insertion_order(points: np.ndarray) -> np.ndarray:
    if len(points) == 0:
        return np.empty(0, np.int64)
    low, high = bounds(points[:, 0], points[:, 1]).reshape(2, 2)
    extent = int((high - low).max())
    if extent > LARGEST_EXTENT:
        raise ValueError(f"Points span {extent}, and at most {LARGEST_EXTENT} can be triangulated exactly.")
    keys = _insertion_keys(points, low[0], low[1], max(extent.bit_length() - 12, 0))
    keys.sort()
    return keys & 0xFFFFFFFF


@kernel
def edges(corners: np.ndarray) -> np.ndarray:
    """Each edge once, as a row of two vertices."""
    pairs, count = np.empty((3 * len(corners) // 2 + 1, 2), np.int32), 0
    for triangle in range(len(corners)):
        for k in range(3):
            a, b = corners[triangle, k], corners[triangle, (k + 1) % 3]
            pairs[count, 0], pairs[count, 1] = a, b
            count += (a < b) & (a != OUTSIDE)
    return pairs[:count]


def bounds(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.array([x.min(), y.min(), x.max(), y.max()], np.int64)


@kernel
def _insertion_keys(points: np.ndarray, west: int, south: int, shift: int) -> np.ndarray:
    """Round, then place along the curve, then the point's own position. Each round is eight times the one before."""
    keys = np.empty(len(points), np.int64)
    for point in range(len(points)):
        x, y, along = (points[point, 0] - west) >> shift, (points[point, 1] - south) >> shift, 0
        for bit in range(11, -1, -1):
            right, up = (x >> bit) & 1, (y >> bit) & 1
            along = (along << 2) | ((3 * right) ^ up)
            mirror = -(right & (up ^ 1))
            swap = (x ^ y) & (up - 1)
            x, y = x ^ mirror ^ swap, y ^ mirror ^ swap
        chance = ((point & 0xFFFFFF) * 0x9E3779B1) & 0xFFFFFFFF
        rarity = 0
        for bits in range(29, 10, -3):
            rarity += chance < (1 << bits)
        keys[point] = ((7 - rarity) << 56) | (along << 32) | point
    return keys


@kernel_in_place
def at(triples: np.ndarray, row: int, column: int) -> int:
    """`triples[row, column]` without handling negative indices and row lengths, which costs a tenth of the time."""
    return triples.flat[np.uint64(row) * np.uint64(3) + np.uint64(column)]


@kernel_in_place
def side(vertices: np.ndarray, a: int, b: int, x: int, y: int) -> int:
    """Twice the area of the triangle a, b, (x, y): positive where the point lies left of the line from a to b."""
    return (at(vertices, a, 0) - x) * (at(vertices, b, 1) - y) - (at(vertices, a, 1) - y) * (at(vertices, b, 0) - x)


@kernel_in_place
def _step(
    vertices: np.ndarray, corners: np.ndarray, neighbours: np.ndarray, triangle: int, x: int, y: int
) -> tuple[bool, int]:
    """Whether to go on, as a triangle neither holds (x, y) nor lies outside, and the neighbour to go to."""
    a, b, c = at(corners, triangle, 0), at(corners, triangle, 1), at(corners, triangle, 2)
    inner, c = c != OUTSIDE, max(c, 0)
    across_a, across_b = side(vertices, b, c, x, y), side(vertices, c, a, x, y)
    moves = ((across_a | across_b | side(vertices, a, b, x, y)) < 0) & inner
    return moves, at(neighbours, triangle, (across_a >= 0) + ((across_a | across_b) >= 0))


@kernel_in_place
def _inner(corners: np.ndarray, neighbours: np.ndarray, triangle: int) -> int:
    return at(neighbours, triangle, 2) if at(corners, triangle, 2) == OUTSIDE else triangle


@kernel_in_place
def _walk(vertices: np.ndarray, corners: np.ndarray, neighbours: np.ndarray, triangle: int, x: int, y: int) -> int:
    moves, ahead = True, _inner(corners, neighbours, triangle)
    while moves:
        triangle = ahead
        moves, ahead = _step(vertices, corners, neighbours, triangle, x, y)
    return triangle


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
                moves[k], ahead[k] = _step(vertices, corners, neighbours, triangle, x[point], y[point])
            left, count = count, np.uint64(0)
            for k in range(left):
                walking[count], ahead[count] = walking[k], ahead[k]
                count += moves[k]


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
        triangle = _walk(vertices, corners, neighbours, triangle, x[point], y[point])
        found[point] = _inner(corners, neighbours, triangle)


@kernel
def _under_grid(
    vertices: np.ndarray, corners: np.ndarray, neighbours: np.ndarray, x: np.ndarray, y: np.ndarray
) -> np.ndarray:
    """An inner triangle at or near each crossing of the lines `x` and `y`. Each row starts from the one before."""
    grid, found, triangle = np.empty((len(y), len(x)), np.int32), np.empty(len(x), np.int32), len(x) * 0
    for column in range(len(x)):
        triangle = _walk(vertices, corners, neighbours, triangle, x[column], y[0])
        found[column] = _inner(corners, neighbours, triangle)
    for row in range(len(y)):
        _walk_together(vertices, corners, neighbours, x, np.full(len(x), y[row]), found)
        for column in range(len(x)):
            grid[row, column] = found[column] = _inner(corners, neighbours, found[column])
    return grid


@kernel
def _in_cells(grid: np.ndarray, x: np.ndarray, y: np.ndarray, west: int, south: int, shift: int) -> np.ndarray:
    values = np.empty(len(x), grid.dtype)
    for point in range(len(x)):
        values[point] = grid[np.uint64((y[point] - south) >> shift), np.uint64((x[point] - west) >> shift)]
    return values


@kernel_in_place
def _in_circle(vertices: np.ndarray, a: int, b: int, c: int, x: int, y: int) -> bool:
    """Whether (x, y) lies in the circle through a, b and c, or, for an outside triangle, beyond or on its hull edge."""
    ax, ay, bx, by = at(vertices, a, 0) - x, at(vertices, a, 1) - y, at(vertices, b, 0) - x, at(vertices, b, 1) - y
    across_c = ax * by - ay * bx
    if c == OUTSIDE:
        return across_c > 0 or (across_c == 0 and ax * bx + ay * by < 0)
    cx, cy = at(vertices, c, 0) - x, at(vertices, c, 1) - y
    across_a, across_b = bx * cy - by * cx, cx * ay - cy * ax
    lift_a, lift_b, lift_c = ax * ax + ay * ay, bx * bx + by * by, cx * cx + cy * cy
    rough = float(lift_a) * across_a + float(lift_b) * across_b + float(lift_c) * across_c
    if abs(rough) > 2.0**62:
        return rough > 0
    # The estimate errs by less than 2**62, so the true value fits 64 bits, and arithmetic that wraps around finds it.
    exact = np.int64(
        np.uint64(lift_a) * np.uint64(across_a)
        + np.uint64(lift_b) * np.uint64(across_b)
        + np.uint64(lift_c) * np.uint64(across_c)
    )
    if exact != 0:
        return bool(exact > 0)
    # On the circle: the last of the four points in y, x order counts as lying just outside the others' circle.
    rank_a, rank_b, rank_c = ay * 2**30 + ax, by * 2**30 + bx, cy * 2**30 + cx
    last = max(rank_a, rank_b, rank_c)
    return last > 0 and (across_a if last == rank_a else across_b if last == rank_b else across_c) > 0


@kernel_in_place
def _first_triangle(vertices: np.ndarray) -> tuple[int, int]:
    """Two vertices that turn anticlockwise from vertex 0, or zeros if all lie on one line."""
    for second in range(1, len(vertices)):
        if vertices[second, 0] != vertices[0, 0] or vertices[second, 1] != vertices[0, 1]:
            for third in range(second + 1, len(vertices)):
                turn = side(vertices, second, third, vertices[0, 0], vertices[0, 1])
                if turn != 0:
                    return (second, third) if turn > 0 else (third, second)
            break
    return 0, 0


@kernel
def _insert_all(vertices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each vertex, clear the triangles whose circles hold it, and join it to the rim of that cavity."""
    room = 2 * len(vertices) + 2
    corners, neighbours = np.empty((room, 3), np.int32), np.empty((room, 3), np.int32)
    b, c = _first_triangle(vertices)
    if b == 0:
        return corners[:0], neighbours[:0]
    first = (0, b, c)
    for k in range(3):
        corners[0, k], neighbours[0, k] = first[k], k + 1
        corners[k + 1, 0], corners[k + 1, 1], corners[k + 1, 2] = first[(k + 2) % 3], first[(k + 1) % 3], OUTSIDE
        neighbours[k + 1, 0], neighbours[k + 1, 1], neighbours[k + 1, 2] = (k + 2) % 3 + 1, (k + 1) % 3 + 1, 0
    count, triangle = 4, len(vertices) * 0
    cleared_for, cavity, rim = np.zeros(room, np.int32), np.empty(room, np.int32), np.empty((room, 3), np.int32)
    # The new triangles whose rim edge starts, or ends, at a vertex. The last entry serves OUTSIDE.
    starting, ending = np.empty(len(vertices) + 1, np.int32), np.empty(len(vertices) + 1, np.int32)

    for vertex in range(1, len(vertices)):
        x, y = at(vertices, vertex, 0), at(vertices, vertex, 1)
        triangle = _walk(vertices, corners, neighbours, triangle, x, y)
        repeated = False
        for k in range(3):
            corner = at(corners, triangle, k)
            if corner != OUTSIDE and at(vertices, corner, 0) == x and at(vertices, corner, 1) == y:
                vertices[corner, 2], repeated = min(at(vertices, corner, 2), at(vertices, vertex, 2)), True
        if repeated:
            continue

        cavity[0], cleared_for[triangle], cleared, visited, edges = triangle, vertex, 1, 0, 0
        while visited < cleared:
            inner = cavity[visited]
            visited += 1
            for k in range(3):
                outer = at(neighbours, inner, k)
                if cleared_for[outer] == vertex:
                    continue
                if _in_circle(vertices, at(corners, outer, 0), at(corners, outer, 1), at(corners, outer, 2), x, y):
                    cavity[cleared], cleared_for[outer] = outer, vertex
                    cleared += 1
                else:
                    rim[edges, 0], rim[edges, 1] = at(corners, inner, (k + 1) % 3), at(corners, inner, (k + 2) % 3)
                    rim[edges, 2] = outer
                    edges += 1

        cavity[cleared], cavity[cleared + 1] = count, count + 1
        count += 2
        for edge in range(edges):
            starting[rim[edge, 0]] = ending[rim[edge, 1]] = cavity[edge]
        for edge in range(edges):
            triangle, start, end, outer = cavity[edge], rim[edge, 0], rim[edge, 1], rim[edge, 2]
            i, j, k = (2, 0, 1) if start == OUTSIDE else (1, 2, 0) if end == OUTSIDE else (0, 1, 2)
            corners[triangle, i], corners[triangle, j], corners[triangle, k] = start, end, vertex
            neighbours[triangle, i], neighbours[triangle, j] = starting[end], ending[start]
            neighbours[triangle, k] = outer
            neighbours[outer, (corners[outer, 2] == end) + 2 * (corners[outer, 0] == end)] = triangle
    return corners[:count], neighbours[:count]
