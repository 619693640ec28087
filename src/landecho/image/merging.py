"""Multiresolution region merging (Baatz and Schäpe 2000), on a graph of pixels or of regions.

A region is a row of numbers: the columns named below, then the bands' means, then their sums of squared deviations.
A border is a row of two regions, the lower first, and the number of pixel sides that they share.
"""

from typing import NamedTuple

import numpy as np

from landecho.geo.windows import Window
from landecho.image.tallies import lot_of
from landecho.image.union_find import root
from landecho.kernel import kernel

CELLS, PERIMETER, TOP, LEFT, BOTTOM, RIGHT, HETEROGENEITY, MEANS = range(8)
_NOWHERE = Window(0, 0, 0, 0)
# Images need about ten looks at each border. Far more mean that flat areas take in their specks one in a round.
_LOOKS_EACH, _SPARE_LOOKS = 50, 1_000_000


class Rule(NamedTuple):
    limit: float  # the square of the scale
    shape: float
    compactness: float


class Merged(NamedTuple):
    owners: np.ndarray  # for each region that was given, the row of `regions` that it is now part of
    regions: np.ndarray
    borders: np.ndarray
    waiting: np.ndarray  # for each border, whether its cost is below the limit


def pixel_graph(values: np.ndarray, valid: np.ndarray, area: Window, rule: Rule) -> tuple[np.ndarray, np.ndarray]:
    """A region for each valid pixel, in reading order, and their borders. `values` are weighted already."""
    regions = np.zeros((np.count_nonzero(valid), MEANS + 2 * len(values)))
    borders = np.empty((2 * len(regions), 3), np.int32)
    own = _mixed(0.0, 1.0, 4.0, 4.0, rule.shape, rule.compactness)
    return regions, borders[: _fill_graph(values, valid, area.top, area.left, own, regions, borders)]


def merge_regions(
    regions: np.ndarray, borders: np.ndarray, rule: Rule, core: Window = _NOWHERE, halo: int = 0
) -> Merged:
    """Merge mutually best neighbours, round by round, until none costs less than the limit. Both arrays are used up.

    A pair waits if it would reach from `core` to the edge of its `halo`, since what lies beyond is not known here.
    """
    parents, costs = np.arange(len(regions), dtype=np.int32), np.full(len(borders), np.nan)
    count = _merge(regions, borders, costs, parents, *rule, np.array(core, float), float(halo))
    kept = parents == np.arange(len(parents))
    owners = (np.cumsum(kept, dtype=np.int32) - 1)[parents]
    left = np.column_stack([owners[borders[:count, :2]], borders[:count, 2]])
    return Merged(owners, regions[kept], left, costs[:count] < rule.limit)


def reaches(regions: np.ndarray, area: Window) -> np.ndarray:
    """Whether each region's bounding box overlaps the area."""
    top, left, bottom, right = regions[:, TOP : RIGHT + 1].T
    return (top < area.bottom) & (bottom > area.top) & (left < area.right) & (right > area.left)


@kernel
def _fill_graph(
    values: np.ndarray, valid: np.ndarray, top: int, left: int, own: float, regions: np.ndarray, borders: np.ndarray
) -> int:
    above, region, count = np.full(valid.shape[1], -1), 0, 0
    for row in range(valid.shape[0]):
        for column in range(valid.shape[1]):
            if not valid[row, column]:
                above[column] = -1
                continue
            regions[region, CELLS], regions[region, PERIMETER], regions[region, HETEROGENEITY] = 1, 4, own
            regions[region, TOP], regions[region, BOTTOM] = top + row, top + row + 1
            regions[region, LEFT], regions[region, RIGHT] = left + column, left + column + 1
            for band in range(len(values)):
                regions[region, MEANS + band] = values[band, row, column]
            for other in (above[column], above[column - 1] if column else -1):
                if other >= 0:
                    borders[count, 0], borders[count, 1], borders[count, 2] = other, region, 1
                    count += 1
            above[column] = region
            region += 1
    return count


