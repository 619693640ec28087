"""What a method is given to fit, and what it gives back."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from landecho.features.samples import thinned
from landecho.model.forms import Form
from landecho.model.forms.blend import Blend


class Fit(NamedTuple):
    form: Form
    facts: dict[str, Any]  # what was chosen or had to be done, for the summary


@dataclass(frozen=True)
class Problem:
    """Every class from 0 to the last has a sample."""

    features: np.ndarray  # standardised, with a row for each feature
    classes: np.ndarray
    places: np.ndarray
    spreads: np.ndarray  # of the features in their own units
    balance: bool  # whether classes count alike, or as often as they were sampled
    seed: int
    parameters: dict[str, float] = field(default_factory=dict)

    @property
    def counts(self) -> np.ndarray:
        return np.bincount(self.classes)

    @property
    def weights(self) -> np.ndarray:
        """Of the samples, with a mean of 1."""
        counts = self.counts
        return counts.mean() / counts[self.classes] if self.balance else np.ones(len(self.classes))

    def of(self, rows: np.ndarray) -> "Problem":
        features = np.ascontiguousarray(self.features[:, rows])
        return replace(self, features=features, classes=self.classes[rows], places=self.places[rows])

    def by_class(self) -> "Problem":
        return self.of(np.argsort(self.classes, kind="stable"))

    def at_most(self, count: int) -> "Problem":
        return self if len(self.classes) <= count else self.of(thinned(self.classes, count, self.seed))

    def balanced(self, form: Form) -> Form:
        """By Bayes' rule, for a form whose probabilities follow the samples' shares."""
        return Blend((form,), single(self.counts.min() / self.counts)[None]) if self.balance else form


def single(values: Any) -> np.ndarray:
    return np.ascontiguousarray(values, np.float32)


def whole(values: Any) -> np.ndarray:
    return np.ascontiguousarray(values, np.int32)
