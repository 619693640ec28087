"""Filling the small gaps and pits that a scan leaves in a raster. NaN is no value."""

import numpy as np

from landecho.kernel import kernel


def dilated(values: np.ndarray, steps: int, pick: np.ufunc = np.logical_or) -> np.ndarray:
    """Each cell takes what `pick` makes of the square that reaches `steps` around it."""
    values, reach = values.copy(), 0
    while reach < steps:
        shift = min(reach + 1, steps - reach)
        for view in (values, values.T):
            pick(view[shift:], view[:-shift], out=view[shift:])
            pick(view[:-shift], view[shift:], out=view[:-shift])
        reach += shift
    return values


def closed(mask: np.ndarray, steps: int) -> np.ndarray:
    """With gaps up to twice `steps` wide filled in, and outer edges where they were."""
    return ~dilated(~dilated(mask, steps), steps)


def point_spacing(counts: np.ndarray) -> float:
    """In cells, from a raster of point counts. Measured in cells so coarse that an empty one is truly empty."""
    total, size = counts.sum(), 1
    while total < 8 * np.count_nonzero(counts) and size < 64:
        counts = np.pad(counts, [(0, length % 2) for length in counts.shape])
        counts, size = counts[0::2, 0::2] + counts[1::2, 0::2] + counts[0::2, 1::2] + counts[1::2, 1::2], 2 * size
    return size * float(np.sqrt(np.count_nonzero(counts) / max(total, 1)))


def with_gaps_filled(values: np.ndarray, steps: int) -> np.ndarray:
    """Gaps that `closed` closes are filled from their rims inward. The raster needs an empty border of `steps` + 1."""
    empty = np.isnan(values)
    gaps = np.flatnonzero(closed(~empty, steps) & empty)
    return _filled(values.ravel().copy(), gaps, values.shape[1]).reshape(values.shape)


@kernel
def _filled(values: np.ndarray, gaps: np.ndarray, across: int) -> np.ndarray:
    means, count = np.empty(len(gaps)), len(gaps)
    while count:
        for gap in range(count):
            total = weights = 0.0
            for near in range(9):
                value = values[(gaps[gap] + (near // 3 - 1) * across + near % 3 - 1) % len(values)]
                if not np.isnan(value):
                    weight = 1.0 if near % 2 else 0.5
                    total, weights = total + weight * value, weights + weight
            means[gap] = total / weights
        waiting, count = count, 0
        for gap in range(waiting):
            values[gaps[gap]], gaps[count] = means[gap], gaps[gap]
            count += np.isnan(means[gap])
        if count == waiting:
            break
    return values


@kernel
def without_pits(heights: np.ndarray, width: int, depth: float) -> np.ndarray:
    """Lift the holes in a canopy that are at most `width` cells across, and `depth` deep, in all four directions.

    Gaps between crowns are open along some direction, and stay. No cell is ever lowered, so tops keep their height.
    """
    lifted = heights.copy()
    for row in range(width, len(heights) - width):
        for column in range(width, heights.shape[1] - width):
            rim, level = heights[row, column] + depth, np.inf
            for down, right in ((0, 1), (1, 0), (1, 1), (1, -1)):
                ahead = behind = 1
                while ahead <= width and not heights[row + ahead * down, column + ahead * right] > rim:
                    ahead += 1
                while behind <= width and not heights[row - behind * down, column - behind * right] > rim:
                    behind += 1
                if ahead + behind > width + 1:
                    level = np.inf
                    break
                one, other = (
                    heights[row + ahead * down, column + ahead * right],
                    heights[row - behind * down, column - behind * right],
                )
                level = min(level, (one * behind + other * ahead) / (ahead + behind))
            if level < np.inf:
                lifted[row, column] = level
    return lifted
