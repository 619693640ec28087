"""Which plots are held out together."""

from typing import NamedTuple

import numpy as np
import shapely

from landecho.geo.links import linked

_MOST_SINGLE_FOLDS, _FOLDS = 300, 10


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


def folds(numbers: np.ndarray, seed: int) -> np.ndarray:
    """A fold for each plot: one for each place, or ten where there are many."""
    _, place_of = np.unique(numbers, return_inverse=True)
    count = place_of.max() + 1
    return (
        place_of if count <= _MOST_SINGLE_FOLDS else (np.random.default_rng(seed).permutation(count) % _FOLDS)[place_of]
    )


def describe(places: Places, fold_of: np.ndarray) -> str:
    count = fold_of.max() + 1
    if count == len(np.unique(places.numbers)):
        how = f"Each {places.noun} was held out in turn ({count} folds)"
    else:
        how = f"Each {places.noun} was put in one of {count} random folds, and these were held out in turn"
    return f"{how}; predictors, transformation and coefficients were chosen again without it each time."
