"""Crowns, grown downhill from the tops."""

from typing import NamedTuple

import numpy as np

from landecho.cloud.canopy import CELL, Canopy
from landecho.cloud.structures import parts_of_buildings, roofs, wires
from landecho.cloud.tree_tops import tree_tops
from landecho.geo.lattice import TICKS
from landecho.kernel import kernel

MARGIN = 24 * TICKS  # a crown at its widest, and the rivals for its edge
_RADIUS, _RADIUS_BY_HEIGHT, _WIDEST = 1.5, 0.35, 12.0
_LOWEST = 0.35  # of the tree's height
_SLIMMEST = 0.06  # radius over height: anything slimmer is a pole or a stray branch
_LEVELS = 10  # in a metre


class Crowns(NamedTuple):
    tops: np.ndarray  # cells
    labels: np.ndarray  # 1 for the first top's crown, and 0 for none; each is one 4-connected patch
    envelope: np.ndarray


def find_crowns(canopy: Canopy, built: np.ndarray, least_height: float) -> Crowns:
    """`built` are the cells that are known not to be trees."""
    built, canopy = built | roofs(canopy), canopy.without(wires(canopy))
    tops, height = tree_tops(canopy, least_height), canopy.height
    tops, envelope = tops[~built.take(tops)], np.where(built, np.float32(0), canopy.without(built).envelope())
    labels = _grown(envelope, height, canopy.z, tops)
    false = _too_slim(canopy, labels, tops)
    if built.any():
        false |= parts_of_buildings(labels, tops, built, height)
    tops = tops[~false]
    return Crowns(tops, _grown(envelope, height, canopy.z, tops) if false.any() else labels, envelope)


def _too_slim(canopy: Canopy, labels: np.ndarray, tops: np.ndarray) -> np.ndarray:
    """By the area that returns vouch for, since filling the gaps around a lone one makes a crown of it."""
    tips = canopy.height.take(tops)
    hit = canopy.height > np.append(np.float32(0), _LOWEST * tips).take(labels)
    seen = np.bincount(labels[hit], minlength=len(tops) + 1)[1:] * np.maximum(canopy.spacing.take(tops), CELL) ** 2
    return seen < np.pi * (_SLIMMEST * tips) ** 2


@kernel
def _grown(envelope: np.ndarray, height: np.ndarray, z: np.ndarray, tops: np.ndarray) -> np.ndarray:
    """A watershed. Cells wait in a queue for each decimetre, and the highest hand their crown to their neighbours.

    A crown takes nothing above its top, far below it or far from it.
    """
    across, surface, raw, elevation = len(envelope), envelope.ravel(), height.ravel(), z.ravel()
    labels, following = np.zeros(across * across, np.int32), np.full(across * across, -1, np.int32)
    levels = 1
    for top in tops:
        levels = max(levels, int(raw[top] * _LEVELS) + 1)
    first, last = np.full(levels, -1, np.int32), np.full(levels, -1, np.int32)
    for number, top in enumerate(tops):
        labels[top] = number + 1
        _join(first, last, following, int(raw[top] * _LEVELS), top)
    rows, columns, tips, summits = tops // across, tops % across, raw[tops], elevation[tops]
    for level in range(levels - 1, -1, -1):
        cell = first[level]
        while cell >= 0:
            tree, row = labels[cell] - 1, np.uint32(cell) // np.uint32(across)
            north, east, tip = row - rows[tree], cell - row * across - columns[tree], tips[tree]
            limit = (min(_RADIUS + _RADIUS_BY_HEIGHT * tip, _WIDEST) / CELL) ** 2
            for up, right in ((-1, 0), (0, -1), (0, 1), (1, 0)):
                other = np.uint32(cell + up * across + right)
                if labels[other] or not surface[other] > _LOWEST * tip or elevation[other] > summits[tree]:
                    continue
                if (north + up) ** 2 + (east + right) ** 2 <= limit:
                    labels[other] = tree + 1
                    _join(first, last, following, min(int(surface[other] * _LEVELS), level), int(other))
            cell = following[cell]
    return labels.reshape(envelope.shape)


@kernel
def _join(first: np.ndarray, last: np.ndarray, following: np.ndarray, level: int, cell: int) -> None:
    if first[level] < 0:
        first[level] = cell
    else:
        following[last[level]] = cell
    last[level] = cell
