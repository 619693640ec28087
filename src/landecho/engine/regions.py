"""A round on a cluster. Each worker reads the files of a region itself, and only results reach the client."""

import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Hashable
from concurrent.futures import CancelledError
from dataclasses import replace
from functools import partial
from queue import SimpleQueue
from typing import Any, NamedTuple, cast

import numpy as np
from distributed import get_worker
from distributed.worker import thread_state

from landecho.engine.cluster import Cluster, Parcel
from landecho.engine.ledger import Gathered
from landecho.engine.partition import partition
from landecho.engine.rounds import Assignment, FileDamaged, Report, Round
from landecho.engine.run import Run
from landecho.engine.store import Pile
from landecho.engine.tasks import Gathering
from landecho.formats.las import LAZ_CHUNK
from landecho.geo.boxes import BoxIndex
from landecho.geo.lattice import Box

_TELL_EVERY = 1.0  # seconds


class _Played(NamedTuple):
    entries: list[tuple[Any, Any]]
    crossing: dict[Hashable, tuple[Box, list[Any]]]


def play_in_regions(work: Assignment, run: Run, cluster: Cluster, report: Report, title: str) -> None:
    threads = max(cluster.threads(), run.workers_asked or 0)
    shares = _shares(work, threads)
    with run.messages.progress(title, sum(share.points for share in shares)) as advance:
        _Dispatch(work, shares, cluster, report).play(threads, run.memory_asked, advance)


def _shares(work: Assignment, threads: int) -> list[Assignment]:
    numbers, boxes = np.array(list(work.files)), np.array([each.box for each in work.files.values()])
    scope, counts = work.scope, np.array([each.file.count for each in work.files.values()])
    read, files, gathered = scope.reads(boxes), BoxIndex(boxes), BoxIndex(list(work.gathered.values()))
    names, shares = list(work.gathered), []
    for region in partition(boxes[read], counts[read], scope.reach, threads):
        inside = [region] if scope.part is None else scope.part.boxes[scope.part.touching(region)]
        part = BoxIndex(np.clip(np.reshape(inside, (-1, 4)), region[:2] * 2, region[2:] * 2))
        own = replace(scope, part=part, needing_margin=tuple(filter(region.holds, scope.needing_margin)))
        near = numbers[files.touching(region.grown(scope.reach))].tolist()
        done = {names[k]: work.gathered[names[k]] for k in gathered.touching(region)}
        share = replace(work, files={k: work.files[k] for k in near}, scope=own, gathered=done, region=region)
        shares += [share] if share.points else []
    return shares


