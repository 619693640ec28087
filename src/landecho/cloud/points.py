"""Points as named columns of equal length."""

from collections.abc import Sequence

import numpy as np

Points = dict[str, np.ndarray]

GROUND, WATER, OVERLAP = 2, 9, 12
NOISE = (7, 18)


def take(points: Points, positions: np.ndarray) -> Points:
    positions = positions.astype(np.intp, copy=False)
    return {name: column.take(positions) for name, column in points.items()}


def concatenate(pieces: Sequence[Points]) -> Points:
    if len(pieces) == 1:
        return dict(pieces[0])
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}


def in_classes(classification: np.ndarray, classes: Sequence[int]) -> np.ndarray:
    """Many times faster than `np.isin` for a few classes."""
    found = np.zeros(len(classification), bool)
    for code in classes:
        found |= classification == code
    return found


def chosen_returns(points: Points, returns: str) -> np.ndarray:
    """Which points are `first`, `last` or `single` returns, or `all`."""
    if returns == "all":
        return np.ones(len(points["return_number"]), bool)
    if returns == "first":
        return points["return_number"] == 1
    if returns == "last":
        return points["return_number"] >= points["number_of_returns"]
    return (points["return_number"] == 1) & (points["number_of_returns"] == 1)
