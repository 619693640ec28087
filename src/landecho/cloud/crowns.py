"""Crowns, grown downhill from the tops."""

from typing import NamedTuple

import numpy as np

from landecho.cloud.canopy import CELL, Canopy
from landecho.cloud.structures import parts_of_buildings, roofs, wires
from landecho.cloud.tree_tops import tree_tops
from landecho.geo.lattice import TICKS
from landecho.image.gaps import dilated
from landecho.kernel import kernel, kernel_in_place

MARGIN = 24 * TICKS  # a crown at its widest, and the rivals for its edge
_RADIUS, _RADIUS_BY_HEIGHT, _WIDEST = 1.5, 0.35, 12.0
_LOWEST = 0.35  # of the tree's height
_SLIMMEST = 0.06  # radius over height: anything slimmer is a pole or a stray branch
_LEVELS = 10  # in a metre
_STEPS = np.array([(-1, 0), (0, -1), (0, 1), (1, 0)])
_LOWEST_BIT = np.array([(bits & -bits).bit_length() - 1 for bits in range(16)])


class Crowns(NamedTuple):
    tops: np.ndarray  # cells
    labels: np.ndarray  # 1 for the first top's crown, and 0 for none; each is one 4-connected patch
    envelope: np.ndarray


def find_crowns(canopy: Canopy, built: np.ndarray, least_height: float) -> Crowns:
    """`built` are the cells that are known not to be trees."""
    built, canopy = built | roofs(canopy), canopy.without(wires(canopy))
    tops, height = tree_tops(canopy, least_height), canopy.height
    tops, envelope = tops[~built.take(tops)], np.where(built, np.float32(0), canopy.without(built).envelope())
    labels = np.zeros(envelope.shape, np.int32)
    labels.put(tops, np.arange(1, len(tops) + 1))
    _grow(labels, tops, height.take(tops), envelope, tops, height.take(tops), canopy.z)
    false = _too_slim(canopy, labels, tops)
    if built.any():
        false |= parts_of_buildings(labels, tops, built, height)
    if false.any():
        # The crowns around a false one share its cells.
        kept, tops = np.append(0, np.cumsum(~false) * ~false).astype(np.int32).take(labels), tops[~false]
        rims, labels = np.flatnonzero(dilated((kept == 0) & (labels > 0), 1) & (kept > 0)), kept
        _grow(labels, rims, envelope.take(rims), envelope, tops, height.take(tops), canopy.z)
    return Crowns(tops, labels, envelope)


def _too_slim(canopy: Canopy, labels: np.ndarray, tops: np.ndarray) -> np.ndarray:
    """By the area that returns vouch for, since filling the gaps around a lone one makes a crown of it."""
    tips = canopy.height.take(tops)
    hit = canopy.height > np.append(np.float32(0), _LOWEST * tips).take(labels)
    seen = np.bincount(labels[hit], minlength=len(tops) + 1)[1:] * np.maximum(canopy.spacing.take(tops), CELL) ** 2
    return seen < np.pi * (_SLIMMEST * tips) ** 2


@kernel
def _grow(
    crowns: np.ndarray,
    seeds: np.ndarray,
    seed_heights: np.ndarray,
    envelope: np.ndarray,
    tops: np.ndarray,
    tips: np.ndarray,
    z: np.ndarray,
) -> None:
    """A watershed from the labelled cells `seeds`. `tips` are the heights of the `tops`.

    Cells wait in a queue for each decimetre, and the highest hand their crown to their neighbours. A crown takes
    nothing above its top, far below it or far from it.
    """
    across, labels, surface, elevation = len(envelope), crowns.ravel(), envelope.ravel(), z.ravel()
    levels = 1
    for height in seed_heights:
        levels = max(levels, int(height * _LEVELS) + 1)
    # Each queue is a chain that starts at an entry of its own, after those of the cells.
    following = np.full(len(labels) + levels, -1, np.int32)
    last = np.arange(len(labels), len(following)).astype(np.int32)
    for k in range(len(seeds)):
        _join(last, following, int(seed_heights[k] * _LEVELS), seeds[k])
    for level in range(levels - 1, -1, -1):
        cell = following[len(labels) + level]
        while cell >= 0:
            label, row = labels[np.uint32(cell)], np.uint32(cell) // np.uint32(across)
            top, tip = np.uint32(tops[np.uint32(label - 1)]), tips[np.uint32(label - 1)]
            north = np.int64(row) - top // np.uint32(across)
            east, summit = cell - top - north * across, elevation[top]
            limit = (min(_RADIUS + _RADIUS_BY_HEIGHT * tip, _WIDEST) / CELL) ** 2
            taken = 0
            for k in range(4):
                up, right = _STEPS[k]
                other = np.uint32(cell + up * across + right)
                fits = (labels[other] == 0) & (surface[other] > _LOWEST * tip) & (not elevation[other] > summit)
                taken |= (fits & ((north + up) ** 2 + (east + right) ** 2 <= limit)) << k
            while taken:
                up, right = _STEPS[_LOWEST_BIT[taken]]
                other, taken = np.uint32(cell + up * across + right), taken & (taken - 1)
                labels[other] = label
                _join(last, following, min(int(surface[other] * _LEVELS), level), int(other))
            cell = following[np.uint32(cell)]


@kernel_in_place
def _join(last: np.ndarray, following: np.ndarray, level: int, cell: int) -> None:
    following[np.uint32(last[np.uint32(level)])] = cell
    last[np.uint32(level)] = cell
