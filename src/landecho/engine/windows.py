"""Running a task on each window of a raster, or on each file of a survey."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from landecho.engine.fingerprints import file_state
from landecho.engine.run import Run
from landecho.engine.store import Kept, size_of
from landecho.errors import DamagedError
from landecho.geo.windows import Window

# A result is kept for resuming unless computing it again is about as quick as writing it.
KEPT_AFTER, _BYTES_A_SECOND = 1.0, 100e6


def sweep_windows[Result](
    run: Run, task: Callable[[Window], Result], windows: Sequence[Window], title: str
) -> Iterator[tuple[Window, Result]]:
    """Each window with its result, in order. A task is pure and picklable, and reads its own pixels and halo."""
    return _sweep(run, task, windows, [str(tuple(each)) for each in windows], [each.size for each in windows], title)


def sweep_files[Result](run: Run, task: Callable[[Any], Result], survey: Any, title: str) -> Iterator[Result]:
    """The results of a task that takes a cloud file and needs no neighbours. Damaged files may be skipped."""
    files = survey.sound_files
    on_disk = all(file.data is None for file in files)
    keys = (
        [str((file_state(file.path), file.relative, file.to_ticks.tolist(), file.channel_code)) for file in files]
        if on_disk
        else None
    )
    for file, result in _sweep(run, partial(_tried, task), files, keys, [file.count for file in files], title):
        if not isinstance(result, DamagedError):
            yield result
        elif run.skip_damaged and len(files) > 1:
            run.skip(survey.give_up(file.path, str(result)))
        else:
            raise result


def _sweep[Item](
    run: Run, task: Callable[[Item], Any], items: Sequence[Item], keys: list[str] | None, sizes: list[int], title: str
) -> Iterator[tuple[Item, Any]]:
    """Items without keys are in this process's memory, and stay there."""
    journal, started = None if keys is None else run.journal(task), time.monotonic()
    done, names = dict(journal.earlier()) if journal else {}, keys or [""] * len(items)
    left = [item for item, key in zip(items, names, strict=True) if key not in done]
    if len(left) < len(items):
        run.messages.say(f"Resuming: {title} has {len(left) / len(items):.0%} left.")
    fresh = ((keys and run.cluster) or run).map(partial(_timed, task), left)
    with run.messages.progress(title, sum(sizes)) as advance:
        for item, key, size in zip(items, names, sizes, strict=True):
            if key in done:
                result = done[key].load() if isinstance(done[key], Kept) else done[key]
            else:
                result, seconds = next(fresh)
                is_dear = time.monotonic() - started >= KEPT_AFTER and seconds * _BYTES_A_SECOND > size_of(result)
                if journal and is_dear and not isinstance(kept := journal.add(key, result), Kept):
                    result = kept  # a file has moved
            yield item, result
            advance(size)


def _timed[Item, Result](task: Callable[[Item], Result], item: Item) -> tuple[Result, float]:
    started = time.monotonic()
    return task(item), time.monotonic() - started


def _tried[Item, Result](task: Callable[[Item], Result], item: Item) -> Result | DamagedError:
    try:
        return task(item)
    except DamagedError as error:
        return error
