"""One pass over a survey: decode each file once, deal its points to blocks, and run each block when it is complete."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple, cast

from landecho.engine.deal import Adjustment, Batch, Hands, Line
from landecho.engine.plan import Plan
from landecho.engine.run import Run
from landecho.engine.store import Results
from landecho.engine.tasks import Block, BlockTask, Counts, Gathering, MarginNeededError, Outcome, Stage
from landecho.engine.waiting import Waiting
from landecho.formats.las import LAZ_CHUNK
from landecho.formats.survey import Survey
from landecho.geo.boxes import BoxIndex
from landecho.geo.lattice import BlockKey, Box


class Swept(NamedTuple):
    results: Results
    counts: Counter[str]


def sweep(
    survey: Survey,
    task: BlockTask,
    run: Run,
    *,
    title: str,
    stages: Sequence[Stage] = (),
    areas: BoxIndex | None = None,
    adjustment: Adjustment | None = None,
) -> Swept:
    """Run the `stages` and then `task` on every block that has points and touches `areas`.

    Headers are only a plan. Where points turn up outside a file's bounds, or a task needs more margin than was read,
    a further round redoes those blocks and the gatherings that they feed.
    """
    state = _State(survey, Line(tuple(stages), task, adjustment), run)
    margins = [*(stage.margin for stage in stages), task.margin]
    plan, stale = Plan(state.boxes, margins, areas, sum(margins[:-1]) + task.usual_margin), None
    while True:
        with run.messages.progress(title, sum(survey.files[file].count for file in plan.files)) as advance:
            redo = [box for box in _Round(state, plan, stale, advance).play() if areas is None or areas.touches(box)]
        if not redo:
            return Swept(state.results, sum(map(Counter, state.counts.values()), Counter()))
        stale = BoxIndex(redo)
        redo += [box for box in state.gatherings.values() if stale.touches(box)]
        plan = Plan(state.boxes, margins, BoxIndex(redo), plan.margin)


def batch_size(run: Run) -> int:
    """The decoder has threads of its own, and takes one for each chunk in the batch."""
    return LAZ_CHUNK * run.workers * (4 if run.workers == 1 or run.workers >= run.cores else 1)


class _State:
    """What outlasts a round. Everything is keyed, so that work done again replaces its first outcome."""

    def __init__(self, survey: Survey, line: Line, run: Run) -> None:
        self.survey, self.line, self.run, self.results = survey, line, run, run.results()
        self.boxes = [file.box for file in survey.files]
        self.gatherings: dict[Hashable, Box] = {}
        self.counts: dict[Hashable, Counts] = {}


class _Round:
    """A pipeline of generators. The calling thread decodes and keeps the books, while workers deal, run and gather."""

    def __init__(self, state: _State, plan: Plan, stale: BoxIndex | None, advance: Callable[[int], None]) -> None:
        self.state, self.line, self.run, self.plan = state, state.line, state.run, plan
        self.stale, self.advance, self.store = stale, advance, state.run.store()
        self.rewrites = "position" in self.line.task.fields
        self.redo: list[Box] = []
        self.gatherings_due: dict[Hashable, int] = {}

    def play(self) -> list[Box]:
        """Returns the places that must be done again."""
        arrivals = self._checked(self.run.map(partial(_deal, self.line), self._batches()))
        for level in range(len(self.line.stages)):
            blocks = Waiting(self.plan, self.store, level).blocks(arrivals)
            arrivals = self._counted(level, self.run.map(partial(_pass_on, self.line, level), blocks))
        blocks = Waiting(self.plan, self.store, len(self.line.stages)).blocks(arrivals)
        outcomes = self.run.map(partial(_run, self.line.task), blocks)
        for key, result in self.run.map(partial(_gather, self.line.task), self._gatherings(outcomes)):
            self.state.results.put(("gathering", key), self.state.gatherings[key], result)
        return self.redo

    def _batches(self) -> Iterator[tuple[int, Batch]]:
        workers, size = self.run.workers, batch_size(self.run)
        for step, number in enumerate(self.plan.files):
            file, start = self.state.survey.files[number], 0
            keep = self.rewrites and self._expect(number, self.state.boxes[number])
            for records in file.batches(size, parallel=workers > 1, fields=None if keep else self.line.decoded):
                if keep:
                    self.store.add(("records", number), records)
                yield step, Batch(number, start, file.to_ticks, records, file.point_format, file.channel_code)
                start += len(records)
                self.advance(len(records))

    def _checked(self, dealt: Iterator[tuple[int, int, range, Hands]]) -> Iterator[tuple[int, Hands]]:
        """Hold back what lies outside its file's bounds, for the next round."""
        strays: dict[int, set[BlockKey]] = defaultdict(set)
        for step, file, positions, hands in dealt:
            self.state.counts["batch", file, positions.start] = hands.counts
            planned = self.state.boxes[file].snapped()
            for pieces in hands.by_kind.values():
                for key in [key for key in pieces if not planned.holds(Box.of_blocks(key, key))]:
                    strays[file].add(key)
                    del pieces[key]
            if positions.stop == self.state.survey.files[file].count and file in strays:
                self._correct_bounds(file, [Box.of_blocks(key, key) for key in strays.pop(file)])
            yield step, hands

    def _correct_bounds(self, file: int, strays: list[Box]) -> None:
        self.run.note(f"{self.state.survey.files[file].path} has points outside its header's bounds. All were used.")
        self.redo += [box.grown(self.plan.margin) for box in strays]
        self.state.boxes[file] = Box.around([self.state.boxes[file], *strays])
        if self.rewrites:
            self.state.gatherings[file] = self.state.boxes[file].snapped()

    def _counted(self, level: int, passed: Iterator[tuple[int, BlockKey, Hands]]) -> Iterator[tuple[int, Hands]]:
        for step, key, hands in passed:
            self.state.counts["stage", level, key] = hands.counts
            yield step, hands

    def _expect(self, key: Hashable, box: Box) -> bool:
        """Open a gathering, unless an earlier round has finished it."""
        if key not in self.gatherings_due:
            box = box.snapped()
            if self.stale is not None and not self.stale.touches(box):
                return False
            self.state.gatherings[key] = box
            self.gatherings_due[key] = self.plan.last_step(box.grown(self.plan.margin))
        return True

    def _gatherings(self, outcomes: Iterator[tuple[int, BlockKey, Outcome | None]]) -> Iterator[Gathering]:
        current = 0
        for step, key, outcome in outcomes:
            if step > current:
                current = step
                yield from self._gatherings_before(step)
            if outcome is None:
                self.redo.append(Box.of_blocks(key, key))
                continue
            self.state.counts["block", key] = outcome.counts
            if outcome.result is not None:
                self.state.results.put(("block", key), Box.of_blocks(key, key), outcome.result)
            for gathering, (box, part) in outcome.parts.items():
                if self._expect(gathering, self.state.boxes[cast(int, gathering)] if self.rewrites else box):
                    self.store.add(("parts", gathering), part)
        yield from self._gatherings_before(len(self.plan.files))

    def _gatherings_before(self, step: int) -> Iterator[Gathering]:
        for key in [key for key, due in self.gatherings_due.items() if due < step]:
            del self.gatherings_due[key]
            yield Gathering(key, self.store.pop(("parts", key)), self.store.pop(("records", key)))


def _deal(line: Line, work: tuple[int, Batch]) -> tuple[int, int, range, Hands]:
    step, batch = work
    return step, batch.file, range(batch.start, batch.start + len(batch.records)), line.deal(batch)


def _pass_on(line: Line, level: int, work: tuple[int, Block]) -> tuple[int, BlockKey, Hands]:
    step, block = work
    return step, block.key, line.pass_on(level, block)


def _run(task: BlockTask, work: tuple[int, Block]) -> tuple[int, BlockKey, Outcome | None]:
    step, block = work
    try:
        return step, block.key, task.run(block)
    except MarginNeededError:
        return step, block.key, None


def _gather(task: BlockTask, gathering: Gathering) -> tuple[Hashable, Any]:
    return gathering.key, task.gather(gathering)
