"""Files for compiled writers, which hide a full disk: GDAL goes on, and lazrs reports it without the cause."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class Guard:
    """Opens files, and keeps the first fault in writing any of them."""

    def __init__(self) -> None:
        self.fault: OSError | None = None

    def open(self, path: Any, mode: str = "rb") -> io.FileIO:
        return _GuardedFile(path, mode, self)

    def check(self) -> None:
        if self.fault:
            raise self.fault from None


class _GuardedFile(io.FileIO):
    def __init__(self, path: Any, mode: str, guard: Guard) -> None:
        super().__init__(path, mode.replace("t", ""))
        self._guard = guard

    def write(self, content: Any) -> int:
        rest = whole = memoryview(content).cast("B")
        try:
            while rest and not self._guard.fault:
                rest = rest[super().write(rest) :]
        except OSError as fault:
            self._guard.fault = fault
        if rest:
            self.seek(len(rest), io.SEEK_CUR)
        return len(whole)

    def close(self) -> None:
        try:
            super().close()
        except OSError as fault:  # network disks tell only now
            self._guard.fault = self._guard.fault or fault


@contextmanager
def guarded() -> Iterator[Guard]:
    guard = Guard()
    try:
        yield guard
    finally:
        guard.check()
