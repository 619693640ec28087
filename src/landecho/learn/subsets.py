"""Searching for the subsets of predictors that explain most of a response, among those that are not collinear."""

from math import comb

import numpy as np

from landecho.errors import LandechoError
from landecho.kernel import kernel

LARGEST_VIF = 10.0
_MOST_SUBSETS = {"auto": 2_000_000, "stepwise": 0, "exhaustive": 500_000_000}


def best_subsets(correlations: np.ndarray, largest: int, keep: int = 1, search: str = "auto") -> list[np.ndarray]:
    """The `keep` best subsets of each size up to `largest`, by R². The response is last in `correlations`.

    Sizes with too many subsets to try are reached from the size below, by steps.
    """
    count = len(correlations) - 1
    exhaustive = next(
        (size - 1 for size in range(1, largest + 1) if comb(count, size) > _MOST_SUBSETS[search]), largest
    )
    if search == "exhaustive" and exhaustive < largest:
        raise LandechoError(
            f"{count} candidates have too many subsets of {largest} to try them all. Lower --max-predictors, narrow "
            "--use, or leave out --search."
        )
    exhaustive = min(largest, 1) if search == "stepwise" else exhaustive
    table = _search(correlations, exhaustive, keep)
    subsets = [table[k, rank, : k + 1] for k in range(exhaustive) for rank in range(keep) if table[k, rank, 0] >= 0]
    chosen = table[-1, 0] if exhaustive else np.empty(0, np.int64)
    while len(chosen) < largest and (chosen >= 0).all() and (grown := _stepped(correlations, chosen)) is not None:
        subsets.append(chosen := grown)
    return subsets


def _stepped(correlations: np.ndarray, chosen: np.ndarray) -> np.ndarray | None:
    """Add the best predictor, then drop one and add another for as long as that helps."""
    left, best = _best_addition(correlations, chosen)
    while best is not None:
        swaps = [_best_addition(correlations, np.delete(best, k)) for k in range(len(best))]
        if (swap := min(swaps, key=lambda swap: swap[0]))[0] >= left - 1e-12:
            return np.sort(best)
        left, best = swap
    return None


def _best_addition(correlations: np.ndarray, chosen: np.ndarray) -> tuple[float, np.ndarray | None]:
    explained = np.linalg.solve(np.linalg.cholesky(correlations[np.ix_(chosen, chosen)]), correlations[chosen])
    variances, shared = 1 - (explained**2).sum(axis=0), correlations[-1] - explained[:, -1] @ explained
    left = variances[-1] - shared**2 / np.maximum(variances, 1 / LARGEST_VIF)
    for candidate in np.argsort(left[:-1], kind="stable"):
        subset = np.append(chosen, candidate)
        if variances[candidate] >= 1 / LARGEST_VIF and not _collinear(correlations, subset):
            return left[candidate], subset
    return np.inf, None


@kernel
def _collinear(correlations: np.ndarray, subset: np.ndarray) -> bool:
    """Variance inflation factors are the diagonal of the inverse, here found in place by Gauss-Jordan steps."""
    size = len(subset)
    inverse = np.empty((size, size))
    for i in range(size):
        for j in range(size):
            inverse[i, j] = correlations[subset[i], subset[j]]
    for k in range(size):
        pivot, inverse[k, k] = inverse[k, k], 1.0
        for j in range(size):
            inverse[k, j] /= pivot
        for i in range(size):
            if i != k:
                factor, inverse[i, k] = inverse[i, k], 0.0
                for j in range(size):
                    inverse[i, j] -= factor * inverse[k, j]
    largest = 0.0
    for k in range(size):
        largest = max(largest, inverse[k, k])
    return largest > LARGEST_VIF


@kernel
def _search(correlations: np.ndarray, largest: int, keep: int) -> np.ndarray:
    """Depth first, carrying what each predictor has left after those chosen, so that most subsets cost one division.

    Returns the columns by size, rank and position, with -1 where there is no subset.
    """
    count = len(correlations) - 1
    best, best_left = np.full((largest, keep, largest), -1), np.full((largest, keep), np.inf)
    chosen, explained = np.full(largest + 1, -1), np.empty((largest, count + 1))
    variances, shared = np.ones((largest + 1, count + 1)), np.empty((largest + 1, count + 1))
    for j in range(count + 1):
        shared[0, j] = correlations[count, j]
    depth = 0 if largest else -1
    while depth >= 0:
        column = chosen[depth] = chosen[depth] + 1
        if column == count:
            depth -= 1
            continue
        if variances[depth, column] < 1 / LARGEST_VIF:
            continue
        left = variances[depth, count] - shared[depth, column] ** 2 / variances[depth, column]
        if left < best_left[depth, keep - 1] - 1e-12 and not _collinear(correlations, chosen[: depth + 1]):
            rank = keep - 1
            while rank and left < best_left[depth, rank - 1] - 1e-12:
                best_left[depth, rank] = best_left[depth, rank - 1]
                for k in range(depth + 1):
                    best[depth, rank, k] = best[depth, rank - 1, k]
                rank -= 1
            best_left[depth, rank] = left
            for k in range(depth + 1):
                best[depth, rank, k] = chosen[k]
        if depth + 1 < largest:
            # Unsigned indexes spare the test for negative ones, so that the processor takes several at once.
            later, scale = range(np.uint64(column + 1), np.uint64(count + 1)), 1 / np.sqrt(variances[depth, column])
            for j in later:
                explained[depth, j] = correlations[column, j] * scale
            for k in range(depth):
                factor = explained[k, column] * scale
                for j in later:
                    explained[depth, j] -= factor * explained[k, j]
            needed, factor, hopes = left - best_left[depth + 1, keep - 1], shared[depth, column] * scale, 0
            for j in later:
                variance = variances[depth + 1, j] = variances[depth, j] - explained[depth, j] ** 2
                share = shared[depth + 1, j] = shared[depth, j] - explained[depth, j] * factor
                hopes += (variance >= 1 / LARGEST_VIF) & (share**2 > needed * variance) & (j != np.uint64(count))
            if hopes or depth + 2 < largest:
                depth += 1
                chosen[depth] = column
    return best
