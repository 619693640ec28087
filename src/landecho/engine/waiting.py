"""Where points wait until their block and its neighbours are complete."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import product

from landecho.cloud.points import Around
from landecho.engine.deal import Hands
from landecho.engine.plan import Plan
from landecho.engine.store import Store
from landecho.engine.tasks import Block
from landecho.geo.lattice import BLOCK, BlockKey, Box


class Waiting:
    """The blocks of one level: a stage, or the task after the stages."""

    def __init__(self, plan: Plan, store: Store, level: int) -> None:
        self.plan, self.store, self.level = plan, store, level
        self.margin = plan.margins[level]
        self.upstream, self.downstream = sum(plan.margins[: level + 1]), sum(plan.margins[level + 1 :])
        self.wanted: dict[BlockKey, tuple[bool, bool]] = {}  # for itself, and as a margin
        self.blocks_due: dict[int, list[BlockKey]] = defaultdict(list)
        self.margins_due: dict[int, list[BlockKey]] = defaultdict(list)

    def blocks(self, arrivals: Iterable[tuple[int, Hands]]) -> Iterator[tuple[int, Block]]:
        """Both come with the step of the plan that they belong to, in order."""
        current = 0
        for step, hands in arrivals:
            yield from self._release(range(current, step))
            current = step
            for key in set().union(*hands.by_kind.values()):
                self._keep(key, hands)
        yield from self._release(range(current, len(self.plan.files)))

    def _keep(self, key: BlockKey, hands: Hands) -> None:
        if key not in self.wanted:
            box, plan = Box.of_blocks(key, key), self.plan
            around = box.grown(self.margin)
            self.wanted[key] = plan.wants(box.grown(self.downstream)), plan.wants(around.grown(self.downstream))
            self.blocks_due[plan.last_step(box.grown(self.upstream))].append(key)
            self.margins_due[plan.last_step(around.grown(self.upstream))].append(key)
        for kind, pieces in hands.by_kind.items():
            if self.wanted[key][kind != "own"] and key in pieces:
                self.store.add((kind, self.level, key), pieces[key])

    def _release(self, steps: range) -> Iterator[tuple[int, Block]]:
        for step in steps:
            for key in sorted(self.blocks_due.pop(step, ())):
                if pieces := list(self.store.pop(("own", self.level, key)).drain()):
                    whole_margin = self.plan.reads_all_around(Box.of_blocks(key, key))
                    rim = [piece for piece in self._around("rim", key) if piece[1:] != (0, 0)]
                    yield step, Block(key, pieces, self._around("shared", key), whole_margin, rim)
            for key in self.margins_due.pop(step, ()):
                for kind in ("shared", "rim"):
                    self.store.pop((kind, self.level, key)).discard()

    def _around(self, kind: str, key: BlockKey) -> Around:
        return [
            (piece, east * BLOCK, north * BLOCK)
            for east, north in product((-1, 0, 1) if self.margin else (0,), repeat=2)
            for piece in self.store.get((kind, self.level, (key[0] + east, key[1] + north)))
        ]
