"""The vote of the nearest samples."""

from dataclasses import dataclass

import numpy as np

from landecho.kernel import kernel_fused
from landecho.model.forms.arithmetic import BLOCK, add_product, distance_weights, load_with_norms


@dataclass(frozen=True)
class Neighbours:
    points: np.ndarray
    classes: np.ndarray
    worth: np.ndarray  # of one vote for each class
    count: int

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        votes = _votes(features, distance_weights(self.points, 1), self.classes, self.worth, self.count)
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
    block, distances = np.zeros((len(features) + 2, BLOCK), np.float32), np.empty(BLOCK, np.float32)
    nearest, voters = np.empty((count, BLOCK), np.float32), np.zeros((count, BLOCK), np.int32)
    is_nearer = np.zeros(BLOCK, np.bool_)
    eights = is_nearer.view(np.uint64)  # few points are nearer, so eight samples are passed over at once
    for start in range(0, features.shape[1], BLOCK):
        size = load_with_norms(features, start, block)
        nearest[:] = np.inf
        for point in range(len(weights)):
            distances[:] = 0
            add_product(weights[point], block, distances)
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
