"""The ground filter.

1. The lowest last return of each square metre is a candidate, unless it is a low outlier or on a wide roof.
2. Morphological openings, on heights above the terrain's trend, keep only candidates that are surely ground.
3. What they cut off wrongly (crests, terraces, embankments) is won back: as whole segments that meet the ground level
   along much of their border, which bridges and roofs do not, and point by point against a TIN (Axelsson 2000).
4. Every last return near the final TIN is ground, within a tolerance that follows the point spacing and the slope.
"""

import numpy as np

from landecho.cloud.coverage import local_spacing
from landecho.cloud.delaunay import insertion_order, triangulate
from landecho.cloud.ground_seeds import WIDEST_OPENING, lowest_grid, lowest_in_cells, seeds
from landecho.cloud.ground_surface import Surface
from landecho.cloud.low_outliers import low_outliers
from landecho.cloud.points import Around, Points, rows_within, take
from landecho.cloud.tin import bounds, edges
from landecho.cloud.wide_roofs import on_wide_roofs
from landecho.geo.lattice import BLOCK, HIGHEST, TICKS
from landecho.image.union_find import join, root
from landecho.kernel import kernel

MARGIN = 2 * WIDEST_OPENING * TICKS  # beyond it, only wide roofs are looked for
_GROWTH_MARGIN, _FINAL_MARGIN = 32 * TICKS, 12 * TICKS
_ROUNDS = 2
_LONGEST_LINK = 8.0  # metres
_LEAST_CONTACT = 0.3
_STEEP, _LONGEST_CLIMB, _CLIMBING_SWEEPS = 0.4, 12, 4
_ABOVE_LOWEST = 3 * TICKS  # no point this far above its cell's candidate needs a test


