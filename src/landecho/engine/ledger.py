"""What a sweep has done and what is left: after a round, and after an earlier run that was stopped."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from typing import Any, NamedTuple

from landecho.engine.journal import Journal
from landecho.engine.store import Results
from landecho.engine.tasks import Counts
from landecho.geo.boxes import BoxIndex
from landecho.geo.lattice import BlockKey, Box


class FileRead(NamedTuple):
    stamp: str
    counts: Counts
    blocks: list[BlockKey]  # that it has points in
    strays: list[BlockKey]  # the blocks outside its bounds, whose points were held back


class BlockRun(NamedTuple):
    level: int  # of a stage, or of the task after the stages
    key: BlockKey
    counts: Counts
    feeds: list[Hashable]


class Gathered(NamedTuple):
    key: Hashable
    box: Box


class MarginMissed(NamedTuple):
    key: BlockKey


class _Inputs(NamedTuple):
    """A round starts. Holes count as inputs, as they hide other files' points."""

    files: dict[str, Box]
    holes: list[Box]


class Ledger:
    """Entries replace those with their key. Replaying the journal's gives the state that they had led to."""

    def __init__(self, results: Results, journal: Journal | None, margin: int) -> None:
        self.results, self._journal, self._margin = results, journal, margin
        self.boxes: dict[str, Box] = {}  # of the files, widened to hold their strays
        self.files: dict[str, FileRead] = {}
        self.gathered: dict[Hashable, Box] = {}
        self.needing_margin: set[BlockKey] = set()
        self._blocks: dict[tuple[int, BlockKey], BlockRun] = {}
        self._inputs = _Inputs({}, [])
        self._changed: list[Box] = []
        self._missed: list[Box] = []
        for entry, result in journal.earlier() if journal else ():
            self._apply(entry, result)

    @property
    def counts(self) -> Counter[str]:
        total: Counter[str] = Counter()
        for entries in (self.files, self._blocks):
            for entry in entries.values():
                total.update(entry.counts)
        return +total

    def add(self, entry: Any, result: Any = None) -> None:
        self._apply(entry, self._journal.add(entry, result) if self._journal else result)

    def start_round(self, files: dict[str, Box], holes: list[Box]) -> None:
        """Forget whatever was computed near points that were missing, or in a file that has changed since."""
        if (inputs := _Inputs(files, holes)) != self._inputs or self._changed or self._missed:
            self.add(inputs)

    def pending(self, planned: list[str], last_level: Callable[[BlockKey], int | None]) -> list[Box]:
        """`last_level` is the last that a block is wanted at. A block is run again if what it fed is unfinished."""
        keys = {key for stamp in planned if stamp in self.files for key in self.files[stamp].blocks}
        unread = [self.boxes[stamp].snapped() for stamp in planned if stamp not in self.files]
        return unread + [Box.of_blocks(key, key) for key in keys if not self._is_done(last_level(key), key)]

    def _is_done(self, level: int | None, key: BlockKey) -> bool:
        if level is None:
            return True
        return (block := self._blocks.get((level, key))) is not None and all(map(self.gathered.get, block.feeds))

    def _apply(self, entry: Any, result: Any) -> None:
        if isinstance(entry, FileRead):
            self.files[entry.stamp] = entry
            if strays := [Box.of_blocks(key, key) for key in entry.strays]:
                self.boxes[entry.stamp] = Box.around([self.boxes[entry.stamp], *strays])
                self._changed += strays
        elif isinstance(entry, BlockRun):
            self._blocks[entry.level, entry.key] = entry
            if result is not None:
                self.results.put(("block", entry.key), Box.of_blocks(entry.key, entry.key), result)
        elif isinstance(entry, Gathered):
            self.gathered[entry.key] = entry.box
            self.results.put(("gathering", entry.key), entry.box, result)
        elif isinstance(entry, MarginMissed):
            self.needing_margin.add(entry.key)
            self._missed.append(Box.of_blocks(entry.key, entry.key))
        elif isinstance(entry, _Inputs):
            self._forget([*self._changed, *self._differences(entry)])
            self._inputs, self._changed, self._missed = entry, [], []

    def _differences(self, new: _Inputs) -> Iterator[Box]:
        holes = BoxIndex(changed := list(set(new.holes) ^ set(self._inputs.holes)))
        yield from changed
        yield from (self.boxes[stamp] for stamp in self.boxes.keys() - new.files.keys())
        yield from (new.files[stamp] for stamp in new.files.keys() - self.boxes.keys())
        self.boxes = {stamp: self.boxes.get(stamp, box) for stamp, box in new.files.items()}
        self.files = {
            stamp: file
            for stamp, file in self.files.items()
            if stamp in self.boxes and not (changed and holes.touches(self.boxes[stamp]))
        }

    def _forget(self, changed: list[Box]) -> None:
        stale = [box.snapped().grown(self._margin) for box in changed] if self._blocks else []
        blocks, gatherings = list(self._blocks), list(self.gathered)
        for position in BoxIndex(stale).touched_among([Box.of_blocks(key, key) for _, key in blocks]):
            del self._blocks[blocks[position]]
            self.results.drop(("block", blocks[position][1]))
        for position in BoxIndex(stale + self._missed).touched_among(list(self.gathered.values())):
            del self.gathered[gatherings[position]]
            self.results.drop(("gathering", gatherings[position]))
