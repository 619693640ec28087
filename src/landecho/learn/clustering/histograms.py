"""Clusters made of the cells of a joint histogram."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from landecho.image.patches import chain_ends
from landecho.image.projection import projected
from landecho.learn.clustering.groups import joined_by_ward, principal_axes

_MOST_AXES, _MOST_CELLS = 4, 2**21
_TAIL = 0.1  # percent of the pixels at each end of an axis, which fall into its outermost cells
_VALLEY = 0.75  # of the lower peak; a higher pass does not part two clusters


@dataclass(frozen=True)
class Cells:
    """A regular grid in feature space, with a cluster for each cell."""

    axes: np.ndarray  # scaled so that a cell is 1 long
    corner: np.ndarray
    clusters: np.ndarray

    @classmethod
    def over(cls, values: np.ndarray, axes: np.ndarray, bins: int, *, cubes: bool) -> "Cells":
        low, high = np.percentile(axes @ values, [_TAIL, 100 - _TAIL], axis=1)
        sizes = (high - low) / bins
        if cubes:
            # Cells finer than the steps between whole numbers would be full and empty by turns.
            steps = [np.diff(found).min() for band in values if len(found := np.unique(band)) > 2 * _MOST_AXES]
            sizes[:] = max(sizes.max(), min(steps, default=0))
        sizes[sizes == 0] = 1
        shape = np.ceil((high - low) / sizes - 1e-9).clip(1).astype(int)
        return cls(axes / sizes[:, None], low @ axes, np.zeros(shape, np.int64))

    def places(self, values: np.ndarray) -> np.ndarray:
        """Each pixel's cell, as a flat index."""
        along = projected(
            np.ascontiguousarray(values)[:, None], np.ones((1, values.shape[1]), bool), self.corner, self.axes
        )
        return np.ravel_multi_index(tuple(along[:, 0].clip(0, 2**20).astype(int)), self.clusters.shape, mode="clip")

    def label(self, values: np.ndarray) -> np.ndarray:
        return self.clusters.ravel()[self.places(values)]

    def filled(self, clusters: np.ndarray) -> "Cells":
        """Cells of -1 join the nearest that has a cluster. Clusters are numbered anew from 0."""
        clusters, sizes = clusters.reshape(self.clusters.shape), 1 / np.linalg.norm(self.axes, axis=1)
        nearest = ndimage.distance_transform_edt(clusters < 0, sizes, return_distances=False, return_indices=True)
        return replace(
            self, clusters=np.unique(clusters[tuple(nearest)], return_inverse=True)[1].reshape(clusters.shape)
        )


def colour_cells(values: np.ndarray, bins: int, min_share: float, most: int) -> Cells:
    """Well-filled cells are clusters, joined by Ward's method beyond `most`. More than three bands give their axes."""
    cells = Cells.over(
        values, np.eye(len(values)) if len(values) <= 3 else principal_axes(values)[1][:3], bins, cubes=False
    )
    places, clusters = cells.places(values), np.full(cells.clusters.size, -1)
    inside = _among_largest(places, min_share, 1000)
    clusters[places[inside]] = joined_by_ward(values[:, inside], places[inside], most)
    return cells.filled(clusters)


def histogram_peaks(values: np.ndarray, bins: int, min_share: float, most: int) -> Cells:
    """Each cell of the smoothed histogram belongs to the peak that it climbs to. It spans up to four principal axes."""
    axes = principal_axes(values)[1][:_MOST_AXES]
    while (cells := Cells.over(values, axes, bins, cubes=True)).clusters.size > _MOST_CELLS:
        axes = axes[:-1]
    places, shape = cells.places(values), cells.clusters.shape
    counts = np.bincount(places, minlength=cells.clusters.size).reshape(shape)
    density = ndimage.gaussian_filter(counts.astype(float), 1, mode="constant", truncate=3)
    order = np.argsort(density, axis=None, kind="stable")
    uphill = order[ndimage.maximum_filter(np.argsort(order).reshape(shape), 3, mode="nearest")]
    basins = _across_low_passes(chain_ends(uphill.ravel()).reshape(shape), density)
    kept = basins[places[_among_largest(basins[places], min_share, most)]]
    return cells.filled(np.where(np.isin(basins, kept) & (density.ravel() > 0), basins, -1))


def _among_largest(labels: np.ndarray, min_share: float, most: int) -> np.ndarray:
    """Whether each pixel's label is one of the `most` commonest and has its share. The commonest always counts."""
    found, sizes = np.unique(labels, return_counts=True)
    largest = np.argsort(-sizes, kind="stable")[:most]
    return np.isin(labels, found[largest[sizes[largest] >= min(min_share * len(labels), int(sizes.max()))]])


def _across_low_passes(basins: np.ndarray, density: np.ndarray) -> np.ndarray:
    """Join basins, each named by its peak's cell, where the valley between them is shallow or may be chance."""
    passes = []
    for axis in range(basins.ndim):
        own, heights = np.moveaxis(basins, axis, 0), np.moveaxis(density, axis, 0)
        lower = np.minimum(heights[1:], heights[:-1])
        between = (own[1:] != own[:-1]) & (lower > 0)
        passes.append(np.column_stack([lower[between], own[1:][between], own[:-1][between]]))
    ordered = (every := np.concatenate(passes))[np.argsort(-every[:, 0], kind="stable")]
    ordered = ordered[np.sort(np.unique(ordered[:, 1] + 1j * ordered[:, 2], return_index=True)[1])]
    parents, peaks = np.arange(basins.size), density.ravel()
    chance = (2 * np.sqrt(np.pi)) ** -basins.ndim  # the variance of a smoothed count, over its mean
    for height, *pair in ordered.tolist():
        ends = [int(basin) for basin in pair]
        while (above := parents[ends].tolist()) != ends:
            ends = above
        low, high = sorted(ends, key=peaks.__getitem__)
        if height > _VALLEY * peaks[low] or peaks[low] - height < 3 * np.sqrt(chance * (peaks[low] + height)):
            parents[low] = high
    return chain_ends(parents)[basins.ravel()]
