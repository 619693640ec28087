"""A frozen classifier: from raw feature values to classes and how sure they are."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from landecho.kernel import kernel
from landecho.model.forms import Form

_AT_ONCE = 2**19  # values; what a step makes should still be in the cache for the next
_FARTHEST = 1e6  # standard deviations, so that squares stay finite


@dataclass(frozen=True)
class Scaling:
    """Standardises the chosen features. A missing value becomes the mean, and `flagged` features tell if it was."""

    chosen: np.ndarray
    means: np.ndarray
    spreads: np.ndarray
    flagged: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, chosen: np.ndarray, *, flag_missing: bool) -> "Scaling":
        """`values` has a row for each feature."""
        known = np.isfinite(values := values[chosen].astype(float))
        counts = np.maximum(known.sum(axis=1), 1)
        means = np.where(known, values, 0).sum(axis=1) / counts
        spreads = np.sqrt(np.square(np.where(known, values - means[:, None], 0)).sum(axis=1) / counts)
        flagged = chosen[~known.all(axis=1) & known.any(axis=1) & flag_missing]
        varies = spreads > 1e-12 * np.abs(means)
        return cls(chosen.astype(np.int32), means, np.where(varies, spreads, 1.0), flagged.astype(np.int32))

    def __len__(self) -> int:
        return len(self.chosen) + len(self.flagged)

    def apply(self, values: np.ndarray, start: int = 0, stop: int | None = None) -> np.ndarray:
        stop = values.shape[1] if stop is None else min(stop, values.shape[1])
        features = np.empty((len(self), stop - start), np.float32)
        _standardise(np.ascontiguousarray(values), start, self.chosen, self.means, 1 / self.spreads, features)
        features[len(self.chosen) :] = ~np.isfinite(values[self.flagged, start:stop])
        return features

    def fits(self, features: int) -> bool:
        used = np.concatenate([self.chosen, self.flagged])
        alike = self.chosen.shape == self.means.shape == self.spreads.shape
        return alike and 0 <= used.min() <= used.max() < features and self.spreads.min() > 0


class Decisions(NamedTuple):
    classes: np.ndarray  # positions among the classes; their count stands for unclassified
    confidence: np.ndarray  # the probability of that class


@dataclass(frozen=True)
class Classifier:
    """`values` have a row for each feature and a column for each sample, in any type of number."""

    scaling: Scaling
    form: Form
    class_count: int

    @property
    def can_reject(self) -> bool:
        return getattr(self.form, "can_reject", False)

    def probabilities(self, values: np.ndarray) -> np.ndarray:
        return self.form.probabilities(self.scaling.apply(values))

    def decide(self, values: np.ndarray) -> Decisions:
        values, count = np.ascontiguousarray(values), values.shape[1]
        decisions = Decisions(np.empty(count, np.uint8), np.empty(count, np.float32))
        step = max(_AT_ONCE // (len(self.scaling) + self.class_count) // 2048, 2) * 2048
        for start in range(0, count, step):
            probabilities = self.form.probabilities(self.scaling.apply(values, start, start + step))
            _likeliest(probabilities, decisions.classes[start:], decisions.confidence[start:])
        return decisions


@kernel
def _standardise(
    values: np.ndarray, start: int, chosen: np.ndarray, means: np.ndarray, factors: np.ndarray, features: np.ndarray
) -> None:
    for row in range(len(chosen)):
        source, mean, factor = values[chosen[row], start:], means[row], factors[row]
        for k in range(features.shape[1]):
            z = (source[k] - mean) * factor
            features[row, k] = min(max(z, -_FARTHEST), _FARTHEST) if abs(z) < np.inf else 0.0


@kernel
def _likeliest(probabilities: np.ndarray, classes: np.ndarray, confidence: np.ndarray) -> None:
    count = probabilities.shape[1]
    classes[:count], confidence[:count] = len(probabilities), 0
    for code in range(len(probabilities)):
        for k in range(count):
            classes[k] = np.uint8(code) if probabilities[code, k] > confidence[k] else classes[k]
            confidence[k] = max(confidence[k], probabilities[code, k])
