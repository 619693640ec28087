"""Flight lines: points with one source id, and no long pause between them.

A `moment` is a source id and a whole second in one number. A line is a run of moments, so the runs that blocks find by
themselves join up to the same lines however a survey is cut.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np

from landecho.cloud.points import Points

LINE_FIELDS = ("point_source_id", "gps_time")
_PAUSE = 20  # seconds; a turn takes longer
_BITS, _MIDDLE = 40, 2**39


def moments_of(points: Points, ids_per_line: int) -> np.ndarray:
    """`ids_per_line` is 10 where the id's last digit is the channel."""
    ids = (points["point_source_id"] // ids_per_line).astype(np.int64)
    return (ids << _BITS) + np.floor(points["gps_time"]).astype(np.int64) + _MIDDLE


class Lines(NamedTuple):
    """The first and last moment of each, ascending."""

    first: np.ndarray
    last: np.ndarray

    @classmethod
    def joining(cls, first: np.ndarray, last: np.ndarray) -> "Lines":
        """From spans that may overlap, in any order."""
        order = np.argsort(first)
        first, last = first[order], np.maximum.accumulate(last[order])
        starts = np.flatnonzero(np.append(True, first[1:] - last[:-1] > _PAUSE))
        return cls(first[starts], last[np.append(starts[1:], len(first)) - 1])

    @classmethod
    def among(cls, moments: np.ndarray) -> "Lines":
        distinct = np.unique(moments[_changes(moments)])
        return cls.joining(distinct, distinct)

    @classmethod
    def merged(cls, parts: list["Lines"]) -> "Lines":
        return cls.joining(*map(np.concatenate, zip(*parts, strict=True)))

    @property
    def size(self) -> int:
        return len(self.first)

    @property
    def ids(self) -> np.ndarray:
        return self.first >> _BITS

    @property
    def seconds(self) -> np.ndarray:
        """A row for each line: a time at or before its first point, and one after its last."""
        return np.column_stack([self.first, self.last + 1]) - (self.ids[:, None] << _BITS) - float(_MIDDLE)

    @property
    def names(self) -> list[str]:
        """The source id, and where lines share one, their order in time: 7, 8_1, 8_2."""
        ids = self.ids
        sharing, turns = Counter(ids.tolist()), np.arange(1, self.size + 1) - np.searchsorted(ids, ids)
        return [f"{each}_{turn}" if sharing[each] > 1 else str(each) for each, turn in zip(ids, turns, strict=True)]

    def of(self, moments: np.ndarray) -> np.ndarray:
        """The number of each moment's line."""
        changes = _changes(moments)
        numbers = np.maximum(np.searchsorted(self.first, moments[changes], side="right") - 1, 0)
        return np.repeat(numbers.astype(np.int32), np.diff(changes, append=len(moments)))


def _changes(moments: np.ndarray) -> np.ndarray:
    """Points mostly come in the order of their recording, so few differ from the one before."""
    return np.flatnonzero(np.append(True, moments[1:] != moments[:-1])[: len(moments)])
