"""Roofs and wires in a canopy, told by their shape: no class or return number is needed."""

import numpy as np

from landecho.cloud.canopy import BORDER, CELL, Canopy, offset
from landecho.kernel import kernel, kernel_in_place

_LOWEST_ROOF, _LOWEST_WIRE = 1.5, 3.0
_ROOF_RADIUS, _ROOF_SPACINGS, _FEWEST_ON_ROOF = 1.25, 2.2, 9
_ROOF_DEPTH, _ROOF_ERROR, _ROOF_SLOPE, _ROOF_CURVE = 1.0, 0.08, 1.8, 0.04
_EAVES, _CHIMNEY = 1.75, 1.5  # how far beyond and above a planar patch its building may reach
_WALLED, _SUPERSTRUCTURE = 0.25, 3.0
_WIRE_REACH, _WIRE_SLOPE, _ON_WIRE, _OFF_WIRE, _FEWEST_ON_WIRE = 6.0, 0.35, 0.2, 0.7, 5
_MOST_WIRES, _PLENTY_ON_WIRE = 5, 12
_LEVEL, _CLEAR = 0.35, 1.5  # a neighbour of a wire's point is as high as it, or well above or below

_Place = tuple[float, float, float]


def roofs(canopy: Canopy) -> np.ndarray:
    """The cells whose highest point is on a building."""
    found = np.zeros(canopy.height.shape, bool)
    _mark_roofs(canopy.height, canopy.z, canopy.east, canopy.north, canopy.depth, canopy.spacing, found)
    return found


def wires(canopy: Canopy) -> np.ndarray:
    """The cells whose highest point is on a wire."""
    found = np.zeros(canopy.height.shape, bool)
    _mark_wires(canopy.height, canopy.z, canopy.east, canopy.north, found)
    return found


@kernel
def parts_of_buildings(labels: np.ndarray, tops: np.ndarray, built: np.ndarray, height: np.ndarray) -> np.ndarray:
    """The crowns that have a building along much of their border and do not rise well above it, as dormers do."""
    sides, walled, roof = np.zeros(len(tops) + 1), np.zeros(len(tops) + 1), np.zeros(len(tops) + 1)
    for row in range(BORDER, len(labels) - BORDER):
        for column in range(BORDER, len(labels) - BORDER):
            own = labels[row, column]
            for j, i in ((row - 1, column), (row, column - 1), (row, column + 1), (row + 1, column)):
                if own and labels[j, i] != own and not np.isnan(height[j, i]):
                    sides[own] += labels[j, i] == 0
                    if built[j, i] and height[j, i] > _LOWEST_ROOF:
                        walled[own], roof[own] = walled[own] + 1, max(roof[own], height[j, i])
    return (walled[1:] > _WALLED * sides[1:]) & (height.ravel()[tops] < roof[1:] + _SUPERSTRUCTURE)


@kernel
def _mark_roofs(
    height: np.ndarray,
    z: np.ndarray,
    east: np.ndarray,
    north: np.ndarray,
    depth: np.ndarray,
    spacing: np.ndarray,
    found: np.ndarray,
) -> None:
    """A roof has patches that are planar and let nothing through. Ridges, eaves and chimneys lie beside those."""
    normal = np.empty((5, 5))
    for row in range(BORDER, len(height) - BORDER):
        for column in range(BORDER, len(height) - BORDER):
            if not (height[row, column] > _LOWEST_ROOF and depth[row, column] < _ROOF_DEPTH):
                continue
            radius = max(_ROOF_RADIUS, _ROOF_SPACINGS * spacing[row, column])
            if not _is_sheet(height, z, depth, row, column, radius):
                continue
            slope = _plane_slope(z, east, north, row, column, radius, normal)
            if slope > _ROOF_SLOPE:
                continue
            reach = int((radius + _EAVES) / CELL)
            for j in range(row - reach, row + reach + 1):
                for i in range(column - reach, column + reach + 1):
                    away = CELL * np.sqrt((j - row) ** 2 + (i - column) ** 2)
                    if away <= radius + _EAVES and z[j, i] < z[row, column] + slope * away + _CHIMNEY:
                        found[j, i] = True


@kernel_in_place
def _is_sheet(height: np.ndarray, z: np.ndarray, depth: np.ndarray, row: int, column: int, radius: float) -> bool:
    """A quick look that nearly all foliage fails: opaque, raised, and as high as the mean of opposite cells."""
    reach = int(radius / CELL)
    for up in range(reach + 1):
        for right in range(-reach, reach + 1):
            if (up * up + right * right) * CELL**2 <= radius**2:
                j, i, opposite_j, opposite_i = row + up, column + right, row - up, column - right
                if depth[j, i] > _ROOF_DEPTH or depth[opposite_j, opposite_i] > _ROOF_DEPTH:
                    return False
                if height[j, i] < _LOWEST_ROOF / 2 or abs(z[j, i] + z[opposite_j, opposite_i] - 2 * z[row, column]) > 1:
                    return False
    return True


