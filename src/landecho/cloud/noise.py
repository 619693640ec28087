"""Finding isolated points, at a distance that follows the local point spacing."""

from typing import NamedTuple

import numpy as np

from landecho.cloud.coverage import at_points, tile_spacing
from landecho.cloud.points import NOISE
from landecho.cloud.statistics import count_up_to
from landecho.geo.lattice import TICKS
from landecho.kernel import kernel, kernel_in_place

MARGIN = 24 * TICKS  # a multiple of the tiles that spacing is measured in
LOW, HIGH = NOISE
_SPACINGS, _LARGEST_RADIUS = 10, 16 * TICKS
_COMPANIONS = 3  # a point with this many near it is not isolated
_FEWEST_PEERS, _MOST_PEERS = 4, 40
_LEAST_PIT_RADIUS, _LEAST_PIT_DEPTH = 5 * TICKS, 1 * TICKS
_PLENTY, _MOST_CELLS = 1000, 1000
_BALL, _COLUMN, _LEVEL_RING = range(3)
_TALL, _RUN = 128, 256  # points in a cell, and those tested between two looks at the count
_LANES = 32  # points that the processor tests in one round of a loop
_VOXEL_SIDE, _VOXEL_HEIGHT = 0.3, 0.249  # of the least radius
_VOXELS_A_POINT, _MOST_VOXELS = 256, 2**30

_Place = tuple[int, int, int]
_Axes = tuple[np.ndarray, np.ndarray, np.ndarray]
_Search = tuple[int, float, float, float]  # its shape, its reach seen from above, and the least and greatest rise


