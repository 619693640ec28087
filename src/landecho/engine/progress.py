"""Notes and progress on standard error."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from landecho.errors import without_secrets

_BAR_AFTER, _LINE_EVERY = 1.0, 10.0  # seconds


class Messages(logging.Handler):
    """Collects notes for the summary and shows them as they come. As a handler, it hears of compilation."""

    def __init__(self, *, quiet: bool) -> None:
        super().__init__()
        self.quiet, self._compiling = quiet, False
        self.notes: list[str] = []

    def note(self, text: str) -> None:
        """Tell the user of something that was assumed, left out or marked."""
        if (text := without_secrets(text)) not in self.notes:
            self.notes.append(text)
            self.say(f"Note: {text}")

    def say(self, text: str) -> None:
        if not self.quiet:
            print(without_secrets(text), file=sys.stderr, flush=True)

    def emit(self, record: logging.LogRecord) -> None:
        if not self._compiling:
            self._compiling = True
            self.say("Compiling for this machine, which happens only on first use ...")

    @contextmanager
    def progress(self, title: str, total: int) -> Iterator[Callable[[int], None]]:
        """Yield a function that counts work done. Long work gets a bar on a terminal, and a line at times in a log."""
        done, shown, bar = 0, time.monotonic(), None
        terminal = not self.quiet and sys.stderr.isatty()

        def advance(amount: int) -> None:
            nonlocal done, shown, bar
            done += amount
            waited = time.monotonic() - shown
            if terminal and waited > _BAR_AFTER:
                if bar is None:
                    from rich.console import Console
                    from rich.progress import Progress

                    bar = Progress(console=Console(stderr=True), auto_refresh=False, transient=True)
                    bar.add_task(title, total=total)
                    bar.start()
                bar.update(bar.task_ids[0], completed=done, refresh=True)
            elif waited > _LINE_EVERY:
                shown = time.monotonic()
                self.say(f"{title}: {min(done / total, 1):.0%}")

        try:
            yield advance
        finally:
            if bar is not None:
                bar.stop()
