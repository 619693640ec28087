"""Ridge regression on all candidates."""

import numpy as np

from landecho.learn.design import Design, standardised
from landecho.model.equation import Equation

_PENALTIES = np.logspace(-4, 2, 19)  # for standardised candidates, in units of their variance


def ridge(design: Design, transforms: list[str]) -> Equation:
    """The transformation and penalty with the least leave-one-out error."""
    trials, everything = [], np.arange(len(design.names))
    for transform in transforms:
        columns, means, deviations = standardised(design.scaled(transform).values)
        response = design.response(transform)
        basis, lengths, directions = np.linalg.svd(columns, full_matrices=False)
        along = basis.T @ (response - response.mean())
        for penalty in _PENALTIES:
            kept = lengths**2 / (lengths**2 + penalty)
            fitted, leverage = response.mean() + basis @ (kept * along), basis**2 @ kept + 1 / len(response)
            slopes = directions.T @ (lengths / (lengths**2 + penalty) * along) / deviations / len(response) ** 0.5
            error = design.error(transform, fitted, response - (response - fitted) / (1 - leverage))
            trials.append((error, transform, np.append(response.mean() - means @ slopes, slopes)))
    _, transform, coefficients = min(trials, key=lambda trial: trial[0])
    return design.equation(transform, everything, coefficients)