@kernel_in_place
def _plane_slope(
    z: np.ndarray, east: np.ndarray, north: np.ndarray, row: int, column: int, radius: float, normal: np.ndarray
) -> float:
    """Of the patch, or infinite where it is rough, or domed as a dense crown is.

    The fit is z = a + b x + c y + d (x² + y²). Eliminating those four leaves the squared residuals in the last cell.
    """
    reach, normal[:] = int(radius / CELL), 0
    for j in range(row - reach, row + reach + 1):
        for i in range(column - reach, column + reach + 1):
            if ((j - row) ** 2 + (i - column) ** 2) * CELL**2 <= radius**2 and not np.isnan(z[j, i]):
                x, y = offset(east, north, row, column, j, i)
                terms = (1.0, x, y, x * x + y * y, np.float64(z[j, i] - z[row, column]))
                for one in range(5):
                    for other in range(5):
                        normal[one, other] += terms[one] * terms[other]
    count = normal[0, 0]
    if count < _FEWEST_ON_ROOF:
        return np.inf
    for pivot in range(4):
        if normal[pivot, pivot] < 0.02 * count:  # the points lie on a line
            return np.inf
        for one in range(5):
            factor = (one != pivot) * normal[one, pivot] / normal[pivot, pivot]
            for other in range(5):
                normal[one, other] -= factor * normal[pivot, other]
    if normal[4, 4] > (count - 4) * _ROOF_ERROR**2 or abs(normal[3, 4] / normal[3, 3]) > _ROOF_CURVE:
        return np.inf
    return np.hypot(normal[1, 4] / normal[1, 1], normal[2, 4] / normal[2, 2])


@kernel
def _mark_wires(height: np.ndarray, z: np.ndarray, east: np.ndarray, north: np.ndarray, found: np.ndarray) -> None:
    """A wire is a nearly level row of points with clear air around it."""
    reach = int(_WIRE_REACH / CELL)
    near, cells = np.empty((3, (2 * reach + 1) ** 2), np.float32), np.empty((2, (2 * reach + 1) ** 2), np.int64)
    for row in range(BORDER, len(height) - BORDER):
        free = _hanging_free(z, row)
        for column in range(BORDER, len(height) - BORDER):
            if not free[column - 2] & (height[row, column] > _LOWEST_WIRE) or found[row, column]:
                continue
            count, level = 0, z[row, column]
            for j in range(row - reach, row + reach + 1):
                for i in range(column - reach, column + reach + 1):
                    cell = np.uint32(j), np.uint32(i)
                    cells[0, np.uint32(count)], cells[1, np.uint32(count)] = cell
                    count += (abs(z[cell] - level) < _WIRE_SLOPE * _WIRE_REACH) & (height[cell] > _LOWEST_WIRE / 2)
            for k in range(count):
                near[0, k], near[1, k] = offset(east, north, row, column, cells[0, k], cells[1, k])
                near[2, k] = z[cells[0, k], cells[1, k]] - level
            for toward in range(count):
                if _is_wire(near, count, toward):
                    ahead = near[0, toward], near[1, toward], near[2, toward]
                    for k in range(count):
                        off = _off_line((near[0, k], near[1, k], near[2, k]), ahead)
                        found[cells[0, k], cells[1, k]] |= off < _OFF_WIRE**2
                    break


@kernel
def _hanging_free(z: np.ndarray, row: int) -> np.ndarray:
    """A quick look at 5 x 5 cells, of which a wire fills at most one row above its point and three beside it.

    It takes a row at once, from the third cell on.
    """
    own, slack, clear = z[row, 2:-2], np.float32(_LEVEL), np.float32(_CLEAR)
    level, over = np.zeros(len(own), np.int32), np.zeros(len(own), np.int32)
    for k in range(25):
        others = z[row + k // 5 - 2, k % 5 :]
        for i in range(len(own)):
            rise = others[i] - own[i]
            level[i] += abs(rise) <= slack
            over[i] += 25 if (slack < abs(rise)) & (abs(rise) < clear) else int(rise >= clear)
    return (level <= 15) & (over <= 5)


@kernel_in_place
def _is_wire(near: np.ndarray, count: int, toward: int) -> bool:
    """Whether one runs through the origin and this point."""
    flat = np.sqrt(near[0, toward] ** 2 + near[1, toward] ** 2)
    if flat < _WIRE_REACH / 2 or abs(near[2, toward]) > _WIRE_SLOPE * flat:
        return False
    on = close = np.int32(0)
    x, y, z, ahead = near[0], near[1], near[2], (near[0, toward], near[1, toward], near[2, toward])
    for k in range(count):
        square = _off_line((x[k], y[k], z[k]), ahead)
        on, close = (
            np.int32(on + (square < np.float32(_ON_WIRE**2))),
            np.int32(close + (square < np.float32(_OFF_WIRE**2))),
        )
    # Among the many points of a thinly scanned canopy, a few are in a row by chance.
    return bool(on >= _FEWEST_ON_WIRE + 2 * (close - on) and on >= min(count / _MOST_WIRES, _PLENTY_ON_WIRE))


@kernel_in_place
def _off_line(point: _Place, toward: _Place) -> float:
    """The squared distance of a point from the line through the origin and another."""
    (x, y, z), (east, north, up) = point, toward
    along = x * east + y * north + z * up
    return x * x + y * y + z * z - along * along / (east * east + north * north + up * up)
