"""Chance that depends only on a position, and so not on windows or on the order of work."""

import numpy as np

from landecho.kernel import kernel


@kernel
def scramble(number: int) -> float:
    """A number from 0 to 1 that looks random: the last step of the SplitMix64 generator."""
    bits = np.uint64(number) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(bits >> np.uint64(11)) * 2.0**-53


@kernel
def drawn_pixels(valid: np.ndarray, first: int, stride: int, rate: float) -> np.ndarray:
    """Flat indexes of a share of the valid pixels. The first has the number `first`, and rows lie `stride` apart."""
    height, width = valid.shape
    drawn, count = np.empty(valid.size, np.int64), 0
    for row in range(height):
        for column in range(width):
            if scramble(first + row * stride + column) < rate and valid[row, column]:
                drawn[count] = row * width + column
                count += 1
    return drawn[:count].copy()
