"""A weighted mean of other forms."""

from dataclasses import dataclass

import numpy as np

from landecho.model.forms import Form


@dataclass(frozen=True)
class Blend:
    members: tuple[Form, ...]
    weights: np.ndarray  # for each member and class, so that a blend of one can shift the classes' priors

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        total = np.zeros((self.weights.shape[1], features.shape[1]), np.float32)
        for member, weights in zip(self.members, self.weights, strict=True):
            total += member.probabilities(features) * weights[:, None]
        return np.divide(total, np.maximum(total.sum(axis=0), 1e-30), out=total)

    def fits(self, features: int, classes: int) -> bool:
        members_fit = all(member.fits(features, classes) for member in self.members)
        return members_fit and self.weights.shape == (len(self.members), classes)
