"""The resources of one job: workers, memory, a folder for work files, and the record of what it read."""

import os
import sys
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from landecho.engine.fingerprints import Fingerprints
from landecho.engine.journal import Journal
from landecho.engine.memory import machine_memory, parse_memory
from landecho.engine.progress import Messages
from landecho.engine.store import Results, Store, size_of
from landecho.errors import LandechoError
from landecho.formats.holes import Hole
from landecho.formats.outputs import Output
from landecho.formats.paths import Location
from landecho.formats.provenance import Record, call_record, with_inputs
from landecho.formats.work_folder import WorkFolder, remove
from landecho.kernel import compilations

if TYPE_CHECKING:
    from landecho.engine.cluster import Cluster


RUNNING = ("workers", "memory", "scheduler", "skip_damaged", "quiet")
_MEMORY_PER_WORKER = 400 * 2**20
_SMALL_JOB = 100e6  # bytes of input
_SHORT_TURN = 3e-4  # seconds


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
        if workers is not None and not 1 <= workers <= 1024:
            raise LandechoError(f"--workers must be from 1 to 1024, not {workers}.")
        self.cores = os.process_cpu_count() or 1
        self.workers_asked, self.memory_asked = workers, None if memory is None else parse_memory(memory)
        self.workers = workers or self.cores
        self.memory = self.memory_asked or min(_MEMORY_PER_WORKER * max(self.workers, 2), machine_memory() / 2)
        self.scheduler, self.skip_damaged = scheduler, skip_damaged
        self.messages = Messages(quiet=quiet)
        self.note = self.messages.note
        # Kernels run without the interpreter lock, so threads use all cores and share points without copying them.
        self.executor: Executor = ThreadPoolExecutor(self.workers)
        self.cluster: Cluster | None = None
        self.output: Path | None = None
        self.inputs: list[Location] = []
        self.holes: list[Hole] = []
        self._call: Record = {}
        self._exits = ExitStack()
        self._folder: Path | None = None
        self._temporary: str | None = None  # where work files go without an output, if not the system's place
        self._resuming: tuple[WorkFolder, Fingerprints] | None = None

    @classmethod
    def of(cls, job: Callable[..., Any], variables: Mapping[str, Any]) -> Self:
        """The run of a job, from its `locals()`. Every job takes the keywords in `RUNNING`."""
        run = cls(**{name: variables[name] for name in RUNNING})
        run._call = call_record(job, variables)
        return run

    @classmethod
    def on_worker(cls, memory: float | None, folder: str) -> Self:
        run = cls(workers=1, quiet=True)
        run.memory, run._temporary = memory or _MEMORY_PER_WORKER, folder
        return run

    def __enter__(self) -> Self:
        if self.scheduler is not None:
            from landecho.engine.cluster import Cluster

            self.cluster = Cluster(self.scheduler, self.messages)
        if os.environ.get("OPENBLAS_NUM_THREADS") != "1":  # as the command sets it: the workers take the cores
            from threadpoolctl import threadpool_limits

            self._exits.enter_context(threadpool_limits(1, "blas"))
        compilations.addHandler(self.messages)
        return self

    def __exit__(self, kind: Any, error: BaseException | None, traceback: Any) -> None:
        try:
            # After Ctrl-C, what the tasks at work would return is of no use.
            self.executor.shutdown(wait=not isinstance(error, KeyboardInterrupt), cancel_futures=True)
            compilations.removeHandler(self.messages)
            if self.cluster:
                self.cluster.close()
        finally:
            self._exits.__exit__(kind, error, traceback)
        if error and self._resuming and self._resuming[0].done.exists():
            kept = self._resuming[0].done.parent
            self.messages.say(f"Finished work is kept in {kept}. The same command goes on from there.")

    @property
    def provenance(self) -> Record:
        return with_inputs(self._call, self.inputs, self.holes)

    def stage(self, output: Output) -> Path:
        """The path to write `output` to. Work files go beside it from now on, and finished work is kept there."""
        draft, work = self._exits.enter_context(output.staged(lambda: self.provenance, self._is_worth_resuming))
        self.output, self._folder, self._resuming = output.path, work.own, (work, Fingerprints(work.own))
        return draft

    def _is_worth_resuming(self, error: BaseException) -> bool:
        """A small job that was refused leaves nothing behind."""
        refused = type(error) is LandechoError
        return not refused or sum(each.get("bytes", 0) for each in self.provenance["inputs"]) > _SMALL_JOB

    def journal(self, work: Any, *, without: Any = None) -> Journal | None:
        """For all that decides the results of a pass. None without an output, or if a change could go unnoticed."""
        if self._resuming is None or (name := self._resuming[1].of(work, without=without)) is None:
            return None
        self._exits.callback((journal := Journal(self._resuming[0].done / name)).close)
        return journal

    def skip(self, hole: Hole) -> None:
        """Go on without a damaged file."""
        if hole not in self.holes:
            self.holes.append(hole)
            self.note(hole.note)

    def store(self) -> Store:
        """Room for points that wait. The rest of the budget goes to libraries and to the tasks at work."""
        return Store(self.scratch("waiting"), self.memory / 3)

    def results(self) -> Results:
        """On disk beside an output. Without one they are returned, and must outlive the run."""
        return Results(Store(self.scratch("results"), 0 if self.output else float("inf")))

    def scratch(self, name: str) -> Path:
        """A new folder that lasts as long as the run."""
        if self._folder is None:
            self._folder = Path(tempfile.mkdtemp(prefix="landecho-", dir=self._temporary))
            self._exits.callback(remove, self._folder)
        return Path(tempfile.mkdtemp(prefix=f"{name}-", dir=self._folder))

    @contextmanager
    def importing(self, modules: tuple[str, ...]) -> Iterator[None]:
        """Import what is needed later beside the work within, so that no core idles for it then.

        That work must not import the same. A failure shows when a module is imported for use.
        """
        with ThreadPoolExecutor(1) as beside:
            if modules and self.workers > 1 and not self.cluster:
                beside.submit(_import_in_short_turns, modules)
            yield

    def map[Item, Result](self, task: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Results in order, from this machine. Items are drawn only as fast as workers and memory can take them."""
        running: deque[tuple[Future[Result], int]] = deque()
        for item in items:
            running.append((self.executor.submit(task, item), size_of(item)))
            del item
            while running and (running[0][0].done() or self._is_full(running)):
                yield running.popleft()[0].result()
        while running:
            yield running.popleft()[0].result()

    def _is_full(self, running: deque[tuple[Future[Any], int]]) -> bool:
        # A task needs a few times its input while it works. A few more wait, so that no worker idles.
        sizes = [size for future, size in running if not future.done()]
        return len(running) > 3 * self.workers or sum(sizes) > self.memory / (8 if len(sizes) > self.workers else 4)


def _import_in_short_turns(modules: tuple[str, ...]) -> None:
    """A worker back from a kernel would else wait 5 ms for the interpreter lock."""
    usual = sys.getswitchinterval()
    sys.setswitchinterval(_SHORT_TURN)
    try:
        for name in modules:
            import_module(name)
    finally:
        sys.setswitchinterval(usual)
