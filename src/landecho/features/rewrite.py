"""The task that gives every point of every file a new value, and hands each file on when it is complete."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from landecho.cloud.points import Points, concatenate
from landecho.cloud.terrain import rounded_heights
from landecho.engine.tasks import Block, Choice, Gathering, Outcome
from landecho.features.heights import Heights, HeightsTask
from landecho.formats.las import CloudFile
from landecho.geo.lattice import NO_HEIGHT, Box, group_by

Finish = Callable[[CloudFile, Iterator[np.ndarray], np.ndarray], Any]


@dataclass(frozen=True)
class Rewrite(HeightsTask):
    """`finish` gets a file, its raw records in batches, and the values of `column`. What it returns is the result.

    `column` is `height`, in ticks, or an attribute that the stages before this task have changed.
    """

    files: tuple[CloudFile, ...]
    column: str
    heights: Heights
    finish: Finish
    attributes = ("classification", "withheld")

    @property
    def fields(self) -> tuple[str, ...]:
        return ("file", "position") if self.column == "height" else ("file", "position", self.column)

    def choose(self, points: Points) -> Choice:
        return Choice(np.ones(len(points["withheld"]), bool), *self.heights.ground(points))

    def run(self, block: Block) -> Outcome:
        points, counts = concatenate(block.pieces), self.heights.check(block)
        elevation = self.heights.elevation(block, points["x"], points["y"]) if self.column == "height" else None
        parts: dict[Hashable, tuple[Box, Any]] = {}
        offsets, order = group_by(points["file"], len(self.files))
        for number in np.flatnonzero(np.diff(offsets)).tolist():
            file, own = self.files[number], order[offsets[number] : offsets[number + 1]].astype(np.intp)
            if elevation is None:
                values = points[self.column].take(own)
            else:
                values = rounded_heights(points["z"].take(own), elevation.take(own), file.z_resolution)
                counts["no_height"] = counts.get("no_height", 0) + int(np.count_nonzero(values == NO_HEIGHT))
            parts[number] = file.box, (points["position"].take(own), values)
        return Outcome(None, parts, counts)

    def gather(self, gathering: Gathering) -> Any:
        file = self.files[cast(int, gathering.key)]
        values = np.zeros(file.count, np.int32 if self.column == "height" else np.uint8)
        for positions, part in gathering.parts.drain():
            values[positions] = part
        return self.finish(file, gathering.records.drain(), values)
