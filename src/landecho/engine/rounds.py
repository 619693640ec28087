"""One round of a sweep: decode each file once, deal its points to blocks, and run each block when it is complete."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple, cast

import numpy as np

from landecho.engine.deal import Batch, Hands, Line
from landecho.engine.ledger import BlockRun, FileRead, Gathered, MarginMissed
from landecho.engine.limits import Room
from landecho.engine.plan import Plan, Scope
from landecho.engine.run import Run
from landecho.engine.tasks import Block, BlockTask, Gathering, MarginNeededError, Outcome
from landecho.engine.waiting import Waiting
from landecho.errors import DamagedError
from landecho.formats.las import LAZ_CHUNK, CloudFile
from landecho.geo.boxes import BoxIndex
from landecho.geo.lattice import BlockKey, Box

Report = Callable[[Any, Any], None]  # takes an entry for the ledger, and its result


class Listed(NamedTuple):
    file: CloudFile
    stamp: str  # names it in the ledger, in any run
    box: Box


class FileDamaged(NamedTuple):
    number: int
    fault: str


@dataclass(frozen=True)
class Assignment:
    """All that a round needs, here or on another machine. With a `region`, only the blocks in it are run."""

    files: dict[int, Listed]
    scope: Scope
    holes: list[Box]
    gathered: dict[Hashable, Box]  # in earlier rounds
    skip_damaged: bool
    region: Box | None = None

    @cached_property
    def plan(self) -> Plan:
        return Plan({number: each.box for number, each in self.files.items()}, self.scope)

    @property
    def points(self) -> int:
        return sum(self.files[number].file.count for number in self.plan.files)

    def name_of(self, gathering: Hashable) -> Hashable:
        """A file's number changes when others come or go."""
        return self.files[cast(int, gathering)].stamp if self.scope.line.rewrites else gathering


def batch_size(run: Run) -> int:
    """The decoder has threads of its own, and takes one for each chunk in the batch."""
    return LAZ_CHUNK * run.workers * (4 if run.workers == 1 or run.workers >= run.cores else 1)


