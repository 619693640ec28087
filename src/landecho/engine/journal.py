"""The finished work of one pass, on disk as it comes, so that it outlasts a kill at any moment."""

import os
import struct
import uuid
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from landecho.engine.codec import UnstorableError, decode, encode
from landecho.engine.store import Kept
from landecho.engine.tasks import Counts

_HEAD = struct.Struct("<QQI")  # the lengths of an entry and of its result, and the checksum of both


class Written(NamedTuple):
    """What a task returns that has made a file in a scratch folder. `name` is its place in the output."""

    name: str
    path: Path
    counts: Counts | None = None

    def place(self, folder: Path) -> None:
        (target := folder / self.name).parent.mkdir(parents=True, exist_ok=True)
        try:
            os.link(self.path, target)  # so that it still counts as done if a later step fails
        except OSError:
            self.path.replace(target)


class _File(NamedTuple):
    name: str
    stored_as: str
    size: int
    counts: Counts | None


class Journal:
    """Each run appends to a log of its own. What follows a record that is cut short or spoilt is not read."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._earlier = sorted(folder.glob("*.log"))
        self._stream: BinaryIO | None = None

    def earlier(self) -> Iterator[tuple[Any, Any]]:
        """Entries with their results, in the order in which they were added."""
        for log in self._earlier:
            with suppress(OSError, ValueError, TypeError, LookupError, RecursionError, struct.error):
                yield from self._entries(log)

    def _entries(self, log: Path) -> Iterator[tuple[Any, Any]]:
        size = log.stat().st_size
        with log.open("rb") as stream:
            while stream.tell() < size:
                entry_length, result_length, checksum = _HEAD.unpack(stream.read(_HEAD.size))
                if (start := stream.tell()) + entry_length + result_length > size:
                    return
                content = stream.read(entry_length + result_length)
                if zlib.crc32(content) != checksum:
                    return
                entry, file = decode(np.frombuffer(content, np.uint8, entry_length))
                if file is None:
                    yield entry, _kept(log, start + entry_length, result_length)
                elif (path := self._folder / Path(file.stored_as).name).is_file() and path.stat().st_size == file.size:
                    yield entry, Written(file.name, path, file.counts)

    def add(self, entry: Any, result: Any = None) -> Any:
        """Returns what to hold in place of the result. One that cannot be stored is returned as it is."""
        file = None
        try:
            buffers = [] if result is None or isinstance(result, Written) else encode(result)
        except UnstorableError:
            return result
        if self._stream is None:
            self._folder.mkdir(parents=True, exist_ok=True)
            self._stream = (self._folder / f"{len(self._earlier):06}-{uuid.uuid4().hex[:8]}.log").open("xb")
        if isinstance(result, Written):
            result = result._replace(path=result.path.replace(self._folder / uuid.uuid4().hex))
            file = _File(result.name, result.path.name, result.path.stat().st_size, result.counts)
        head, length = b"".join(encode((entry, file))), sum(map(len, buffers))
        checksum = zlib.crc32(head)
        for buffer in buffers:
            checksum = zlib.crc32(buffer, checksum)
        self._stream.writelines([_HEAD.pack(len(head), length, checksum), head, *buffers])
        self._stream.flush()
        return result if file else _kept(Path(self._stream.name), self._stream.tell() - length, length)

    def close(self) -> None:
        if self._stream:
            with suppress(OSError):  # on a full disk, which has been reported
                self._stream.close()


def _kept(log: Path, start: int, length: int) -> Kept | None:
    return Kept(lambda: decode(np.fromfile(log, np.uint8, length, offset=start))) if length else None
