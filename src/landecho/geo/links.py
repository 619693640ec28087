"""Joining numbered groups."""

import numpy as np


def linked(numbers: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """New numbers from 0, after the groups of each pair of rows are made one."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    numbers = np.unique(numbers, return_inverse=True)[1]
    links = coo_array((np.ones(len(first), bool), (numbers[first], numbers[second])), (numbers.max() + 1,) * 2)
    return connected_components(links, directed=False)[1][numbers].astype(np.int64)
