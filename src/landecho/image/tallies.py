"""Counting and drawing the pixels of classes."""

import numpy as np

from landecho.kernel import kernel


@kernel
def tally(codes: np.ndarray, valid: np.ndarray, row_weights: np.ndarray) -> np.ndarray:
    """For each code up to the highest, the number of its valid pixels and the sum of their weights."""
    totals = np.zeros((2, int(codes.max()) + 1))
    counts = np.zeros((4, totals.shape[1]), np.int64)  # in turns, as neighbours mostly add to the same count
    for row in range(len(codes)):
        counts[:] = 0
        for column in range(codes.shape[1]):
            counts[column & 3, codes[row, column]] += valid[row, column]
        for code in range(totals.shape[1]):
            count = counts[0, code] + counts[1, code] + counts[2, code] + counts[3, code]
            totals[0, code] += count
            totals[1, code] += count * row_weights[row]
    return totals


def lots_of(rows: np.ndarray, columns: np.ndarray, seed: int) -> np.ndarray:
    """A number from 0 to 1 for each pixel that looks random and depends only on its place and the seed (SplitMix64)."""
    mixed = ((rows.astype(np.uint64) << np.uint64(32)) + columns.astype(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
    mixed += np.random.SeedSequence(seed).generate_state(1, np.uint64)[0]
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed ^= mixed >> np.uint64(shift)
        mixed *= np.uint64(factor)
    return (mixed >> np.uint64(11)).view(np.int64) / 2.0**53
