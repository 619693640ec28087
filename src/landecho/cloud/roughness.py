"""Each point's distance from the plane through its neighbours."""

import numpy as np

from landecho.cloud.coverage import TILE, local_spacing
from landecho.geo.lattice import TICKS, group_by
from landecho.kernel import kernel

MARGIN = TILE  # also the largest radius
NO_PLANE = -1
SPACINGS = 3
_FEWEST_NEIGHBOURS = 3
_NEWTON_STEPS = 14
_TALL = 1000  # points in nine cells; so many are a wall or a trunk, and worth sorting by height


def roughness(x: np.ndarray, y: np.ndarray, z: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """In ticks, for the `wanted` points. `NO_PLANE` for the rest, and where the neighbours fix no plane.

    The neighbours are the other points within three local point spacings, in space, and the plane is the one that
    they lie closest to. Their sums are whole numbers, so order cannot matter. No x or y is negative.
    """
    across = int(max(x.max(), y.max())) // TILE + 3
    starts, order = group_by((y // TILE + 1) * across + x // TILE + 1, across**2)
    spacing = local_spacing(x, y).take(order.take(starts[:-1], mode="clip")).astype(float)
    radii = np.clip(SPACINGS * TICKS * spacing, TILE / 1000, TILE).astype(np.int64)
    order = order.astype(np.intp)
    distances = np.empty(len(x), np.int32)
    distances[order] = _by_tile(x.take(order), y.take(order), z.take(order), wanted.take(order), starts, across, radii)
    return distances


@kernel
def _by_tile(
    x: np.ndarray, y: np.ndarray, z: np.ndarray, wanted: np.ndarray, starts: np.ndarray, across: int, radii: np.ndarray
) -> np.ndarray:
    """A tile has one radius. Its points and those around it go in cells that wide, so that nine hold any ball."""
    distances, near = np.full(len(x), NO_PLANE, np.int32), np.empty(len(x) + 1, np.uint32)
    for tile in range(across**2):
        first, end, radius = starts[tile], starts[tile + 1], radii[tile]
        if not wanted[first:end].any():
            continue
        west, south = (tile % across - 1) * TILE - radius, (tile // across - 1) * TILE - radius
        count, width, side = 0, np.uint64(TILE + 2 * radius), (TILE - 1) // radius + 3
        for middle in (tile - across, tile, tile + across):
            for point in range(np.uint64(starts[middle - 1]), np.uint64(starts[middle + 2])):
                near[np.uint64(count)] = point
                count += int((np.uint64(x[point] - west) < width) & (np.uint64(y[point] - south) < width))
        cells = np.empty(count, np.int32)
        for k in range(count):
            column, row = np.uint32(x[near[k]] - west), np.uint32(y[near[k]] - south)
            cells[k] = row // np.uint32(radius) * side + column // np.uint32(radius)
        cell_starts, order = group_by(cells, side**2)
        points, targets = np.empty((3, count), np.int32), np.empty(count, np.int64)
        for k in range(count):
            own = near[order[k]]
            points[0, k], points[1, k], points[2, k] = x[own], y[own], z[own]
            targets[k] = own if first <= own < end and wanted[own] else -1
        sums, owners = _neighbour_sums(points, targets, cell_starts, side, radius)
        found = _from_planes(sums, len(owners))
        for k in range(len(owners)):
            distances[owners[k]] = int(found[k] + 0.5) if found[k] >= 0 else NO_PLANE
    return distances


@kernel
def _neighbour_sums(
    points: np.ndarray, targets: np.ndarray, starts: np.ndarray, side: int, radius: int
) -> tuple[np.ndarray, np.ndarray]:
    """A column of `_add_up` for each target that has enough neighbours, and those targets."""
    size, done = len(targets) + 1, 0
    sums, owners = np.empty((9, size)), np.empty(size, np.int64)
    x, y, z = np.empty(size, np.int32), np.empty(size, np.int32), np.empty(size, np.int32)
    inside, found = np.empty(size, np.bool_), np.empty(size, np.uint32)
    limit = np.float32(radius) * np.float32(radius)
    for cell in range(side + 1, side * (side - 1) - 1):
        if starts[cell] == starts[cell + 1] or not 0 < cell % side < side - 1:
            continue
        count = 0
        for middle in (cell - side, cell, cell + side):
            for other in range(np.uint64(starts[middle - 1]), np.uint64(starts[middle + 2])):
                slot = np.uint64(count)
                x[slot], y[slot], z[slot] = points[0, other], points[1, other], points[2, other]
                count += 1
        if count > _TALL:
            upwards = np.argsort(z[:count])
            x[:count], y[:count], z[:count] = x[upwards], y[upwards], z[upwards]
        for point in range(starts[cell], starts[cell + 1]):
            if targets[point] < 0:
                continue
            px, py, pz, hits = points[0, point], points[1, point], points[2, point], 0
            low, high = 0, count
            if count > _TALL:
                low, high = np.searchsorted(z[:count], pz - radius), np.searchsorted(z[:count], pz + radius + 1)
            # Single precision and a loop of its own let the processor test eight points at once.
            for k in range(np.uint64(low), np.uint64(high)):
                east, north = np.float32(np.int32(x[k] - px)), np.float32(np.int32(y[k] - py))
                up = np.float32(np.int32(z[k] - pz))
                inside[k] = east * east + north * north + up * up <= limit
            for k in range(np.uint64(low), np.uint64(high)):
                found[np.uint64(hits)] = k
                hits += int(inside[k])
            _add_up(x, y, z, found, hits, (px, py, pz), sums, done)
            owners[done] = targets[point]
            done += hits > _FEWEST_NEIGHBOURS
    return sums, owners[:done]


@kernel
def _add_up(
    x: np.ndarray,
    y: np.ndarray,
    z: np.ndarray,
    found: np.ndarray,
    hits: int,
    point: tuple[int, int, int],
    sums: np.ndarray,
    column: int,
) -> None:
    """The neighbours' centre and scatter, counted from the point. It is among those `found`, and adds nothing."""
    sx = sy = sz = xx = xy = xz = yy = yz = zz = 0.0
    for k in range(np.uint64(hits)):
        east, north, up = 1.0 * (x[found[k]] - point[0]), 1.0 * (y[found[k]] - point[1]), 1.0 * (z[found[k]] - point[2])
        sx, sy, sz = sx + east, sy + north, sz + up
        xx, xy, xz = xx + east * east, xy + east * north, xz + east * up
        yy, yz, zz = yy + north * north, yz + north * up, zz + up * up
    share = 1 / (hits - 1)
    mx, my, mz = sx * share, sy * share, sz * share
    sums[0, column], sums[1, column], sums[2, column] = mx, my, mz
    sums[3, column], sums[4, column], sums[5, column] = xx - sx * mx, yy - sy * my, zz - sz * mz
    sums[6, column], sums[7, column], sums[8, column] = xy - sx * my, xz - sx * mz, yz - sy * mz


@kernel
def _from_planes(sums: np.ndarray, count: int) -> np.ndarray:
    """Distances, or NaN where the neighbours lie on a line. Each step runs over all points, several at once.

    Newton's method climbs from 0 to the scatter's least eigenvalue. With that taken off, the adjugate is a multiple of
    the plane's normal times itself.
    """
    mx, my, mz, xx, yy, zz, xy, xz, yz = sums[0], sums[1], sums[2], sums[3], sums[4], sums[5], sums[6], sums[7], sums[8]
    trace, minors, determinant, least = np.empty(count), np.empty(count), np.empty(count), np.zeros(count)
    for k in range(count):
        a, b, c = yy[k] * zz[k] - yz[k] ** 2, xx[k] * zz[k] - xz[k] ** 2, xx[k] * yy[k] - xy[k] ** 2
        trace[k], minors[k] = xx[k] + yy[k] + zz[k], a + b + c
        determinant[k] = xx[k] * a - xy[k] * (xy[k] * zz[k] - yz[k] * xz[k]) + xz[k] * (xy[k] * yz[k] - yy[k] * xz[k])
    for _ in range(_NEWTON_STEPS):
        for k in range(count):
            value = determinant[k] - least[k] * (minors[k] - least[k] * (trace[k] - least[k]))
            least[k] += value / (minors[k] - least[k] * (2 * trace[k] - 3 * least[k]))
    distances = np.empty(count)
    for k in range(count):
        x, y, z = xx[k] - least[k], yy[k] - least[k], zz[k] - least[k]
        a, b, c = y * z - yz[k] ** 2, x * z - xz[k] ** 2, x * y - xy[k] ** 2
        ab, ac, bc = xz[k] * yz[k] - xy[k] * z, xy[k] * yz[k] - xz[k] * y, xy[k] * xz[k] - x * yz[k]
        square = a * mx[k] ** 2 + b * my[k] ** 2 + c * mz[k] ** 2
        square += 2 * (ab * mx[k] * my[k] + ac * mx[k] * mz[k] + bc * my[k] * mz[k])
        distances[k] = np.sqrt(abs(square / (a + b + c))) if minors[k] > 1e-10 * trace[k] ** 2 else np.nan
    return distances