def candidates(points: Points, last: np.ndarray) -> Points:
    """All that the filter needs of the `last` returns in and around a block. It can be taken from any part of them."""
    grid = lowest_in_cells(points["x"], points["y"], np.where(last, points["z"], HIGHEST), TICKS, BLOCK // TICKS)
    return take({axis: points[axis] for axis in "xyz"}, grid[(grid >= 0) & last[grid]])


def find_ground(points: Points, around: Around) -> np.ndarray:
    """Which of a block's last returns are ground, given the `candidates` of it and its neighbours."""
    found = np.zeros(len(points["x"]), bool)
    if len(found) == 0:
        return found
    lows = rows_within(around, np.array([0, 0, 3 * BLOCK - 1, 3 * BLOCK - 1]) - BLOCK)
    box = bounds(points["x"], points["y"])
    near = lows.compress(_inside(lows, box, MARGIN), axis=0)
    corner = np.array([*(box[:2] - MARGIN) // TICKS * TICKS, 0], np.int32)
    lows = near.compress(~on_wide_roofs(near, lows), axis=0) - corner
    box -= np.tile(corner[:2], 2)
    size = int(box[2:].max()) + MARGIN
    grid = lowest_grid(lows, TICKS, size)
    kept = grid[grid >= 0]
    lows = lows.take(kept[~low_outliers(lows, grid)[kept]], axis=0)
    if len(lows) == 0:
        return found

    is_seed, heights = seeds(lows)
    order = np.flatnonzero(_inside(lows, box, _GROWTH_MARGIN))
    order = order[insertion_order(lows.take(order, axis=0))]
    ground = _grown(lows.take(order, axis=0), is_seed[order], heights[order])
    surface = Surface.through(ground.compress(_inside(ground, box, _FINAL_MARGIN), axis=0)).levelled()
    low, rows = _near_the_lowest(points["x"], points["y"], points["z"], corner, lows, size)
    # Sparse points cannot tell rough ground from low plants, and dense ones can.
    tolerance = np.clip(0.1 + 0.3 * local_spacing(points["x"], points["y"]).take(low), 0.15, 0.35)
    found[low] = surface.fits(rows, tolerance, gap_slack=0.0, depth=0.3)
    return found


def _grown(lows: np.ndarray, is_ground: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """The candidates that are ground in the end."""
    pairs = edges(triangulate(lows, ordered=True).corners)
    links, drops = _links(lows, heights, pairs)
    for rounds_left in reversed(range(_ROUNDS)):
        _win_segments(is_ground, links, drops)
        known, rest = np.flatnonzero(is_ground), np.flatnonzero(~is_ground)
        surface, tolerance = Surface.through(lows.take(known, axis=0)), np.full(len(rest), 0.3, np.float32)
        is_ground[rest] = surface.fits(lows.take(rest, axis=0), tolerance, gap_slack=0.1, depth=np.inf)
        if rounds_left == 0:
            _climb_slopes(is_ground, lows, pairs, known, surface.gradients)
        is_ground[known[surface.corrections != 0]] = False
    _win_segments(is_ground, links, drops)
    return lows.compress(is_ground, axis=0)


@kernel
def _near_the_lowest(
    x: np.ndarray, y: np.ndarray, z: np.ndarray, corner: np.ndarray, lows: np.ndarray, size: int
) -> tuple[np.ndarray, np.ndarray]:
    """The points that could be ground, as positions and as rows counted from `corner`."""
    ceilings = np.full((size // TICKS + 1, size // TICKS + 1), HIGHEST - _ABOVE_LOWEST, np.int32)
    for low in range(len(lows)):
        ceilings[lows[low, 1] // TICKS, lows[low, 0] // TICKS] = lows[low, 2]
    positions, rows, count = np.empty(len(x), np.intp), np.empty((len(x), 3), np.int32), 0
    for point in range(len(x)):
        east, north = np.uint32(x[point] - corner[0]), np.uint32(y[point] - corner[1])
        positions[count], rows[count, 0], rows[count, 1], rows[count, 2] = point, east, north, z[point]
        count += z[point] - _ABOVE_LOWEST <= ceilings[north // TICKS, east // TICKS]
    return positions[:count], rows[:count]


@kernel
def _inside(rows: np.ndarray, box: np.ndarray, margin: int) -> np.ndarray:
    inside = np.empty(len(rows), np.bool_)
    west, south, east, north = box[0] - margin, box[1] - margin, box[2] + margin, box[3] + margin
    for row in range(len(rows)):
        inside[row] = (
            (west <= rows[row, 0]) & (rows[row, 0] <= east) & (south <= rows[row, 1]) & (rows[row, 1] <= north)
        )
    return inside


@kernel
def _links(points: np.ndarray, heights: np.ndarray, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Neighbours that are level with each other or with the trend, and the others with the higher one first."""
    links, drops, linked, dropped = np.empty_like(pairs), np.empty_like(pairs), 0, 0
    for edge in range(len(pairs)):
        a, b = pairs[edge, 0], pairs[edge, 1]
        length = np.sqrt((points[a, 0] - points[b, 0]) ** 2 + (points[a, 1] - points[b, 1]) ** 2) / TICKS
        fall = points[a, 2] - points[b, 2]
        if length > _LONGEST_LINK:
            continue
        if min(abs(fall), abs(heights[a] - heights[b])) < (0.3 + 0.1 * length) * TICKS:
            links[linked, 0], links[linked, 1] = a, b
            linked += 1
        else:
            drops[dropped, 0], drops[dropped, 1] = (a, b) if fall > 0 else (b, a)
            dropped += 1
    return links[:linked], drops[:dropped]


@kernel
def _win_segments(is_ground: np.ndarray, links: np.ndarray, drops: np.ndarray) -> None:
    """Add the linked segments whose border meets the ground often enough, compared with how often it drops away."""
    parents, votes = np.arange(len(is_ground)), np.zeros(len(is_ground))
    for edge in range(len(links)):
        if not (is_ground[links[edge, 0]] or is_ground[links[edge, 1]]):
            join(parents, links[edge, 0], links[edge, 1])
    for edge in range(len(links)):
        a, b = links[edge, 0], links[edge, 1]
        if is_ground[a] != is_ground[b]:
            votes[root(parents, b if is_ground[a] else a)] += 1 - _LEAST_CONTACT
    for edge in range(len(drops)):
        if not is_ground[drops[edge, 0]] and root(parents, drops[edge, 0]) != root(parents, drops[edge, 1]):
            votes[root(parents, drops[edge, 0])] -= _LEAST_CONTACT
    for point in range(len(is_ground)):
        is_ground[point] |= votes[root(parents, point)] > 0.01


@kernel
def _climb_slopes(
    is_ground: np.ndarray, points: np.ndarray, pairs: np.ndarray, known: np.ndarray, gradients: np.ndarray
) -> None:
    """Follow the steep planes of `known` points from neighbour to neighbour, up to a sharp crest that was cut off.

    Level planes are not followed, as they would lead onto bridges.
    """
    plane_of, waiting, count = np.full(len(points), -1, np.int32), np.empty(len(pairs), np.int32), 0
    for vertex in range(len(known)):
        plane_of[known[vertex]] = vertex if gradients[vertex, 0] ** 2 + gradients[vertex, 1] ** 2 > _STEEP**2 else -2
    for edge in range(len(pairs)):
        waiting[count] = edge
        count += (plane_of[pairs[edge, 0]] == -1) | (plane_of[pairs[edge, 1]] == -1)
    for _ in range(_CLIMBING_SWEEPS):
        for edge in waiting[:count]:
            a, b = pairs[edge, 0], pairs[edge, 1]
            plane, other = (plane_of[a], b) if plane_of[b] == -1 else (plane_of[b], a)
            if plane >= 0 and plane_of[other] == -1:
                dx, dy = points[other, 0] - points[known[plane], 0], points[other, 1] - points[known[plane], 1]
                off = points[other, 2] - points[known[plane], 2] - gradients[plane, 0] * dx - gradients[plane, 1] * dy
                if abs(off) < 0.25 * TICKS and dx * dx + dy * dy < (_LONGEST_CLIMB * TICKS) ** 2:
                    plane_of[other], is_ground[other] = plane, True
