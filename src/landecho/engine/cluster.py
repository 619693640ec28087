"""A Dask cluster as the place where tasks run."""

import io
import json
import os
import pickle
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import is_dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, cast

from landecho.engine.fingerprints import code_digest
from landecho.engine.progress import Messages
from landecho.errors import LandechoError, PassingError

try:
    import cloudpickle
    import distributed
except ImportError:
    raise LandechoError("--scheduler needs Dask: pip install 'landecho[cluster]'") from None


CONNECT_SECONDS = 10
_SMALL = 2**20  # bytes; a larger parcel is sent once, and not with each task
_SAME_SETUP = "Install the same Landecho for the scheduler and every worker."


class Parcel(NamedTuple):
    """Something for a worker, with what that worker must have in common with the client."""

    content: bytes
    code: str
    paths: list[Path]

    @classmethod
    def of(cls, value: Any) -> "Parcel":
        packer = _Packer(stream := io.BytesIO())
        try:
            packer.dump(value)
        except (pickle.PicklingError, TypeError) as error:
            raise LandechoError(
                f"The work cannot be sent to a cluster ({error}). Run it without a scheduler."
            ) from None
        return cls(stream.getvalue(), code_digest(), list(packer.paths.values()))

    def opened(self) -> Any:
        if self.code != code_digest():
            raise LandechoError(f"A Dask worker has another version of Landecho than this machine. {_SAME_SETUP}")
        for path in self.paths:
            if not path.exists():
                raise PassingError(
                    f"A Dask worker cannot see {path}. Put the inputs and the output on a disk that all machines "
                    "have under the same path. Without an output, set TMPDIR to a folder on that disk."
                )
        return pickle.loads(self.content)


class _Packer(cloudpickle.Pickler):
    """Workers have their own current folders, so the `path` of any record of a file is made absolute."""

    def __init__(self, stream: io.BytesIO) -> None:
        super().__init__(stream, protocol=5)
        self.paths: dict[Path, Path] = {}  # one of each folder

    def reducer_override(self, part: Any) -> Any:
        if is_dataclass(part) and isinstance(path := vars(part).get("path"), Path) and not path.is_absolute():
            return replace(cast(Any, part), path=path.absolute()).__reduce_ex__(5)
        if isinstance(part, Path) and part.is_absolute() and part.parent not in self.paths and part.exists():
            self.paths[part.parent] = part
        return super().reducer_override(part)


class Cluster:
    """From an address, a scheduler file, a `Client`, or a cluster object. A client that was given is left open."""

    def __init__(self, scheduler: Any, messages: Messages) -> None:
        self._messages, self._is_borrowed = messages, isinstance(scheduler, distributed.Client)
        self._futures: set[str] = set()
        self.client: Any = scheduler if self._is_borrowed else _connected(scheduler)

    def close(self) -> None:
        """Dropping the futures is what stops their tasks."""
        with suppress(Exception):
            self.client.cancel(
                [distributed.Future(key, self.client) for key in self._futures & set(self.client.futures)]
            )
        if not self._is_borrowed:
            with suppress(Exception):
                self.client.close(timeout=2)

    def threads(self) -> int:
        """Of all workers, once there is one."""
        with _explained():
            if not self.client.nthreads():
                self._messages.say("Waiting for a Dask worker to join ...")
            while not (threads := sum(self.client.nthreads().values())):
                time.sleep(0.2)
        return threads

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        self._futures.add(key := f"landecho{function.__name__}-{uuid.uuid4().hex}")
        with _explained():
            return self.client.submit(function, *arguments, key=key)

    def parcel(self, value: Any) -> Any:
        """An argument that reaches a task as a `Parcel`."""
        parcel = Parcel.of(value)
        # As the result of a task, it can be made again if the worker that holds it dies.
        return parcel if len(parcel.content) < _SMALL else self.submit(_held, parcel)

    def result(self, future: Any) -> Any:
        with _explained():
            return future.result()

    def map[Item, Result](self, task: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Results in order."""
        parcel, ahead = self.parcel(task), 3 * self.threads()
        running: deque[Any] = deque()
        for item in items:
            running.append(self.submit(_applied, parcel, Parcel.of(item)))
            if len(running) > ahead:
                yield self.result(running.popleft())
        while running:
            yield self.result(running.popleft())


def _held(parcel: Parcel) -> Parcel:
    return parcel


def _applied(task: Parcel, item: Parcel) -> Any:
    return task.opened()(item.opened())


def _connected(scheduler: Any) -> Any:
    address = scheduler
    if isinstance(scheduler, os.PathLike) or str(scheduler).endswith(".json"):
        address = _address_in(Path(scheduler))
    elif not (":" in scheduler if isinstance(scheduler, str) else hasattr(scheduler, "scheduler_address")):
        raise LandechoError(f"--scheduler takes an address such as tcp://host:8786 or a .json file, not {scheduler!r}.")
    try:
        return distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except OSError, ValueError, TypeError, RuntimeError:
        raise PassingError(
            f"No Dask scheduler answers at {scheduler}. Start `dask scheduler`, and give the address that it prints."
        ) from None


def _address_in(file: Path) -> str:
    deadline = time.monotonic() + CONNECT_SECONDS  # a script may have started the scheduler just now
    while time.monotonic() < deadline:
        with suppress(FileNotFoundError, ValueError, LookupError, TypeError):
            return str(json.loads(file.read_bytes())["address"])
        time.sleep(0.1)
    fault = "names no address" if file.exists() else "does not exist"
    raise PassingError(f"The scheduler file {file} {fault}. Start `dask scheduler --scheduler-file {file}` first.")


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except distributed.KilledWorker:
        raise PassingError(
            "Several Dask workers died on the same task, most likely for lack of memory. "
            "Give them a higher --memory-limit, or lower --memory, and run again."
        ) from None
    except CancelledError, distributed.comm.CommClosedError, distributed.client.ClosedClientError:
        raise PassingError("The connection to the Dask scheduler was lost. Start it, and run again.") from None
    except (ImportError, RuntimeError) as error:
        if isinstance(error, ImportError) or "deserializ" in str(error):
            raise LandechoError(
                f"The cluster cannot load the work ({str(error).splitlines()[0]}). {_SAME_SETUP}"
            ) from None
        raise
