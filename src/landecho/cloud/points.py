"""Points as named columns of equal length."""

from collections.abc import Sequence

import numpy as np

from landecho.geo.lattice import BLOCK
from landecho.kernel import kernel

Points = dict[str, np.ndarray]
Around = Sequence[tuple[Points, int, int]]  # pieces of blocks, each with the shift in x and y that places it

UNCLASSIFIED, GROUND, BUILDING, WATER, OVERLAP = 1, 2, 6, 9, 12
NOISE = (7, 18)
CHANNEL, NO_CHANNEL = "_channel", 255  # the column of channel numbers, from 0, and its value for other points


def take(points: Points, positions: np.ndarray) -> Points:
    positions = positions.astype(np.intp, copy=False)
    return {name: column.take(positions) for name, column in points.items()}


def concatenate(pieces: Sequence[Points]) -> Points:
    if len(pieces) == 1:
        return dict(pieces[0])
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}


def in_classes(classification: np.ndarray, classes: Sequence[int]) -> np.ndarray:
    """Many times faster than `np.isin` for a few classes."""
    found = np.zeros(len(classification), bool)
    for code in classes:
        found |= classification == code
    return found


def chosen_returns(points: Points, returns: str) -> np.ndarray:
    """Which points are `first`, `last` or `single` returns, or `all`."""
    if returns == "all":
        return np.ones(len(points["return_number"]), bool)
    if returns == "first":
        return points["return_number"] == 1
    if returns == "last":
        return points["return_number"] >= points["number_of_returns"]
    return (points["return_number"] == 1) & (points["number_of_returns"] == 1)


def is_left_out(points: Points) -> np.ndarray:
    """Noise and withheld points take part in nothing."""
    return in_classes(points["classification"], NOISE) | (points["withheld"] != 0)


def near_the_edge(points: Points, margin: int) -> np.ndarray:
    """The points that lie in the margin of another block."""
    x, y = points["x"], points["y"]
    return (np.minimum(x, y) < margin) | (np.maximum(x, y) >= BLOCK - margin)


def rows_within(around: Around, box: np.ndarray) -> np.ndarray:
    """Rows of x, y and z for the points in a box, edges included."""
    near = _near(around, box)
    rows = np.empty((sum(len(piece["x"]) for piece, _, _ in near), 3), np.int32)
    return rows[: _fill(rows.ravel(), (3, 1), 0, near, box)]


def with_margin(own: Points, around: Around, margin: int) -> np.ndarray:
    """x, y and z of a block's own points, and then of its neighbours' within `margin`."""
    box, count = np.array([-margin, -margin, BLOCK + margin - 1, BLOCK + margin - 1]), len(own["x"])
    near = _near([piece for piece in around if piece[1:] != (0, 0)], box)
    axes = np.empty((3, count + sum(len(piece["x"]) for piece, _, _ in near)), np.int32)
    np.stack([own[axis] for axis in "xyz"], out=axes[:, :count])
    return axes[:, : _fill(axes.ravel(), (1, axes.shape[1]), count, near, box)]


def _near(around: Around, box: np.ndarray) -> Around:
    return [
        (piece, east, north)
        for piece, east, north in around
        if box[0] < east + BLOCK and east <= box[2] and box[1] < north + BLOCK and north <= box[3]
    ]


def _fill(found: np.ndarray, steps: tuple[int, int], count: int, near: Around, box: np.ndarray) -> int:
    """`steps` lead to the next point and to the next axis in `found`. Returns its new `count` of points."""
    for piece, east, north in near:
        count = _copy_within(piece["x"], piece["y"], piece["z"], (east, north), box, found, steps, count)
    return count


@kernel
def _copy_within(
    x: np.ndarray,
    y: np.ndarray,
    z: np.ndarray,
    shift: tuple[int, int],
    box: np.ndarray,
    found: np.ndarray,
    steps: tuple[int, int],
    count: int,
) -> int:
    west, south, width, height = box[0], box[1], np.uint64(box[2] - box[0]), np.uint64(box[3] - box[1])
    to_y, to_z = found[steps[1] :], found[2 * steps[1] :]
    for point in range(len(x)):
        east, north = x[point] + shift[0], y[point] + shift[1]
        if (np.uint64(east - west) <= width) & (np.uint64(north - south) <= height):
            place, count = np.uint64(count * steps[0]), count + 1
            found[place], to_y[place], to_z[place] = east, north, z[point]
    return count
