"""The task that gives every point of every file its height, and hands each file on when it is complete."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from landecho.cloud.points import Points, concatenate
from landecho.cloud.terrain import rounded_heights
from landecho.engine.tasks import Block, Choice, Gathering, Outcome
from landecho.features.heights import Heights
from landecho.formats.las import CloudFile
from landecho.geo.lattice import NO_HEIGHT, Box

Finish = Callable[[CloudFile, Iterator[np.ndarray], np.ndarray], Any]


@dataclass(frozen=True)
class Normalize:
    """`finish` gets a file, its raw records in batches, and its heights in ticks. What it returns is the result."""

    files: tuple[CloudFile, ...]
    heights: Heights
    finish: Finish
    attributes = ("classification", "withheld")
    fields = ("file", "position")

    @property
    def margin(self) -> int:
        return self.heights.margin

    @property
    def usual_margin(self) -> int:
        return self.heights.margin

    def choose(self, points: Points) -> Choice:
        ground, counts = self.heights.ground(points)
        return Choice(np.ones(len(points["withheld"]), bool), ground, counts)

    def run(self, block: Block) -> Outcome:
        points = concatenate([{axis: piece[axis] for axis in "xy"} for piece in block.pieces])
        elevations = np.split(
            self.heights.elevation(block, **points), np.cumsum([len(piece["x"]) for piece in block.pieces])
        )
        parts: dict[Hashable, tuple[Box, Any]] = {}
        missing = 0
        for piece, elevation in zip(block.pieces, elevations, strict=False):
            number = int(piece["file"][0])
            heights = rounded_heights(piece["z"], elevation, self.files[number].z_resolution)
            parts.setdefault(number, (self.files[number].box, []))[1].append((piece["position"], heights))
            missing += int(np.count_nonzero(heights == NO_HEIGHT))
        return Outcome(None, parts, {"no_height": missing})

    def gather(self, gathering: Gathering) -> Any:
        file = self.files[cast(int, gathering.key)]
        heights = np.full(file.count, NO_HEIGHT, np.int32)
        for part in gathering.parts.drain():
            for positions, values in part:
                heights[positions] = values
        return self.finish(file, gathering.records.drain(), heights)
