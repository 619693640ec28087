"""The elevation of the ground under points, from a Delaunay TIN of the ground points around them.

A triangle whose circumcircle lies wholly among the points that were triangulated is also a triangle of the whole
survey's TIN. Most points find one in the ground nearby. The rest lie in wide gaps, whose triangles join only points on
a gap's rim, so a second TIN of just the rims within `REACH` serves them. Blocks therefore leave no seams.
"""

import numpy as np

from landecho.cloud.delaunay import triangulate
from landecho.cloud.locating import locate
from landecho.cloud.nearest import nearest_z
from landecho.cloud.points import Around, rows_within
from landecho.cloud.tin import OUTSIDE, Tin, at, bounds, side
from landecho.geo.lattice import BLOCK, HIGHEST, NO_HEIGHT, TICKS
from landecho.image.gaps import dilated
from landecho.kernel import kernel

REACH = BLOCK  # the margin needed, and the widest gap that is bridged
NEARBY = 64 * TICKS  # the margin that is enough where gaps are narrow
NEAREST_GROUND = 25 * TICKS  # how far outside the TIN the nearest ground point serves
_SHORT_EDGE = 20 * TICKS

# How a triangle may be used. Along a survey's edge, slivers join ground points far apart and cut through hills.
_LOCAL, _WIDE, _SLIVER, _UNUSABLE = range(4)


def ground_elevation(x: np.ndarray, y: np.ndarray, ground: Around) -> tuple[np.ndarray, bool]:
    """Elevations in ticks, NaN far from any ground, and whether the ground `NEARBY` was enough to find them all.

    `x` and `y` lie in one block and count from its corner. `ground` covers the block and `REACH` around it.
    """
    if len(x) == 0:
        return np.empty(0), True
    box, outward = bounds(x, y), np.array([-1, -1, 1, 1])
    under = len(rows_within(ground, box + outward * TICKS))
    spacing = np.sqrt(np.prod(box[2:] - box[:2] + 2.0 * TICKS) / max(under, 1))
    margin = int(np.clip(10 * spacing, 6 * TICKS, NEARBY))
    window = box + outward * margin
    elevation, grades = _from_tin(triangulate(rows_within(ground, window)), x, y, window)
    rest = np.flatnonzero(grades != _LOCAL)
    if len(rest) == 0:
        return elevation, True

    x, y = x[rest], y[rest]
    window = np.array([0, 0, BLOCK, BLOCK]) + outward * REACH
    rims = _rims(rows_within(ground, window), x, y, window, margin)
    across_gaps, grades = _from_tin(triangulate(rims), x, y, window)
    outside = np.flatnonzero(grades >= _SLIVER)
    nearest = nearest_z(rims, x[outside], y[outside], NEAREST_GROUND)
    across_gaps[outside] = np.where(np.isnan(nearest), across_gaps[outside], nearest)
    elevation[rest] = across_gaps
    return elevation, not grades.any()


@kernel
def rounded_heights(z: np.ndarray, elevation: np.ndarray, resolution: float) -> np.ndarray:
    """Heights in ticks, as multiples of `resolution`. Halves go to even, whatever the interpolation's last bits."""
    heights = np.empty(len(z), np.int32)
    for point in range(len(z)):
        height = np.rint(np.rint((z[point] - elevation[point]) * (2**18 / resolution)) / 2**18) * resolution
        heights[point] = np.int32(np.floor(height + 0.5)) if abs(height) < HIGHEST > abs(z[point]) else NO_HEIGHT
    return heights


@kernel
def _cells(x: np.ndarray, y: np.ndarray, window: np.ndarray, cell: int) -> tuple[np.ndarray, int]:
    """The cell of each point in a square window, row by row, and the cells per row."""
    cells, across, scale = np.empty(len(x), np.int32), (window[2] - window[0]) // cell + 2, 1 / cell
    for point in range(len(x)):
        cells[point] = int((y[point] - window[1]) * scale) * across + int((x[point] - window[0]) * scale)
    return cells, across


def _rims(ground: np.ndarray, x: np.ndarray, y: np.ndarray, window: np.ndarray, margin: int) -> np.ndarray:
    """The ground points on and near the rims of the gaps that `x` and `y` lie in.

    With cells this small, a circle wider than `margin` holds a connected patch of empty ones. That patch comes within
    two cells of every place in or on the circle, and within three of the ground nearest to any of them.
    """
    cell = int(margin / 8**0.5)
    cells, across = _cells(ground[:, 0], ground[:, 1], window, cell)
    empty, asked = np.ones((across, across), bool), np.zeros((across, across), bool)
    empty.ravel()[cells] = False
    empty[-2:], empty[:, -2:] = False, False  # beyond the window
    asked.ravel()[_cells(x, y, window, cell)[0]] = True
    return ground[dilated(_flooded(empty, dilated(asked, 2)), 3).ravel().take(cells)]


