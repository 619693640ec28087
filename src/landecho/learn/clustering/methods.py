"""The methods of `cluster` and their options."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from landecho.errors import LandechoError
from landecho.features.option_numbers import number_within, whole_within
from landecho.features.options import checked_seed, one_of
from landecho.formats.labels import MOST_CLASSES
from landecho.learn.clustering import hierarchies
from landecho.learn.clustering.distances import nearest
from landecho.learn.clustering.groups import means_of
from landecho.learn.clustering.isodata import Limits, isodata
from landecho.learn.clustering.kmeans import Fit, Stopping, diagonal_start, kmeans, spread_start

if TYPE_CHECKING:
    from landecho.learn.clustering.histograms import Cells

_ITERATING = ("clusters", "start", "centres", "iterations", "changed", "movement")
METHODS = {
    "kmeans": _ITERATING,
    "isodata": (*_ITERATING, "min_clusters", "max_clusters", "max_sd", "min_distance", "min_share"),
    "peaks": ("bins", "min_share"),
    "rgb": ("clusters", "bins", "min_share"),
    "amoeba": (*_ITERATING, "max_sd", "connectivity"),
    "agglomerative": ("clusters",),
    "divisive": ("clusters",),
    "som": ("clusters",),
}
_USUAL_COUNT, _USUAL_SHARE, _USUAL_MOVEMENT = 10, 0.005, 1e-4  # the last is in the bands' standard deviations


class Clusters(NamedTuple):
    centres: np.ndarray
    iterations: int = 0
    stopped: str | None = None
    cells: "Cells | None" = None  # they decide instead of the nearest centre

    def label(self, values: np.ndarray) -> np.ndarray:
        return self.cells.label(values) if self.cells else nearest(values, self.centres)[0]

    def darkest_first(self) -> "Clusters":
        order = np.argsort(self.centres.sum(axis=1), kind="stable")
        cells = self.cells and replace(self.cells, clusters=np.argsort(order)[self.cells.clusters])
        return self._replace(centres=self.centres[order], cells=cells)


@dataclass(frozen=True)
class Clustering:
    """None is the method's default. `centres` and all distances are in the units of the values that are fitted."""

    method: str = "kmeans"
    seed: int = 0
    clusters: int | None = None
    start: str | None = None
    centres: np.ndarray | None = None
    iterations: int | None = None
    changed: float | None = None
    movement: float | None = None
    min_clusters: int | None = None
    max_clusters: int | None = None
    max_sd: float | None = None
    min_distance: float | None = None
    min_share: float | None = None
    bins: int | None = None
    connectivity: int | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "method", one_of(self.method, METHODS, "--method"))
        object.__setattr__(self, "start", self.start and one_of(self.start, ["kmeans++", "diagonal"], "--start"))
        checked_seed(self.seed)
        counts = dict.fromkeys(("clusters", "min_clusters", "max_clusters"), (1, MOST_CLASSES))
        wholes = counts | {"iterations": (1, 10_000), "bins": (2, 128)}
        others = dict.fromkeys(("movement", "max_sd", "min_distance"), np.inf) | {"changed": 1, "min_share": 0.5}
        for name, value in vars(self).items():
            if value is not None and name in wholes:
                object.__setattr__(self, name, whole_within(value, wholes[name][0], wholes[name][1], _spelled(name)))
            elif value is not None and name in others:
                number_within(value, 0, others[name], _spelled(name))
        if self.connectivity not in (None, 4, 8):
            raise LandechoError(f"--connectivity must be 4 or 8, not {self.connectivity}.")
        if (self.min_clusters or 1) > (self.max_clusters or MOST_CLASSES):
            raise LandechoError("--min-clusters is above --max-clusters. Swap them.")
        if self.centres is not None and (self.start or self.clusters not in (None, len(self.centres))):
            raise LandechoError(
                f"--centres gives the start, with {len(self.centres)} clusters. Leave out --start and --clusters."
            )

    def note_unused(self, note: Callable[[str], None]) -> None:
        given = [each.name for each in fields(self)[2:] if getattr(self, each.name) is not None]
        if unused := [_spelled(name) for name in given if name not in METHODS[self.method]]:
            note(f"The method {self.method} makes no use of {', '.join(unused)}.")

    @property
    def count(self) -> int:
        return len(self.centres) if self.centres is not None else self.clusters or _USUAL_COUNT

    def fit(self, values: np.ndarray) -> Clusters:
        """Clusters go from dark to bright, except that given centres keep their order where none is added or lost."""
        share, random = _USUAL_SHARE if self.min_share is None else self.min_share, np.random.default_rng(self.seed)
        if self.method in ("peaks", "rgb"):
            from landecho.learn.clustering.histograms import colour_cells, histogram_peaks

            if self.method == "peaks":
                cells = histogram_peaks(values, self.bins, share, MOST_CLASSES, random)
            else:
                cells = colour_cells(values, self.bins or 8, share, self.clusters or MOST_CLASSES)
            cells = cells.without_empty(values)
            return Clusters(means_of(values, cells.label(values)), cells=cells).darkest_first()
        if self.method == "agglomerative":
            fit = Fit(hierarchies.agglomerative(values, self.count, random))
        elif self.method == "divisive":
            fit = Fit(hierarchies.divisive(values, self.count))
        elif self.method == "som":
            fit = Fit(hierarchies.self_organising(values, self.count))
        elif self.method == "isodata":
            fewest = self.min_clusters or min(2, self.max_clusters or 2)
            most = self.max_clusters or min(max(2 * self.count, 20, fewest), MOST_CLASSES)
            limits = Limits(fewest, most, share, self.max_sd, self.min_distance)
            fit = isodata(values, self._start(values, random), limits, self._stopping(values))
        else:
            fit = kmeans(values, self._start(values, random), self._stopping(values))
        found = Clusters(fit.centres[np.unique(nearest(values, fit.centres)[0])], fit.iterations, fit.stopped)
        return (
            found
            if fit.stopped and self.centres is not None and len(found.centres) == self.count
            else found.darkest_first()
        )

    def _start(self, values: np.ndarray, random: np.random.Generator) -> np.ndarray:
        if self.centres is not None:
            return self.centres
        return (
            diagonal_start(values, self.count) if self.start == "diagonal" else spread_start(values, self.count, random)
        )

    def _stopping(self, values: np.ndarray) -> Stopping:
        usual = Stopping(movement=_USUAL_MOVEMENT * float(np.sqrt(values.var(axis=1).mean())))
        return usual._replace(**{name: value for name in usual._fields if (value := getattr(self, name)) is not None})


def _spelled(name: str) -> str:
    return f"--{name.replace('_', '-')}"
