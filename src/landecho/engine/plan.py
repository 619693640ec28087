"""Which files a round reads, in which order, and when each place has all its points."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from landecho.engine.deal import Line
from landecho.geo.boxes import BoxIndex
from landecho.geo.lattice import BLOCK, BlockKey, Box


@dataclass(frozen=True)
class Scope:
    """`areas` are the job's places of interest, and `part` what this round does of them. None is everywhere."""

    line: Line
    areas: BoxIndex | None
    part: BoxIndex | None = None
    needing_margin: tuple[Box, ...] = ()  # blocks for which the usual margin was not enough

    @cached_property
    def margins(self) -> list[int]:
        """Of each stage and of the task. Any margin at all means waiting for the neighbouring blocks."""
        return [
            BLOCK if margin else 0 for margin in (*(each.margin for each in self.line.stages), self.line.task.margin)
        ]

    @property
    def reach(self) -> int:
        """How far from a block the points lie that can change its result."""
        return min(sum(stage.margin for stage in self.line.stages) + self.line.task.margin, sum(self.margins))

    def reads(self, boxes: np.ndarray) -> np.ndarray:
        """Which of the files with these boxes are read."""

        def near(places: BoxIndex | None, reach: int) -> np.ndarray:
            everything = np.arange(len(boxes))
            grown = boxes + np.array([-reach, -reach, reach, reach])
            return np.isin(everything, everything if places is None else places.touched_among(grown))

        usual = sum(stage.margin for stage in self.line.stages) + self.line.task.usual_margin
        planned = near(self.areas, usual) & near(self.part, self.reach)
        return planned | near(BoxIndex(self.needing_margin), self.reach)

    def wants(self, box: Box) -> bool:
        return (self.areas is None or self.areas.touches(box)) and self.holds(box)

    def holds(self, box: Box) -> bool:
        return self.part is None or self.part.touches(box)

    def last_level(self, key: BlockKey) -> int | None:
        """The last stage, or the task, that a block goes through. Near the areas, it may only serve as a margin."""
        for level in reversed(range(len(self.margins))):
            if self.areas is None or self.areas.touches(Box.of_blocks(key, key).grown(sum(self.margins[level + 1 :]))):
                return level
        return None


class Plan:
    """Files are read one a step."""

    def __init__(self, boxes: Mapping[int, Box], scope: Scope) -> None:
        self.margins, self.margin, self.wants = scope.margins, sum(scope.margins), scope.wants
        self._reach, table = scope.reach, np.reshape(list(boxes.values()), (-1, 4))
        is_read = scope.reads(table)
        # Sweeping along the longer side keeps the front of waiting blocks short.
        whole = Box.around(table[is_read] if is_read.any() else np.zeros((1, 4)))
        along = int(whole.north - whole.south > whole.east - whole.west)
        read = np.array(list(boxes), int)[is_read].tolist()
        self.files = sorted(read, key=lambda file: (boxes[file][along] // BLOCK, boxes[file][1 - along]))
        self._read, self._unread = BoxIndex([boxes[file] for file in self.files]), BoxIndex(table[~is_read])

    def last_step(self, box: Box) -> int:
        """The step after which all the points in `box` have been read."""
        return int(self._read.touching(box).max(initial=0))

    def reads_all_around(self, box: Box) -> bool:
        return not self._unread.touches(box.grown(self._reach))
