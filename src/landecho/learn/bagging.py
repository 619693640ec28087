"""The mean of many subset regressions, which is steadier than the best one and is still one equation."""

import numpy as np

from landecho.learn.design import Design, standardised
from landecho.learn.subsets import best_subsets
from landecho.model.equation import Equation

_FEWEST_CANDIDATES = 6
_PLOTS_PER_PREDICTOR = 6


def averaged_equation(design: Design, transform: str, size: int, rounds: int, seed: int) -> Equation:
    """Each round gives the plots random weights, and picks the best `size` predictors from half of the candidates."""
    random, count = np.random.default_rng(seed), len(design.names)
    columns = np.column_stack([design.scaled(transform).values, design.response(transform)])
    offered = max(min(count, _FEWEST_CANDIDATES), count // 2)
    size = min(size, offered, max(len(columns) // _PLOTS_PER_PREDICTOR, 1))
    intercept, slopes = 0.0, np.zeros(count)
    for _ in range(rounds):
        weights, drawn = random.exponential(size=len(columns)), np.sort(random.permutation(count)[:offered])
        weighted, means, deviations = standardised(columns[:, np.append(drawn, -1)], weights / weights.sum())
        correlations = weighted.T @ weighted
        best = best_subsets(correlations, size)[-1]
        found = np.linalg.solve(correlations[np.ix_(best, best)], correlations[best, -1])
        found *= deviations[-1] / deviations[best]
        slopes[drawn[best]] += found
        intercept += means[-1] - means[best] @ found
    used = np.flatnonzero(slopes)
    return design.equation(transform, used, np.append(intercept, slopes[used]) / rounds)
