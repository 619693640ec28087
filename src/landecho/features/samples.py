"""Labelled samples with their features, whether they are rows, pixels or objects."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from landecho.formats.labels import Legend


@dataclass(frozen=True)
class Samples:
    names: tuple[str, ...]
    values: np.ndarray  # a row for each feature, a column for each sample
    legend: Legend
    classes: np.ndarray  # positions in the legend
    rows: np.ndarray  # of the user's table, or -1
    units: np.ndarray  # shared by samples that are never parted in validation, as the pixels of a polygon
    noun: str  # for a unit
    xy: np.ndarray | None = None  # on the map
    metres: tuple[float, float] = (1.0, 1.0)  # in one map unit, along x and y
    reach: np.ndarray | None = None  # for each class, the metres within which two of its samples are of one patch
    groups: np.ndarray | None = None  # the user's, as text
    group_column: str | None = None
    offered: tuple[str, ...] = ()  # all the names, once some were left out
    stands_for: Any = 1.0  # for each class, the pixels that one sample was drawn from
    trains: np.ndarray | None = None  # where samples are pixels of objects, the one that each object is learned from
    patch_classes: np.ndarray | None = None  # and the commonest class in each one's object
    stretches: np.ndarray | None = None  # of rows whose order alone suggests that they are neighbours

    def __len__(self) -> int:
        return len(self.classes)

    def only(self, names: Sequence[str]) -> "Samples":
        values = self.values[[self.names.index(name) for name in names]]
        return replace(self, names=tuple(names), values=values, offered=self.offered or self.names)

    def training_part(self) -> "Samples":
        if self.trains is None:
            return self
        by_sample = {name: getattr(self, name) for name in ("classes", "rows", "units", "xy", "groups")}
        kept: dict[str, Any] = {name: each[self.trains] for name, each in by_sample.items() if each is not None}
        return replace(self, values=self.values[:, self.trains], trains=None, patch_classes=None, **kept)

    def without_empty_classes(self) -> "Samples":
        present, classes = np.unique(self.classes, return_inverse=True)
        reach = None if self.reach is None else self.reach[present]
        patch_classes = None if self.patch_classes is None else np.searchsorted(present, self.patch_classes)
        return replace(
            self, legend=self.legend.only(present), classes=classes, reach=reach, patch_classes=patch_classes
        )


def quotas(counts: np.ndarray, most: int) -> np.ndarray:
    """How many of each class to keep, about `most` in all: in proportion, but rare classes are spared."""
    spared = np.minimum(counts, max(most // (4 * max(int(np.count_nonzero(counts)), 1)), 1))
    rest = counts - spared
    return spared + (rest * min(max(most - spared.sum(), 0) / max(rest.sum(), 1), 1)).astype(int)


def lowest_of_each(classes: np.ndarray, lots: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """Ascending positions of the samples with the lowest `lots`, up to each class's limit."""
    order = np.lexsort((lots, classes))
    ranks = np.arange(len(order)) - np.searchsorted(classes[order], classes[order])
    return np.sort(order[ranks < limits[classes[order]]])


def thinned(classes: np.ndarray, most: int, seed: int) -> np.ndarray:
    """Positions of a random choice of about `most` samples."""
    lots = np.random.default_rng(seed).random(len(classes))
    return lowest_of_each(classes, lots, quotas(np.bincount(classes), most))
