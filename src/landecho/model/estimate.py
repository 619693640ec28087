"""A frozen predictor of one quantity: an equation, trees, or a weighted mean of several."""

from dataclasses import dataclass

import numpy as np

from landecho.geo.rows import Columns
from landecho.model.equation import SCALES, Equation, from_scale
from landecho.model.forms.trees import Trees
from landecho.model.model import matrix


@dataclass(frozen=True)
class TreeMean:
    """prediction = ratio * back-transformed(mean of the trees)."""

    predictors: tuple[str, ...]
    response_scale: str
    ratio: float
    fills: np.ndarray
    trees: Trees

    def predict(self, features: np.ndarray) -> np.ndarray:
        filled = np.where(np.isfinite(features), features, self.fills).clip(-1e38, 1e38)
        means = self.trees.sums(np.ascontiguousarray(filled.T, np.float32))[0]
        return self.ratio * from_scale(means.astype(float), self.response_scale)

    def is_sound(self) -> bool:
        fits = self.trees.fits(len(self.predictors), 1) and self.fills.shape == (len(self.predictors),)
        return fits and self.response_scale in SCALES and bool(np.isfinite(self.trees.values).all())


Member = Equation | TreeMean


def predicted_by(member: Member, features: Columns, rows: np.ndarray) -> np.ndarray:
    return member.predict(matrix(features, member.predictors, rows))


@dataclass(frozen=True)
class Estimate:
    members: tuple[Member, ...]
    weights: tuple[float, ...] = (1.0,)

    @property
    def predictors(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for member in self.members for name in member.predictors))

    def predict(self, features: Columns, rows: np.ndarray) -> np.ndarray:
        parts = zip(self.weights, self.members, strict=True)
        return np.sum([weight * predicted_by(member, features, rows) for weight, member in parts], axis=0)
