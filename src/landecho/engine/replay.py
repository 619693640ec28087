"""Further passes over blocks that a sweep has left on disk, with nothing decoded or dealt again."""

import uuid
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from landecho.cloud.points import Points
from landecho.engine.codec import decode, encode
from landecho.engine.journal import Written
from landecho.engine.run import Run
from landecho.engine.store import Pile
from landecho.engine.sweep import Swept
from landecho.engine.tasks import Block, BlockTask, Gathering, Outcome
from landecho.geo.boxes import BoxIndex
from landecho.geo.lattice import BlockKey, Box


def saved_block(folder: Path, key: BlockKey, points: Points) -> Written:
    with (path := folder / uuid.uuid4().hex).open("xb") as stream:
        stream.writelines(encode(points))
    return Written(f"{key[0]} {key[1]}", path)


def replay(blocks: Iterable[Written], task: BlockTask, run: Run, title: str, areas: BoxIndex | None) -> Swept:
    """`blocks` come from north to south, and have no margins."""
    placed = [(_key(each), each.path) for each in blocks]
    placed = [(key, path) for key, path in placed if areas is None or areas.touches(Box.of_blocks(key, key))]
    store, results, counts = run.store(), run.results(), Counter[str]()
    waiting: dict[Hashable, Box] = {}

    def complete(above: float) -> Iterator[tuple[Box, Gathering]]:
        for name in [name for name, box in waiting.items() if box.south > above]:
            yield waiting.pop(name), Gathering(name, store.pop(name), Pile())

    def gatherings() -> Iterator[tuple[Box, Gathering]]:
        with run.messages.progress(title, len(placed)) as advance:
            for box, outcome in run.map(partial(_run, task), placed):
                counts.update(outcome.counts)
                results.put(("block", box), box, outcome.result)
                for name, (span, part) in outcome.parts.items():
                    waiting[name] = span
                    store.add(name, part)
                yield from complete(box.north)
                advance(1)
        yield from complete(-np.inf)

    for box, name, result in run.map(partial(_gather, task), gatherings()):
        results.put(("gathering", name), box, result)
    return Swept(results, counts)


def _key(block: Written) -> BlockKey:
    column, row = map(int, block.name.split())
    return column, row


def _run(task: BlockTask, block: tuple[BlockKey, Path]) -> tuple[Box, Outcome]:
    key, path = block
    points = decode(np.asarray(np.memmap(path, np.uint8, "c")))  # a task reads only some of the fields
    return Box.of_blocks(key, key), task.run(Block(key, [points], (), whole_margin=True))


def _gather(task: BlockTask, work: tuple[Box, Gathering]) -> tuple[Box, Hashable, object]:
    box, gathering = work
    return box, gathering.key, task.gather(gathering)
