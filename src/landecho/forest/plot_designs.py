"""Choosing places for field plots. Each design is a probability sample, and says which stratum every place is in."""

from typing import NamedTuple

import numpy as np

from landecho.features.check_points import allocation
from landecho.formats.field_sheets import SUBPLOT_NAMES
from landecho.learn.clustering.kmeans import Stopping, kmeans, nearest, spread_start

DESIGNS = ("spread", "stratified", "systematic")
REPRESENTED = "represents_ha"
SUBPLOT_RADIUS, _SUBPLOT_DISTANCE = 3.57, 5.1  # metres
SUBPLOT_LAYOUTS = {"cardinal": (SUBPLOT_NAMES, 0), "diagonal": (("NE", "SE", "SW", "NW"), 45)}
_HEIGHT_CLASSES, _MOST_CLUSTERED, _TRIES = 5, 50_000, 300


class Drawn(NamedTuple):
    chosen: np.ndarray  # positions among the candidates
    strata: np.ndarray  # of all candidates


def subplot_offsets(layout: str) -> dict[str, np.ndarray]:
    """Metres east and north of a plot's centre."""
    names, first = SUBPLOT_LAYOUTS[layout]
    bearings = np.radians(first + 90 * np.arange(len(names)))
    return dict(zip(names, _SUBPLOT_DISTANCE * np.column_stack([np.sin(bearings), np.cos(bearings)]), strict=True))


def systematic(rows: np.ndarray, columns: np.ndarray, count: int, random: np.random.Generator) -> Drawn:
    """A square grid with a random start. Its spacing is tried until it hits `count` cells, or few more to leave out."""
    best, spacing = np.arange(len(rows)), (len(rows) / count) ** 0.5
    for tried in range(_TRIES):
        if len(best) == count:
            break
        step = max(spacing * random.uniform(1 - 0.3 * tried / _TRIES, 1 + 0.1 * tried / _TRIES), 1)
        on_row, on_column = (
            (np.arange(each.max() + 1) + random.uniform(0, step)) % step < 1 for each in (rows, columns)
        )
        hit = np.flatnonzero(on_row[rows] & on_column[columns])
        best = hit if count <= len(hit) < len(best) else best
    return Drawn(random.choice(best, count, replace=False), np.zeros(len(rows), int))


def stratified(heights: np.ndarray, count: int, random: np.random.Generator) -> Drawn:
    """Equally many in classes of equal width, so that rare heights are learnt as well as common ones."""
    low, high = np.percentile(heights, [1, 99])
    edges = np.linspace(low, high, min(_HEIGHT_CLASSES, count) + 1)[1:-1]
    return _from_each(np.searchsorted(edges, heights), count, random)


def spread(metrics: np.ndarray, count: int, random: np.random.Generator) -> Drawn:
    """One from each of `count` k-means clusters of the standardised metrics, which are in rows."""
    deviations = metrics.std(axis=1, keepdims=True)
    scaled = (metrics - metrics.mean(axis=1, keepdims=True)) / np.where(deviations > 0, deviations, 1)
    some = scaled[:, random.permutation(scaled.shape[1])[:_MOST_CLUSTERED]]
    centres = kmeans(some, spread_start(some, count, random, trials=1), Stopping(10)).centres
    return _from_each(nearest(scaled, centres)[0], count, random)


def _from_each(strata: np.ndarray, count: int, random: np.random.Generator) -> Drawn:
    _, strata, sizes = np.unique(strata, return_inverse=True, return_counts=True)
    members = np.split(np.argsort(strata, kind="stable"), sizes.cumsum()[:-1])
    counts = allocation(np.ones(len(sizes)), sizes, count, 1)
    chosen = [random.choice(own, wanted, replace=False) for own, wanted in zip(members, counts, strict=True)]
    return Drawn(np.concatenate(chosen), strata)
