"""Patches: connected pixels of one value. 0 is nodata."""

import numpy as np

from landecho.image.union_find import join
from landecho.kernel import kernel


@kernel
def label_patches(values: np.ndarray, diagonal: bool) -> tuple[np.ndarray, np.ndarray]:
    """Labels from 1 in reading order, and the flat index of each label's first pixel."""
    height, width = values.shape
    labels = np.zeros((height, width), np.int32)
    parents, firsts, count = np.empty(values.size + 1, np.int32), np.empty(values.size + 1, np.int64), 1
    parents[0] = firsts[0] = 0
    for row in range(height):
        start = 0
        while start < width:
            value, stop, label = values[row, start], start + 1, 0
            while stop < width and values[row, stop] == value:
                stop += 1
            if value != 0 and row > 0:
                last = 0
                for column in range(max(start - diagonal, 0), min(stop + diagonal, width)):
                    if values[row - 1, column] == value and labels[row - 1, column] != last:
                        last = labels[row - 1, column]
                        if label:
                            join(parents, label, last)
                        label = last
            if value != 0 and label == 0:
                label, parents[count], firsts[count] = count, count, row * width + start
                count += 1
            for column in range(start, stop):
                labels[row, column] = label
            start = stop
    total = 1
    for label in range(1, count):
        if parents[label] == label:
            parents[label], firsts[total] = total, firsts[label]
            total += 1
        else:
            parents[label] = parents[parents[label]]
    for row in range(height):
        for column in range(width):
            labels[row, column] = parents[labels[row, column]]
    return labels, firsts[:total].copy()


@kernel
def highest_neighbours(labels: np.ndarray, ranks: np.ndarray, diagonal: bool) -> np.ndarray:
    """For each label, the one beside it with the highest rank, or 0. Label 0 has the lowest rank."""
    height, width = labels.shape
    best = np.zeros(len(ranks), np.int32)
    for down, right in ((0, 1), (1, 0), (1, 1), (1, -1)):
        if down * right != 0 and not diagonal:
            break
        for row in range(height - down):
            for column in range(max(-right, 0), width - max(right, 0)):
                one, other = labels[row, column], labels[row + down, column + right]
                if one != other:
                    best[one] = other if ranks[other] > ranks[best[one]] else best[one]
                    best[other] = one if ranks[one] > ranks[best[other]] else best[other]
    return best


@kernel
def joined(count: int, pairs: np.ndarray) -> np.ndarray:
    """For each of `count` items, the lowest one that a chain of pairs links it to."""
    parents = np.arange(count)
    for pair in range(len(pairs)):
        join(parents, pairs[pair, 0], pairs[pair, 1])
    for item in range(count):
        parents[item] = parents[parents[item]]
    return parents


@kernel
def value_counts(values: np.ndarray, size: int) -> np.ndarray:
    """How often each value below `size` occurs. `np.bincount` would first copy the raster as 64-bit numbers."""
    counts = np.zeros(size, np.int64)
    for row in range(values.shape[0]):
        for column in range(values.shape[1]):
            counts[values[row, column]] += 1
    return counts


def chain_ends(targets: np.ndarray) -> np.ndarray:
    """Follow each item's target, and that one's, to an item that is its own. There must be no loops."""
    while not np.array_equal(farther := targets[targets], targets):
        targets = farther
    return targets
