"""A support vector machine with a Gaussian kernel."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from landecho.kernel import kernel_fused
from landecho.model.forms.arithmetic import copy, decay, distance_weights, load_with_norms, softmax
from landecho.model.forms.products import BLOCK, TILE_ROWS, add_product

_AT_ONCE = 4 * TILE_ROWS  # support vectors
_STEEPNESS = np.float32(1.5)  # a sample on the margin between two classes gets 95 %


@dataclass(frozen=True)
class Machine:
    """Each pair of classes has a duel. A class is as likely as its worst duel, so one that wins all comes first."""

    vectors: np.ndarray  # class by class
    starts: np.ndarray
    coefficients: np.ndarray  # each vector's weight for its class against each other class, in order
    intercepts: np.ndarray  # for the row's class against the column's
    gamma: float

    @cached_property
    def _weights(self) -> np.ndarray:
        return distance_weights(self.vectors, -self.gamma)

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        return softmax(_worst_duels(features, self._weights, self.starts, self.coefficients, self.intercepts))

    def fits(self, features: int, classes: int) -> bool:
        count = self.starts[-1]
        shapes = [each.shape for each in (self.vectors, self.starts, self.coefficients, self.intercepts)]
        expected = [(count, features), (classes + 1,), (classes - 1, count), (classes, classes)]
        return shapes == expected and bool((np.diff(self.starts, prepend=0) >= 0).all())


@kernel_fused
def _worst_duels(
    features: np.ndarray, weights: np.ndarray, starts: np.ndarray, coefficients: np.ndarray, intercepts: np.ndarray
) -> np.ndarray:
    classes = len(intercepts)
    scores = np.empty((classes, features.shape[1]), np.float32)
    block, likeness = np.zeros((len(features) + 2, BLOCK), np.float32), np.empty((_AT_ONCE, BLOCK), np.float32)
    support, worst = np.empty((classes, classes - 1, BLOCK), np.float32), np.empty(BLOCK, np.float32)
    wins, most_wins, winner = np.zeros(BLOCK, np.int32), np.zeros(BLOCK, np.int32), np.zeros(BLOCK, np.int32)
    highest = np.empty(BLOCK, np.float32)
    for start in range(0, features.shape[1], BLOCK):
        count = load_with_norms(features, start, block)
        support[:] = 0
        for own in range(classes):
            for first in range(starts[own], starts[own + 1], _AT_ONCE):
                last = min(first + _AT_ONCE, starts[own + 1])
                likeness[:] = 0
                add_product(weights[first:last], block, likeness)
                exponents = likeness[: last - first].ravel()
                for k in range(len(exponents)):
                    exponents[k] = decay(exponents[k])
                add_product(coefficients[:, first:last], likeness, support[own])
        most_wins[:], highest[:] = -1, -np.inf
        for own in range(classes):
            worst[:], wins[:] = np.inf, 0
            for other in range(classes):
                if other != own:
                    ours, theirs = support[own, other - (other > own)], support[other, own - (own > other)]
                    for k in range(len(worst)):
                        lead = _STEEPNESS * (ours[k] - theirs[k] + intercepts[own, other])
                        worst[k], wins[k] = min(worst[k], lead), wins[k] + (lead > 0)
            for k in range(len(worst)):
                winner[k] = own if wins[k] > most_wins[k] else winner[k]
                most_wins[k], highest[k] = max(most_wins[k], wins[k]), max(highest[k], worst[k])
            copy(worst, scores[own, start:])
        for k in range(count):  # where each class loses some duel, the one with most wins still comes first
            scores[winner[k], start + k] = highest[k] + np.float32(1e-4)
    return scores
