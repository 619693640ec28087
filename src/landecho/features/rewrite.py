"""The task that gives every point of every file new values, and hands each file on when it is complete."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol, cast

import numpy as np

from landecho.cloud.points import Points, concatenate, near_the_edge, take
from landecho.cloud.terrain import rounded_heights
from landecho.engine.tasks import Block, Choice, Counts, Gathering, Outcome
from landecho.features.heights import Heights, HeightsTask
from landecho.formats.extra_bytes import ExtraField
from landecho.formats.las import CloudFile
from landecho.geo.lattice import NO_HEIGHT, Box, group_by

Finish = Callable[[CloudFile, Iterator[np.ndarray], Points], Any]


class PointFields(Protocol):
    """New values for each point. Pure and picklable, like a task."""

    @property
    def extra(self) -> tuple[ExtraField, ...]:
        """The fields to add to the files."""

    @property
    def attributes(self) -> tuple[str, ...]:
        """What `values` looks at besides x, y and z."""

    @property
    def margin(self) -> int:
        """In ticks: how far `values` looks with `block.beyond`."""

    def values(self, block: Block, points: Points) -> tuple[Points, Counts]:
        """For all the block's `points`: each of `extra`, and any LAS attribute to replace, such as `classification`."""


@dataclass(frozen=True)
class Rewrite(HeightsTask):
    """`finish` gets a file, its raw records in batches, and its new values by name. What it returns is the result.

    `column` is `height`, in ticks, or an attribute that the stages before this task have changed, or None.
    """

    files: tuple[CloudFile, ...]
    column: str | None
    heights: Heights
    finish: Finish
    added: PointFields | None = None

    @property
    def attributes(self) -> tuple[str, ...]:
        return ("classification", "withheld", *(self.added.attributes if self.added else ()))

    @property
    def fields(self) -> tuple[str, ...]:
        changed = [self.column] if self.column and self.column != "height" else []
        return ("file", "position", *changed, *(self.added.attributes if self.added else ()))

    @property
    def rim(self) -> int:
        return self.added.margin if self.added else 0

    def choose(self, points: Points) -> Choice:
        rim = near_the_edge(points, self.rim) if self.rim else None
        return Choice(np.ones(len(points["withheld"]), bool), *self.heights.ground(points), rim)

    def run(self, block: Block) -> Outcome:
        points, counts = concatenate(block.pieces), self.heights.check(block)
        elevation = self.heights.elevation(block, points["x"], points["y"]) if self.column == "height" else None
        new = {self.column: points[self.column]} if self.column and elevation is None else {}
        if self.added:
            added, more = self.added.values(block, points)
            new, counts = new | added, counts | more
        parts: dict[Hashable, tuple[Box, Any]] = {}
        offsets, order = group_by(points["file"], len(self.files))
        for number in np.flatnonzero(np.diff(offsets)).tolist():
            file, own = self.files[number], order[offsets[number] : offsets[number + 1]].astype(np.intp)
            values = take(new, own)
            if elevation is not None:
                values["height"] = rounded_heights(points["z"].take(own), elevation.take(own), file.z_resolution)
                counts["no_height"] = counts.get("no_height", 0) + int(np.count_nonzero(values["height"] == NO_HEIGHT))
            parts[number] = file.box, (points["position"].take(own), values)
        return Outcome(None, parts, counts)

    def gather(self, gathering: Gathering) -> Any:
        file, values = self.files[cast(int, gathering.key)], {}
        for positions, part in gathering.parts.drain():
            for name, column in part.items():
                if name not in values:
                    values[name] = np.zeros(file.count, column.dtype)
                values[name][positions] = column
        return self.finish(file, gathering.records.drain(), values)
