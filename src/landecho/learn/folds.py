"""Which plots are held out together."""

from typing import NamedTuple

import numpy as np
import shapely

from landecho.geo.links import linked


class Places(NamedTuple):
    """A number for each plot, shared by plots that must stay together, and words for what such a unit is."""

    numbers: np.ndarray
    noun: str


def places(count: int, groups: np.ndarray | None, column: str | None, outlines: np.ndarray | None) -> Places:
    """Plots share a place through their group, or by overlapping, since then they share returns and trees."""
    numbers, noun = np.arange(count), "plot"
    if groups is not None:
        _, first, group_of = np.unique(groups, return_index=True, return_inverse=True)
        numbers, noun = np.where(groups == "", numbers, first[group_of]), f"group ({column})"
    if outlines is not None:
        first, second = shapely.STRtree(outlines).query(outlines, predicate="intersects")
        apart = numbers[first] < numbers[second]
        first, second = first[apart], second[apart]
        if (sharing := ~shapely.touches(outlines[first], outlines[second])).any():
            numbers, noun = linked(numbers, first[sharing], second[sharing]), f"{noun}, with any plots that overlap it,"
    return Places(numbers, noun)


def folds(numbers: np.ndarray, most: int, seed: int) -> np.ndarray:
    """A fold for each plot: one for each place, or `most` random ones where there are more places."""
    _, place_of = np.unique(numbers, return_inverse=True)
    count = place_of.max() + 1
    return place_of if count <= most else (np.random.default_rng(seed).permutation(count) % most)[place_of]


def stratified_halves(numbers: np.ndarray, positive: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Whether each plot is in the first half. Places are paired by their share of `positive`, and each pair parted."""
    _, place_of = np.unique(numbers, return_inverse=True)
    shares = np.bincount(place_of, positive) / np.bincount(place_of)
    rank = np.argsort(np.lexsort([random.random(len(shares)), shares]))
    return (random.integers(2, size=len(shares))[rank // 2] == rank % 2)[place_of]


def describe(places: Places, fold_of: np.ndarray) -> str:
    count = fold_of.max() + 1
    if count == len(np.unique(places.numbers)):
        how = f"Each {places.noun} was held out in turn ({count} folds)"
    else:
        how = f"Each {places.noun} was put in one of {count} random folds, and these were held out in turn"
    return f"{how}; the whole model was chosen and fitted again without it each time."
