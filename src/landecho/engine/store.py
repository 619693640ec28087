"""Keeping arrays by key, in memory up to a budget and on disk beyond it."""

import pickle
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np


def size_of(item: Any) -> int:
    """Bytes in the arrays inside nested dicts, lists and tuples."""
    if isinstance(item, np.ndarray):
        return item.nbytes + 128
    if isinstance(item, Pile):
        return item.held_bytes
    if isinstance(item, dict | list | tuple):
        return sum(map(size_of, item.values() if isinstance(item, dict) else item))
    return 0


@dataclass
class Pile:
    """The items under one key, in the order they came: those in memory, those in the file, and any made on demand."""

    held: list[Any] = field(default_factory=list)
    held_bytes: int = 0
    file: Path | None = None
    spilled: int = 0
    later: Iterable[Any] = ()

    def __iter__(self) -> Iterator[Any]:
        yield from self.held
        if self.file:
            with self.file.open("rb") as stream:
                for _ in range(self.spilled):
                    yield pickle.load(stream)  # only ever what this run wrote
        yield from self.later

    def drain(self) -> Iterator[Any]:
        """Read the items for the last time."""
        while self.held:
            yield self.held.pop(0)
        yield from self
        self.discard()

    def discard(self) -> None:
        if self.file:
            self.file.unlink()
        self.held, self.file = [], None


class Store:
    def __init__(self, folder: Path, budget: float) -> None:
        self._folder, self._room, self._names = folder, budget, count()
        self._piles: dict[Hashable, Pile] = {}

    def add(self, key: Hashable, item: Any) -> None:
        pile, size = self._piles.setdefault(key, Pile()), size_of(item)
        if pile.file is None and size <= self._room:
            pile.held.append(item)
            pile.held_bytes += size
            self._room -= size
            return
        if pile.file is None:
            pile.file = self._folder / str(next(self._names))
        with pile.file.open("ab") as stream:
            pickle.dump(item, stream, protocol=5)
        pile.spilled += 1

    def get(self, key: Hashable) -> Pile:
        return self._piles.get(key) or Pile()

    def pop(self, key: Hashable) -> Pile:
        """Hand over a pile, to be drained or discarded."""
        pile = self._piles.pop(key, None) or Pile()
        self._room += pile.held_bytes
        return pile


@dataclass(frozen=True)
class Kept:
    """A result that is on disk already."""

    load: Callable[[], Any]


class Results:
    """What tasks returned, by key. Reading gives them from north to south, however they came in."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._places: dict[Hashable, tuple[Any, ...]] = {}
        self._kept: dict[Hashable, Kept] = {}

    def put(self, key: Hashable, place: tuple[float, ...], result: Any) -> None:
        """A result that is computed again replaces the earlier one."""
        self.drop(key)
        if isinstance(result, Kept):
            self._kept[key] = result
        else:
            self._store.add(key, result)
        self._places[key] = (-place[3], *place, repr(key))

    def drop(self, key: Hashable) -> None:
        self._store.pop(key).discard()
        self._kept.pop(key, None)
        self._places.pop(key, None)

    def __iter__(self) -> Iterator[Any]:
        for key in sorted(self._places, key=self._places.__getitem__):
            yield from [self._kept[key].load()] if key in self._kept else self._store.get(key)
