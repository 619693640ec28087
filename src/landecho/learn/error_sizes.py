"""Learning from held-out errors how large those of cells are, and how far they are shared within a stand."""

import numpy as np

from landecho.model.error_size import ErrorSize

_POWERS = np.linspace(0, 1, 11)
_ASSUMED_CORRELATION, _ASSUMPTION_WEIGHT = 0.5, 10


def error_size(observed: np.ndarray, held_out: np.ndarray, neighbours: np.ndarray) -> ErrorSize:
    """NaN marks a plot that was not used. `neighbours` holds the rows of each pair in one stand, both ways round."""
    errors = held_out - observed
    known = ~np.isnan(errors)
    floor = max(float(np.quantile(held_out[known], 0.1)), 0.05 * float(np.abs(held_out[known]).mean()), 1e-100)
    sizes = np.maximum(held_out, floor)

    def scale(power: float) -> float:
        return max(float(np.sqrt(np.nanmean((errors / sizes**power) ** 2))), 1e-100)

    powers = _POWERS if observed[known].min() >= 0 else _POWERS[:1]
    power = float(min(powers, key=lambda power: np.log(scale(power)) + power * np.log(sizes[known]).mean()))
    pairs = neighbours[:, known[neighbours].all(axis=0)]
    return ErrorSize(scale(power), power, floor, _correlation(errors / sizes**power, *pairs))


def _correlation(errors: np.ndarray, first: np.ndarray, second: np.ndarray) -> float:
    """Few neighbours would make a stand look surer than it is, so the estimate starts from 0.5, as from ten plots."""
    if not errors[first].any():
        return _ASSUMED_CORRELATION
    measured = np.clip(errors[first] @ errors[second] / (errors[first] @ errors[first]), 0, 1)
    weight = min(len(first) / 2, len(np.unique(first)))
    return float((weight * measured + _ASSUMPTION_WEIGHT * _ASSUMED_CORRELATION) / (weight + _ASSUMPTION_WEIGHT))
