"""Arithmetic on blocks of samples, in loops that compile to vector instructions."""

from typing import Any

import numpy as np

from landecho.kernel import kernel, kernel_fused
from landecho.model.forms.products import BLOCK

_LOG2_E = np.float32(np.log2(np.e))
_NODES = np.cos(np.linspace(0, np.pi, 99)) / 2
_POWER_SERIES = tuple(np.polyfit(_NODES, 2**_NODES, 5).astype(np.float32))  # of 2 to a power from -1/2 to 1/2
_ROUNDER = np.float32(1.5 * 2**23)  # adding it leaves the nearest whole number in the low bits


@kernel
def load_block(features: np.ndarray, start: int, block: np.ndarray) -> int:
    """Copy samples into the first rows of `block`, and count them."""
    count = min(block.shape[1], features.shape[1] - start)
    for feature in range(len(features)):
        copy(features[feature, start : start + count], block[feature])
    return count


@kernel
def copy(source: np.ndarray, target: np.ndarray) -> None:
    for k in range(min(len(source), len(target))):
        target[k] = source[k]


@kernel_fused
def decay(exponent: Any) -> Any:
    """exp of a 32-bit number that is at most 0, to six digits and no less than 1e-26."""
    power = min(max(exponent, np.float32(-60)), np.float32(0)) * _LOG2_E
    shifted = np.float32(power + _ROUNDER)
    x = power - (shifted - _ROUNDER)
    a, b, c, d, e, f = _POWER_SERIES
    scale = np.int32((shifted.view(np.int32) + np.int32(127)) << np.int32(23)).view(np.float32)
    return (((((a * x + b) * x + c) * x + d) * x + e) * x + f) * scale


@kernel_fused
def softmax(scores: np.ndarray) -> np.ndarray:
    """Turn each column of log-probabilities into probabilities, in place. Minus infinity becomes 0."""
    highest, total = np.empty(BLOCK, np.float32), np.empty(BLOCK, np.float32)
    for start in range(0, scores.shape[1], BLOCK):
        highest[:], total[:] = -3e38, 1e-30
        for code in range(len(scores)):
            row = scores[code, start : start + BLOCK]
            for k in range(len(row)):
                highest[k] = max(highest[k], row[k])
        for code in range(len(scores)):
            row = scores[code, start : start + BLOCK]
            for k in range(len(row)):
                share = decay(row[k] - highest[k])
                row[k] = share if row[k] > -np.inf else np.float32(0)
                total[k] += row[k]
        for code in range(len(scores)):
            row = scores[code, start : start + BLOCK]
            for k in range(len(row)):
                row[k] /= total[k]
    return scores


@kernel_fused
def load_with_norms(features: np.ndarray, start: int, block: np.ndarray) -> int:
    """As `load_block`, with the squared length in the last row, for `distance_weights`."""
    count, norms = load_block(features, start, block), block[-1]
    norms[:] = 0
    for feature in range(len(features)):
        for k in range(len(norms)):
            norms[k] += block[feature, k] * block[feature, k]
    block[-2] = 1
    return count


def distance_weights(points: np.ndarray, factor: float) -> np.ndarray:
    """Rows whose product with a block from `load_with_norms` is `factor` times the squared distance to each point."""
    norms = np.square(points, dtype=float).sum(axis=1)
    return np.ascontiguousarray(factor * np.column_stack([-2 * points, norms, np.ones(len(points))]), np.float32)
