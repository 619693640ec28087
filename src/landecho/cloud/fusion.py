"""Giving points the intensity of a channel whose beam hit other spots."""

import numpy as np

from landecho.cloud.points import Points
from landecho.geo.lattice import group_by
from landecho.kernel import kernel

_MOST_CELLS = 2000  # along a side


def nearest_intensity(points: Points, sources: Points, within: int) -> np.ndarray:
    """That of the nearest of `sources` in space, or the lowest of equally near ones. NaN beyond `within` ticks."""
    if len(sources["x"]) == 0:
        return np.full(len(points["x"]), np.nan, np.float32)
    west, south = (int(min(points[axis].min(), sources[axis].min())) for axis in "xy")
    width = max(int(max(points[axis].max(), sources[axis].max())) - low for axis, low in (("x", west), ("y", south)))
    spacing = np.sqrt(float(np.ptp(sources["x"])) * float(np.ptp(sources["y"])) / len(sources["x"]))
    cell = int(max(min(1.5 * spacing, within), width / _MOST_CELLS)) + 1
    across = width // cell + 1
    starts, order = group_by((sources["y"] - south) // cell * across + (sources["x"] - west) // cell, across**2)
    rows = np.column_stack([sources["x"] - west, sources["y"] - south, sources["z"], sources["intensity"]])
    x, y = points["x"] - west, points["y"] - south
    return _nearest(x, y, points["z"], rows.take(order, axis=0), starts, cell, across, within)


@kernel
def _nearest(
    x: np.ndarray,
    y: np.ndarray,
    z: np.ndarray,
    sources: np.ndarray,
    starts: np.ndarray,
    cell: int,
    across: int,
    within: int,
) -> np.ndarray:
    """Look in the cells under a square around the point, and again in a wider one if that may hold a nearer point."""
    found, per_cell = np.empty(len(x), np.float32), 1 / cell
    for point in range(len(x)):
        # The squared distance and the intensity share one number, which is the least for the point to be taken.
        reach, best = min(cell, within), (within**2 + 1) << 16
        while True:
            west, east = _span(x[point], reach, per_cell, across)
            south, north = _span(y[point], reach, per_cell, across)
            for row in range(south, north + 1):
                for other in range(np.uint64(starts[row * across + west]), np.uint64(starts[row * across + east + 1])):
                    flat = (sources[other, 0] - x[point]) ** 2 + (sources[other, 1] - y[point]) ** 2
                    up = min(abs(sources[other, 2] - z[point]), within + 1)
                    best = min(best, ((flat + up**2) << 16) + sources[other, 3])
            if best >> 16 <= reach**2 or reach == within:
                break
            reach = min(int(np.sqrt(best >> 16)) + 1, 4 * reach, within)
        found[point] = best & 0xFFFF if best >> 16 <= within**2 else np.nan
    return found


@kernel
def _span(coordinate: int, reach: int, per_cell: float, across: int) -> tuple[int, int]:
    """A tick to spare on each side makes up for rounding."""
    return max(int((coordinate - reach - 1) * per_cell), 0), min(int((coordinate + reach + 1) * per_cell), across - 1)


@kernel
def bilinear_intensity(
    across: np.ndarray, up: np.ndarray, columns: np.ndarray, rows: np.ndarray, intensity: np.ndarray
) -> np.ndarray:
    """The mean `intensity` of cells, interpolated at positions that count cells from the centre of cell 0, 0.

    Of the four cells around a position, those without points are left out, and with all four it is NaN.
    """
    shape = int(up.max()) + 2, int(across.max()) + 2
    sums, counts, found = np.zeros(shape), np.zeros(shape), np.empty(len(across), np.float32)
    for source in range(len(intensity)):
        if 0 <= rows[source] < shape[0] and 0 <= columns[source] < shape[1]:
            sums[rows[source], columns[source]] += intensity[source]
            counts[rows[source], columns[source]] += 1
    for point in range(len(across)):
        total = weights = 0.0
        for corner in range(4):
            row, column = int(up[point]) + corner // 2, int(across[point]) + corner % 2
            if counts[row, column]:
                weight = (1 - abs(up[point] - row)) * (1 - abs(across[point] - column))
                total, weights = total + weight * sums[row, column] / counts[row, column], weights + weight
        found[point] = total / weights
    return found
