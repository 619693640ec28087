"""Finding isolated points, at a distance that follows the local point spacing."""

from typing import Any

import numpy as np

from landecho.cloud.coverage import local_spacing
from landecho.geo.lattice import TICKS, group_by
from landecho.kernel import kernel

MARGIN = 24 * TICKS  # a multiple of the tiles that spacing is measured in
LOW, HIGH = 7, 18
_SPACINGS, _LARGEST_RADIUS = 10, 16 * TICKS
_COMPANIONS = 3  # a point with this many near it is not isolated
_FEWEST_PEERS, _MOST_PEERS = 4, 40
_LEAST_PIT_RADIUS, _LEAST_PIT_DEPTH = 5 * TICKS, 1 * TICKS


def find_noise(x: np.ndarray, y: np.ndarray, z: np.ndarray, count: int) -> np.ndarray:
    """`LOW`, `HIGH` or 0 for the first `count` points. The rest are their margin. No x or y is negative.

    A point is noise if it is nearly alone within ten spacings, or nearly alone at the bottom of its surroundings,
    unless a few others lie level with it: those are a thinly scanned surface, such as the ground under a canopy.
    """
    if count == 0:
        return np.zeros(0, np.uint8)
    spacing = local_spacing(x, y)
    radii = np.minimum(spacing * np.float32(_SPACINGS * TICKS), _LARGEST_RADIUS)
    cell = int(np.clip(3 * TICKS / np.sqrt(np.mean(1 / spacing[:: len(x) // 1000 + 1] ** 2)), TICKS / 4, 8 * TICKS))
    across = int(max(x.max(), y.max())) // cell + 1
    starts, order = group_by(y // cell * across + x // cell, across**2)
    order = order.astype(np.intp)
    codes = np.empty(len(x), np.uint8)
    codes[order] = _classify(x.take(order), y.take(order), z.take(order), radii.take(order), starts, cell, across)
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
def _classify(
    x: np.ndarray, y: np.ndarray, z: np.ndarray, radii: np.ndarray, starts: np.ndarray, cell: int, across: int
) -> np.ndarray:
    """Points come sorted by cell. Most find companions among the next few in that order, and need no search."""
    codes = np.zeros(len(x), np.uint8)
    for point in range(len(x)):
        radius = radii[point]
        wide, depth = max(radius, np.float32(_LEAST_PIT_RADIUS)), max(radius / 4, np.float32(_LEAST_PIT_DEPTH))
        if _has_companions(x, y, z, point, 8, radius, wide, depth) or _has_companions(
            x, y, z, point, 48, radius, wide, depth
        ):
            continue
        near = low = below = total = np.intp(0)
        reach, home = int(wide // cell) + 1, y[point] // cell
        west, east = max(x[point] // cell - reach, 0), min(x[point] // cell + reach + 1, across)
        for step in range(2 * reach + 1):
            row = home + (step + 1) // 2 * (1 if step % 2 else -1)
            for other in (
                range(starts[row * across + west], starts[row * across + east]) if 0 <= row < across else range(0)
            ):
                flat, up = float(x[other] - x[point]) ** 2 + float(y[other] - y[point]) ** 2, float(z[other] - z[point])
                near += flat + up * up <= radius**2
                low += (flat <= wide**2) & (up < depth)
                below += (flat <= wide**2) & (up < 0)
                total += flat <= wide**2
            if min(near, low) > _COMPANIONS:
                break
        isolated = near <= _COMPANIONS or (low <= _COMPANIONS and total > 10 * _COMPANIONS)
        if isolated and not _on_a_thin_surface(x, y, z, point, radius, starts, cell, across):
            codes[point] = HIGH if 2 * below >= total - 1 else LOW
    return codes


@kernel
def _on_a_thin_surface(
    x: np.ndarray, y: np.ndarray, z: np.ndarray, point: int, radius: float, starts: np.ndarray, cell: int, across: int
) -> bool:
    """Whether a few points lie level with this one, farther out. Many would be a wall or a slope beside it."""
    wide, peers = min(3 * radius, _LARGEST_RADIUS), 0
    reach, home = int(wide // cell) + 1, y[point] // cell
    west, east = max(x[point] // cell - reach, 0), min(x[point] // cell + reach + 1, across)
    for row in range(max(home - reach, 0), min(home + reach + 1, across)):
        for other in range(starts[row * across + west], starts[row * across + east]):
            flat = np.sqrt(float(x[other] - x[point]) ** 2 + float(y[other] - y[point]) ** 2)
            peers += (wide / 3 < flat <= wide) & (abs(z[other] - z[point]) < flat / 4)
    return _FEWEST_PEERS <= peers <= _MOST_PEERS
