"""Finding isolated points, at a distance that follows the local point spacing."""

from typing import Any, NamedTuple

import numpy as np

from landecho.cloud.coverage import local_spacing
from landecho.cloud.points import NOISE
from landecho.cloud.statistics import count_up_to
from landecho.geo.lattice import TICKS, group_by
from landecho.kernel import kernel

MARGIN = 24 * TICKS  # a multiple of the tiles that spacing is measured in
LOW, HIGH = NOISE
_SPACINGS, _LARGEST_RADIUS = 10, 16 * TICKS
_COMPANIONS = 3  # a point with this many near it is not isolated
_FEWEST_PEERS, _MOST_PEERS = 4, 40
_LEAST_PIT_RADIUS, _LEAST_PIT_DEPTH = 5 * TICKS, 1 * TICKS
_PLENTY, _MOST_CELLS = 1000, 1000
_BALL, _COLUMN, _LEVEL_RING = range(3)
_TALL, _GLANCE = 64, 48  # points in a cell, and on either side of one in order
_VOXEL_SIDE, _VOXEL_HEIGHT = 0.3, 0.249  # of the least radius
_VOXELS_A_POINT, _MOST_VOXELS = 256, 2**30


class _Sorted(NamedTuple):
    """Points by square cell. Those of a `_TALL` cell go from low to high, so that a wall is quick to search."""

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
    x, y = x - x.min(), y - y.min()
    extent, closest = int(max(x.max(), y.max())), spacing.min()
    cell = int(np.clip(3 * TICKS * closest, max(extent, TICKS) / _MOST_CELLS, 8 * TICKS)) + 1
    doubtful = _doubtful(x, y, z, count, extent, float(_radii(closest)))
    starts, order = _by_cell(x, y, z, cell, across := extent // cell + 1)
    asked, codes = np.flatnonzero(doubtful.take(order)), np.zeros(count, np.uint8)
    points = _Sorted(x.take(order), y.take(order), z.take(order), starts, cell, across)
    codes[order[asked]] = _classify(points, asked, _radii(spacing[order[asked]]))
    return codes


def _radii(spacing: np.ndarray) -> np.ndarray:
    return np.minimum(spacing * np.float32(_SPACINGS * TICKS), np.float32(_LARGEST_RADIUS))


def _doubtful(x: np.ndarray, y: np.ndarray, z: np.ndarray, count: int, extent: int, radius: float) -> np.ndarray:
    """Which of the first `count` points need a search. If voxels would be too many, only the middle levels get any."""
    side, height = _VOXEL_SIDE * radius, _VOXEL_HEIGHT * radius
    across, low, high = (int(extent / side) // 8 + 2) * 8, int(z.min()), int(z.max())
    levels = min(int((high - low) / height) + 2, min(_VOXELS_A_POINT * len(x), _MOST_VOXELS) // across**2)
    floor = max(min(z[::16].mean() - levels * height / 2, high - (levels - 2) * height), low)
    doubtful = np.zeros(len(x), bool)
    doubtful[:count] = _uncrowded(x, y, z, count, side, height, float(floor), across, levels) if levels > 1 else True
    return doubtful


@kernel
def _uncrowded(
    x: np.ndarray,
    y: np.ndarray,
    z: np.ndarray,
    count: int,
    side: float,
    height: float,
    floor: float,
    across: int,
    levels: int,
) -> np.ndarray:
    """The nine voxels around a point and the nine below those lie in its ball, and not too high above it.

    Each is a bit, and `across` is a multiple of 8. Voxel 0 takes the points that lie outside.
    """
    homes, bits = np.empty(len(x), np.uint32), np.zeros(levels * across * across // 8 + 2, np.uint8)
    per_side, per_height, uncrowded = 1 / side, 1 / height, np.ones(count, np.bool_)
    for point in range(len(x)):
        row, column, level = y[point] * per_side + 1, x[point] * per_side + 1, (z[point] - floor) * per_height + 1
        home = (np.floor(level) * across + np.floor(row)) * across + np.floor(column)
        homes[point] = np.int32(home if (level >= 1) & (level < levels) else 0)
    for home in homes:
        bits[np.uint32(home >> 3)] |= np.uint8((home > 0) << (home & 7))
    for point in range(count):
        west, occupied = np.int64(homes[point]) - 1, np.int64(0)
        if west > 0:
            for rows in (-across - 1, -across, -across + 1, -1, 0, 1):
                byte = (west >> 3) + rows * (across >> 3)
                three = (np.int64(bits[np.uint64(byte)]) | np.int64(bits[np.uint64(byte + 1)]) << 8) >> (west & 7) & 7
                occupied += three - (three >> 1) - (three >> 2)  # the bits that are set
            uncrowded[point] = occupied <= _COMPANIONS
    return uncrowded


def _by_cell(x: np.ndarray, y: np.ndarray, z: np.ndarray, cell: int, across: int) -> tuple[np.ndarray, np.ndarray]:
    """The `starts` and the order of `_Sorted`."""
    cells = y // cell * across + x // cell
    starts, order = group_by(cells, across**2)
    sizes, order = np.diff(starts), order.astype(np.intp)
    if (sizes > _TALL).any():
        tall = order[places := np.flatnonzero((sizes > _TALL).repeat(sizes))]
        order[places] = tall[np.argsort((cells[tall].astype(np.int64) << 32) + z[tall])]
    return starts, order


@kernel
def _has_companions(
    x: np.ndarray, y: np.ndarray, z: np.ndarray, point: int, radius: Any, wide: Any, depth: Any
) -> bool:
    """A quick look at the points next in order, in single precision. It errs on the side of saying no."""
    here, near, low, sure = np.uint64(point), np.int32(0), np.int32(0), np.float32(0.999)
    first = np.uint64(max(min(point - _GLANCE, len(x) - 2 * _GLANCE), 0))
    for other in range(first, min(first + np.uint64(2 * _GLANCE), np.uint64(len(x)))):
        east, north = np.float32(np.int32(x[other] - x[here])), np.float32(np.int32(y[other] - y[here]))
        flat, up = east * east + north * north, np.float32(np.int32(z[other] - z[here]))
        near = np.int32(near + (flat + up * up < sure * radius * radius))
        low = np.int32(low + ((flat < sure * wide * wide) & (up < sure * np.float32(depth))))
    return bool(min(near, low) > _COMPANIONS)


@kernel
def _classify(points: _Sorted, asked: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """Many points find companions among the next few in order, and need no search."""
    x, y, z, codes = points.x, points.y, points.z, np.zeros(len(asked), np.uint8)
    found = np.empty(5, np.int64)
    for number in range(len(asked)):
        point, radius = asked[number], radii[number]
        wide, depth = max(radius, np.float32(_LEAST_PIT_RADIUS)), max(radius / 4, np.float32(_LEAST_PIT_DEPTH))
        if not _has_companions(x, y, z, point, radius, wide, depth):
            codes[number] = _judge(points, point, np.float64(radius), np.float64(wide), np.float64(depth), found)
    return codes


@kernel
def _judge(points: _Sorted, point: int, radius: float, wide: float, depth: float, found: np.ndarray) -> int:
    # Each row is a search: its shape, reach, least and greatest rise, and the count at which it may stop.
    ring = min(3 * radius, _LARGEST_RADIUS)
    searches = (
        (_BALL, radius, -radius, radius, _COMPANIONS + 1),
        (_COLUMN, wide, -np.inf, depth, _COMPANIONS + 1),
        (_LEVEL_RING, ring, -ring / 4, ring / 4, _MOST_PEERS + 1),
        (_COLUMN, wide, -np.inf, -0.5, _PLENTY),
        (_COLUMN, wide, 0.5, np.inf, _PLENTY),
    )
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
    cells, count, east, north, level = int(reach / cell) + 1, 0, x[point], y[point], z[point]
    own_row, own_column, lowest = north // cell, east // cell, level + low - 0.25
    for j in range(2 * cells + 1):
        row = own_row + (j + 1) // 2 * (1 if j % 2 else -1)  # the nearest first
        for i in range(2 * cells + 1 if 0 <= row < across else 0):
            column = own_column + (i + 1) // 2 * (1 if i % 2 else -1)
            if not 0 <= column < across:
                continue
            first, end = starts[row * across + column], starts[row * across + column + 1]
            if end - first > _TALL:
                cell_z = z[first:end]
                first, end = first + count_up_to(cell_z, lowest), first + count_up_to(cell_z, level + high)
            for other in range(np.uint64(first), np.uint64(end)):
                flat, up = float(x[other] - east) ** 2 + float(y[other] - north) ** 2, float(z[other] - level)
                if shape == _LEVEL_RING:
                    within = ((reach / 3) ** 2 < flat) & (flat <= reach**2) & (16 * up * up < flat)
                else:
                    within = flat + up * up * (shape == _BALL) <= reach**2
                count += within & (z[other] > lowest) & (up <= high)
                if count >= enough:
                    return count
    return count
