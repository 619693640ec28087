"""How far predictions of a quantity are from what was observed."""

import numpy as np


def regression_errors(observed: np.ndarray, predicted: np.ndarray) -> dict[str, float | None]:
    """Differences are predicted minus observed. R² is 0 for a model no better than the observed mean."""
    differences = predicted - observed
    press, mean = float(differences @ differences), float(observed.mean())
    rmse = (press / len(observed)) ** 0.5
    return {
        "n": len(observed),
        "rmse": rmse,
        "rmse_percent": 100 * rmse / mean if mean > 0 else None,
        "bias": float(differences.mean()),
        "r2": 1 - press / float(((observed - mean) ** 2).sum()),
        "press": press,
        "difference_sd": float(differences.std(ddof=1)),
        "difference_min": float(differences.min()),
        "difference_max": float(differences.max()),
        "observed_mean": mean,
    }
