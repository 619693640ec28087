"""Outputs that appear whole or not at all, and never in place of an input."""

import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from landecho.errors import LandechoError, listing
from landecho.formats.paths import PathLike

_MARK = "landecho-work-folder"


@dataclass(frozen=True)
class Output:
    """A file or folder to be made. It is built inside `NAME.partial/` and moved into place when it is complete."""

    path: Path
    members: tuple[Path, ...] | None  # for a folder, all that a job of this kind may put in it

    @classmethod
    def file(cls, path: PathLike, suffixes: Iterable[str], *, overwrite: bool, inputs: Iterable[Path]) -> "Output":
        path, suffixes = Path(path).expanduser(), tuple(suffixes)
        if path.is_dir():
            raise LandechoError(f"{path} is a folder. Give -o the name of a {suffixes[0]} file.")
        if path.suffix.lower() not in suffixes:
            raise LandechoError(f"{path} cannot hold this result. End the name in one of: {listing(suffixes, 9)}.")
        _spare_inputs([path], inputs)
        if path.exists() and not overwrite:
            raise LandechoError(f"{path} exists. Choose another name, or add --overwrite.")
        return cls(path, None)

    @classmethod
    def folder(
        cls, path: PathLike, members: Iterable[PathLike], *, overwrite: bool, inputs: Iterable[Path]
    ) -> "Output":
        path, names = Path(path).expanduser(), tuple(map(Path, members))
        if path.is_file():
            raise LandechoError(f"{path} is a file. Give -o the name of a folder.")
        _spare_inputs([path / name for name in names], inputs)
        if path.exists() and any(path.iterdir()) and not overwrite:
            raise LandechoError(f"{path} is not empty. Choose another folder, or add --overwrite.")
        return cls(path, names)

    @contextmanager
    def staged(self) -> Iterator[tuple[Path, Path]]:
        """Yield the path to write to and a folder for work files. The output is published only on success."""
        target = self.path.resolve()
        partial = target.with_name(f"{target.name}.partial")
        if partial.exists():
            if not (partial / _MARK).exists():
                raise LandechoError(f"{partial} is in the way, and Landecho did not make it. Move it or change -o.")
            shutil.rmtree(partial)
        partial.mkdir(parents=True)
        # A later run to the same output takes the folder over, and this one must then leave it alone.
        (mark := partial / _MARK).write_text(token := uuid.uuid4().hex)
        draft = partial / token / target.name
        try:
            (draft.parent if self.members is None else draft).mkdir(parents=True)
            yield draft, draft.parent
            if not draft.exists() or mark.read_text() != token:
                raise LandechoError(f"Another run has started writing {self.path}. Give each run its own output.")
            self._publish(draft, target)
        finally:
            with suppress(OSError):
                shutil.rmtree(partial if mark.read_text() == token else draft.parent)

    def _publish(self, draft: Path, target: Path) -> None:
        if self.members is None or not target.exists():
            _replace(draft, target)
            return
        # The folder may hold the user's own files too. They stay, and what an earlier run wrote does not.
        for name in self.members:
            _replace(draft / name, target / name)


def _replace(draft: Path, target: Path) -> None:
    # GDAL would trust the statistics and overviews of the file that was here before.
    for sidecar in (".aux.xml", ".ovr"):
        target.with_name(target.name + sidecar).unlink(missing_ok=True)
    if (legend := draft.with_name(f"{draft.name}.aux.xml")).exists():
        legend.replace(target.with_name(legend.name))
    if draft.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.replace(target)
    else:
        target.unlink(missing_ok=True)


def _spare_inputs(targets: Iterable[Path], inputs: Iterable[Path]) -> None:
    sources = {path.resolve() for path in inputs}
    for target in targets:
        if target.resolve() in sources:
            raise LandechoError(f"{target} is an input, and inputs are never changed. Give -o another place.")
