"""Splitting and joining groups of pixels."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from landecho.learn.clustering.distances import nearest
from landecho.learn.clustering.kmeans import Stopping, groups_of, kmeans


def principal_axes(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Standard deviations, falling, and a unit vector for each."""
    variances, vectors = np.linalg.eigh(np.atleast_2d(np.cov(values, bias=True)))
    return np.sqrt(np.maximum(variances[::-1], 0)), vectors.T[::-1]


@dataclass(frozen=True)
class Group:
    pixels: np.ndarray
    centre: np.ndarray

    @classmethod
    def of(cls, pixels: np.ndarray) -> "Group":
        return cls(pixels, pixels.mean(axis=1))

    def __len__(self) -> int:
        return self.pixels.shape[1]

    def __add__(self, other: "Group") -> "Group":
        return Group.of(np.hstack([self.pixels, other.pixels]))

    @cached_property
    def principal_axes(self) -> tuple[np.ndarray, np.ndarray]:
        return principal_axes(self.pixels)

    @property
    def sd(self) -> float:
        """Along its longest axis."""
        return float(self.principal_axes[0][0])

    def distance(self, other: "Group") -> float:
        return float(np.linalg.norm(self.centre - other.centre))

    def separation(self, other: "Group") -> float:
        """The distance over the sum of the two SDs along it. Halves of a bell have 1.3, and of an even spread 1.7."""
        step = self.centre - other.centre
        widths = sum((step @ group.pixels).std() for group in (self, other))
        return float(step @ step / widths) if widths else np.inf if step.any() else 0.0

    def halves(self) -> list["Group"]:
        """Two means, from the best cut across the longest axis. Empty if all pixels are the same."""
        if not np.ptp(self.pixels, axis=1).any():
            return []
        along = self.principal_axes[1][0] @ (self.pixels - self.centre[:, None])
        ordered, below = np.sort(along), np.arange(1, len(self))
        cut = ordered[np.argmax(ordered.cumsum()[:-1] ** 2 / (below * below[::-1]))]
        start = np.array([side.mean(axis=1) for side in groups_of(self.pixels, along > cut)])
        found = grouped(self.pixels, kmeans(self.pixels, start, Stopping(20, 0.001)).centres)
        return found if len(found) == 2 else []


def grouped(values: np.ndarray, centres: np.ndarray) -> list[Group]:
    return [Group.of(pixels) for pixels in groups_of(values, nearest(values, centres)[0])]


def centres_of(groups: list[Group]) -> np.ndarray:
    return np.array([group.centre for group in groups])


def ward(centres: np.ndarray, sizes: np.ndarray, count: int) -> np.ndarray:
    """Join the two clusters that add least to the sum of squares until `count` are left. Returns each one's label."""
    centres, sizes, labels = centres.copy(), sizes.astype(float), np.arange(len(centres))

    def costs_from(one: int) -> np.ndarray:
        costs = np.square(centres - centres[one]).sum(axis=1) * sizes * sizes[one] / (sizes + sizes[one])
        return np.where((sizes > 0) & (np.arange(len(sizes)) != one), costs, np.inf)

    costs = np.array([costs_from(one) for one in range(len(centres))])
    for _ in range(len(centres) - count):
        one, other = divmod(int(costs.argmin()), len(centres))
        centres[one] = np.average(centres[[one, other]], axis=0, weights=sizes[[one, other]])
        sizes[one], sizes[other], labels[labels == other] = sizes[one] + sizes[other], 0, one
        costs[other] = costs[:, other] = np.inf
        costs[one] = costs[:, one] = costs_from(one)
    return np.unique(labels, return_inverse=True)[1]


def joined_by_ward(values: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """New labels for the pixels, of which there are at most `count`."""
    _, places, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    return ward(means_of(values, places), sizes, count)[places]


def means_of(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Labels run from 0 with none missing."""
    return np.column_stack([np.bincount(labels, band) for band in values]) / np.bincount(labels)[:, None]


def without_repeats(groups: list[Group]) -> list[Group]:
    """Join groups whose centres lie within each other's spread, as one surface found in two places does."""
    kept: list[Group] = []
    for group in sorted(groups, key=len, reverse=True):
        separations = [group.separation(other) for other in kept]
        if min(separations, default=np.inf) < 1:
            kept[int(np.argmin(separations))] += group
        else:
            kept.append(group)
    return kept
