"""How far predictions of a quantity are from what was observed."""

from typing import Any

import numpy as np


def regression_errors(observed: np.ndarray, predicted: np.ndarray) -> dict[str, Any]:
    """Differences are predicted minus observed. R² is 0 for a model no better than the observed mean."""
    differences = predicted - observed
    press, mean = float(differences @ differences), float(observed.mean())
    spread = float(((observed - mean) ** 2).sum())
    rmse = (press / len(observed)) ** 0.5
    return {
        "n": len(observed),
        "rmse": rmse,
        "rmse_percent": 100 * rmse / mean if mean > 0 else None,
        "bias": float(differences.mean()),
        "r2": 1 - press / spread if spread else None,
        "press": press,
        "difference_sd": float(differences.std(ddof=1)) if len(observed) > 1 else None,
        "difference_min": float(differences.min()),
        "difference_max": float(differences.max()),
        "observed_mean": mean,
    }


def group_means(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    group_of = np.unique(groups, return_inverse=True)[1]
    return np.bincount(group_of, values) / np.bincount(group_of)


def cluster_errors(observed: np.ndarray, predicted: np.ndarray, clusters: np.ndarray) -> dict[str, Any] | None:
    """The errors of the clusters' means, which are nearer to those of stands. None if the plots are not clustered."""
    if not 1 < len(np.unique(clusters)) < len(clusters):
        return None
    return regression_errors(group_means(observed, clusters), group_means(predicted, clusters))


def paired_test(observed: np.ndarray, one: np.ndarray, other: np.ndarray, places: np.ndarray) -> dict[str, float]:
    """A paired t-test of whether `one` has larger absolute errors than `other`. A place counts once."""
    differences = group_means(np.abs(one - observed) - np.abs(other - observed), places)
    error = differences.std(ddof=1) / len(differences) ** 0.5
    t = differences.mean() / error if error > 1e-12 * np.abs(observed).max() else 0.0
    return {"difference": float(differences.mean()), "t": float(t), "p": float(two_sided_p(t, len(differences) - 1))}


def two_sided_p(t: Any, freedom: float) -> np.ndarray:
    from scipy.special import stdtr

    return 2 * stdtr(max(freedom, 1), -np.abs(t))
