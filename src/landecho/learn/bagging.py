"""The mean of many subset regressions, which is steadier than the best one and is still one equation."""

from functools import lru_cache

import numpy as np

from landecho.learn.design import Design, standardised
from landecho.learn.subsets import best_subsets
from landecho.model.equation import Equation

_FEWEST_CANDIDATES = 6
_PLOTS_PER_PREDICTOR = 6
_VALUES_AT_ONCE = 100_000


def averaged_equation(design: Design, transform: str, size: int, rounds: int, seed: int) -> Equation:
    """Each round gives the plots random weights, and picks the best `size` predictors from half of the candidates."""
    columns, count = design.columns(transform).T.copy(), len(design.names)
    offered, plots = max(min(count, _FEWEST_CANDIDATES), count // 2), len(design.observed)
    size = min(size, offered, max(plots // _PLOTS_PER_PREDICTOR, 1))
    weights, drawn = _draws(plots, count, offered, rounds, seed)
    intercept, slopes, step = 0.0, np.zeros(count), _VALUES_AT_ONCE // (plots * offered) + 1
    for some in (slice(start, start + step) for start in range(0, rounds, step)):
        weighted, means, deviations = standardised(columns[drawn[some]].swapaxes(1, 2), weights[some])
        found = _best_slopes(weighted.swapaxes(1, 2) @ weighted, size) * deviations[:, -1:] / deviations[:, :-1]
        slopes += np.bincount(drawn[some, :-1].ravel(), found.ravel(), count)
        intercept += means[:, -1].sum() - (means[:, :-1] * found).sum()
    used = np.flatnonzero(slopes)
    return design.equation(transform, used, np.append(intercept, slopes[used]) / rounds)


def _best_slopes(correlations: np.ndarray, size: int) -> np.ndarray:
    """For each of a stack of matrices, the standardised slopes of its best subset, and 0 for the other candidates."""
    chosen = np.zeros((len(correlations), correlations.shape[1] - 1), bool)
    for row, each in zip(chosen, correlations, strict=True):
        row[best_subsets(each, size)[-1]] = True
    among = np.where(chosen[:, :, None] & chosen[:, None, :], correlations[:, :-1, :-1], np.eye(chosen.shape[1]))
    return np.linalg.solve(among, correlations[:, :-1, -1:] * chosen[:, :, None])[:, :, 0]


@lru_cache(16)
def _draws(plots: int, count: int, offered: int, rounds: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """For each round, the plots' weights, and the columns with the response last. Folds of one size share them."""
    random, weights, drawn = (
        np.random.default_rng(seed),
        np.empty((rounds, plots)),
        np.full((rounds, offered + 1), count),
    )
    for k in range(rounds):
        weights[k], drawn[k, :-1] = random.exponential(size=plots), np.sort(random.permutation(count)[:offered])
    return weights / weights.sum(axis=1, keepdims=True), drawn
