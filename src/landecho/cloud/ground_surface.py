"""A TIN of the ground found so far, with a tangent plane at each vertex, and how well other points fit it."""

from typing import NamedTuple

import numpy as np

from landecho.cloud.delaunay import triangulate
from landecho.cloud.locating import locate
from landecho.cloud.tin import OUTSIDE, Tin, edges, side
from landecho.geo.lattice import TICKS
from landecho.kernel import kernel

_TANGENT_REACH, _OUTSIDE_REACH = 3.0, 12.0  # metres
_SLOPE_TOLERANCE = 0.75  # metres for each unit of slope: an error in position becomes one in height
_STEEPEST = 2.0


class Surface(NamedTuple):
    tin: Tin
    gradients: np.ndarray
    corrections: np.ndarray  # metres from each spike or pit to the plane of its neighbours, and 0 for other vertices

    @classmethod
    def through(cls, points: np.ndarray) -> "Surface":
        """`points` come in the order of an earlier TIN's vertices, and keep it."""
        tin = triangulate(points, ordered=True)
        return cls(tin, *_tangents(tin.vertices, edges(tin.corners)))

    def levelled(self) -> "Surface":
        """With spikes and pits moved onto the plane of their neighbours."""
        vertices = self.tin.vertices.copy()
        vertices[:, 2] += np.rint(self.corrections * TICKS).astype(np.int32)
        return self._replace(tin=self.tin._replace(vertices=vertices))

    def fits(self, points: np.ndarray, tolerance: np.ndarray, *, gap_slack: float, depth: float) -> np.ndarray:
        """Which points lie on the TIN, or on a near vertex's tangent plane, which carries a terrace up to its edge.

        `tolerance` is metres above the TIN, and grows by `gap_slack` for each of the first five metres from a vertex.
        Points may lie `depth` more than that below it.
        """
        if len(self.tin.corners) == 0:
            return np.zeros(len(points), bool)
        corners = self.tin.corners.take(locate(self.tin, points[:, 0].copy(), points[:, 1].copy()), axis=0)
        return _fit(self.tin.vertices, self.gradients, corners, points, tolerance, gap_slack, depth)


@kernel
def _tangents(vertices: np.ndarray, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Planes through each vertex and its neighbours, reweighted so that those across a wall count for little."""
    gradients, tallies = np.zeros((len(vertices), 2)), np.zeros((len(vertices), 4))
    for fitting in range(3):
        sums = np.zeros((len(vertices), 5))
        for edge in range(len(pairs)):
            a, b = pairs[edge, 0], pairs[edge, 1]
            dx, dy = (vertices[b, 0] - vertices[a, 0]) * (1 / TICKS), (vertices[b, 1] - vertices[a, 1]) * (1 / TICKS)
            dz, length = (vertices[b, 2] - vertices[a, 2]) * (1 / TICKS), np.sqrt(dx * dx + dy * dy)
            spread = length + 0.5 if fitting == 0 else 0.075 + 0.045 * length
            for end, sign in ((a, 1), (b, -1)):
                off = dz - gradients[end, 0] * dx - gradients[end, 1] * dy
                if fitting == 2:
                    tallies[end, 0] += 1
                    tallies[end, 1] += sign * off < -0.2 - 0.1 * length
                    tallies[end, 2] += sign * dz > 0.5 + 0.2 * length
                    tallies[end, 3] += sign * off
                    continue
                weight = spread**2 / ((length**2 + 1) * (spread**2 + off**2))
                sums[end, 0] += weight * dx * dx
                sums[end, 1] += weight * dy * dy
                sums[end, 2] += weight * dx * dy
                sums[end, 3] += weight * dx * dz
                sums[end, 4] += weight * dy * dz
        for vertex in range(len(vertices) if fitting < 2 else 0):
            xx, yy, xy = sums[vertex, 0] + 0.02, sums[vertex, 1] + 0.02, sums[vertex, 2]
            xz, yz, scale = sums[vertex, 3], sums[vertex, 4], 1 / (xx * yy - xy * xy)
            gradients[vertex, 0], gradients[vertex, 1] = (yy * xz - xy * yz) * scale, (xx * yz - xy * xz) * scale
    corrections = np.zeros(len(vertices))
    for vertex in range(len(vertices)):
        neighbours = tallies[vertex, 0]
        if tallies[vertex, 1] > 0.7 * neighbours or tallies[vertex, 2] == neighbours > 0:
            corrections[vertex] = tallies[vertex, 3] / neighbours
    return gradients, corrections


@kernel
def _fit(
    vertices: np.ndarray,
    gradients: np.ndarray,
    corners: np.ndarray,
    points: np.ndarray,
    tolerance: np.ndarray,
    gap_slack: float,
    depth: float,
) -> np.ndarray:
    fits = np.empty(len(points), np.bool_)
    for point in range(len(points)):
        x, y, z, outside = points[point, 0], points[point, 1], points[point, 2], corners[point, 2] == OUTSIDE
        above = slope = weights = 0.0
        nearest, on_tangent = np.inf, False
        for k in range(3 - outside):
            vertex = corners[point, k]
            dx, dy = (x - vertices[vertex, 0]) * (1 / TICKS), (y - vertices[vertex, 1]) * (1 / TICKS)
            dz, distance = (z - vertices[vertex, 2]) * (1 / TICKS), np.sqrt(dx * dx + dy * dy)
            off = dz - gradients[vertex, 0] * dx - gradients[vertex, 1] * dy
            on_tangent |= (abs(off) < tolerance[point]) & (distance < _TANGENT_REACH)
            if outside:
                weight, dz = 1 / (distance + 0.01), off
            else:
                weight = float(side(vertices, corners[point, (k + 1) % 3], corners[point, (k + 2) % 3], x, y))
            above, weights, nearest = above + weight * dz, weights + weight, min(nearest, distance)
            slope += weight * np.sqrt(gradients[vertex, 0] ** 2 + gradients[vertex, 1] ** 2)
        limit = tolerance[point] + gap_slack * min(nearest, 5) + _SLOPE_TOLERANCE * min(slope / weights, _STEEPEST)
        on_tin = -limit - depth < above / weights < limit and (nearest < _OUTSIDE_REACH or not outside)
        fits[point] = on_tin or on_tangent
    return fits
