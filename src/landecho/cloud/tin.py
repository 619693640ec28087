"""A triangulated network of whole-number points, and walking from triangle to triangle."""

from typing import NamedTuple

import numpy as np

from landecho.kernel import kernel, kernel_in_place

OUTSIDE = -1  # the third corner of the triangles that line the hull from outside


class Tin(NamedTuple):
    """Corners run anticlockwise, and `neighbours[t, k]` lies across from corner k.

    A triangle with an `OUTSIDE` corner has it last. Points on one line have no triangles.
    """

    vertices: np.ndarray  # rows of x, y, z
    corners: np.ndarray
    neighbours: np.ndarray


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


@kernel_in_place
def at(triples: np.ndarray, row: int, column: int) -> int:
    """`triples[row, column]` without handling negative indices and row lengths, which costs a tenth of the time."""
    return triples.flat[np.uint64(row) * np.uint64(3) + np.uint64(column)]


@kernel_in_place
def side(vertices: np.ndarray, a: int, b: int, x: int, y: int) -> int:
    """Twice the area of the triangle a, b, (x, y): positive where the point lies left of the line from a to b."""
    return (at(vertices, a, 0) - x) * (at(vertices, b, 1) - y) - (at(vertices, a, 1) - y) * (at(vertices, b, 0) - x)


@kernel_in_place
def step_towards(
    vertices: np.ndarray, corners: np.ndarray, neighbours: np.ndarray, triangle: int, x: int, y: int
) -> tuple[bool, int]:
    """Whether to go on, as a triangle neither holds (x, y) nor lies outside, and the neighbour to go to."""
    a, b, c = at(corners, triangle, 0), at(corners, triangle, 1), at(corners, triangle, 2)
    inner, c = c != OUTSIDE, max(c, 0)
    across_a, across_b = side(vertices, b, c, x, y), side(vertices, c, a, x, y)
    moves = ((across_a | across_b | side(vertices, a, b, x, y)) < 0) & inner
    return moves, at(neighbours, triangle, (across_a >= 0) + ((across_a | across_b) >= 0))


@kernel_in_place
def inner_triangle(corners: np.ndarray, neighbours: np.ndarray, triangle: int) -> int:
    return at(neighbours, triangle, 2) if at(corners, triangle, 2) == OUTSIDE else triangle


@kernel_in_place
def walk(vertices: np.ndarray, corners: np.ndarray, neighbours: np.ndarray, triangle: int, x: int, y: int) -> int:
    moves, ahead = True, inner_triangle(corners, neighbours, triangle)
    while moves:
        triangle = ahead
        moves, ahead = step_towards(vertices, corners, neighbours, triangle, x, y)
    return triangle
