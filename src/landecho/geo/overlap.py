"""The exact area that polygons share with grid cells."""

from typing import NamedTuple

import numpy as np
import shapely

from landecho.geo.grid import Grid
from landecho.geo.zones import ring_edges
from landecho.kernel import kernel


class Overlaps(NamedTuple):
    """One entry for each part of a polygon and each cell that it reaches into."""

    polygons: np.ndarray
    cells: np.ndarray
    areas: np.ndarray  # square metres


def overlaps(polygons: np.ndarray, grid: Grid) -> Overlaps:
    """`polygons` are valid and in ticks. None overlaps nothing."""
    parts, polygon_of = shapely.get_parts(shapely.orient_polygons(polygons), return_index=True)
    edges, part_of = ring_edges(parts)
    first_edges = np.searchsorted(part_of, np.arange(len(parts) + 1))
    boxes = np.floor(np.nan_to_num(shapely.bounds(parts)) / grid.step).astype(np.int64)
    places, shares = _pieces(edges / grid.step - np.tile(boxes[part_of, :2], 2), first_edges, boxes)
    part, columns, rows = places.reshape(-1, 3).T
    return Overlaps(polygon_of[part], grid.ids(columns, rows), shares * grid.cell**2)


@kernel
def _pieces(edges: np.ndarray, first_edges: np.ndarray, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Part, column and row of each piece in turn, and its share of the cell. Edges count from their part's box."""
    places: list[int] = []
    found = []
    for part in range(len(boxes)):
        west, south, east, north = boxes[part]
        shares = _shares(edges[first_edges[part] : first_edges[part + 1]], north - south + 1, east - west + 1)
        for row, column in np.ndindex(shares.shape):
            if shares[row, column] > 1e-9:
                places.extend((part, west + column, south + row))
                found.append(shares[row, column])
    return np.array(places), np.array(found)


@kernel
def _shares(edges: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """Each edge adds the area to its east, signed by its direction. Around closed rings, only the inside is left."""
    steps = np.zeros((rows, columns + 1))
    for edge in range(len(edges)):
        ax, ay, bx, by = edges[edge, 0], edges[edge, 1], edges[edge, 2], edges[edge, 3]
        if ay == by:
            continue
        for row in range(int(min(ay, by)), min(int(max(ay, by)) + 1, rows)):
            start, end = min(max(ay, row), row + 1), min(max(by, row), row + 1)
            at_start, at_end = ax + (bx - ax) * (start - ay) / (by - ay), ax + (bx - ax) * (end - ay) / (by - ay)
            west, east = max(min(at_start, at_end), 0.0), min(max(at_start, at_end), float(columns))
            for column in range(min(int(west), columns - 1), min(int(east) + 1, columns)):
                left, right = max(west, column), min(east, column + 1)
                fall = (start - end) * ((right - left) / (east - west) if east > west else 1.0)
                passed = (left + right) / 2 - column
                steps[row, column] += fall * (1 - passed)
                steps[row, column + 1] += fall * passed
    for row in range(rows):
        for column in range(1, columns):
            steps[row, column] += steps[row, column - 1]
    return steps[:, :columns]
