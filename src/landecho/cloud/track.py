"""Where the sensor was during each flight line, and how far from each point. Lengths are metres."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from landecho.kernel import kernel


class Track(NamedTuple):
    """Line k has the rows `offsets[k]:offsets[k + 1]` of time, x, y and z: two or more in order of time, or none."""

    offsets: np.ndarray
    rows: np.ndarray

    @classmethod
    def of_lines(cls, lines: Sequence[np.ndarray]) -> "Track":
        return cls(np.cumsum([0, *map(len, lines)]), np.vstack([np.empty((0, 4)), *lines]))

    @property
    def known(self) -> np.ndarray:
        return np.diff(self.offsets) > 0

    def line(self, number: int) -> np.ndarray:
        return self.rows[self.offsets[number] : self.offsets[number + 1]]

    def ranges(self, line: np.ndarray, time: np.ndarray, x: np.ndarray, y: np.ndarray, z: np.ndarray) -> np.ndarray:
        """NaN on a line without a track. The sensor moves straight between rows, and on beyond the ends."""
        return _ranges(self.offsets, self.rows, line.astype(np.int32, copy=False), time, x, y, z)


@kernel
def _ranges(
    offsets: np.ndarray,
    rows: np.ndarray,
    line: np.ndarray,
    time: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    z: np.ndarray,
) -> np.ndarray:
    ranges, row = np.full(len(time), np.nan), 0
    for point in range(len(time)):
        low, high, now = offsets[line[point]], offsets[line[point] + 1] - 1, time[point]
        if high < low:
            continue
        if not (low <= row < high and rows[row, 0] <= now < rows[row + 1, 0]):
            while high - low > 1:
                middle = (low + high) // 2
                low, high = (middle, high) if rows[middle, 0] <= now else (low, middle)
            row = low
        share = (now - rows[row, 0]) / (rows[row + 1, 0] - rows[row, 0])
        east = rows[row, 1] + share * (rows[row + 1, 1] - rows[row, 1]) - x[point]
        north = rows[row, 2] + share * (rows[row + 1, 2] - rows[row, 2]) - y[point]
        up = rows[row, 3] + share * (rows[row + 1, 3] - rows[row, 3]) - z[point]
        ranges[point] = np.sqrt(east * east + north * north + up * up)
    return ranges
