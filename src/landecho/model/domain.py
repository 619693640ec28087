"""The part of feature space that the plots speak for."""

from dataclasses import dataclass

import numpy as np

_NEIGHBOURS = 3
_MOST_SAMPLES = 2000


@dataclass(frozen=True)
class Domain:
    names: tuple[str, ...]
    low: np.ndarray
    high: np.ndarray
    spread: np.ndarray
    samples: np.ndarray  # counted from `low`, in units of `spread`
    radius: float  # within which 98 % of the plots have three others

    @classmethod
    def of(cls, names: tuple[str, ...], features: np.ndarray) -> "Domain":
        low, high, spread = np.nanmin(features, axis=0), np.nanmax(features, axis=0), np.nanstd(features, axis=0)
        spread = np.where(spread > 0, spread, 1.0)
        samples = (np.where(np.isnan(features), np.nanmedian(features, axis=0), features) - low) / spread
        samples = samples[np.lexsort(samples.T)] if names else samples
        samples = samples[:: len(samples) // _MOST_SAMPLES + 1]
        radius = np.quantile(_distance_to_nth(samples, samples, _NEIGHBOURS + 1), 0.98)
        return cls(names, low, high, spread, samples, float(radius))

    def excludes(self, features: np.ndarray) -> np.ndarray:
        """Whether each row lacks a value, lies outside the plots' range, or has almost no plot near it."""
        slack = 1e-9 * self.spread
        outside = ~((features >= self.low - slack) & (features <= self.high + slack)).all(axis=1)
        inside = (features[~outside] - self.low) / self.spread
        outside[~outside] = _distance_to_nth(inside, self.samples, _NEIGHBOURS) > self.radius + 1e-6
        return outside


def _distance_to_nth(rows: np.ndarray, samples: np.ndarray, nth: int) -> np.ndarray:
    distances, rank = np.empty(len(rows)), min(nth, len(samples)) - 1
    step = 1_000_000 // len(samples) + 1
    for start in range(0, len(rows), step):
        chunk = rows[start : start + step]
        partial = (samples**2).sum(axis=1) - 2 * chunk @ samples.T
        distances[start : start + step] = np.partition(partial, rank, axis=1)[:, rank] + (chunk**2).sum(axis=1)
    return np.sqrt(np.maximum(distances, 0))
