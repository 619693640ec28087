"""Thinning to an even spacing: no two points kept are closer, and every point dropped has a kept one that close."""

import numpy as np

from landecho.geo.lattice import group_by
from landecho.kernel import kernel

MARGIN_SPACINGS = 9


def thin_evenly(points: np.ndarray, spacing: int, *, flat: bool) -> np.ndarray:
    """Which of the int64 rows of x, y, z to keep. With `flat`, distances ignore z.

    Cubes as wide as `spacing` are served in eight rounds, like the colours of a chessboard, so that those of a round
    cannot affect each other. The result depends on no order, and on nothing more than `MARGIN_SPACINGS` away.
    """
    cube_of, cubes, table = _cubes(points, spacing, not flat)
    starts, order = group_by(cube_of, len(cubes))
    kept = np.empty(len(points), bool)
    kept[order] = _pick(points.take(order, axis=0), starts, cubes, table, spacing, not flat)
    return kept


@kernel
def _slot(table: np.ndarray, cubes: np.ndarray, i: int, j: int, k: int) -> int:
    """Where a cube is in the hash table, or would be. Entries are cube numbers plus one."""
    # Cubes near each other get slots near each other, which spares most waits for memory.
    mixed = ((i >> 2 & 0xFFFFF) * 73_856_093) ^ ((j >> 2 & 0xFFFFF) * 19_349_663) ^ ((k >> 2 & 0xFFFFF) * 83_492_791)
    slot = ((mixed ^ (mixed >> 17)) + 21 * (i & 3) + 5 * (j & 3) + (k & 3)) & (len(table) - 1)
    while table[slot] and (cubes[table[slot] - 1, 0], cubes[table[slot] - 1, 1], cubes[table[slot] - 1, 2]) != (
        i,
        j,
        k,
    ):
        slot = (slot + 1) & (len(table) - 1)
    return slot


@kernel
def _cubes(points: np.ndarray, spacing: int, solid: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    size = 2
    while size < 3 * len(points):
        size *= 2
    table, cubes, count = np.zeros(size, np.int32), np.empty((len(points), 3), np.int64), 0
    cube_of = np.empty(len(points), np.int32)
    for point in range(len(points)):
        i, j, k = points[point, 0] // spacing, points[point, 1] // spacing, points[point, 2] // spacing * solid
        slot = _slot(table, cubes, i, j, k)
        if table[slot] == 0:
            cubes[count, 0], cubes[count, 1], cubes[count, 2] = i, j, k
            count += 1
            table[slot] = count
        cube_of[point] = table[slot] - 1
    return cube_of, cubes[:count], table


@kernel
def _colour(i: int, j: int, k: int) -> int:
    return (i & 1) + 2 * (j & 1) + 4 * (k & 1)


@kernel
def _squared(points: np.ndarray, point: int, x: int, y: int, z: int, solid: bool) -> int:
    return (points[point, 0] - x) ** 2 + (points[point, 1] - y) ** 2 + solid * (points[point, 2] - z) ** 2


@kernel
def _pick(
    points: np.ndarray, starts: np.ndarray, cubes: np.ndarray, table: np.ndarray, spacing: int, solid: bool
) -> np.ndarray:
    """In each cube, keep the free point nearest its centre, until the points kept there and around cover them all."""
    kept, free = np.zeros(len(points), np.bool_), np.ones(len(points), np.bool_)
    # Each cube's kept points, as a chain.
    latest, earlier = np.full(len(cubes), -1, np.int32), np.empty(len(points), np.int32)
    for colour in range(8):
        for cube in range(len(cubes)):
            i, j, k = cubes[cube, 0], cubes[cube, 1], cubes[cube, 2]
            if _colour(i, j, k) != colour:
                continue
            for near in range(27 if solid else 9):
                a, b, c = i + near % 3 - 1, j + near // 3 % 3 - 1, k + (near // 9 - 1) * solid
                other = table[_slot(table, cubes, a, b, c)] if _colour(a, b, c) < colour else 0
                keeper = latest[other - 1] if other else -1
                while keeper >= 0:
                    _cover(points, free, starts[cube], starts[cube + 1], keeper, spacing, solid)
                    keeper = earlier[keeper]
            x, y, z = i * spacing + spacing // 2, j * spacing + spacing // 2, k * spacing + spacing // 2
            while True:
                best, least = -1, (2**62, 0, 0, 0)
                for point in range(starts[cube], starts[cube + 1]):
                    if free[point]:
                        rank = (
                            _squared(points, point, x, y, z, solid),
                            -points[point, 2],
                            points[point, 0],
                            points[point, 1],
                        )
                        best, least = (point, rank) if rank < least else (best, least)
                if best < 0:
                    break
                kept[best], earlier[best], latest[cube] = True, latest[cube], best
                _cover(points, free, starts[cube], starts[cube + 1], best, spacing, solid)
    return kept


@kernel
def _cover(points: np.ndarray, free: np.ndarray, start: int, end: int, keeper: int, spacing: int, solid: bool) -> None:
    x, y, z = points[keeper, 0], points[keeper, 1], points[keeper, 2]
    for point in range(start, end):
        free[point] &= _squared(points, point, x, y, z, solid) >= spacing**2