@kernel
def _mixed(colour: float, cells: float, perimeter: float, box: float, shape: float, compactness: float) -> float:
    form = compactness * perimeter * np.sqrt(cells) + (1 - compactness) * cells * perimeter / box
    return (1 - shape) * colour + shape * form


@kernel
def _union_box(regions: np.ndarray, one: int, other: int) -> tuple[float, float, float, float]:
    return (
        min(regions[one, TOP], regions[other, TOP]),
        min(regions[one, LEFT], regions[other, LEFT]),
        max(regions[one, BOTTOM], regions[other, BOTTOM]),
        max(regions[one, RIGHT], regions[other, RIGHT]),
    )


@kernel
def _union_squares(regions: np.ndarray, one: int, other: int, mean: int, squares: int, pooling: float) -> float:
    step = regions[one, mean] - regions[other, mean]
    return regions[one, squares] + regions[other, squares] + step * step * pooling


@kernel
def _cost(regions: np.ndarray, one: int, other: int, shared: int, shape: float, compactness: float) -> float:
    bands, cells = (regions.shape[1] - MEANS) // 2, regions[one, CELLS] + regions[other, CELLS]
    pooling, colour = regions[one, CELLS] * regions[other, CELLS] / cells, 0.0
    for mean in range(MEANS, MEANS + bands):
        colour += np.sqrt(cells * _union_squares(regions, one, other, mean, mean + bands, pooling))
    top, left, bottom, right = _union_box(regions, one, other)
    perimeter = regions[one, PERIMETER] + regions[other, PERIMETER] - 2 * shared
    union = _mixed(colour, cells, perimeter, 2 * (bottom - top + right - left), shape, compactness)
    return union - (regions[one, HETEROGENEITY] + regions[other, HETEROGENEITY])


@kernel
def _absorb(regions: np.ndarray, one: int, other: int, shared: int, cost: float) -> None:
    bands, share = (
        (regions.shape[1] - MEANS) // 2,
        regions[other, CELLS] / (regions[one, CELLS] + regions[other, CELLS]),
    )
    for mean in range(MEANS, MEANS + bands):
        regions[one, mean + bands] = _union_squares(
            regions, one, other, mean, mean + bands, regions[one, CELLS] * share
        )
        regions[one, mean] += (regions[other, mean] - regions[one, mean]) * share
    regions[one, TOP], regions[one, LEFT], regions[one, BOTTOM], regions[one, RIGHT] = _union_box(regions, one, other)
    regions[one, CELLS] += regions[other, CELLS]
    regions[one, PERIMETER] += regions[other, PERIMETER] - 2 * shared
    regions[one, HETEROGENEITY] += regions[other, HETEROGENEITY] + cost


@kernel
def _spans_halo(regions: np.ndarray, one: int, other: int, core: np.ndarray, halo: float) -> bool:
    top, left, bottom, right = _union_box(regions, one, other)
    in_core = (top < core[2]) & (bottom > core[0]) & (left < core[3]) & (right > core[1])
    return in_core & (max(core[0] - top, core[1] - left, bottom - core[2], right - core[3]) >= halo) & (halo > 0)


@kernel
def _tie_break(regions: np.ndarray, one: int, other: int) -> float:
    """Small pairs first and then by chance, so that flat areas merge evenly and in few rounds."""
    return regions[one, CELLS] + regions[other, CELLS] + lot_of(one, other, 0)


