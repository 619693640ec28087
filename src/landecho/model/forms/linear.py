"""Multinomial logistic regression."""

from dataclasses import dataclass

import numpy as np

from landecho.kernel import kernel_fused
from landecho.model.forms.arithmetic import copy, load_block, softmax
from landecho.model.forms.products import BLOCK, add_product


@dataclass(frozen=True)
class Linear:
    weights: np.ndarray
    intercepts: np.ndarray

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        return softmax(_scores(features, self.weights, self.intercepts))

    def fits(self, features: int, classes: int) -> bool:
        return (self.weights.shape, self.intercepts.shape) == ((classes, features), (classes,))


@kernel_fused
def _scores(features: np.ndarray, weights: np.ndarray, intercepts: np.ndarray) -> np.ndarray:
    scores = np.empty((len(weights), features.shape[1]), np.float32)
    block, totals = np.zeros((len(features), BLOCK), np.float32), np.empty((len(weights), BLOCK), np.float32)
    for start in range(0, features.shape[1], BLOCK):
        load_block(features, start, block)
        for code in range(len(weights)):
            totals[code] = intercepts[code]
        add_product(weights, block, totals)
        for code in range(len(weights)):
            copy(totals[code], scores[code, start:])
    return scores
