"""`OUT.partial/`: where an output is built, and where finished work waits for the next run if this one fails."""

import os
import shutil
import uuid
from contextlib import suppress
from pathlib import Path

from landecho.errors import LandechoError

_MARK, _DONE = "landecho-work-folder", "done"
INSIDE = "landecho.partial"


class WorkFolder:
    """`own` is this run's alone. `done` outlasts it, and nothing else that an earlier run left is ever read.

    A later run to the same output takes the folder over, and this one must then leave it alone.
    """

    def __init__(self, target: Path) -> None:
        # Files cannot be moved into a disk from beside it, as when a container's volume is the output.
        has_no_beside = target.is_dir() and (os.path.ismount(target) or not os.access(target.parent, os.W_OK))
        self._root = target / INSIDE if has_no_beside else target.with_name(f"{target.name}.partial")
        self._token = uuid.uuid4().hex
        self.own, self.done, self._mark = self._root / self._token, self._root / _DONE, self._root / _MARK
        if self._root.is_symlink() or (
            self._root.exists() and not self._mark.is_file() and (self._root.is_file() or any(self._root.iterdir()))
        ):
            raise LandechoError(f"{self._root} is in the way, and Landecho did not make it. Move it or change -o.")
        self._root.mkdir(parents=True, exist_ok=True)
        # Links in a folder that came from someone else would lead this run's writing elsewhere.
        for link in filter(Path.is_symlink, [self._mark, self.done]):
            link.unlink()
        for link in filter(Path.is_symlink, list(self.done.rglob("*"))):
            link.unlink()
        self._mark.touch()
        for left in set(self._root.iterdir()) - {self._mark, self.done}:
            remove(left)
        self._mark.write_text(self._token)
        self.own.mkdir()

    @property
    def is_ours(self) -> bool:
        return self._mark.is_file() and self._mark.read_text() == self._token

    def close(self, *, keep_done: bool) -> None:
        with suppress(OSError):
            remove(self.own)
            if self.is_ours and not (keep_done and any(self.done.glob("*/*"))):
                remove(self.done)
                self._mark.unlink()  # last, as a folder without it is taken for the user's
                self._root.rmdir()


def remove(path: Path) -> None:
    """A folder is renamed first, so that a task still at work can add nothing to it."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
    else:
        with suppress(PermissionError):  # Windows renames no folder in which a file is open
            path = path.rename(path.with_name(f"{uuid.uuid4().hex}.removed"))
        shutil.rmtree(path, ignore_errors=True)
