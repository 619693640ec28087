"""What every tree is described by: its size, its crown's shape, and the intensity of its upper part."""

from collections.abc import Collection
from functools import cache

import numpy as np

from landecho.cloud.canopy import BORDER, CELL, WIDEST_SPACING
from landecho.cloud.crowns import Crowns
from landecho.cloud.members import Members, Selection
from landecho.cloud.statistics import ascending, count_up_to, percentile, workspace
from landecho.cloud.surface_metrics import Feature, surface, surface_features
from landecho.geo.lattice import TICKS
from landecho.geo.rows import Columns
from landecho.kernel import kernel

SIZES = ("height", "crown_area", "crown_diameter", "crown_base")
SHAPES = ("crown_ratio", "crown_spread", "crown_fullness", "crown_slope", "crown_p25", "crown_p50", "crown_p75")
UPPER, AT_EDGE = "upper_", "at_edge"
_UPPER_PART = 2 / 3  # of the height
_OF_UPPER_PART = {("intensity", "avg"), ("intensity", "p50"), ("single", "avg"), ("count", "multiple")}
_UNDERGROWTH, _BARE_STEM = 0.15, 0.12  # shares of the height
_FOOTPRINT, _STEEPEST = 0.1, 5.0  # a pulse's radius in metres, and the slope of a narrow spruce


@cache
def upper_features(channels: tuple[str, ...]) -> dict[str, Feature]:
    return {UPPER + name: each for name, each in surface_features(channels).items() if each[:2] in _OF_UPPER_PART}


def crown_shapes(crowns: Crowns, members: Members, heights: np.ndarray) -> Columns:
    """`heights` are those of the tops, in ticks."""
    base, *quartiles = _profiles(members.offsets, members.indices, members.points["height"], heights) / TICKS
    height = heights / TICKS
    cells, surface_sum, distance_sum, edges = _surface_sums(crowns.labels, crowns.envelope, crowns.tops)
    area, drop = cells * CELL**2, np.maximum(height - surface_sum / cells, 0)
    diameter, length = 2 * np.sqrt(area / np.pi), height - base
    fullness = np.clip(1 - drop / np.where(length > 0, length, np.nan), 0, 1)
    slope = drop * cells / np.where(distance_sum > 0, distance_sum, np.nan)
    height += _missed_tips(members, area, slope)
    ratio = 1 - base / height
    values = [height, area, diameter, base, ratio, diameter / height, fullness, slope, *quartiles / height]
    return dict(zip(SIZES + SHAPES, values, strict=True)) | {AT_EDGE: edges > 0}


def _missed_tips(members: Members, area: np.ndarray, slope: np.ndarray) -> np.ndarray:
    """How far each tip is expected to rise above its top. Of pulses at random, the nearest is half a spacing away."""
    pulses = np.diff(members.where(members.points["return_number"] <= 1).offsets)
    spacing = np.minimum(np.sqrt(area / np.where(pulses > 0, pulses, np.inf)), WIDEST_SPACING)
    return np.round(np.maximum(spacing / 2 - _FOOTPRINT, 0) * np.minimum(np.nan_to_num(slope), _STEEPEST), 2)


def upper_intensities(
    members: Members, tree_of: np.ndarray, heights: np.ndarray, channels: tuple[str, ...], only: Collection[str] | None
) -> Columns:
    """`tree_of` numbers each point's tree from 1."""
    features = {name: each for name, each in upper_features(channels).items() if only is None or name in only}
    limits = np.append(0, _UPPER_PART * heights).astype(np.int32)
    upper = members.where(members.points["height"] >= limits.take(tree_of))
    table = surface(list(features.values()), len(channels), upper, heights, Selection())
    return dict(zip(features, table.T, strict=True))


@kernel
def _profiles(offsets: np.ndarray, indices: np.ndarray, heights: np.ndarray, tops: np.ndarray) -> np.ndarray:
    """The base and the quartiles of each crown's returns. Below its middle, a crown ends at a bare stretch."""
    table, work = np.empty((4, len(tops))), workspace(offsets)
    for tree in range(len(tops)):
        count, floor = 0, _UNDERGROWTH * tops[tree]
        for member in range(np.uint64(offsets[tree]), np.uint64(offsets[tree + 1])):
            work[0, np.uint64(count)] = height = heights[np.uint32(indices[member])]
            count += height > floor
        ordered = ascending(work, count)
        ordered = ordered[: count_up_to(ordered, tops[tree])]
        start = (len(ordered) - 1) // 2
        while start > 0 and ordered[start] - ordered[start - 1] < _BARE_STEM * tops[tree]:
            start -= 1
        for row, percent in enumerate((5, 25, 50, 75)):
            table[row, tree] = percentile(ordered[start:], percent)
    return table


@kernel
def _surface_sums(labels: np.ndarray, envelope: np.ndarray, tops: np.ndarray) -> np.ndarray:
    """Of each crown: its cells, their heights, their distances from the top, and those that border unscanned ground."""
    sums, rows, columns = np.zeros((4, len(tops))), tops // len(labels), tops % len(labels)
    for row in range(BORDER, len(labels) - BORDER):
        for column in range(BORDER, len(labels) - BORDER):
            tree = labels[row, column] - 1
            if tree >= 0:
                around = envelope[row - 1, column] + envelope[row + 1, column]
                sums[0, tree] += 1
                sums[1, tree] += envelope[row, column]
                sums[2, tree] += CELL * np.sqrt((row - rows[tree]) ** 2 + (column - columns[tree]) ** 2)
                sums[3, tree] += np.isnan(around + envelope[row, column - 1] + envelope[row, column + 1])
    return sums
