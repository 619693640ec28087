"""What the engine asks of a task, and what it hands to one."""

from collections.abc import Hashable
from typing import Any, NamedTuple, Protocol

import numpy as np

from landecho.cloud.points import Around, Points, take
from landecho.engine.store import Pile
from landecho.geo.lattice import BLOCK, BlockKey, Box

Counts = dict[str, int]


class Choice(NamedTuple):
    """What a task wants of a batch of decoded points."""

    own: np.ndarray  # the points that it works on
    shared: np.ndarray | None  # the points whose x, y and z it needs in the margin as well
    counts: Counts
    rim: np.ndarray | None = None  # the points that neighbouring blocks need with all their fields


class Block(NamedTuple):
    """Coordinates are ticks from the block's south-west corner. Point order is arbitrary."""

    key: BlockKey
    pieces: list[Points]
    around: Around  # the shared points of this block and its neighbours
    whole_margin: bool  # false when files in the margin, but far from the areas of interest, were left unread
    rim: Around = ()  # those of its neighbours

    def beyond(self, margin: int) -> list[Points]:
        """The neighbours' rim points within `margin` of this block, counted from its corner."""
        pieces = []
        for piece, east, north in self.rim:
            x, y = piece["x"] + np.int32(east), piece["y"] + np.int32(north)
            near = (np.minimum(x, y) >= -margin) & (np.maximum(x, y) < BLOCK + margin)
            pieces.append(take(piece | {"x": x, "y": y}, np.flatnonzero(near)))
        return pieces


class Outcome(NamedTuple):
    """`parts` go to gatherings: zones or files that span blocks, each with the box that all its parts come from."""

    result: Any
    parts: dict[Hashable, tuple[Box, Any]]
    counts: Counts


class Gathering(NamedTuple):
    key: Hashable
    parts: Pile
    records: Pile  # for a task that rewrites: the decoded records of the file whose number is the key


class MarginNeededError(Exception):
    """A task met a block without its whole margin, and cannot do without."""


class Stage(Protocol):
    """A step that changes attributes before the task sees them. Pure and picklable, like a task."""

    @property
    def attributes(self) -> tuple[str, ...]: ...

    @property
    def margin(self) -> int:
        """In ticks: what it cannot do without. It gets the shared points of whole neighbouring blocks."""

    def tally(self, points: Points) -> Counts:
        """Anything to be counted in each batch as it is decoded."""
        return {}

    def share(self, points: Points) -> Points:
        """The x, y and z that are needed of these points as a margin."""

    def apply(self, block: Block) -> tuple[Points, Counts]:
        """All the block's points, changed."""


class BlockTask(Protocol):
    """Pure and picklable: its methods depend on their arguments alone."""

    @property
    def attributes(self) -> tuple[str, ...]:
        """What `choose` looks at."""

    @property
    def fields(self) -> tuple[str, ...]:
        """What blocks hold besides x, y and z: some of `attributes`, and `file` and `position` for rewriting."""

    @property
    def margin(self) -> int:
        """In ticks, at most one block."""

    @property
    def usual_margin(self) -> int:
        """What is enough almost everywhere. Files farther than this from all areas of interest are read on demand."""

    def choose(self, points: Points) -> Choice: ...

    def run(self, block: Block) -> Outcome: ...

    def gather(self, gathering: Gathering) -> Any:
        """Only a task whose outcomes have parts needs this."""
        return None
