"""Each point's distance from the plane through its neighbours."""

import numpy as np

from landecho.cloud.coverage import TILE, local_spacing
from landecho.geo.lattice import TICKS, group_by
from landecho.kernel import kernel

MARGIN = TILE  # also the largest radius
NO_PLANE = -1
SPACINGS = 3
_FEWEST_NEIGHBOURS = 3
_NEWTON_STEPS = 30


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
        _by_cell(points, targets, cell_starts, side, radius, distances)
    return distances


@kernel
def _by_cell(
    points: np.ndarray, targets: np.ndarray, starts: np.ndarray, side: int, radius: int, distances: np.ndarray
) -> None:
    size = len(targets) + 1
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
        for point in range(starts[cell], starts[cell + 1]):
            if targets[point] < 0:
                continue
            px, py, pz, hits = points[0, point], points[1, point], points[2, point], 0
            # Single precision and a loop of its own let the processor test eight points at once.
            for k in range(np.uint64(count)):
                east, north = np.float32(np.int32(x[k] - px)), np.float32(np.int32(y[k] - py))
                up = np.float32(np.int32(z[k] - pz))
                inside[k] = east * east + north * north + up * up <= limit
            for k in range(np.uint64(count)):
                found[np.uint64(hits)] = k
                hits += int(inside[k])
            if hits > _FEWEST_NEIGHBOURS:
                distances[targets[point]] = _from_plane(x, y, z, found, hits, px, py, pz)


@kernel
def _from_plane(
    x: np.ndarray, y: np.ndarray, z: np.ndarray, found: np.ndarray, hits: int, px: int, py: int, pz: int
) -> int:
    """Counted from the point itself, which is among those found, it adds nothing to the sums."""
    sx = sy = sz = xx = xy = xz = yy = yz = zz = 0
    for k in range(np.uint64(hits)):
        east, north, up = x[found[k]] - px, y[found[k]] - py, z[found[k]] - pz
        sx, sy, sz = sx + east, sy + north, sz + up
        xx, xy, xz = xx + east * east, xy + east * north, xz + east * up
        yy, yz, zz = yy + north * north, yz + north * up, zz + up * up
    share = 1 / (hits - 1)
    mx, my, mz = sx * share, sy * share, sz * share
    nx, ny, nz = _normal(xx - sx * mx, yy - sy * my, zz - sz * mz, xy - sx * my, xz - sx * mz, yz - sy * mz)
    distance = abs(nx * mx + ny * my + nz * mz) / np.sqrt(nx * nx + ny * ny + nz * nz)
    return int(distance + 0.5) if distance >= 0 else NO_PLANE


@kernel
def _normal(xx: float, yy: float, zz: float, xy: float, xz: float, yz: float) -> tuple[float, float, float]:
    """The direction of least scatter, of any length. Zero for points on a line.

    Newton's method climbs from 0 to the least eigenvalue. With that taken off, every row of the adjugate is the normal.
    """
    trace, minors = xx + yy + zz, xx * yy + xx * zz + yy * zz - xy * xy - xz * xz - yz * yz
    if minors <= 1e-10 * trace * trace:
        return 0.0, 0.0, 0.0
    determinant, least = xx * (yy * zz - yz * yz) - xy * (xy * zz - yz * xz) + xz * (xy * yz - yy * xz), 0.0
    for _ in range(_NEWTON_STEPS):
        step = (determinant - least * (minors - least * (trace - least))) / (minors - least * (2 * trace - 3 * least))
        least += step
        if not step > 1e-5 * trace:
            break
    xx, yy, zz = xx - least, yy - least, zz - least
    a, b, c = yy * zz - yz * yz, xx * zz - xz * xz, xx * yy - xy * xy
    ab, ac, bc = xz * yz - xy * zz, xy * yz - xz * yy, xy * xz - xx * yz
    return (ac, bc, c) if c >= max(a, b) else (ab, b, bc) if b >= a else (a, ab, ac)
