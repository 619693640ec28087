"""Finding isolated points, at a distance that follows the local point spacing."""

from typing import Any, NamedTuple

import numpy as np

from landecho.cloud.coverage import local_spacing
from landecho.cloud.points import NOISE
from landecho.cloud.statistics import count_up_to
from landecho.geo.lattice import TICKS
from landecho.kernel import kernel

MARGIN = 24 * TICKS  # a multiple of the tiles that spacing is measured in
LOW, HIGH = NOISE
_SPACINGS, _LARGEST_RADIUS = 10, 16 * TICKS
_COMPANIONS = 3  # a point with this many near it is not isolated
_FEWEST_PEERS, _MOST_PEERS = 4, 40
_LEAST_PIT_RADIUS, _LEAST_PIT_DEPTH = 5 * TICKS, 1 * TICKS
_PLENTY, _MOST_CELLS = 1000, 1000
_BALL, _COLUMN, _LEVEL_RING = range(3)


class _Sorted(NamedTuple):
    """Points by square cell, and from low to high in each, so that a wall's tall columns are quick to search."""

    x: np.ndarray
    y: np.ndarray
    z: np.ndarray
    starts: np.ndarray
    cell: int
    across: int


def find_noise(x: np.ndarray, y: np.ndarray, z: np.ndarray, count: int) -> np.ndarray:
    """`LOW`, `HIGH` or 0 for the first `count` points. The rest are their margin. No x or y is negative.

    A point is noise if it is nearly alone within ten spacings, or nearly alone at the bottom of its surroundings,
    unless a few others lie level with it: those are a thinly scanned surface, such as the ground under a canopy.
    """
    if count == 0:
        return np.zeros(0, np.uint8)
    spacing = local_spacing(x, y)
    radii = np.minimum(spacing * np.float32(_SPACINGS * TICKS), _LARGEST_RADIUS)
    cell = int(np.clip(3 * TICKS * spacing.min(), max(np.ptp(x), np.ptp(y), TICKS) / _MOST_CELLS, 8 * TICKS)) + 1
    x, y = x - x.min(), y - y.min()
    across = int(max(x.max(), y.max())) // cell + 1
    cells = (y // cell * across + x // cell).astype(np.int64)
    order = np.argsort((cells << 32) + z)
    starts = np.concatenate([[0], np.cumsum(np.bincount(cells, minlength=across**2))])
    codes = np.empty(len(x), np.uint8)
    codes[order] = _classify(
        _Sorted(x.take(order), y.take(order), z.take(order), starts, cell, across), radii.take(order)
    )
    return codes[:count]


@kernel
def _has_companions(
    x: np.ndarray, y: np.ndarray, z: np.ndarray, point: int, reach: int, radius: Any, wide: Any, depth: Any
) -> bool:
    """A quick look at the points next in order, in single precision. It errs on the side of saying no."""
    here, near, low, sure = np.uint64(point), np.int32(0), np.int32(0), np.float32(0.999)
    first = np.uint64(max(min(point - reach, len(x) - 2 * reach), 0))
    for other in range(first, min(first + np.uint64(2 * reach), np.uint64(len(x)))):
        east, north = np.float32(np.int32(x[other] - x[here])), np.float32(np.int32(y[other] - y[here]))
        flat, up = east * east + north * north, np.float32(np.int32(z[other] - z[here]))
        near = np.int32(near + (flat + up * up < sure * radius * radius))
        low = np.int32(low + ((flat < sure * wide * wide) & (up < sure * np.float32(depth))))
    return bool(min(near, low) > _COMPANIONS)


@kernel
def _classify(points: _Sorted, radii: np.ndarray) -> np.ndarray:
    """Most points find companions among the next few in order, and need no search."""
    x, y, z, codes = points.x, points.y, points.z, np.zeros(len(radii), np.uint8)
    for point in range(len(x)):
        radius = radii[point]
        wide, depth = max(radius, np.float32(_LEAST_PIT_RADIUS)), max(radius / 4, np.float32(_LEAST_PIT_DEPTH))
        if not (
            _has_companions(x, y, z, point, 8, radius, wide, depth)
            or _has_companions(x, y, z, point, 48, radius, wide, depth)
        ):
            codes[point] = _judge(points, point, np.float64(radius), np.float64(wide), np.float64(depth))
    return codes


@kernel
def _judge(points: _Sorted, point: int, radius: float, wide: float, depth: float) -> int:
    # Each row is a search: its shape, reach, least and greatest rise, and the count at which it may stop.
    ring = min(3 * radius, _LARGEST_RADIUS)
    searches = (
        (_BALL, radius, -radius, radius, _COMPANIONS + 1),
        (_COLUMN, wide, -np.inf, depth, _COMPANIONS + 1),
        (_LEVEL_RING, ring, -ring / 4, ring / 4, _MOST_PEERS + 1),
        (_COLUMN, wide, -np.inf, -0.5, _PLENTY),
        (_COLUMN, wide, 0.5, np.inf, _PLENTY),
    )
    found = np.zeros(5, np.int64)
    for number in range(5):
        shape, reach, low, high, enough = searches[number]
        found[number] = _count(points, point, shape, reach, low, high, enough)
        if number == 1 and min(found[0], found[1]) > _COMPANIONS:
            return 0
    near, peers, below, above = found[0], found[2], found[3], found[4]
    # A few level points farther out are a thinly scanned surface. Many would be a wall or a slope beside the point.
    if _FEWEST_PEERS <= peers <= _MOST_PEERS or (near > _COMPANIONS and below + above < 10 * _COMPANIONS):
        return 0
    return HIGH if below >= above else LOW


@kernel
def _count(points: _Sorted, point: int, shape: int, reach: float, low: float, high: float, enough: int) -> int:
    """The points, this one included, within `reach` seen from above and from `low` to `high` above it."""
    x, y, z, starts, cell, across = points
    cells, count = int(reach // cell) + 1, 0
    for j in range(2 * cells + 1):
        row = y[point] // cell + (j + 1) // 2 * (1 if j % 2 else -1)  # the nearest first
        for i in range(2 * cells + 1 if 0 <= row < across else 0):
            column = x[point] // cell + (i + 1) // 2 * (1 if i % 2 else -1)
            if not 0 <= column < across:
                continue
            first, end = starts[row * across + column], starts[row * across + column + 1]
            if first == end:
                continue
            for other in range(first + count_up_to(z[first:end], z[point] + low - 0.25), end):
                flat = float(x[other] - x[point]) ** 2 + float(y[other] - y[point]) ** 2
                up = float(z[other] - z[point])
                if up > high:
                    break
                if shape == _LEVEL_RING:
                    count += (reach / 3) ** 2 < flat <= reach**2 and 16 * up * up < flat
                else:
                    count += flat + up * up * (shape == _BALL) <= reach**2
                if count >= enough:
                    return count
    return count
