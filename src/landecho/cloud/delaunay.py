"""Exact Delaunay triangulation of whole-number coordinates.

Points are inserted one by one (Bowyer 1981, Watson 1981), in random rounds that each follow a Hilbert curve (Amenta,
Choi and Rote 2003). Ties between points on one circle are broken by their coordinates, so the triangles depend on the
set of points alone, and two overlapping sets agree wherever their points do.
"""

import numpy as np

from landecho.cloud.tin import OUTSIDE, Tin, at, bounds, side, walk
from landecho.kernel import kernel, kernel_in_place

LARGEST_EXTENT = 2**27  # beyond this the in-circle test would not be exact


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
        triangle = walk(vertices, corners, neighbours, triangle, x, y)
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
