"""The resources of one job: workers, memory and a folder for work files."""

import os
import re
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self, TypeVar

from landecho.engine.progress import Messages
from landecho.engine.store import Results, Store, size_of
from landecho.errors import LandechoError
from landecho.formats.outputs import Output
from landecho.kernel import compilations

Item = TypeVar("Item")
Result = TypeVar("Result")

RUNNING = ("workers", "memory", "scheduler", "skip_damaged", "quiet")
_MEMORY_PER_WORKER = 400 * 2**20


class Run:
    """A context that lasts for one job. Its output is published when the context ends without an error."""

    def __init__(
        self,
        *,
        workers: int | None = None,
        memory: str | float | None = None,
        scheduler: Any = None,
        skip_damaged: bool = False,
        quiet: bool = False,
    ) -> None:
        self.scheduler, self.skip_damaged = scheduler, skip_damaged
        if workers is not None and not 1 <= workers <= 1024:
            raise LandechoError(f"--workers must be from 1 to 1024, not {workers}.")
        self.cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        self.workers = workers or self.cores
        self.memory = _MEMORY_PER_WORKER * max(self.workers, 2) if memory is None else parse_memory(memory)
        self.messages = Messages(quiet=quiet)
        self.note = self.messages.note
        self._exits = ExitStack()
        self._folder: Path | None = None
        # Kernels run without the interpreter lock, so threads use all cores and share points without copying them.
        self.executor: Executor = ThreadPoolExecutor(self.workers)
        self.output: Path | None = None

    @classmethod
    def of(cls, job: Callable[..., Any], variables: Mapping[str, Any]) -> Self:
        """The run of a job, from its `locals()`. Every job takes the keywords in `RUNNING`."""
        return cls(**{name: variables[name] for name in RUNNING})

    def __enter__(self) -> Self:
        compilations.addHandler(self.messages)
        return self

    def __exit__(self, *failure: Any) -> None:
        self.executor.shutdown(cancel_futures=True)
        compilations.removeHandler(self.messages)
        self._exits.__exit__(*failure)

    def stage(self, output: Output) -> Path:
        """The path to write `output` to. Work files go beside it from now on."""
        draft, self._folder = self._exits.enter_context(output.staged())
        self.output = output.path
        return draft

    def store(self) -> Store:
        """Room for points that wait. The rest of the budget goes to libraries and to the tasks at work."""
        return Store(self.scratch("waiting"), self.memory / 3)

    def results(self) -> Results:
        """On disk beside an output. Without one they are returned, and must outlive the run."""
        return Results(Store(self.scratch("results"), 0 if self.output else float("inf")))

    def scratch(self, name: str) -> Path:
        """A new folder that lasts as long as the run."""
        if self._folder is None:
            self._folder = Path(self._exits.enter_context(tempfile.TemporaryDirectory(prefix="landecho-")))
        return Path(tempfile.mkdtemp(prefix=f"{name}-", dir=self._folder))

    def map(self, task: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Results in order. Items are drawn only as fast as workers and memory can take them."""
        running: deque[tuple[Future[Result], int]] = deque()
        for item in items:
            running.append((self.executor.submit(task, item), size_of(item)))
            del item
            while running and (running[0][0].done() or self._is_full(running)):
                yield running.popleft()[0].result()
        while running:
            yield running.popleft()[0].result()

    def _is_full(self, running: deque[tuple[Future[Result], int]]) -> bool:
        # A task needs a few times its input while it works. A few more wait, so that no worker idles.
        sizes = [size for future, size in running if not future.done()]
        return len(running) > 3 * self.workers or sum(sizes) > self.memory / (8 if len(sizes) > self.workers else 4)


def parse_memory(memory: str | float) -> float:
    """Bytes in a size such as '4GB' or '500 MB'. A bare number below 4096 is gigabytes, and above it bytes."""
    match = re.fullmatch(r"(\d+(?:\.\d+)?)\s*(?:([kmgt])i?b?)?", str(memory).strip().lower())
    if match is None or float(match[1]) == 0:
        raise LandechoError(f"--memory {memory} is not a size. Write it like 4GB or 500MB.")
    number = float(match[1])
    return number * 1024 ** ("kmgt".index(match[2]) + 1 if match[2] else 3 if number < 4096 else 0)
