"""Outputs that appear whole or not at all, and never in place of an input."""

import errno
import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from landecho.errors import LandechoError, PassingError, listing
from landecho.formats.paths import UNFINISHED, Location, PathLike, identity
from landecho.formats.provenance import Record
from landecho.formats.remote import is_url
from landecho.formats.stamps import SIDECAR, stamp
from landecho.formats.work_folder import INSIDE, WorkFolder
from landecho.version import __version__

HOLES, _DRAFT = "landecho-holes.json", "draft"
_FILE_SUFFIXES = (".las", ".laz", ".tif", ".tiff", ".gpkg", ".csv", ".html")


@dataclass(frozen=True)
class Output:
    """A file or folder to be made. It is built inside `NAME.partial/` and moved into place when it is complete."""

    path: Path
    members: tuple[Path, ...] | None  # for a folder, all that a job of this kind may put in it

    @classmethod
    def file(cls, path: PathLike, suffixes: Iterable[str], *, overwrite: bool, inputs: Iterable[Location]) -> "Output":
        path, suffixes = _local(path), tuple(suffixes)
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
        cls, path: PathLike, members: Iterable[PathLike], *, overwrite: bool, inputs: Iterable[Location]
    ) -> "Output":
        path, names = _local(path), tuple(map(Path, members))
        if path.is_file():
            raise LandechoError(f"{path} is a file. Give -o the name of a folder.")
        if path.suffix.lower() in _FILE_SUFFIXES and not path.exists():
            raise LandechoError(f"-o names the folder for this command's results, not a file such as {path}.")
        _spare_inputs([path / name for name in names], inputs)
        present = {each.name for each in path.iterdir()} - {INSIDE} if path.exists() else set()
        if present and not (overwrite or UNFINISHED in present):
            raise LandechoError(f"{path} is not empty. Choose another folder, or add --overwrite.")
        return cls(path, names)

    @contextmanager
    def staged(
        self, record: Callable[[], Record | None] = dict, worth_resuming: Callable[[BaseException], bool] = bool
    ) -> Iterator[tuple[Path, WorkFolder]]:
        """Yield the path to write to and the work folder. On success the output gets its `record` and is published."""
        target = self.path.resolve()
        work = WorkFolder(target)
        draft = work.own / _DRAFT / target.name
        try:
            (draft.parent if self.members is None else draft).mkdir(parents=True)
            yield draft, work
            if not draft.exists() or not work.is_ours:
                raise LandechoError(f"Another run has started writing {self.path}. Give each run its own output.")
            self._stamp(draft, {"landecho": __version__} | (record() or {}))
            try:
                self._publish(draft, target)
            except PermissionError as error:
                raise PassingError(
                    f"{error.filename2 or error.filename} cannot be replaced. "
                    "Close it in other programs, or check its permissions, and run again."
                ) from None
        except BaseException as error:
            work.close(keep_done=worth_resuming(error))
            if type(error).__module__ in ("pyogrio.errors", "sqlite3"):
                fault = str(error).rpartition("failed: ")[2]
                raise PassingError(f"{self.path} could not be written ({fault}). Check the free space.") from None
            raise
        work.close(keep_done=False)

    def _stamp(self, draft: Path, record: Record) -> None:
        if self.members is None:
            if draft.suffix.lower() == ".geojson":
                _require_whole(draft)
            if not stamp(draft, record):
                draft.with_name(draft.name + SIDECAR).write_text(json.dumps(record, indent=2) + "\n")
            return
        for file in draft.iterdir():
            stamp(file, record)
        if record.get("holes"):
            (draft / HOLES).write_text(json.dumps(record["holes"], indent=2) + "\n")

    def _publish(self, draft: Path, target: Path) -> None:
        if self.members is None or not target.exists():
            _replace(draft, target)
            return
        # The folder may hold the user's own files too, so ours go one by one. Old and new never stand side by side,
        # the report leaves first and comes last, and a file says so until all are there.
        names = sorted([*self.members, Path(HOLES)], key=lambda name: name.name in ("report.html", "summary.json"))
        (target / UNFINISHED).write_text("Landecho was stopped while it filled this folder. Run the command again.\n")
        for name in reversed(names):
            (target / name).unlink(missing_ok=True)
        for name in names:
            _replace(draft / name, target / name)
        (target / UNFINISHED).unlink()


def _replace(draft: Path, target: Path) -> None:
    # What stands beside the earlier file would be trusted for the new one: statistics, overviews, provenance.
    beside = [(Path(f"{draft}{ending}"), Path(f"{target}{ending}")) for ending in (".aux.xml", ".ovr", SIDECAR)]
    if not draft.exists() or any(path.exists() for pair in beside for path in pair):
        target.unlink(missing_ok=True)
    for new, old in beside:
        new.replace(old) if new.exists() else old.unlink(missing_ok=True)
    if draft.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.replace(target)


def _require_whole(geojson: Path) -> None:
    """GDAL does not report it if the last lines find no room."""
    with geojson.open("rb") as stream:
        stream.seek(max(geojson.stat().st_size - 8, 0))
        if not stream.read().replace(b"\r", b"").endswith(b"\n]\n}\n"):
            raise OSError(errno.ENOSPC, "It could not be written to the end", geojson.name)


def _local(path: PathLike) -> Path:
    if is_url(path) or str(path).startswith(("s3:/", "http:/", "https:/")):
        raise LandechoError(f"Outputs go to a disk, and {path} is an address. Give -o a path, and upload the result.")
    return Path(path).expanduser()


def _spare_inputs(targets: Iterable[Path], inputs: Iterable[Location]) -> None:
    sources = {identity(path) for path in inputs if isinstance(path, Path) and path.exists()}
    for target in targets:
        if target.exists() and identity(target) in sources:
            raise LandechoError(f"{target} is an input, and inputs are never changed. Give -o another place.")