class _Sorted(NamedTuple):
    """Points by square cell. Those of a `_TALL` cell go from low to high, so that a wall is quick to search.

    The coordinates end in `_LANES` spare values.
    """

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
    spacing, has_points = tile_spacing(x, y, np.ones(len(x), bool))
    closest, west, south = spacing[has_points].min(), x.min(), y.min()
    if max(west, south) > MARGIN:
        x, y = x - west, y - south
    else:
        west = south = 0
    extent = int(max(x.max(), y.max()))
    cell = int(np.clip(3 * TICKS * closest, max(extent, TICKS) / _MOST_CELLS, 8 * TICKS)) + 1
    asked, codes = _doubtful(x, y, z, count, extent, float(_radii(closest))), np.zeros(count, np.uint8)
    points, x, y, z = _sorted(x, y, z, cell, extent // cell + 1), x.take(asked), y.take(asked), z.take(asked)
    codes[asked] = _classify(points, x, y, z, _radii(at_points(spacing, x + west, y + south)))
    return codes


def _radii(spacing: np.ndarray) -> np.ndarray:
    return np.minimum(spacing * np.float32(_SPACINGS * TICKS), np.float32(_LARGEST_RADIUS))


def _doubtful(x: np.ndarray, y: np.ndarray, z: np.ndarray, count: int, extent: int, radius: float) -> np.ndarray:
    """Which of the first `count` points need a search. If voxels would be too many, only the middle levels get any."""
    side, height = _VOXEL_SIDE * radius, _VOXEL_HEIGHT * radius
    across, low, high = (int(extent / side) // 8 + 2) * 8, int(z.min()), int(z.max())
    levels = min(int((high - low) / height) + 2, min(_VOXELS_A_POINT * len(x), _MOST_VOXELS) // across**2)
    floor = max(min(z[::16].mean() - levels * height / 2, high - (levels - 2) * height), low)
    if levels <= 1:
        return np.arange(count)
    return np.flatnonzero(_uncrowded(x, y, z, count, side, height, float(floor), across, levels))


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


def _sorted(x: np.ndarray, y: np.ndarray, z: np.ndarray, cell: int, across: int) -> _Sorted:
    rows, starts = np.empty((3, len(x) + _LANES), np.int32), np.zeros(across**2 + 2, np.int32)
    _sort_by_cell((x, y, z), (rows[0], rows[1], rows[2]), starts, cell, across)
    sizes = np.diff(starts[:-1])
    if len(tall := np.flatnonzero(sizes > _TALL)):
        places = np.flatnonzero((sizes > _TALL).repeat(sizes))
        order = places[np.argsort((tall << 32).repeat(sizes[tall]) + rows[2].take(places))]
        for row in rows:
            row[places] = row.take(order)
    return _Sorted(rows[0], rows[1], rows[2], starts, cell, across)


@kernel
def _sort_by_cell(points: _Axes, rows: _Axes, starts: np.ndarray, cell: int, across: int) -> None:
    (x, y, z), (to_x, to_y, to_z), scale = points, rows, 1 / cell
    cells = np.empty(len(x), np.uint32)
    for point in range(len(x)):
        cells[point] = np.int32(np.floor((y[point] + 0.5) * scale) * across + np.floor((x[point] + 0.5) * scale))
    counts, cursors = starts[2:], starts[1:]
    for home in cells:
        counts[home] += 1
    for k in range(2, len(starts)):
        starts[k] += starts[k - 1]
    for point in range(len(x)):
        place = np.uint32(cursors[cells[point]])
        cursors[cells[point]], to_x[place], to_y[place], to_z[place] = place + 1, x[point], y[point], z[point]


@kernel
def _classify(points: _Sorted, x: np.ndarray, y: np.ndarray, z: np.ndarray, radii: np.ndarray) -> np.ndarray:
    codes, found = np.zeros(len(x), np.uint8), np.empty(5, np.int64)
    for point in range(len(x)):
        codes[point] = _judge(points, (x[point], y[point], z[point]), np.float64(radii[point]), found)
    return codes


@kernel_in_place
def _judge(points: _Sorted, place: _Place, radius: float, found: np.ndarray) -> int:
    wide, depth = max(radius, _LEAST_PIT_RADIUS), max(radius / 4, _LEAST_PIT_DEPTH)
    ring = min(3 * radius, _LARGEST_RADIUS)
    # Each row is a search, and the count at which it may stop.
    searches = (
        ((_BALL, radius, -radius, radius), _COMPANIONS + 1),
        ((_COLUMN, wide, -np.inf, depth), _COMPANIONS + 1),
        ((_LEVEL_RING, ring, -ring / 4, ring / 4), _MOST_PEERS + 1),
        ((_COLUMN, wide, -np.inf, -0.5), _PLENTY),
        ((_COLUMN, wide, 0.5, np.inf), _PLENTY),
    )
    for number in range(5):
        search, enough = searches[number]
        found[number] = min(_count(points, place, search, enough), enough)
        if number == 1 and min(found[0], found[1]) > _COMPANIONS:
            return 0
        # A few level points farther out are a thinly scanned surface. Many would be a wall or a slope beside the point.
        if number == 2 and _FEWEST_PEERS <= found[2] <= _MOST_PEERS:
            return 0
    near, below, above = found[0], found[3], found[4]
    if near > _COMPANIONS and below + above < 10 * _COMPANIONS:
        return 0
    return HIGH if below >= above else LOW


@kernel_in_place
def _count(points: _Sorted, place: _Place, search: _Search, enough: int) -> int:
    """The points that a search finds, this one included, until they are `enough`."""
    x, y, z, starts, cell, across = points
    (east, north, level), (_, reach, low, high) = place, search
    cells, own_row, own_column, count = int(reach / cell) + 1, int(north / cell), int(east / cell), 0
    west_end, east_end = max(own_column - cells, 0), min(own_column + cells + 1, across)
    for j in range(2 * cells + 1):
        row = own_row + (j + 1) // 2 * (1 if j % 2 else -1)  # the nearest first
        if not 0 <= row < across:
            continue
        first, end = starts[row * across + west_end], starts[row * across + east_end]
        is_short = end - first <= _TALL * (east_end - west_end)  # then the row is taken whole
        for i in range(1 if is_short else 2 * cells + 1):
            if not is_short:
                column = own_column + (i + 1) // 2 * (1 if i % 2 else -1)
                if not 0 <= column < across:
                    continue
                first, end = starts[row * across + column], starts[row * across + column + 1]
                if end - first > _TALL:
                    below = count_up_to(z[first:end], level + low - 0.25)
                    first, end = first + below, first + count_up_to(z[first:end], level + high)
            for start in range(first, end, _RUN):
                count += _count_run(x, y, z, start, min(start + _RUN, end), place, search)
                if count >= enough:
                    return count
    return count


@kernel_in_place
def _count_run(
    x: np.ndarray, y: np.ndarray, z: np.ndarray, first: int, end: int, place: _Place, search: _Search
) -> int:
    """Single precision lets the processor test many points at once. It is quicker to read past `end` than to stop."""
    shape, outer, low, high = search[0], np.float32(search[1] ** 2), np.float32(search[2]), np.float32(search[3])
    stretch, cone = np.float32(shape == _BALL), np.float32(16 * (shape == _LEVEL_RING))
    inner, count = outer / np.float32(9) if shape == _LEVEL_RING else np.float32(-1), np.int32(0)
    for other in range(np.uint64(first), np.uint64(end + (first - end) % _LANES)):
        east, north = np.float32(np.int32(x[other] - place[0])), np.float32(np.int32(y[other] - place[1]))
        flat, up = east * east + north * north, np.float32(np.int32(z[other] - place[2]))
        within = (flat + stretch * up * up <= outer) & (flat > inner) & (flat >= cone * up * up)
        count = np.int32(count + (within & (low <= up) & (up <= high) & (np.int32(other) < np.int32(end))))
    return int(count)
