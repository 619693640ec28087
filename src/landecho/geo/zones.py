"""Zones say which points belong to which row: circles and polygons, which may overlap and span blocks."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Protocol

import numpy as np
import shapely

from landecho.geo.boxes import BoxIndex
from landecho.geo.lattice import BLOCK, TICKS, BlockKey, Box, group_by
from landecho.kernel import kernel

_BUCKET = 2 * TICKS
_BUCKETS = BLOCK // _BUCKET


class Zones(Protocol):
    """Any set of zones. Ids are whole numbers, and lengths are ticks."""

    tiles_the_plane: ClassVar[bool]

    def in_block(self, key: BlockKey) -> np.ndarray:
        """Ascending ids of the zones that may reach into a block."""

    def members(self, key: BlockKey, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Offsets and point positions, a run for each zone of `in_block`. `x` and `y` count from the block's corner."""

    def boxes(self, ids: np.ndarray) -> np.ndarray: ...

    def centres(self, ids: np.ndarray) -> np.ndarray: ...

    def areas(self, ids: np.ndarray) -> np.ndarray:
        """In square metres."""


@dataclass(frozen=True)
class Shapes:
    """Circles and polygons, with their positions as ids.

    A circle holds its rim. A polygon holds its west and south edges, so that neighbours never share a point.
    """

    geometries: np.ndarray  # in ticks: a point for a circle, a valid polygon, or None
    radii: np.ndarray  # in ticks; 0 for polygons
    tiles_the_plane: ClassVar[bool] = False

    @classmethod
    def from_map(cls, geometries: np.ndarray, radii: np.ndarray, unit: float) -> "Shapes":
        """From geometries in map units of `unit` metres, and radii in metres."""
        in_ticks = shapely.transform(geometries, lambda coordinates: np.round(coordinates * (unit * TICKS)))
        return cls(in_ticks, np.round(radii * TICKS))

    def __len__(self) -> int:
        return len(self.geometries)

    @cached_property
    def index(self) -> BoxIndex:
        return BoxIndex(shapely.bounds(self.geometries) + np.outer(self.radii, [-1, -1, 1, 1]))

    def in_block(self, key: BlockKey) -> np.ndarray:
        return self.index.touching(Box.of_blocks(key, key))

    def boxes(self, ids: np.ndarray) -> np.ndarray:
        return self.index.boxes[ids]

    def centres(self, ids: np.ndarray) -> np.ndarray:
        return np.round(shapely.bounds(shapely.centroid(self.geometries[ids]))[:, :2])

    def areas(self, ids: np.ndarray) -> np.ndarray:
        return (shapely.area(self.geometries[ids]) + np.pi * self.radii[ids] ** 2) / TICKS**2

    def outlines(self) -> np.ndarray:
        """Every zone as a polygon, circles nearly so."""
        outlines, circles = self.geometries.copy(), self.radii > 0
        outlines[circles] = shapely.buffer(outlines[circles], self.radii[circles], quad_segs=32)
        return outlines

    def members(self, key: BlockKey, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        ids, corner = self.in_block(key), np.array(key, float) * BLOCK
        edges, owners = ring_edges(self.geometries[ids])
        # With all edges pointing north, two neighbours test the one they share with the same arithmetic.
        southward = edges[:, 1] > edges[:, 3]
        edges[southward] = edges[southward][:, [2, 3, 0, 1]]
        starts, order = group_by(_buckets(x, y), _BUCKETS**2)
        order = order.astype(np.intp)
        boxes, edges = self.boxes(ids) - np.tile(corner, 2), edges - np.tile(corner, 2)
        first_edges = np.searchsorted(owners, np.arange(len(ids) + 1))
        return _members(boxes, self.radii[ids], edges, first_edges, starts, order, x.take(order), y.take(order))


def ring_edges(geometries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The edges of all rings as rows of x, y, x, y, and the position of the geometry that owns each."""
    parts, geometry_of = shapely.get_parts(geometries, return_index=True)
    rings, part_of = shapely.get_rings(parts, return_index=True)
    corners, ring_of = shapely.get_coordinates(rings, return_index=True)
    joined = ring_of[:-1] == ring_of[1:]
    return np.hstack([corners[:-1], corners[1:]])[joined], geometry_of[part_of[ring_of[:-1][joined]]]


@kernel
def _buckets(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    buckets = np.empty(len(x), np.int32)
    for point in range(len(x)):
        buckets[point] = np.uint32(y[point]) // _BUCKET * _BUCKETS + np.uint32(x[point]) // _BUCKET
    return buckets


@kernel
def _bucket_of(coordinate: float) -> int:
    return int(min(max(coordinate / _BUCKET, 0.0), _BUCKETS - 1.0))


@kernel
def _members(
    boxes: np.ndarray,
    radii: np.ndarray,
    edges: np.ndarray,
    first_edges: np.ndarray,
    starts: np.ndarray,
    order: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Test the points under each zone's box, a row of buckets at a time, against only the edges that cross that row."""
    room = 1
    for zone in range(len(boxes)):
        west, east = _bucket_of(boxes[zone, 0]), _bucket_of(boxes[zone, 2])
        for row in range(_bucket_of(boxes[zone, 1]), _bucket_of(boxes[zone, 3]) + 1):
            room += starts[row * _BUCKETS + east + 1] - starts[row * _BUCKETS + west]
    offsets, found, count = np.zeros(len(boxes) + 1, np.int64), np.empty(room, np.int32), 0
    crossing = np.empty(len(edges), np.int64)
    for zone in range(len(boxes)):
        west, east = _bucket_of(boxes[zone, 0]), _bucket_of(boxes[zone, 2])
        radius = radii[zone]
        centre_x, centre_y = boxes[zone, 0] + radius, boxes[zone, 1] + radius
        for row in range(_bucket_of(boxes[zone, 1]), _bucket_of(boxes[zone, 3]) + 1):
            crossings = 0
            for edge in range(first_edges[zone], first_edges[zone + 1]):
                if edges[edge, 1] < (row + 1) * _BUCKET and edges[edge, 3] > row * _BUCKET:
                    crossing[crossings] = edge
                    crossings += 1
            for point in range(starts[row * _BUCKETS + west], starts[row * _BUCKETS + east + 1]):
                px, py = float(x[point]), float(y[point])
                inside = radius > 0 and (px - centre_x) ** 2 + (py - centre_y) ** 2 <= radius**2
                for k in range(crossings):
                    edge = crossing[k]
                    ax, ay, bx, by = edges[edge, 0], edges[edge, 1], edges[edge, 2], edges[edge, 3]
                    inside ^= (ay <= py) & (py < by) & ((bx - ax) * (py - ay) > (px - ax) * (by - ay))
                found[count] = order[point]
                count += inside
        offsets[zone + 1] = count
    return offsets, found[:count]
