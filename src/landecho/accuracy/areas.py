"""Accuracy and class areas from a sample that is stratified by the map (Olofsson et al. 2014)."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from landecho.accuracy.matrices import accuracies, known, named

Z95 = 1.959964


def area_estimates(matrix: np.ndarray, classes: Sequence[str], areas: np.ndarray) -> dict[str, Any]:
    """`areas` are mapped, one for each row. Intervals are half-widths.

    A row with one point gets the greatest variance that a share can have. One with none is taken as mapped, and its
    whole area is added to the intervals.
    """
    count, points, weights = len(classes), matrix.sum(axis=1, keepdims=True), areas / areas.sum()
    shares = np.where(points > 0, matrix / np.maximum(points, 1), np.eye(*matrix.shape))
    variances = np.where(points > 1, shares * (1 - shares) / np.maximum(points - 1, 1), 0.25 * points)
    cells, cell_variances = weights[:, None] * shares, weights[:, None] ** 2 * variances
    unchecked, is_checked = weights[points[:, 0] == 0].sum(), points[:count, 0] > 0
    true, own = cells.sum(axis=0), np.diag(cell_variances)
    with np.errstate(all="ignore"):
        producers = np.diag(cells) / true
        others = np.maximum(cell_variances.sum(axis=0) - own, 0)
        producers_error = np.sqrt((1 - producers) ** 2 * own + producers**2 * others) / true
    adjusted = accuracies(cells * (points > 0), classes) | {
        "overall_accuracy_ci95": known(Z95 * np.sqrt(own.sum()) + unchecked),
        "users_accuracy_ci95": named(np.where(is_checked, Z95 * np.sqrt(np.diag(variances)), np.nan), classes),
        "producers_accuracy_ci95": named(np.where(matrix.any(axis=0), Z95 * producers_error, np.nan), classes),
        "area_shares": cells.tolist(),
    }
    errors = Z95 * np.sqrt(cell_variances.sum(axis=0)) + unchecked
    return {
        "area": named(true * areas.sum(), classes),
        "area_ci95": named(errors * areas.sum(), classes),
        "area_adjusted": adjusted,
    }


def crossed_estimates(
    matrices: np.ndarray, classes: Sequence[str], points: np.ndarray, sizes: np.ndarray, total: float
) -> dict[str, Any]:
    """As `area_estimates`, where the strata are not the map's classes (Stehman 2014).

    Each stratum has an error matrix, a size, and `points`, some of which may lie off this map of `total` area.
    """
    shares = matrices / points[:, None, None]
    on_map = shares.sum(axis=(1, 2))[:, None]
    weights = sizes / (sizes @ on_map)

    def half_width(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
        """Of the ratio of two shares, given for each stratum, of which one lies within the other."""
        with np.errstate(all="ignore"):
            ratio = weights @ part / (weights @ whole)
            spread = part * (1 - 2 * ratio) + ratio**2 * whole - (part - ratio * whole) ** 2
            variances = np.where(points[:, None] > 1, spread.clip(0) / (points[:, None] - 1), 0.25)
            return Z95 * np.sqrt(weights**2 @ variances) / np.where(weights @ whole > 0, weights @ whole, np.nan)

    right, true = shares.diagonal(axis1=1, axis2=2), shares.sum(axis=1)
    cells = np.tensordot(weights, shares, 1)
    adjusted = accuracies(cells, classes) | {
        "overall_accuracy_ci95": known(half_width(right.sum(axis=1, keepdims=True), on_map)[0]),
        "users_accuracy_ci95": named(half_width(right, shares.sum(axis=2)[:, : len(classes)]), classes),
        "producers_accuracy_ci95": named(half_width(right, true), classes),
        "area_shares": cells.tolist(),
    }
    return {
        "area": named(weights @ true * total, classes),
        "area_ci95": named(half_width(true, on_map) * total, classes),
        "area_adjusted": adjusted,
    }