class _Dispatch:
    """Zones and files that span regions are gathered by further tasks, from parts that stay on the workers."""

    def __init__(self, work: Assignment, shares: list[Assignment], cluster: Cluster, report: Report) -> None:
        self.work, self.shares, self.cluster, self.report = work, shares, cluster, report
        self.regions = BoxIndex([cast(Box, share.region) for share in shares])
        self.unfinished = set(range(len(shares)))
        self.crossing: dict[Hashable, tuple[Box, set[int], dict[int, Any]]] = {}  # regions under it, and with parts
        self.damaged: set[Hashable] = set()
        self.running: dict[Any, Callable[[Any], None]] = {}
        self.news: SimpleQueue[Any] = SimpleQueue()  # finished futures, and numbers of points read

    def play(self, threads: int, memory: float | None, advance: Callable[[int], None]) -> None:
        client, topic, started = self.cluster.client, f"landecho-{uuid.uuid4().hex}", 0
        client.subscribe_topic(topic, lambda event: self.news.put(event[1]))
        try:
            while self.unfinished or self.running:
                # A few wait on the scheduler, for workers that join.
                while started < len(self.shares) and len(self.unfinished) - (len(self.shares) - started) < 2 * threads:
                    played = self.cluster.submit(_region, Parcel.of(self.shares[started]), memory, topic)
                    self._when_done(self.cluster.submit(_entries, played), partial(self._played, started, played))
                    started += 1
                if isinstance(news := self.news.get(), int):
                    advance(news)
                else:
                    self.running.pop(news)(self.cluster.result(news))
                    threads = max(threads, self.cluster.threads()) if started < len(self.shares) else threads
        finally:
            if client.status == "running":
                client.unsubscribe_topic(topic)

    def _when_done(self, future: Any, then: Callable[[Any], None]) -> None:
        self.running[future] = then
        future.add_done_callback(self.news.put)

    def _played(self, number: int, future: Any, outcome: tuple[list[tuple[Any, Any]], dict[Hashable, Box]]) -> None:
        entries, crossing = outcome
        self._report_all(entries)
        self.unfinished.remove(number)
        for key, box in crossing.items():
            self.crossing.setdefault(key, (box, set(self.regions.touching(box).tolist()), {}))[2][number] = future
        ready = defaultdict(list)
        for key, (_, under, holders) in self.crossing.items():
            if self.unfinished.isdisjoint(under):
                # A file is a task of its own, as writing it takes long.
                ready[frozenset(holders), self.work.scope.line.rewrites and key].append(key)
        for keys in ready.values():
            holders = [self.crossing.pop(key)[2] for key in keys][0]  # noqa: RUF015
            if self.damaged.isdisjoint(keys):
                files = {key: self.work.files[key] for key in cast(list[int], keys) if self.work.scope.line.rewrites}
                parcel = Parcel.of(replace(self.work, files=files, gathered={}))
                parts = [self.cluster.submit(_parts, holder, frozenset(keys)) for holder in holders.values()]
                self._when_done(self.cluster.submit(_gathered, parcel, *parts), self._report_all)

    def _report_all(self, entries: list[tuple[Any, Any]]) -> None:
        for entry, result in entries:
            if isinstance(entry, FileDamaged):
                self.damaged.add(entry.number)
            self.report(entry, result)


def _region(parcel: Parcel, memory: float | None, topic: str) -> _Played:
    worker, key = get_worker(), thread_state.key
    entries, untold, told = [], 0, time.monotonic()

    def stop_if_unwanted() -> None:
        # Dask cannot interrupt a task. It marks one whose client has cancelled it, or is gone.
        if (task := worker.state.tasks.get(key)) is None or task.state == "cancelled":
            raise CancelledError

    def report(entry: Any, result: Any) -> None:
        stop_if_unwanted()
        entries.append((entry, result))

    def advance(points: int) -> None:
        nonlocal untold, told
        stop_if_unwanted()
        untold += points
        if time.monotonic() - told > _TELL_EVERY:
            worker.log_event(topic, untold)
            untold, told = 0, time.monotonic()

    with Run.on_worker(memory, worker.local_directory) as run:
        (played := Round(parcel.opened(), run, report)).play(advance)
    worker.log_event(topic, untold)
    return _Played(entries, played.crossing)


def _entries(played: _Played) -> tuple[list[tuple[Any, Any]], dict[Hashable, Box]]:
    return played.entries, {key: box for key, (box, _) in played.crossing.items()}


def _parts(played: _Played, keys: frozenset[Hashable]) -> dict[Hashable, tuple[Box, list[Any]]]:
    return {key: played.crossing[key] for key in keys}


def _gathered(parcel: Parcel, *holdings: dict[Hashable, tuple[Box, list[Any]]]) -> list[tuple[Gathered, Any]]:
    work, entries = parcel.opened(), []
    for key, (box, _) in holdings[0].items():
        parts = Pile([part for holding in holdings for part in holding[key][1]])
        records = Pile(later=work.files[key].file.batches(4 * LAZ_CHUNK, parallel=False) if work.files else ())
        entries.append((Gathered(work.name_of(key), box), work.scope.line.task.gather(Gathering(key, parts, records))))
    return entries
