"""Clusters made of the cells of a joint histogram."""

from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from landecho.image.patches import chain_ends
from landecho.image.projection import projected
from landecho.learn.clustering.groups import joined_by_ward, principal_axes

_MOST_AXES, _USUAL_CELLS, _MOST_CELLS = 4, 300_000, 2**21
_FEW = 8  # values in a band, which are then kinds and not steps
_USUAL_BINS = (12, 16, 23, 32, 45, 64)
_TAIL = 0.1  # percent of the pixels at each end of an axis, which fall into its outermost cells
_VALLEY = 0.75  # of the lower peak; a higher pass does not part two clusters
_TIE = 0.02  # in entropy; less than a cluster of 0.5 % adds
_LEAST_PEAK, _LEAST_DIP = 4, 3  # standard errors


@dataclass(frozen=True)
class Cells:
    """A regular grid in feature space, with a cluster for each cell."""

    axes: np.ndarray  # scaled so that a cell is 1 long
    corner: np.ndarray
    clusters: np.ndarray

    @classmethod
    def over(
        cls, values: np.ndarray, axes: np.ndarray, bins: int, least_sizes: ArrayLike = 0, tail: float = _TAIL
    ) -> "Cells":
        low, high = np.percentile(axes @ values, [tail, 100 - tail], axis=1)
        sizes = np.maximum((high - low) / bins, least_sizes)
        sizes[sizes == 0] = 1
        shape = np.ceil((high - low) / sizes - 1e-9).clip(1).astype(int)
        return cls(axes / sizes[:, None], low @ axes, np.zeros(shape, np.int64))

    def places(self, values: np.ndarray) -> np.ndarray:
        """Each pixel's cell, as a flat index."""
        along = projected(values, np.ones(values.shape[1], bool), self.corner, self.axes)
        return np.ravel_multi_index(tuple(along.clip(0, 2**20).astype(int)), self.clusters.shape, mode="clip")

    def for_raw(self, means: np.ndarray, spreads: np.ndarray) -> "Cells":
        """The same cells, for values that have not been standardised with these."""
        return replace(self, axes=self.axes / spreads, corner=self.corner * spreads + means)

    def label(self, values: np.ndarray) -> np.ndarray:
        return self.clusters.ravel()[self.places(values)]

    def without_empty(self, values: np.ndarray) -> "Cells":
        return self.filled(np.where(np.isin(self.clusters, self.label(values)), self.clusters, -1))

    def filled(self, clusters: np.ndarray) -> "Cells":
        """Cells of -1 join the nearest that has a cluster. Clusters are numbered anew from 0."""
        clusters, sizes = clusters.reshape(self.clusters.shape), 1 / np.linalg.norm(self.axes, axis=1)
        nearest = ndimage.distance_transform_edt(clusters < 0, sizes, return_distances=False, return_indices=True)
        return replace(
            self, clusters=np.unique(clusters[tuple(nearest)], return_inverse=True)[1].reshape(clusters.shape)
        )


def colour_cells(values: np.ndarray, bins: int, min_share: float, most: int) -> Cells:
    """Well-filled cells are clusters, joined by Ward's method beyond `most`. More than three bands give their axes."""
    cells = Cells.over(values, np.eye(len(values)) if len(values) <= 3 else principal_axes(values)[1][:3], bins)
    places, clusters = cells.places(values), np.full(cells.clusters.size, -1)
    inside = _among_largest(places, min_share, 1000)
    clusters[places[inside]] = joined_by_ward(values[:, inside], places[inside], most)
    return cells.filled(clusters)


