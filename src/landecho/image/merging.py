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
_NOWHERE, _NONE = Window(0, 0, 0, 0), np.uint32(2**32 - 1)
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
    parents, costs = np.arange(len(regions), dtype=np.uint32), np.empty(len(borders))
    count = _merge(regions, borders.view(np.uint32), costs, parents, *rule, np.array(core, float), float(halo))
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
    step = regions[one, np.uint32(mean)] - regions[other, np.uint32(mean)]
    return regions[one, np.uint32(squares)] + regions[other, np.uint32(squares)] + step * step * pooling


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
    """Returns how many borders are left. A border of no length is gone, and its cost is infinite.

    Each step first lists the borders that concern it, without a branch that the processor would often guess wrong.
    Indexes are unsigned, which spares the check for negative ones.
    """
    best, least = np.full(len(regions), _NONE), np.full(len(regions), limit)
    heads, seen = np.full(len(regions), _NONE), np.zeros(len(regions), np.uint32)
    links, grown = np.empty(len(borders), np.uint32), np.zeros(len(regions), np.int32)
    listed = np.arange(len(borders)).astype(np.uint32)
    count, changed, turn, merged, looks = len(borders), len(borders), 0, True, 0
    while merged:
        turn, merged = turn + 1, False
        for border in listed[:changed]:
            one, other, shared = borders[border, 0], borders[border, 1], borders[border, 2]
            costs[border] = _cost(regions, one, other, shared, shape, compactness) if shared else np.inf
        count = _choose(regions, borders[:count], costs, best, least)
        for border in _mutual(borders[:count], best, listed):
            one, other = borders[border, 0], borders[border, 1]
            if not _spans_halo(regions, one, other, core, halo):
                _absorb(regions, one, other, borders[border, 2], costs[border])
                parents[other], grown[one], borders[border, 2], merged = one, turn, 0, True
        looks += count
        if shape == 0 and looks > _LOOKS_EACH * len(borders) + _SPARE_LOOKS:
            _gather(regions, borders[:count], parents, best, grown, turn, limit, core, halo)
        changed = 0
        for border in range(count):
            one, other = parents[borders[border, 0]], parents[borders[border, 1]]
            best[one], best[other], least[one], least[other] = _NONE, _NONE, limit, limit
            borders[border, 0], borders[border, 1], listed[changed] = min(one, other), max(one, other), border
            changed += max(grown[one], grown[other]) == turn
        _join_repeated(borders[:count], listed[:changed], heads, links, seen)
    for region in range(len(parents)):
        parents[region] = parents[parents[region]]
    return count


@kernel
def _choose(regions: np.ndarray, borders: np.ndarray, costs: np.ndarray, best: np.ndarray, least: np.ndarray) -> int:
    """Close up the borders that are gone, and find each region's cheapest. Returns how many are left."""
    kept = np.uint32(0)
    for border in range(len(borders)):
        one, other, shared, cost = borders[border, 0], borders[border, 1], borders[border, 2], costs[border]
        borders[kept, 0], borders[kept, 1], borders[kept, 2], costs[kept] = one, other, shared, cost
        for end in (one, other):
            rival, lowest = best[end], least[end]
            wins = cost < lowest
            if cost == lowest and rival != _NONE:
                wins = _tie_break(regions, one, other) < _tie_break(regions, borders[rival, 0], borders[rival, 1])
            best[end], least[end] = rival ^ ((rival ^ kept) & -np.int64(wins)), min(cost, lowest)
        kept = np.uint32(kept + (shared > 0))
    return int(kept)


@kernel
def _mutual(borders: np.ndarray, best: np.ndarray, into: np.ndarray) -> np.ndarray:
    """The borders that both their regions chose."""
    count = 0
    for border in range(len(borders)):
        into[np.uint32(count)] = border
        count += (best[borders[border, 0]] == border) & (best[borders[border, 1]] == border)
    return into[:count]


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
def _join_repeated(
    borders: np.ndarray, changed: np.ndarray, heads: np.ndarray, links: np.ndarray, seen: np.ndarray
) -> None:
    """Add up changed borders between the same two regions. `heads` and `links` chain them by their lower region."""
    for border in changed:
        links[border], heads[borders[border, 0]] = heads[borders[border, 0]], border
    for start in changed:
        one = borders[start, 0]
        border, heads[one] = heads[one], _NONE
        while border != _NONE:
            other = borders[border, 1]
            twin = min(seen[other], np.uint32(len(borders) - 1))  # from any earlier chain or round, so it is checked
            if (borders[twin, 0] == one) & (borders[twin, 1] == other) & (twin != border) & (borders[twin, 2] > 0):
                borders[twin, 2] += borders[border, 2]
                borders[border, 2] = 0
            else:
                seen[other] = border
            border = links[border]
