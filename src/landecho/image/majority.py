"""The commonest class in a moving window."""

import numpy as np

from landecho.kernel import kernel


@kernel
def majority_filter(codes: np.ndarray, side: int, classes: np.ndarray) -> np.ndarray:
    """`codes` has a halo of `side // 2`, and holds `classes` and 0. 0 has no vote and stays. A tie keeps the centre.

    Votes are counted for one class along a whole row, in loops that compile to vector instructions.
    """
    height, width, reach = codes.shape[0] - side + 1, codes.shape[1] - side + 1, side // 2
    result = np.zeros((height, width), codes.dtype)
    votes, most = np.empty(width, np.uint16), np.zeros((height, width), np.uint16)
    by_column = np.empty(codes.shape[1], np.uint16)
    for code in classes:
        by_column[:] = 0
        for row in range(side - 1):
            _count(codes[row], code, 1, by_column)
        for row in range(height):
            _count(codes[row + side - 1], code, 1, by_column)
            votes[:] = 0
            for start in range(side):
                part = by_column[start:]
                for column in range(width):
                    votes[column] += part[column]
            _elect(code, votes, codes[row + reach, reach:], most[row], result[row])
            _count(codes[row], code, -1, by_column)
    return result


@kernel
def _count(codes: np.ndarray, code: int, step: int, counts: np.ndarray) -> None:
    for column in range(len(codes)):
        counts[column] += step * (codes[column] == code)


@kernel
def _elect(code: int, votes: np.ndarray, centres: np.ndarray, most: np.ndarray, winners: np.ndarray) -> None:
    for column in range(len(votes)):
        count, leading, centre, winner = votes[column], most[column], centres[column], winners[column]
        winner = code if count > leading else winner
        winners[column] = centre if (count == leading) | (centre == 0) else winner
        most[column] = max(count, leading)
