"""Turning files, folders and patterns into a list of files."""

import glob
import os
from collections.abc import Iterable, Iterator
from itertools import takewhile
from pathlib import Path

from landecho.errors import LandechoError

PathLike = str | os.PathLike[str]
SCAN_SUFFIXES = (".e57", ".pts", ".ptx", ".xyz")
CLOUD_SUFFIXES = (".las", ".laz", *SCAN_SUFFIXES)
# What is taken for a raster in a folder or a pattern. A file that is named may be of any kind that GDAL reads.
IMAGE_SUFFIXES = (".tif", ".tiff", ".jp2", ".img", ".vrt", ".png", ".jpg", ".jpeg", ".bsq", ".bil", ".bip")


def find_files(
    inputs: Iterable[PathLike], suffixes: tuple[str, ...], if_named: tuple[str, ...] = ()
) -> dict[Path, Path]:
    """Each file once, however often it is reached, with its path below the input that led to it.

    Files that end in `if_named` are taken only from a pattern with that ending.
    """
    found: dict[object, tuple[Path, Path]] = {}
    for given in inputs:
        matches = list(
            _expand(
                Path(given).expanduser(),
                (Path(given).suffix.lower(),) if Path(given).suffix.lower() in if_named else suffixes,
            )
        )
        if not matches:
            problem = f"holds no {', '.join(suffixes)} files" if Path(given).is_dir() else "matches no file"
            raise LandechoError(f"{given} {problem}. Check the path.")
        for path, root in matches:
            if not path.exists():
                raise LandechoError(f"{path} is a link to a file that is missing. Restore the file or remove the link.")
            status = path.stat()
            identity = (status.st_dev, status.st_ino) if status.st_ino else path.resolve()
            found.setdefault(identity, (path, path.relative_to(root)))
    files = dict(sorted(found.values()))
    if len(set(files.values())) < len(files):
        whole = {path: Path(os.path.normpath(path.absolute())) for path in files}
        files = {path: whole[path].relative_to(os.path.commonpath(list(whole.values()))) for path in files}
    return files


def _expand(path: Path, suffixes: tuple[str, ...]) -> Iterator[tuple[Path, Path]]:
    if path.is_file():
        yield path, path.parent
    elif path.is_dir():
        yield from ((file, path) for file in _below(path, suffixes))
    else:
        root = Path(*takewhile(lambda part: not glob.has_magic(part), path.parts))
        for match in sorted(map(Path, glob.glob(str(path), recursive=True))):  # noqa: PTH207 (absolute patterns)
            if match.is_dir():
                yield from ((file, root) for file in _below(match, suffixes))
            elif match.suffix.lower() in suffixes:
                yield match, root


def _below(folder: Path, suffixes: tuple[str, ...]) -> Iterator[Path]:
    seen = set()
    for parent, folders, names in os.walk(folder, followlinks=True, onerror=_raise):
        seen.add(Path(parent).resolve())
        # Hidden files are other programs' bookkeeping, and a .partial folder is an unfinished output.
        folders[:] = sorted(
            name
            for name in folders
            if not name.startswith(".") and not name.endswith(".partial") and Path(parent, name).resolve() not in seen
        )
        yield from (Path(parent, name) for name in sorted(names) if name.lower().endswith(suffixes) and name[0] != ".")


def _raise(error: OSError) -> None:
    raise error


def split_layer(source: PathLike) -> tuple[Path, str | None]:
    """Separate `file.gpkg:layer` or `book.xlsx:sheet`, and check that the file exists."""
    path = Path(source).expanduser()
    name, _, layer = path.name.rpartition(":")
    if path.exists():
        return path, None
    if name and path.with_name(name).exists():
        return path.with_name(name), layer
    raise LandechoError(f"{source} does not exist. Check the path.")
