"""Normalised differences between the intensities of two channels."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np


def channel_pairs(channels: Sequence[str]) -> dict[str, tuple[int, int]]:
    """Each index by name, with the numbers of its channels. The one listed later comes first."""
    return {
        index_name(channels[later], channels[earlier]): (later, earlier)
        for earlier, later in combinations(range(len(channels)), 2)
    }


def index_name(one: str, other: str) -> str:
    return f"ndfi_{one}_{other}"


def normalised_difference(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    total = one + other
    return (one - other) / np.where(total == 0, np.nan, total)
