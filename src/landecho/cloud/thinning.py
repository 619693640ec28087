"""Thinning to an even spacing: no two points kept are closer, and every point dropped has a kept one that close."""

from typing import NamedTuple

import numpy as np

from landecho.cloud.statistics import count_up_to
from landecho.geo.lattice import group_by
from landecho.kernel import kernel, kernel_in_place

MARGIN_SPACINGS = 9
_FEW = 48  # points that are quicker tested than searched


class _Columns(NamedTuple):
    """Points in upright columns as wide as the spacing: row by row, and in each column from low to high."""

    x: np.ndarray
    y: np.ndarray
    z: np.ndarray
    starts: np.ndarray
    spacing: int
    solid: bool  # whether z counts


def thin_evenly(x: np.ndarray, y: np.ndarray, z: np.ndarray, spacing: int, *, flat: bool) -> np.ndarray:
    """Which points to keep. With `flat`, distances ignore z. No x or y is negative.

    Cubes as wide as `spacing` are served in eight rounds, like the colours of a chessboard, so that those of a round
    cannot affect each other. The result depends on no order, and on nothing more than `MARGIN_SPACINGS` away.
    """
    kept = np.empty(len(x), bool)
    if len(x):
        order = np.sort(z.astype(np.int64) << 32 | np.arange(len(z))) & 0xFFFFFFFF
        for axis in (x, y):
            places = axis.take(order) // spacing
            order = order.take(group_by(places, places.max() + 1)[1])
        x, y, z = x.take(order), y.take(order), z.take(order)
        keys = (y // spacing).astype(np.int64) << 32 | x // spacing
        starts = np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1], [True]]))
        kept[order] = _pick(_Columns(x, y, z, starts, spacing, not flat), keys.take(starts[:-1]), z // spacing)
    return kept


@kernel
def _pick(columns: _Columns, keys: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """In each cube, keep the free point nearest its centre, until the points kept there and around cover them all."""
    starts, solid, around = columns.starts, columns.solid, _around(keys)
    kept, free = np.zeros(len(levels), np.bool_), np.ones(len(levels), np.bool_)
    by_colour = group_by(((keys & 1) + 2 * (keys >> 32 & 1)).astype(np.int32), 4)[1]
    for parity in range(1 + solid):
        for column in by_colour:
            first, last = starts[column], starts[column + 1]
            while first < last:
                if not free[np.uint64(first)] & (levels[np.uint64(first)] & solid == parity):
                    first += 1
                    continue
                end = first + 1 if solid else last
                while end < last and levels[np.uint64(end)] == levels[np.uint64(first)]:
                    end += 1
                best = _most_central(columns, free, first, end) if end > first + 1 else first
                kept[best] = True
                for row in range(3):
                    _cover(columns, free, around[column, row, 0], around[column, row, 1], best)
    return kept


@kernel
def _around(keys: np.ndarray) -> np.ndarray:
    """For each column, where its neighbours start and end among the columns, in the three rows that they lie in."""
    around = np.empty((len(keys), 3, 2), np.int32)
    for row in range(3):
        for end in range(2):
            other = 0
            for column in range(len(keys)):
                limit = keys[column] + ((row - 1) << 32) + 3 * end - 1
                while other < len(keys) and keys[np.uint64(other)] < limit:
                    other += 1
                around[column, row, end] = other
    return around


@kernel_in_place
def _most_central(columns: _Columns, free: np.ndarray, first: int, end: int) -> int:
    """Of a cube's free points. Of equals, the highest, and then the farthest west and south."""
    x, y, z, _, spacing, solid = columns
    west, south, floor = x[first] // spacing * spacing, y[first] // spacing * spacing, z[first] // spacing * spacing
    best, least, half = first, (2**62, 0, 0, 0), spacing // 2
    for point in range(np.uint64(first), np.uint64(end)):
        if free[point]:
            east, north, up = x[point] - west - half, y[point] - south - half, (z[point] - floor - half) * solid
            rank = (east * east + north * north + up * up, -int(np.int64(z[point])), east, north)
            best, least = (int(np.int64(point)), rank) if rank < least else (best, least)
    return best


@kernel_in_place
def _cover(columns: _Columns, free: np.ndarray, west: int, east: int, keeper: int) -> None:
    """The points near `keeper`, in the columns from `west` up to `east`, are free no more."""
    x, y, z, starts, spacing, solid = columns
    own_x, own_y, own_z = float(x[keeper]), float(y[keeper]), float(z[keeper])
    whole = not solid or starts[east] - starts[west] <= _FEW
    for column in range(west, west + 1 if whole else east):
        first, end = starts[column], starts[east if whole else column + 1]
        if not whole:
            below = count_up_to(z[first:end], own_z - spacing)
            first, end = first + below, first + count_up_to(z[first:end], own_z + spacing)
        for point in range(np.uint64(first), np.uint64(end)):
            squared = (x[point] - own_x) ** 2 + (y[point] - own_y) ** 2 + solid * (z[point] - own_z) ** 2
            free[point] &= squared >= float(spacing) ** 2
