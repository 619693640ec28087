"""Sums, ranks and medians within groups of rows."""

import numpy as np


def numbered(*columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Equal rows get one number, from 0 in ascending order. Also returns the position of a row with each number."""
    order = np.lexsort(columns[::-1])
    starts = np.append(True, np.any([np.diff(column[order]) != 0 for column in columns], axis=0))[: len(order)]
    labels = np.empty(len(order), np.int64)
    labels[order] = np.cumsum(starts) - 1
    return labels, order[starts]


def means(labels: np.ndarray, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.bincount(labels, values * weights) / np.bincount(labels, weights)


def ranks_in_runs(labels: np.ndarray) -> np.ndarray:
    """For ascending labels: how many equal ones come before each."""
    return np.arange(len(labels)) - np.searchsorted(labels, labels)


def medians(labels: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Of the values of each label. Labels count from 0, and none is missing."""
    ordered, sizes = values[np.lexsort([values, labels])], np.bincount(labels)
    starts = np.cumsum(sizes) - sizes
    return (ordered[starts + (sizes - 1) // 2] + ordered[starts + sizes // 2]) / 2
