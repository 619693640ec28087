"""Running a task on the windows of a raster."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from landecho.engine.run import Run
from landecho.geo.windows import Window

Result = TypeVar("Result")


def sweep_windows(
    run: Run, task: Callable[[Window], Result], windows: Sequence[Window], title: str
) -> Iterator[tuple[Window, Result]]:
    """Each window with its result, in order. A task is pure and picklable, and reads its own pixels and halo."""
    with run.messages.progress(title, sum(window.size for window in windows)) as advance:
        for window, result in zip(windows, run.map(task, windows), strict=True):
            yield window, result
            advance(window.size)
