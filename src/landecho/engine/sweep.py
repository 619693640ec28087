"""One pass over a survey, in as many rounds as it takes, here or on a cluster."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from landecho.engine.deal import Adjustment, Line
from landecho.engine.fingerprints import file_state
from landecho.engine.ledger import Ledger
from landecho.engine.plan import Scope
from landecho.engine.rounds import Assignment, FileDamaged, Listed, Round
from landecho.engine.run import Run
from landecho.engine.store import Results
from landecho.engine.tasks import BlockTask, Stage
from landecho.errors import DamagedError
from landecho.formats.copc import in_pieces
from landecho.formats.holes import SKIP_HINT
from landecho.formats.las import CloudFile
from landecho.formats.survey import Survey
from landecho.geo.boxes import BoxIndex
from landecho.geo.lattice import Box

_MOST_ROUNDS = 50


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

    Headers are only a plan. Where points turn up outside a file's bounds, a file proves damaged, or a task needs more
    margin than was read, a further round redoes those blocks and the gatherings that they feed. Taking up the work of
    a run that was stopped is such a round too.
    """
    try:
        return _Sweep(survey, Scope(Line(tuple(stages), task, adjustment), areas), run, title).play()
    except DamagedError as error:
        raise DamagedError(
            f"{error} {SKIP_HINT}" if len(survey.files) > 1 and not run.skip_damaged else str(error)
        ) from None


class _Sweep:
    def __init__(self, survey: Survey, scope: Scope, run: Run, title: str) -> None:
        self.survey, self.scope, self.run, self.title = survey, scope, run, title
        self.cluster = None if any(file.data is not None for file in survey.files) else run.cluster
        self.files, line = list(survey.files), scope.line
        if not line.rewrites and (scope.areas or self.cluster):
            self.files = [piece for file in survey.files for piece in in_pieces(file)]
        # The ledger follows each file by itself, so that mending one tile does not undo all.
        areas = scope.areas and scope.areas.boxes
        journal = run.journal((line, areas), without=survey.files if line.rewrites else None)
        self.stamps = [_stamp(file) if journal else str(number) for number, file in enumerate(self.files)]
        self.ledger = Ledger(run.results(), journal, sum(scope.margins))

    def play(self) -> Swept:
        for number in count():
            if (work := self._assignment(is_first=number == 0)) is None:
                break
            assert number < _MOST_ROUNDS, "the same blocks are left after every round"
            if self.cluster:
                from landecho.engine.regions import play_in_regions

                play_in_regions(work, self.run, self.cluster, self._report, self.title)
            else:
                with self.run.messages.progress(self.title, work.points) as advance:
                    Round(work, self.run, self._report).play(advance)
        for file, stamp in zip(self.files, self.stamps, strict=True):
            if self.ledger.boxes.get(stamp, file.box) != file.box:
                self.run.note(f"{file.path} has points outside its header's bounds. All were used.")
        return Swept(self.ledger.results, self.ledger.counts)

    def _assignment(self, *, is_first: bool) -> Assignment | None:
        ledger, stamps, holes = self.ledger, self.stamps, [] if self.scope.line.rewrites else self.survey.hole_boxes
        sound = [number for number, file in enumerate(self.files) if file.path not in self.survey.holes]
        if not sound:
            raise DamagedError(next(iter(self.survey.holes.values())).fault)
        ledger.start_round({stamps[number]: self.files[number].box for number in sound}, holes)
        files = {number: Listed(self.files[number], stamps[number], ledger.boxes[stamps[number]]) for number in sound}
        boxes, counts = np.array([each.box for each in files.values()]), np.array([self.files[k].count for k in sound])
        planned, scope = self.scope.reads(boxes), self.scope
        if ledger.files:
            pending = ledger.pending([stamps[number] for number in np.array(sound)[planned]], scope.last_level)
            part, missed = BoxIndex(pending), [Box.of_blocks(key, key) for key in ledger.needing_margin]
            scope = replace(scope, part=part, needing_margin=tuple(filter(part.touches, missed)))
            if is_first:
                left = min(counts[scope.reads(boxes)].sum() / max(counts[planned].sum(), 1), 1)
                self.run.messages.say(f"Resuming: {self.title} has {left:.0%} of its points left to read.")
        if not scope.reads(boxes).any():
            return None
        return Assignment(files, scope, holes, dict(ledger.gathered), self.run.skip_damaged)

    def _report(self, entry: Any, result: Any) -> None:
        if isinstance(entry, FileDamaged):
            path = self.files[entry.number].path
            self.run.skip(self.survey.give_up(path, entry.fault.replace(str(path.absolute()), str(path))))
        else:
            self.ledger.add(entry, result)


def _stamp(file: CloudFile) -> str:
    state = (
        file_state(file.path)
        if file.data is None
        else hashlib.sha1(np.ascontiguousarray(file.data.points.array).data).digest()
    )
    facts = state, str(file.relative), file.to_ticks.tolist(), file.channel_code, file.nodes[:1]
    return hashlib.sha1(repr(facts).encode()).hexdigest()[:20]