@kernel
def _flooded(passable: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """The passable cells that can be reached from a passable source."""
    across = len(passable)
    reached, queue, count = np.zeros((across, across), np.bool_), np.empty(across * across, np.int32), 0
    for cell in range(across * across):
        if passable.flat[cell] and sources.flat[cell]:
            reached.flat[cell], queue[count] = True, cell
            count += 1
    while count:
        count -= 1
        row, column = divmod(queue[count], across)
        for j in range(max(row - 1, 0), min(row + 2, across)):
            for i in range(max(column - 1, 0), min(column + 2, across)):
                if passable[j, i] and not reached[j, i]:
                    reached[j, i], queue[count] = True, j * across + i
                    count += 1
    return reached


def _from_tin(tin: Tin, x: np.ndarray, y: np.ndarray, window: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if len(tin.corners) == 0:
        return np.full(len(x), np.nan), np.full(len(x), _UNUSABLE, np.uint8)
    return _interpolate(*tin, _grade(tin.vertices, tin.corners, window), x, y, locate(tin, x, y))


@kernel
def _grade(vertices: np.ndarray, corners: np.ndarray, window: np.ndarray) -> np.ndarray:
    grades = np.empty(len(corners), np.uint8)
    for triangle in range(len(corners)):
        a, b, c = at(corners, triangle, 0), at(corners, triangle, 1), at(corners, triangle, 2)
        if c == OUTSIDE:
            grades[triangle] = _UNUSABLE
            continue
        x, y = float(at(vertices, a, 0)), float(at(vertices, a, 1))
        bx, by, cx, cy = at(vertices, b, 0) - x, at(vertices, b, 1) - y, at(vertices, c, 0) - x, at(vertices, c, 1) - y
        to_b, to_c, half = bx * bx + by * by, cx * cx + cy * cy, 0.5 / (bx * cy - by * cx)
        east, north = (cy * to_b - by * to_c) * half, (bx * to_c - cx * to_b) * half
        radius = np.sqrt(east * east + north * north)
        x, y = x + east, y + north
        if 2 * radius <= NEARBY and radius < min(x - window[0], y - window[1], window[2] - x, window[3] - y):
            grades[triangle] = _LOCAL
        else:
            longest = np.sqrt(max(to_b, to_c, (bx - cx) ** 2 + (by - cy) ** 2))
            sound = 2 * radius <= REACH or longest <= _SHORT_EDGE
            grades[triangle] = _WIDE if sound else _SLIVER if longest <= REACH else _UNUSABLE
    return grades


@kernel
def _interpolate(
    vertices: np.ndarray,
    corners: np.ndarray,
    neighbours: np.ndarray,
    grades: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    triangles: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The elevation at each point, and the grade of its triangle."""
    elevation, found = np.empty(len(x)), np.empty(len(x), np.uint8)
    for point in range(len(x)):
        px, py, triangle = x[point], y[point], int(np.uint32(triangles[point]))
        a, b, c, grade = at(corners, triangle, 0), at(corners, triangle, 1), at(corners, triangle, 2), grades[triangle]
        if c != OUTSIDE:
            weights = side(vertices, b, c, px, py), side(vertices, c, a, px, py), side(vertices, a, b, px, py)
            if grade != _LOCAL:
                # A point on an edge is in two triangles, and which one the walk found must not matter.
                for k in range(3):
                    if weights[k] == 0:
                        grade = min(grade, grades[neighbours[triangle, k]])
            z = at(vertices, a, 2)
            rise = float(weights[1]) * (at(vertices, b, 2) - z) + float(weights[2]) * (at(vertices, c, 2) - z)
            elevation[point] = z + rise / (weights[0] + weights[1] + weights[2])
        if grade == _UNUSABLE:
            elevation[point] = np.nan
        found[point] = grade
    return elevation, found


@kernel
def bilinear(values: np.ndarray, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Sample a raster at positions counted in cells from its corner. NaN outside it and in its NaN cells.

    Beside an edge or a NaN cell, the cells that have values share all the weight.
    """
    height, width = values.shape
    sampled = np.empty(len(columns))
    for point in range(len(columns)):
        column, row = columns[point], rows[point]
        sampled[point] = np.nan
        if not (0 <= column <= width and 0 <= row <= height):
            continue
        if np.isnan(values[min(int(row), height - 1), min(int(column), width - 1)]):
            continue
        left, top, total, weights = int(np.floor(column - 0.5)), int(np.floor(row - 0.5)), 0.0, 0.0
        for j in range(max(top, 0), min(top + 2, height)):
            for i in range(max(left, 0), min(left + 2, width)):
                if not np.isnan(values[j, i]):
                    weight = (1 - abs(column - 0.5 - i)) * (1 - abs(row - 0.5 - j))
                    total, weights = total + weight * values[j, i], weights + weight
        sampled[point] = total / weights
    return sampled
