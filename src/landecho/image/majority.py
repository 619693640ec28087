"""The commonest class in a moving window."""

import numpy as np

from landecho.kernel import kernel


@kernel
def majority_filter(codes: np.ndarray, side: int, classes: np.ndarray) -> np.ndarray:
    """`codes` has a halo of `side // 2`, and holds `classes` and 0. 0 has no vote and stays. A tie keeps the centre."""
    height, width, reach = codes.shape[0] - side + 1, codes.shape[1] - side + 1, side // 2
    result = np.empty((height, width), codes.dtype)
    votes = np.zeros(classes[-1] + 1 if len(classes) else 1, np.int32)
    for row in range(height):
        votes[:] = 0
        for down in range(row, row + side):
            for column in range(side - 1):
                votes[codes[down, column]] += 1
        for column in range(width):
            for down in range(row, row + side):
                votes[codes[np.uint32(down), np.uint32(column + side - 1)]] += 1
            centre = winner = codes[row + reach, column + reach]
            most = votes[centre]
            if centre != 0 and 2 * most < side * side - votes[0]:
                for place in range(len(classes)):
                    count = votes[classes[place]]
                    winner = classes[place] if count > most else centre if count == most else winner
                    most = max(most, count)
            result[row, column] = winner
            for down in range(row, row + side):
                votes[codes[np.uint32(down), np.uint32(column)]] -= 1
    return result
