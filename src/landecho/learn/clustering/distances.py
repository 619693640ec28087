"""Squared distances from pixels to centres. `values` have a row for each band, and `spreads` are the bands' units."""

import numpy as np

from landecho.kernel import kernel_fused

_BLOCK = 256


def nearest(values: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's nearest centre and its squared distance."""
    labels, squares = np.empty(values.shape[1], np.int32), np.empty(values.shape[1])
    _nearest(np.ascontiguousarray(values), np.ascontiguousarray(centres), np.ones(len(values)), labels, squares)
    return labels, squares


def nearest_labels(values: np.ndarray, centres: np.ndarray, spreads: np.ndarray) -> np.ndarray:
    """A byte for each pixel, for up to 256 centres."""
    labels = np.empty(values.shape[1], np.uint8)
    _nearest(np.ascontiguousarray(values), np.ascontiguousarray(centres), 1 / spreads, labels, np.empty(0))
    return labels


@kernel_fused
def squares_from(values: np.ndarray, centres: np.ndarray, spreads: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """From the centre that each pixel's label names."""
    squares = np.zeros(len(labels))
    for band in range(len(values)):
        own, factor = centres[:, band].copy(), 1 / spreads[band]
        for k in range(len(labels)):
            squares[k] += ((values[band, k] - own[np.uint32(labels[k])]) * factor) ** 2
    return squares


@kernel_fused
def _nearest(
    values: np.ndarray, centres: np.ndarray, factors: np.ndarray, labels: np.ndarray, least: np.ndarray
) -> None:
    """Bands are taken three at a time, filled up with zeros. Always whole blocks, so that all pixels round alike."""
    rows = (len(values) + 2) // 3 * 3
    block, points = np.zeros((rows, _BLOCK)), np.zeros((len(centres), rows))
    squares, best, winners = np.zeros(_BLOCK), np.empty(_BLOCK), np.empty(_BLOCK, np.int64)
    for label in range(len(centres)):
        for band in range(len(values)):
            points[label, band] = centres[label, band] * factors[band]
    for start in range(0, values.shape[1], _BLOCK):
        for band in range(len(values)):
            row, factor = values[band, start : start + _BLOCK], factors[band]
            for k in range(len(row)):
                block[band, k] = row[k] * factor
        best[:], winners[:] = np.inf, 0
        for label in range(len(centres)):
            for band in range(0, rows, 3):
                a, b, c = points[label, band], points[label, band + 1], points[label, band + 2]
                for k in range(_BLOCK):
                    x, y, z = block[band, k] - a, block[band + 1, k] - b, block[band + 2, k] - c
                    squares[k] = squares[k] + x * x + y * y + z * z
            for k in range(_BLOCK):
                # Labels rise, so this is a choice without a branch.
                winners[k] = max(winners[k], label * (squares[k] < best[k]))
                best[k], squares[k] = min(best[k], squares[k]), 0
        own, distances = labels[start : start + _BLOCK], least[start : start + _BLOCK]
        for k in range(len(own)):
            own[k] = winners[k]
        for k in range(len(distances)):
            distances[k] = best[k]
