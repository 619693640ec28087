"""Classes as ellipsoids or boxes around their means."""

from dataclasses import dataclass

import numpy as np

from landecho.kernel import kernel_fused
from landecho.model.forms.arithmetic import copy, load_block, softmax
from landecho.model.forms.products import BLOCK, TILE_ROWS, add_product

NO_LIMIT = 1e18


@dataclass(frozen=True)
class Quadratic:
    """log p = constant - |z|² / 2, where z = (rotation @ features - centre) * scale."""

    rotations: np.ndarray  # none, one for all classes, or one for each; upper triangular, which halves the work
    centres: np.ndarray
    scales: np.ndarray
    constants: np.ndarray
    radius: float = NO_LIMIT  # a sample with |z| above this for its likeliest class is unclassified
    side: float = NO_LIMIT  # a class is ruled out where any z is above this

    @property
    def can_reject(self) -> bool:
        return min(self.radius, self.side) < NO_LIMIT

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        limits = np.float32(self.radius**2), np.float32(self.side**2)
        return softmax(_log_densities(features, self.rotations, self.centres, self.scales, self.constants, *limits))

    def fits(self, features: int, classes: int) -> bool:
        return (
            self.rotations.shape in [(count, features, features) for count in (0, 1, classes)]
            and not np.tril(self.rotations, -1).any()
            and self.centres.shape == self.scales.shape == (classes, features)
            and self.constants.shape == (classes,)
        )


@kernel_fused
def _log_densities(
    features: np.ndarray,
    rotations: np.ndarray,
    centres: np.ndarray,
    scales: np.ndarray,
    constants: np.ndarray,
    radius_squared: np.float32,
    side_squared: np.float32,
) -> np.ndarray:
    scores = np.empty((len(centres), features.shape[1]), np.float32)
    block = np.zeros((len(features), BLOCK), np.float32)
    turned = np.zeros_like(block) if len(rotations) else block
    squares, best = np.empty(BLOCK, np.float32), np.empty(BLOCK, np.float32)
    best_squares, endless = np.empty(BLOCK, np.float32), np.float32(np.inf)
    for start in range(0, features.shape[1], BLOCK):
        count = load_block(features, start, block)
        best[:], best_squares[:] = -endless, 0
        for code in range(len(centres)):
            if code < len(rotations):
                turned[:] = 0
                for axis in range(0, len(features), TILE_ROWS):
                    add_product(rotations[code, axis : axis + TILE_ROWS, axis:], block[axis:], turned[axis:])
            squares[:] = 0
            for axis in range(len(features)):
                centre, scale = centres[code, axis], scales[code, axis]
                for k in range(count):
                    z = (turned[axis, k] - centre) * scale
                    squares[k] += z * z if z * z <= side_squared else endless
            for k in range(count):
                score = constants[code] - squares[k] * np.float32(0.5)
                best_squares[k] = squares[k] if score > best[k] else best_squares[k]
                best[k], squares[k] = max(score, best[k]), score
            copy(squares, scores[code, start:])
        for k in range(count):
            if best_squares[k] > radius_squared:
                scores[:, start + k] = -endless
    return scores