class Round:
    """A pipeline of generators. The calling thread decodes and keeps the books, while workers deal, run and gather."""

    def __init__(self, work: Assignment, run: Run, report: Report) -> None:
        self.work, self.line, self.plan, self.run, self.report = work, work.scope.line, work.plan, run, report
        self.crossing: dict[Hashable, tuple[Box, list[Any]]] = {}  # the parts of gatherings that leave the region
        self._store, self._holes, self._room = run.store(), BoxIndex(work.holes), Room(run.memory_asked)
        self._due: dict[Hashable, tuple[int, Box]] = {}
        self._damaged: set[Hashable] = set()

    def play(self, advance: Callable[[int], None]) -> None:
        self._room.check_headers(self.work.files[number].file for number in self.plan.files)
        arrivals = self._checked(self.run.map(partial(_deal, self.line), self._batches(advance)))
        for level in range(len(self.line.stages)):
            blocks = Waiting(self.plan, self._store, level).blocks(arrivals)
            arrivals = self._counted(level, self.run.map(partial(_pass_on, self.line, level), blocks))
        blocks = Waiting(self.plan, self._store, len(self.line.stages)).blocks(arrivals)
        outcomes = self.run.map(partial(_run, self.line.task), blocks)
        for key, box, result in self.run.map(partial(_gather, self.line.task), self._gatherings(outcomes)):
            self.report(Gathered(self.work.name_of(key), box), result)

    def _batches(self, advance: Callable[[int], None]) -> Iterator[tuple[int, Batch | FileDamaged | None]]:
        """None ends a file."""
        size, fields = batch_size(self.run), None if self.line.rewrites else self.line.decoded
        for step, number in enumerate(self.plan.files):
            (file, _, box), start = self.work.files[number], 0
            keep = self.line.rewrites and self._opens(number, box.snapped())
            holes = self._holes.boxes[self._holes.touching(box)] if self.work.holes else ()
            try:
                for records in file.batches(size, parallel=self.run.workers > 1, fields=fields):
                    if keep:
                        self._store.add(("records", number), records)
                    if len(shown := _outside(holes, records, file.to_ticks)):
                        yield step, Batch(number, start, file.to_ticks, shown, file.point_format, file.channel_code)
                    start += len(records)
                    advance(len(records))
                yield step, None
            except DamagedError as error:
                if not self.work.skip_damaged:
                    raise
                yield step, FileDamaged(number, str(error))

    def _checked(self, dealt: Iterator[tuple[int, Hands | FileDamaged | None]]) -> Iterator[tuple[int, Hands]]:
        """Sum up each file, and hold back what lies outside its bounds for the next round."""
        counts: Counter[str] = Counter()
        keys: dict[str, set[BlockKey]] = defaultdict(set)
        for step, hands in dealt:
            listed = self.work.files[self.plan.files[step]]
            if isinstance(hands, Hands):
                counts.update(hands.counts)
                keys["own"].update(hands.own)
                planned = listed.box.snapped()
                for pieces in hands.by_kind.values():
                    for key in [key for key in pieces if not planned.holds(Box.of_blocks(key, key))]:
                        keys["strays"].add(key)
                        del pieces[key]
                self._room.add(listed.file, hands.own)
                yield step, hands
                continue
            if hands and self.line.rewrites:
                self._damaged.add(hands.number)
            self.report(hands or FileRead(listed.stamp, dict(counts), list(keys["own"]), list(keys["strays"])), None)
            counts, keys = Counter(), defaultdict(set)
            yield step + 1, Hands({}, {}, {}, {})  # so that what waited for this file need not wait for the next

    def _counted(self, level: int, passed: Iterator[tuple[int, BlockKey, Hands]]) -> Iterator[tuple[int, Hands]]:
        for step, key, hands in passed:
            if self.work.scope.holds(Box.of_blocks(key, key)):  # a mere margin may lack its own neighbours
                self.report(BlockRun(level, key, hands.counts, []), None)
                if key not in hands.own:
                    self.report(BlockRun(level + 1, key, {}, []), None)
            yield step, hands

    def _opens(self, key: Hashable, box: Box) -> bool:
        """Whether a gathering is this round's to finish."""
        if self.work.name_of(key) in self.work.gathered or (self.work.region and not self.work.region.holds(box)):
            return False
        if key not in self._due:
            self._due[key] = self.plan.last_step(box.grown(self.plan.margin)), box
        return True

    def _gatherings(self, outcomes: Iterator[tuple[int, BlockKey, Outcome | None]]) -> Iterator[tuple[Box, Gathering]]:
        current = 0
        for step, key, outcome in outcomes:
            if step > current:
                current = step
                yield from self._gatherings_before(step)
            if outcome is None:
                self.report(MarginMissed(key), None)
                continue
            feeds = list(map(self.work.name_of, outcome.parts))
            self.report(BlockRun(len(self.line.stages), key, outcome.counts, feeds), outcome.result)
            for gathering, (box, part) in outcome.parts.items():
                box = (self.work.files[cast(int, gathering)].box if self.line.rewrites else box).snapped()
                if self._opens(gathering, box):
                    self._store.add(("parts", gathering), part)
                elif self.work.name_of(gathering) not in self.work.gathered:
                    self.crossing.setdefault(gathering, (box, []))[1].append(part)
        yield from self._gatherings_before(len(self.plan.files))

    def _gatherings_before(self, step: int) -> Iterator[tuple[Box, Gathering]]:
        for key in [key for key, (due, _) in self._due.items() if due < step]:
            _, box = self._due.pop(key)
            gathering = Gathering(key, self._store.pop(("parts", key)), self._store.pop(("records", key)))
            if key not in self._damaged:
                yield box, gathering


def _outside(holes: Any, records: np.ndarray, to_ticks: np.ndarray) -> np.ndarray:
    """Where a strip or a channel is missing, the rest of the points would give wrong values that look right."""
    for west, south, east, north in holes:
        x, y = (records[axis] * to_ticks[0, k] + to_ticks[1, k] for k, axis in enumerate("XY"))
        records = records[(x < west) | (x > east) | (y < south) | (y > north)]
    return records


def _deal(line: Line, work: tuple[int, Batch | FileDamaged | None]) -> tuple[int, Hands | FileDamaged | None]:
    step, batch = work
    return step, line.deal(batch) if isinstance(batch, Batch) else batch


def _pass_on(line: Line, level: int, work: tuple[int, Block]) -> tuple[int, BlockKey, Hands]:
    step, block = work
    return step, block.key, line.pass_on(level, block)


def _run(task: BlockTask, work: tuple[int, Block]) -> tuple[int, BlockKey, Outcome | None]:
    step, block = work
    try:
        return step, block.key, task.run(block)
    except MarginNeededError:
        return step, block.key, None


def _gather(task: BlockTask, work: tuple[Box, Gathering]) -> tuple[Hashable, Box, Any]:
    box, gathering = work
    return gathering.key, box, task.gather(gathering)
