"""From a raster to the rule that gives each pixel its cluster."""

from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from landecho.engine.run import Run
from landecho.errors import LandechoError, counted
from landecho.features.raster_sample import sample_raster
from landecho.formats.labels import MOST_CLASSES
from landecho.formats.stack import Stack
from landecho.learn.clustering.amoeba import SIMILAR
from landecho.learn.clustering.classifiers import by_likelihood
from landecho.learn.clustering.distances import nearest_labels, squares_from
from landecho.learn.clustering.groups import Group, without_repeats
from landecho.learn.clustering.kmeans import groups_of
from landecho.learn.clustering.methods import Clustering, Clusters
from landecho.model.classifier import Classifier, Scaling

if TYPE_CHECKING:
    from landecho.formats.marks import ShapeMarks


@dataclass(frozen=True)
class Spectral:
    """`values` are raw, with a row for each band, and `clusters` lie in the space of `scaled` values."""

    sample: np.ndarray
    scaling: Scaling
    clusters: Clusters
    likelihood: Classifier | None = None  # of a hybrid

    @classmethod
    def fitted(cls, sample: np.ndarray, scaling: Scaling, clustering: Clustering) -> "Spectral":
        if clustering.centres is not None:
            clustering = replace(clustering, centres=scaled(clustering.centres.T, scaling).T)
        return cls(sample, scaling, clustering.fit(scaled(sample, scaling)))

    @classmethod
    def trained(cls, sample: np.ndarray, scaling: Scaling, groups: list[np.ndarray]) -> "Spectral":
        """Maximum likelihood, with each group of pixels as a spectral class."""
        centres = scaled(np.array([group.mean(axis=1) for group in groups]).T, scaling).T
        order = np.argsort(centres.sum(axis=1), kind="stable")
        return cls(sample, scaling, Clusters(centres[order]), by_likelihood([groups[k] for k in order]))

    def __len__(self) -> int:
        return len(self.clusters.centres)

    @property
    def centres(self) -> np.ndarray:
        return self.clusters.centres * self.scaling.spreads + self.scaling.means

    @property
    def variances(self) -> np.ndarray:
        """Each cluster's mean squared distance from its centre, scaled."""
        labels = self.label(self.sample)
        squares = self.squares(self.sample, labels)
        return np.bincount(labels, squares, len(self)) / np.bincount(labels, minlength=len(self)).clip(1)

    def label(self, values: np.ndarray) -> np.ndarray:
        """From 0."""
        if self.likelihood:
            return self.likelihood.decide(values).classes
        if cells := self.clusters.cells:
            return cells.for_raw(self.scaling.means, self.scaling.spreads).label(values).astype(np.uint8)
        return nearest_labels(values, self.centres, self.scaling.spreads)

    def squares(self, values: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Each pixel's squared distance from the centre of its label, scaled."""
        return squares_from(np.ascontiguousarray(values), self.centres, self.scaling.spreads, labels.astype(np.uint8))


def scaled(values: np.ndarray, scaling: Scaling) -> np.ndarray:
    """In double precision, for fitting."""
    centred = np.subtract(values, scaling.means[:, None], order="C")
    centred /= scaling.spreads[:, None]
    return centred


def scaling_of(sample: np.ndarray, standardize: bool) -> Scaling:
    scaling = Scaling.of(sample, np.arange(len(sample)), flag_missing=False)
    return scaling if standardize else replace(scaling, spreads=np.ones(len(sample)))


def from_patches(spectral: Spectral, stack: Stack, run: Run, size: int, seed: int) -> Spectral:
    """The first hybrid: pixels whose eight neighbours all fit their cluster train maximum likelihood."""
    sample = sample_raster(stack, run, size, seed=seed, describe=partial(_uniform_label, spectral, spectral.variances))
    groups = groups_of(sample.values[:, sample.described >= 0], sample.described[sample.described >= 0])
    groups = [group for group in groups if group.shape[1] > len(group)]
    if len(groups) < min(2, len(spectral)):
        raise LandechoError(f"The clusters of {stack.name} form too few uniform patches. Use fewer, or no --hybrid.")
    if lost := len(spectral) - len(groups):
        run.note(f"Left out {counted(lost, 'cluster')} with too few uniform patches.")
    trained = Spectral.trained(spectral.sample, spectral.scaling, groups)
    return replace(trained, clusters=spectral.clusters._replace(centres=trained.clusters.centres, cells=None))


def _uniform_label(
    spectral: Spectral, variances: np.ndarray, own: np.ndarray, around: np.ndarray, valid: np.ndarray
) -> np.ndarray:
    """Similar neighbours count too, since several clusters may share one noisy field."""
    labels, is_uniform = spectral.label(own).astype(int), valid.all(axis=0)
    for beside in np.where(valid, around, 0).transpose(1, 0, 2):
        is_similar = spectral.squares(beside, labels) <= SIMILAR**2 * variances[labels]
        is_uniform &= (spectral.label(beside) == labels) | is_similar
    return np.where(is_uniform, labels, -1)


def from_areas(
    sample: np.ndarray, scaling: Scaling, clustering: Clustering, areas: "ShapeMarks", stack: Stack, run: Run, size: int
) -> Spectral:
    """The second hybrid: each area is clustered alone, and the clusters, without repeats, train maximum likelihood."""
    from landecho.features.pixel_samples import pixel_samples

    drawn, groups = pixel_samples(stack, areas, run, most=size, seed=clustering.seed), []
    for pixels in groups_of(drawn.values.astype(float), drawn.rows):
        groups += groups_of(pixels, Spectral.fitted(pixels, scaling, clustering).label(pixels))
    merged = without_repeats([Group.of(scaled(group, scaling)) for group in groups])
    large = [
        group.pixels * scaling.spreads[:, None] + scaling.means[:, None] for group in merged if len(group) > len(sample)
    ]
    if not 2 <= len(large) <= MOST_CLASSES:
        raise LandechoError(
            f"The areas of {areas.name} give {counted(len(large), 'cluster')} with enough pixels, and 2 to "
            f"{MOST_CLASSES} are needed. Draw a few large, varied polygons, or change --clusters."
        )
    return Spectral.trained(sample, scaling, large)