@kernel
def _merge(
    regions: np.ndarray,
    borders: np.ndarray,
    costs: np.ndarray,
    parents: np.ndarray,
    limit: float,
    shape: float,
    compactness: float,
    core: np.ndarray,
    halo: float,
) -> int:
    """Returns how many borders are left. A cost of NaN is out of date, and a border of no length is gone."""
    best, least = np.full(len(regions), -1, np.int32), np.full(len(regions), limit)
    heads, seen = np.full(len(regions), -1, np.int32), np.full(len(regions), -1, np.int32)
    links, grown = np.empty(len(borders), np.int32), np.zeros(len(regions), np.int32)
    count, turn, merged, looks = len(borders), 0, True, 0
    while merged:
        turn, merged, kept = turn + 1, False, 0
        for border in range(count):
            one, other, shared, cost = borders[border, 0], borders[border, 1], borders[border, 2], costs[border]
            if shared == 0:
                continue
            if np.isnan(cost):
                cost = _cost(regions, one, other, shared, shape, compactness)
            borders[kept, 0], borders[kept, 1], borders[kept, 2], costs[kept] = one, other, shared, cost
            for end in (one, other):
                rival = best[end]
                if cost < least[end]:
                    best[end], least[end] = kept, cost
                elif cost == least[end] and rival >= 0:
                    ahead = _tie_break(regions, one, other) < _tie_break(regions, borders[rival, 0], borders[rival, 1])
                    best[end] = kept if ahead else rival
            kept += 1
        count = kept
        for border in range(count):
            one, other = borders[border, 0], borders[border, 1]
            if (best[one] == border) & (best[other] == border) and not _spans_halo(regions, one, other, core, halo):
                _absorb(regions, one, other, borders[border, 2], costs[border])
                parents[other], grown[one], borders[border, 2], merged = one, turn, 0, True
        looks += count
        if shape == 0 and looks > _LOOKS_EACH * len(borders) + _SPARE_LOOKS:
            _gather(regions, borders[:count], parents, best, grown, turn, limit, core, halo)
        for border in range(count):
            one, other = parents[borders[border, 0]], parents[borders[border, 1]]
            best[one], best[other], least[one], least[other] = -1, -1, limit, limit
            if one != other and max(grown[one], grown[other]) == turn:
                one, other = min(one, other), max(one, other)
                borders[border, 0], borders[border, 1], costs[border] = one, other, np.nan
                links[border], heads[one] = heads[one], border
        _join_repeated(borders, count, heads, links, seen)
    for region in range(len(parents)):
        parents[region] = parents[parents[region]]
    return count


@kernel
def _gather(
    regions: np.ndarray,
    borders: np.ndarray,
    parents: np.ndarray,
    best: np.ndarray,
    grown: np.ndarray,
    turn: int,
    limit: float,
    core: np.ndarray,
    halo: float,
) -> None:
    """Let regions take in all smaller ones that choose them, at present costs. Perimeters go stale: shape must be 0."""
    for border in range(len(borders)):
        one, other = borders[border, 0], borders[border, 1]
        smaller = one if regions[one, CELLS] < regions[other, CELLS] else other
        if best[smaller] == border and grown[smaller] < turn:
            one, other = root(parents, one), root(parents, other)
            one, other = min(one, other), max(one, other)
            cost = _cost(regions, one, other, 0, 0.0, 0.0)
            if cost < limit and not _spans_halo(regions, one, other, core, halo):
                _absorb(regions, one, other, 0, cost)
                parents[other], grown[one], grown[other] = one, turn, turn
    for border in range(len(borders)):
        one, other = root(parents, borders[border, 0]), root(parents, borders[border, 1])
        parents[borders[border, 0]], parents[borders[border, 1]] = one, other
        if one == other:
            borders[border, 2] = 0


@kernel
def _join_repeated(borders: np.ndarray, count: int, heads: np.ndarray, links: np.ndarray, seen: np.ndarray) -> None:
    """Add up borders between the same two regions. `heads` and `links` list the changed ones by their lower region."""
    for start in range(count):
        one = borders[start, 0]
        if heads[one] != start:
            continue
        border, heads[one] = start, -1
        while border >= 0:
            other = borders[border, 1]
            if seen[other] < 0:
                seen[other] = border
            else:
                borders[seen[other], 2] += borders[border, 2]
                borders[border, 2] = 0
            border = links[border]
        border = start
        while border >= 0:
            seen[borders[border, 1]] = -1
            border = links[border]
