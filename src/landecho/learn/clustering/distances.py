"""Squared distances from pixels to centres. `values` have a row for each band, and `spreads` are the bands' units."""

import numpy as np

from landecho.kernel import kernel_fused

_BLOCK = 256


def nearest(values: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's nearest centre and its squared distance."""
    labels, squares = np.empty(values.shape[1], np.int32), np.empty(values.shape[1])
    _find(values, centres, np.ones(len(values)), labels, squares)
    return labels, squares


def nearest_labels(values: np.ndarray, centres: np.ndarray, spreads: np.ndarray) -> np.ndarray:
    """A byte for each pixel, for up to 256 centres. Single precision is faster, and holds values of up to 16 bits."""
    labels = np.empty(values.shape[1], np.uint8)
    _find(values, centres, (1 / spreads).astype(np.float32 if values.itemsize <= 2 else float), labels, np.empty(0))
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


def _find(values: np.ndarray, centres: np.ndarray, factors: np.ndarray, labels: np.ndarray, least: np.ndarray) -> None:
    """In the precision of `factors`."""
    points = np.zeros((len(centres), (len(values) + 2) // 3 * 3), factors.dtype)
    points[:, : len(values)] = centres * factors
    _nearest(np.ascontiguousarray(values), points, factors, labels, least)


@kernel_fused
def _nearest(
    values: np.ndarray, points: np.ndarray, factors: np.ndarray, labels: np.ndarray, least: np.ndarray
) -> None:
    """Bands are taken three at a time, filled up with zeros. Always whole blocks, so that all pixels round alike."""
    block, squares = np.zeros((points.shape[1], _BLOCK), points.dtype), np.zeros(_BLOCK, points.dtype)
    best, winners, last = np.empty(_BLOCK, points.dtype), np.empty(_BLOCK, np.int32), points.shape[1] - 3
    for start in range(0, values.shape[1], _BLOCK):
        for band in range(len(values)):
            row, factor = values[band, start : start + _BLOCK], factors[band]
            for k in range(len(row)):
                block[band, k] = row[k] * factor
        best[:], winners[:] = np.inf, 0
        for label in range(len(points)):
            for band in range(0, last, 3):
                point = points[label, band], points[label, band + 1], points[label, band + 2]
                for k in range(_BLOCK):
                    squares[k] = _plus_three(squares[k], block, band, k, point)
            point = points[label, last], points[label, last + 1], points[label, last + 2]
            for k in range(_BLOCK):
                square = _plus_three(squares[k], block, last, k, point)
                # Labels rise, so this is a choice without a branch.
                winners[k] = max(winners[k], np.int32(label * (square < best[k])))
                best[k], squares[k] = min(best[k], square), 0
        own, distances = labels[start : start + _BLOCK], least[start : start + _BLOCK]
        for k in range(len(own)):
            own[k] = winners[k]
        for k in range(len(distances)):
            distances[k] = best[k]


@kernel_fused
def _plus_three(square: float, block: np.ndarray, band: int, k: int, point: tuple[float, float, float]) -> float:
    x, y, z = block[band, k] - point[0], block[band + 1, k] - point[1], block[band + 2, k] - point[2]
    return square + x * x + y * y + z * z
