"""The vote of the nearest samples."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from landecho.kernel import kernel_fused
from landecho.model.forms.arithmetic import distance_weights, load_with_norms
from landecho.model.forms.products import BLOCK, TILE_ROWS, add_product

_AT_ONCE = 4 * TILE_ROWS  # points


@dataclass(frozen=True)
class Neighbours:
    points: np.ndarray
    classes: np.ndarray
    worth: np.ndarray  # of one vote for each class
    count: int

    @cached_property
    def _weights(self) -> np.ndarray:
        return distance_weights(self.points, 1)

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        votes = _votes(features, self._weights, self.classes, self.worth, self.count)
        return np.divide(votes, votes.sum(axis=0), out=votes)

    def fits(self, features: int, classes: int) -> bool:
        return (
            (self.points.shape, self.worth.shape) == ((*self.classes.shape, features), (classes,))
            and 1 <= self.count <= len(self.classes)
            and bool(((self.classes >= 0) & (self.classes < classes)).all())
        )


@kernel_fused
def _votes(features: np.ndarray, weights: np.ndarray, classes: np.ndarray, worth: np.ndarray, count: int) -> np.ndarray:
    votes = np.zeros((len(worth), features.shape[1]), np.float32)
    block, batch = np.zeros((len(features) + 2, BLOCK), np.float32), np.empty((_AT_ONCE, BLOCK), np.float32)
    nearest, voters = np.empty((count, BLOCK), np.float32), np.zeros((count, BLOCK), np.int32)
    is_nearer = np.zeros(BLOCK, np.bool_)
    eights = is_nearer.view(np.uint64)  # few points are nearer, so eight samples are passed over at once
    for start in range(0, features.shape[1], BLOCK):
        size = load_with_norms(features, start, block)
        nearest[:] = np.inf
        for point in range(len(weights)):
            if point % _AT_ONCE == 0:
                batch[:] = 0
                add_product(weights[point : point + _AT_ONCE], block, batch)
            distances = batch[point % _AT_ONCE]
            for k in range(size):
                is_nearer[k] = distances[k] < nearest[count - 1, k]
            for eight in range((size + 7) // 8):
                if eights[eight]:
                    for k in range(8 * eight, min(8 * eight + 8, size)):
                        if is_nearer[k]:
                            rank = count - 1
                            while rank and distances[k] < nearest[rank - 1, k]:
                                nearest[rank, k], voters[rank, k] = nearest[rank - 1, k], voters[rank - 1, k]
                                rank -= 1
                            nearest[rank, k], voters[rank, k] = distances[k], classes[point]
        for rank in range(count):
            for k in range(size):
                votes[voters[rank, k], start + k] += worth[voters[rank, k]]
    return votes
