"""The points of many zones, as every metric set receives them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from landecho.cloud.points import Points, chosen_returns, concatenate, take
from landecho.geo.lattice import NO_HEIGHT, TICKS
from landecho.kernel import kernel


class Members(NamedTuple):
    """Zone k holds the points at `indices[offsets[k]:offsets[k + 1]]`. Overlapping zones share points."""

    offsets: np.ndarray
    indices: np.ndarray
    points: Points

    def of_zones(self, zones: np.ndarray) -> "Members":
        """Only these zones, in this order."""
        sizes = self.offsets[zones + 1] - self.offsets[zones]
        offsets = np.concatenate([[0], np.cumsum(sizes)])
        positions = np.repeat(self.offsets[zones] - offsets[:-1], sizes)
        positions += np.arange(offsets[-1])
        return Members(offsets, self.indices.take(positions), self.points)

    def where(self, chosen: np.ndarray) -> "Members":
        """The same zones with only the chosen points."""
        return Members(*_where(self.offsets, self.indices, chosen), self.points)

    def compact(self) -> "Members":
        """With a copy of just the points in use."""
        return Members(self.offsets, np.arange(len(self.indices), dtype=np.int32), take(self.points, self.indices))

    @classmethod
    def merge(cls, parts: Sequence["Members"], zone_of: np.ndarray) -> "Members":
        """Unite compact parts. `zone_of` numbers their zones, part after part; those with one number become one."""
        offsets = np.concatenate([[0], np.cumsum(np.concatenate([np.diff(part.offsets) for part in parts]))])
        joined = cls(offsets, np.arange(offsets[-1], dtype=np.int32), concatenate([part.points for part in parts]))
        ordered = joined.of_zones(np.argsort(zone_of))
        return ordered._replace(offsets=ordered.offsets[np.concatenate([[0], np.cumsum(np.bincount(zone_of))])])


@kernel
def _where(offsets: np.ndarray, indices: np.ndarray, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    ends, kept, count = np.zeros(len(offsets), np.int64), np.empty(len(indices) + 1, np.int32), 0
    for zone in range(len(offsets) - 1):
        for member in range(np.uint64(offsets[zone]), np.uint64(offsets[zone + 1])):
            kept[np.uint64(count)] = indices[member]
            count += chosen[np.uint32(indices[member])]
        ends[zone + 1] = count
    return ends, kept[:count]


class Selection(NamedTuple):
    """The returns that a metric set looks at. Floor and ceiling are metres."""

    returns: str = "all"
    floor: float | None = None
    ceiling: float | None = None

    def mask(self, points: Points) -> np.ndarray:
        """The chosen returns that have a height above the floor and not above the ceiling."""
        height = points["height"]
        chosen = chosen_returns(points, self.returns)
        chosen &= height > (NO_HEIGHT if self.floor is None else round(self.floor * TICKS))
        if self.ceiling is not None:
            chosen &= height <= round(self.ceiling * TICKS)
        return chosen
