"""Whole-number coordinates, and the square blocks that they are counted from.

Inside Landecho a length is a count of ticks of 0.01 mm, whatever the file's scale, offset and unit. Whole numbers make
geometry exact, and make a result independent of the file that a point came from.
"""

from typing import NamedTuple

import numpy as np

from landecho.kernel import kernel

TICKS = 100_000  # per metre
BLOCK = 256 * TICKS
HIGHEST = 2**31 - 1  # a Z beyond this, 21 km from the survey's level, is cut to it and has no height
NO_HEIGHT = -(2**31)

BlockKey = tuple[int, int]


class Box(NamedTuple):
    """An upright rectangle in ticks, edges included."""

    west: float
    south: float
    east: float
    north: float

    @classmethod
    def of_blocks(cls, first: BlockKey, last: BlockKey) -> "Box":
        return cls(first[0] * BLOCK, first[1] * BLOCK, (last[0] + 1) * BLOCK - 1, (last[1] + 1) * BLOCK - 1)

    @classmethod
    def around(cls, boxes: "np.ndarray | list[Box]") -> "Box":
        table = np.asarray(boxes, float)
        return cls(*np.nanmin(table[:, :2], axis=0).tolist(), *np.nanmax(table[:, 2:], axis=0).tolist())

    def grown(self, margin: float) -> "Box":
        return Box(self.west - margin, self.south - margin, self.east + margin, self.north + margin)

    def snapped(self) -> "Box":
        """The box of all blocks that this one touches."""
        west, south, east, north = (int(edge // BLOCK) for edge in self)
        return Box.of_blocks((west, south), (east, north))

    def holds(self, other: "Box") -> bool:
        return self.west <= other.west <= other.east <= self.east and (
            self.south <= other.south <= other.north <= self.north
        )

    def describe(self, unit: float) -> str:
        """In map coordinates, for messages. `unit` is the map unit in metres."""
        west, south, east, north = (edge / TICKS / unit for edge in self)
        return f"x {west:.0f} to {east:.0f}, y {south:.0f} to {north:.0f}"


@kernel
def group_by(labels: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Counting sort: `order[offsets[k]:offsets[k + 1]]` are the positions of label k."""
    offsets = np.zeros(count + 2, np.int64)
    for label in labels:
        offsets[np.uint32(label + 2)] += 1
    for k in range(2, count + 2):
        offsets[k] += offsets[k - 1]
    order = np.empty(len(labels), np.int32)
    for position in range(len(labels)):
        slot = np.uint32(labels[position] + 1)
        order[np.uint64(offsets[slot])] = position
        offsets[slot] += 1
    return offsets[: count + 1], order
