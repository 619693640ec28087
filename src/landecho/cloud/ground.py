"""The ground filter.

1. The lowest last return of each square metre is a candidate, unless it is a low outlier or on a wide roof.
2. Morphological openings, on heights above the terrain's trend, keep only candidates that are surely ground.
3. What they cut off wrongly (crests, terraces, embankments) is won back: as whole segments that meet the ground level
   along much of their border, which bridges and roofs do not, and point by point against a TIN (Axelsson 2000).
4. Every last return near the final TIN is ground, within a tolerance that follows the point spacing and the slope.
"""

import numpy as np

from landecho.cloud.coverage import local_spacing
from landecho.cloud.delaunay import bounds, edges, triangulate
from landecho.cloud.ground_seeds import WIDEST_OPENING, low_outliers, lowest_grid, lowest_in_cells, on_wide_roofs, seeds
from landecho.cloud.ground_surface import Surface
from landecho.cloud.points import Around, Points, rows_within, take
from landecho.cloud.segments import join, root
from landecho.geo.lattice import BLOCK, HIGHEST, TICKS
from landecho.kernel import kernel

MARGIN = 2 * WIDEST_OPENING * TICKS  # beyond it, only wide roofs are looked for
_FINAL_MARGIN = 16 * TICKS
_SIZE = 3 * BLOCK
_ROUNDS = 2
_LONGEST_LINK = 8.0  # metres
_LEAST_CONTACT = 0.3
_ABOVE_LOWEST = 3 * TICKS  # no point this far above its cell's candidate needs a test


def candidates(points: Points) -> Points:
    """All that the filter needs of the last returns in and around a block. It can be taken from any part of them."""
    grid = lowest_in_cells(points["x"], points["y"], points["z"], TICKS, BLOCK // TICKS)
    return take(points, grid[grid >= 0])


def find_ground(points: Points, around: Around) -> np.ndarray:
    """Which of a block's last returns are ground, given the `candidates` of it and its neighbours."""
    found = np.zeros(len(points["x"]), bool)
    if len(found) == 0:
        return found
    corner, outward = np.array([BLOCK, BLOCK, 0], np.int32), np.array([-1, -1, 1, 1])
    lows = rows_within(around, np.array([-BLOCK, -BLOCK, 2 * BLOCK, 2 * BLOCK])) + corner
    box = bounds(points["x"], points["y"]) + BLOCK
    lows = lows[_inside(lows, box + outward * MARGIN) & ~on_wide_roofs(lows, _SIZE)]
    grid = lowest_grid(lows, TICKS, _SIZE)
    kept = grid[grid >= 0]
    lows = lows[kept[~low_outliers(lows, grid)[kept]]]
    if len(lows) == 0:
        return found

    tin = triangulate(lows)
    lows, (is_ground, heights) = tin.vertices, seeds(tin.vertices)
    links, drops = _links(lows, heights, edges(tin.corners))
    for _ in range(_ROUNDS):
        _win_segments(is_ground, links, drops)
        known, rest = np.flatnonzero(is_ground), np.flatnonzero(~is_ground)
        surface = Surface.through(lows[known])
        is_ground[rest] = surface.fits(lows[rest], np.full(len(rest), 0.3), _SIZE, gap_slack=0.1, depth=np.inf)
        is_ground[known[surface.odd]] = False
    _win_segments(is_ground, links, drops)
    ground = lows[is_ground & _inside(lows, box + outward * _FINAL_MARGIN)]
    surface = Surface.through(ground[~Surface.through(ground).odd])

    ceilings = np.full((_SIZE // TICKS,) * 2, HIGHEST)
    ceilings[lows[:, 1] // TICKS, lows[:, 0] // TICKS] = lows[:, 2] + np.int64(_ABOVE_LOWEST)
    ceilings = ceilings[BLOCK // TICKS :, BLOCK // TICKS :]
    low = np.flatnonzero(points["z"] <= ceilings[points["y"] // TICKS, points["x"] // TICKS])
    # Sparse points cannot tell rough ground from low plants, and dense ones can.
    tolerance = np.clip(0.1 + 0.3 * local_spacing(points["x"], points["y"])[low], 0.15, 0.35)
    rows = np.column_stack([points[axis].take(low) for axis in "xyz"]) + corner
    found[low] = surface.fits(rows, tolerance, _SIZE, gap_slack=0.0, depth=0.3)
    return found


def _inside(rows: np.ndarray, box: np.ndarray) -> np.ndarray:
    x, y = rows[:, 0], rows[:, 1]
    return (x >= box[0]) & (y >= box[1]) & (x <= box[2]) & (y <= box[3])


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
