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


@kernel
def lots_of(rows: np.ndarray, columns: np.ndarray, seed: int) -> np.ndarray:
    lots = np.empty(len(rows))
    for k in range(len(rows)):
        lots[k] = lot_of(rows[k], columns[k], seed)
    return lots


@kernel
def drawn_pixels(valid: np.ndarray, top: int, left: int, seed: int, rate: float) -> np.ndarray:
    """Flat indexes of the valid pixels of a window whose lots lie below `rate`."""
    drawn, count = np.empty(valid.size, np.int64), 0
    for row in range(valid.shape[0]):
        for column in range(valid.shape[1]):
            if lot_of(top + row, left + column, seed) < rate and valid[row, column]:
                drawn[count] = row * valid.shape[1] + column
                count += 1
    return drawn[:count].copy()


@kernel
def lot_of(row: int, column: int, seed: int) -> float:
    """A number from 0 to 1 that looks random, and depends only on a place and the seed (SplitMix64)."""
    bits = ((np.uint64(row) << np.uint64(32)) + np.uint64(column)) * np.uint64(0x9E3779B97F4A7C15)
    bits += np.uint64(seed + 1) * np.uint64(0xD1B54A32D192ED03)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(bits >> np.uint64(11)) * 2.0**-53
