"""Clusters that are named by samples."""

from dataclasses import dataclass

import numpy as np

from landecho.model.forms import Form


@dataclass(frozen=True)
class Grouped:
    """The classes are as likely as they were common among the samples in the likeliest cluster."""

    clusters: Form
    shares: np.ndarray  # a row for each class, and a column for each cluster

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        return self.shares.take(self.clusters.probabilities(features).argmax(axis=0), axis=1)

    def fits(self, features: int, classes: int) -> bool:
        shape = self.shares.shape
        return len(shape) == 2 and shape[0] == classes and self.clusters.fits(features, shape[1])