def histogram_peaks(
    values: np.ndarray, bins: int | None, min_share: float, most: int, random: np.random.Generator
) -> Cells:
    """Of the histograms over the first principal axes, the one whose peaks tell most. A tie goes to the finest."""
    deviations, axes = principal_axes(values)
    axes = axes[: np.clip(np.count_nonzero(deviations > 1e-6 * deviations[0]), 1, _MOST_AXES)]
    # Whole numbers would fill the cells unevenly, so each is spread over its step, and no cell is finer than that.
    steps = np.array([np.median(np.diff(seen)) if len(seen := np.unique(band)) > _FEW else 0 for band in values])
    along = axes @ (values + steps[:, None] * random.uniform(-0.5, 0.5, values.shape))
    low, high = np.percentile(along, [_TAIL, 100 - _TAIL], axis=1, keepdims=True)
    along = along.compress(((along >= low) & (along <= high)).all(axis=0) | (along.shape[1] < 1000), axis=1)
    least_sizes, finest = np.sqrt(axes**2 @ steps**2), max(2 * np.cbrt(along.shape[1]), _USUAL_BINS[1])
    grids = [
        Cells.over(along, np.eye(len(axes))[:count], each, least_sizes[:count], tail=0)
        for count in range(min(2, len(axes)), len(axes) + 1)
        for each in ([bins] if bins else _USUAL_BINS)
        if each**count <= (_MOST_CELLS if bins else _USUAL_CELLS) and (bins or each <= finest)
    ]

    found = [_peaks(grid, along, min_share, most) for grid in grids]
    shares = [np.bincount(cells.label(along)) / along.shape[1] for cells in found]
    entropies = np.array([-each @ np.log(each.clip(1e-30)) for each in shares])
    best = max(compress(found, entropies >= entropies.max() - _TIE), key=lambda cells: max(cells.clusters.shape))
    return replace(best, axes=best.axes @ axes, corner=best.corner @ axes)


def _peaks(cells: Cells, values: np.ndarray, min_share: float, most: int) -> Cells:
    """Each cell belongs to the peak that it climbs to. A shoulder on a larger peak's slope is a peak too."""
    places, shape = cells.places(values), cells.clusters.shape
    counts = np.bincount(places, minlength=cells.clusters.size).reshape(shape).astype(np.float32)
    density, around = (ndimage.gaussian_filter(counts, width, mode="constant", truncate=3) for width in (1, 2))
    chance = (2 * np.sqrt(np.pi)) ** -np.count_nonzero(np.array(shape) > 1)  # a smoothed count's variance over its mean
    relief = (density - around) / np.sqrt(chance * (density + around) / 2 + 1e-9)
    tops = _across_low_passes(chain_ends(_uphill(relief)).reshape(shape), relief)
    is_top = (relief.ravel() > 0) & (relief.ravel()[tops] >= min(_LEAST_PEAK, relief.max()))
    if not is_top.any():
        return cells
    ends = chain_ends(np.where(is_top, np.arange(len(tops)), _uphill(density)))
    basins = cells.filled(np.where(is_top[ends] & (density.ravel() > 0), tops[ends], -1)).clusters.ravel()
    kept = basins[places[_among_largest(basins[places], min_share, most)]]
    return cells.filled(np.where(np.isin(basins, kept), basins, -1))


def _uphill(heights: np.ndarray) -> np.ndarray:
    """For each cell, the flat index of the highest among itself and its neighbours."""
    order = np.argsort(heights, axis=None, kind="stable")
    ranks = np.empty(heights.size, np.int32)
    ranks[order] = np.arange(heights.size)
    return order[ndimage.maximum_filter(ranks.reshape(heights.shape), 3, mode="nearest")].ravel()


def _among_largest(labels: np.ndarray, min_share: float, most: int) -> np.ndarray:
    """Whether each pixel's label is one of the `most` commonest and has its share. The commonest always counts."""
    found, sizes = np.unique(labels, return_counts=True)
    largest = np.argsort(-sizes, kind="stable")[:most]
    return np.isin(labels, found[largest[sizes[largest] >= min(min_share * len(labels), int(sizes.max()))]])


def _across_low_passes(basins: np.ndarray, relief: np.ndarray) -> np.ndarray:
    """Join basins, each named by its peak's cell, where the valley between them is shallow or may be chance."""
    passes = []
    for axis in range(basins.ndim):
        own, heights = np.moveaxis(basins, axis, 0), np.moveaxis(relief, axis, 0)
        lower = np.minimum(heights[1:], heights[:-1])
        between = (own[1:] != own[:-1]) & (lower > 0)
        passes.append(np.column_stack([lower[between], own[1:][between], own[:-1][between]]))
    ordered = (every := np.concatenate(passes))[np.argsort(-every[:, 0], kind="stable")]
    ordered = ordered[np.sort(np.unique(ordered[:, 1] + 1j * ordered[:, 2], return_index=True)[1])]
    parents, peaks = np.arange(basins.size), relief.ravel()
    for height, *pair in ordered.tolist():
        ends = [int(basin) for basin in pair]
        while (above := parents[ends].tolist()) != ends:
            ends = above
        low, high = sorted(ends, key=peaks.__getitem__)
        if height > _VALLEY * peaks[low] or peaks[low] - height < _LEAST_DIP:
            parents[low] = high
    return chain_ends(parents)[basins.ravel()]
