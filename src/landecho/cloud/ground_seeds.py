"""The first stage of the ground filter: which of the lowest points are surely ground.

Points are int32 rows of x, y, z in ticks, with x and y counted from the corner of a square window.
"""

import numpy as np

from landecho.cloud.terrain import bilinear
from landecho.geo.lattice import HIGHEST, TICKS
from landecho.image.gaps import dilated
from landecho.kernel import kernel

WIDEST_OPENING = 24  # metres of radius
_SLOPE = 0.15  # what terrain may lose to an opening, per metre of radius
_FIRST_CELL, _TREND_CELL, _TREND_WIDTH = 2, 4, 8  # metres


@kernel
def lowest_in_cells(x: np.ndarray, y: np.ndarray, z: np.ndarray, cell: int, across: int) -> np.ndarray:
    """A grid with the position of each cell's lowest point, or -1. Ties go to the least x, then y."""
    lowest, scale = np.full((across, across), -1, np.int32), 1 / cell
    for point in range(len(x)):
        row, column = int((y[point] + 0.5) * scale), int((x[point] + 0.5) * scale)
        best = lowest[row, column]
        if best < 0 or (z[point] <= z[best] and (z[point], x[point], y[point]) < (z[best], x[best], y[best])):
            lowest[row, column] = point
    return lowest


def lowest_grid(points: np.ndarray, cell: int, size: int) -> np.ndarray:
    return lowest_in_cells(points[:, 0].copy(), points[:, 1].copy(), points[:, 2].copy(), cell, size // cell + 1)


def seeds(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which points survive progressive openings (Pingel, Clarke and McBride 2013), and their heights above the trend.

    On a slope, an opening wears a house away so gradually that it passes for terrain, and it cuts into the uphill edge
    of the data. So the first run only gives a smooth trend, and the second works on the heights above it.
    """
    grid = lowest_grid(points, _FIRST_CELL * TICKS, int(points[:, :2].max()))
    coarse = points[grid[grid >= 0]]
    trend = _trend(points, coarse[_survivors(coarse, coarse[:, 2].copy(), _FIRST_CELL)])
    heights = np.clip(points[:, 2] - trend, -HIGHEST, HIGHEST).astype(np.int32)
    return _survivors(points, heights, 1), heights


def _survivors(points: np.ndarray, z: np.ndarray, cell: int) -> np.ndarray:
    """`points` are at most one to a cell of `cell` metres."""
    columns, rows = (points[:, axis] // (cell * TICKS) for axis in (0, 1))
    columns, rows = columns - (columns.min() - 1), rows - (rows.min() - 1)
    has_point = np.zeros((rows.max() + 2, columns.max() + 2), bool)
    has_point[rows, columns] = True
    return _survive_openings(rows, columns, z, dilated(has_point, 2 // cell), cell)


@kernel
def _survive_openings(
    rows: np.ndarray, columns: np.ndarray, z: np.ndarray, scanned: np.ndarray, cell: int
) -> np.ndarray:
    """Empty cells take no part, and windows are centred only on what was scanned. The grid's rim is empty."""
    eroded, spare = np.full(scanned.shape, HIGHEST, np.int32), np.full(scanned.shape, HIGHEST, np.int32)
    opened, other = np.full(scanned.shape, HIGHEST, np.int32), np.full(scanned.shape, HIGHEST, np.int32)
    survives, before = np.ones(len(z), np.bool_), z.copy()
    for point in range(len(z)):
        eroded[rows[point], columns[point]] = z[point]
    for radius in range(1, WIDEST_OPENING // cell + 1):
        _erode(eroded, spare, radius)
        eroded, spare = spare, eroded
        # Dilation is erosion upside down.
        for row in range(1, len(scanned) - 1):
            for column in range(1, scanned.shape[1] - 1):
                level = eroded[row, column]
                opened[row, column] = -level if scanned[row, column] & (level != HIGHEST) else HIGHEST
        for step in range(1, radius + 1):
            _erode(opened, other, step)
            opened, other = other, opened
        for point in range(len(z)):
            after = -opened[rows[point], columns[point]]
            survives[point] &= before[point] - after <= _SLOPE * TICKS * radius * cell
            before[point] = after
    return survives


@kernel
def _erode(source: np.ndarray, target: np.ndarray, step: int) -> None:
    """A cross on odd steps and a square on even ones, which add up to an octagon."""
    for row in range(1, len(source) - 1):
        above, here, below, result = source[row - 1], source[row], source[row + 1], target[row]
        if step % 2:
            for i in range(len(here) - 2):
                result[i + 1] = min(here[i], here[i + 1], here[i + 2], above[i + 1], below[i + 1])
        else:
            for i in range(len(here) - 2):
                result[i + 1] = min(
                    min(above[i], above[i + 1], above[i + 2]),
                    min(here[i], here[i + 1], here[i + 2]),
                    min(below[i], below[i + 1], below[i + 2]),
                )


def _trend(points: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Planes fitted to the `chosen` rows with Gaussian weights, evaluated at all points. In ticks."""
    columns, rows = (points[:, axis] / (_TREND_CELL * TICKS) + 1 for axis in (0, 1))
    (x, y), z = chosen[:, :2].T / (_TREND_CELL * TICKS) + 1, chosen[:, 2] / TICKS
    across = int(max(columns.max(), rows.max())) + 2
    cells, centres = y.astype(np.intp) * across + x.astype(np.intp), np.arange(across) + 0.5

    def around(values: np.ndarray) -> np.ndarray:
        sums = np.bincount(cells, values, across**2).reshape(across, across)
        # A trace of all points leaves a plane even far from any.
        return _blurred_columns(_blurred_columns(sums).T.copy()).T + 1e-12 * sums.sum()

    count = around(np.ones(len(x)))
    mean_x, mean_y, mean_z = around(x) / count, around(y) / count, around(z) / count
    xx, yy = around(x * x) / count - mean_x**2 + 0.25, around(y * y) / count - mean_y**2 + 0.25
    xy, xz = around(x * y) / count - mean_x * mean_y, around(x * z) / count - mean_x * mean_z
    yz, determinant = around(y * z) / count - mean_y * mean_z, xx * yy - xy**2
    rise = (yy * xz - xy * yz) * (centres - mean_x) + (xx * yz - xy * xz) * (centres[:, None] - mean_y)
    return bilinear(mean_z + rise / determinant, columns, rows) * TICKS


@kernel
def _blurred_columns(grid: np.ndarray) -> np.ndarray:
    blurred, reach = np.zeros(grid.shape), 6 * _TREND_WIDTH // _TREND_CELL
    for row in range(len(grid)):
        for other in range(max(row - reach, 0), min(row + reach + 1, len(grid))):
            weight = np.exp(-0.5 * ((row - other) * _TREND_CELL / _TREND_WIDTH) ** 2)
            for column in range(grid.shape[1]):
                blurred[row, column] += weight * grid[other, column]
    return blurred
