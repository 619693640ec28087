"""Cutting a survey into regions for a cluster, along the edges of blocks and where the least is decoded twice."""

from math import ceil

import numpy as np

from landecho.geo.lattice import BLOCK, Box

# A region is what a lost worker must do again. Its rim of files is decoded twice, and should be a small part of it.
REGION_POINTS, REGION_FILES = 200_000_000, 100
_WORTH_A_CUT = 0.95
_CUTS_TRIED = 16  # blocks to either side of the even cut


def partition(boxes: np.ndarray, counts: np.ndarray, reach: float, threads: int) -> list[Box]:
    """Regions over the files with these `boxes` and `counts` of points: a multiple of `threads`, if cuts pay."""
    largest = max(REGION_POINTS, REGION_FILES * float(np.median(counts)))
    pieces = threads * ceil(counts.sum() / (threads * largest))
    return _cut(Box.around(boxes).snapped(), boxes, counts, reach, pieces)


def _cut(region: Box, boxes: np.ndarray, counts: np.ndarray, reach: float, pieces: int) -> list[Box]:
    low, high = boxes[:, :2], boxes[:, 2:]
    near = ((low - reach <= region[2:]) & (high + reach >= region[:2])).all(axis=1)
    boxes, counts, low, high = boxes[near], counts[near], low[near], high[near]
    if pieces == 1 or not near.any():
        return [region] * bool(near.any())
    # A file costs its decoding wherever it is needed, and about as much again where its points lie.
    inner_low, inner_high = np.maximum(low, region[:2]), np.minimum(high, region[2:])
    inside = counts * (np.maximum(inner_high - inner_low, 0) / (high - low)).prod(axis=1)
    first, second = pieces // 2, pieces - pieces // 2
    options = []
    for axis in (0, 1):
        start, end = inner_low[:, axis], np.maximum(inner_high[:, axis], inner_low[:, axis] + 1)
        even = np.quantile((start + end) / 2, first / pieces, weights=inside + 1, method="inverted_cdf") // BLOCK
        for cut in (even + np.arange(-_CUTS_TRIED, _CUTS_TRIED + 1)) * BLOCK:
            if region[axis] < cut < region[axis + 2]:
                before = inside @ np.clip((cut - start) / (end - start), 0, 1)
                costs = (
                    before + counts[low[:, axis] - reach < cut].sum(),
                    inside.sum() - before + counts[high[:, axis] + reach >= cut].sum(),
                )
                options.append((max(costs[0] / first, costs[1] / second), max(costs), axis, float(cut)))
    if not options or min(options)[1] > _WORTH_A_CUT * (inside.sum() + counts.sum()):
        return [region]
    *_, axis, cut = min(options)
    before = region._replace(**{Box._fields[axis + 2]: cut - 1})
    beyond = region._replace(**{Box._fields[axis]: cut})
    return _cut(before, boxes, counts, reach, first) + _cut(beyond, boxes, counts, reach, second)
