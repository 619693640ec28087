"""The likelihood of a regression whose places each have a random intercept.

Given the ratio of the variance between places to that within them, it needs only the columns' products and their sums
in each place. So only that ratio is searched for. With all plots in one place, it is that of least squares.
"""

import numpy as np

from landecho.kernel import kernel, kernel_in_place

_LOG_RATIOS, _STEPS = (-14.0, 10.0), 24
_ROUNDS, _FINAL_ROUNDS = 2, 6  # each narrows the search twelvefold
_ROUNDING = 1e-13  # of the response's squares. An exact fit leaves only that, which must not decide between models.


@kernel
def likeliest(columns: np.ndarray, subset: np.ndarray, places: np.ndarray, restricted: bool) -> tuple[float, float]:
    """The best ratio, and its deviance less a constant. The `columns` are centred, and the last is the response."""
    width, sizes = len(subset) + 2, np.bincount(places)
    products, sums, row = np.zeros((width, width)), np.zeros((len(sizes), width)), np.ones(width)
    for plot in range(len(places)):
        for k in range(1, width):
            row[k] = columns[plot, subset[k - 1] if k < width - 1 else -1]
        _add_square(products, row)
        for k in range(width):
            sums[places[plot], k] += row[k]
    # Places of one size count alike, and there are few sizes.
    counts, work = np.bincount(sizes), np.empty((width, width))
    between = np.zeros((len(counts), width, width))
    for place in range(len(sizes)):
        _add_square(between[sizes[place]], sums[place])
    least, best = _deviance(products, between, counts, 0.0, restricted, work), -np.inf
    if 1 < len(sizes) < len(places):
        low, high = _LOG_RATIOS
        for _ in range(_FINAL_ROUNDS if restricted else _ROUNDS):
            spacing = (high - low) / _STEPS
            for step in range(_STEPS + 1):
                deviance = _deviance(products, between, counts, np.exp(low + step * spacing), restricted, work)
                if deviance < least:
                    least, best = deviance, low + step * spacing
            if best < low:
                break
            low, high = max(best - spacing, low), min(best + spacing, high)
    return np.exp(best), least


@kernel_in_place
def _add_square(total: np.ndarray, row: np.ndarray) -> None:
    for i in range(len(row)):
        for j in range(i, len(row)):
            total[i, j] += row[i] * row[j]


@kernel_in_place
def _deviance(
    products: np.ndarray, between: np.ndarray, counts: np.ndarray, ratio: float, restricted: bool, work: np.ndarray
) -> float:
    """The pivots of an elimination multiply to the design's determinant, and the last is the residual squares."""
    last, deviance = len(products) - 1, 0.0
    for i in range(last + 1):
        for j in range(i, last + 1):
            work[i, j] = products[i, j]
    for size in range(len(counts)):
        if counts[size]:
            deviance += counts[size] * np.log1p(ratio * size)
            for i in range(last + 1):
                for j in range(i, last + 1):
                    work[i, j] -= ratio / (1 + ratio * size) * between[size, i, j]
    for k in range(last):
        if restricted:
            deviance += np.log(work[k, k])
        for i in range(k + 1, last + 1):
            for j in range(i, last + 1):
                work[i, j] -= work[k, i] * work[k, j] / work[k, k]
    squares = max(work[last, last], _ROUNDING * products[last, last], 1e-300)
    return deviance + (products[0, 0] - restricted * last) * np.log(squares)
