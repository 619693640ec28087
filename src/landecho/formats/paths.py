"""Turning files, folders and patterns into a list of files."""

import glob
import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path, PurePath

from landecho.errors import LandechoError
from landecho.formats.remote import MissingError, Remote, is_url

PathLike = str | os.PathLike[str]
Location = Path | Remote
UNFINISHED = "UNFINISHED-LANDECHO-OUTPUT.txt"
SCAN_SUFFIXES = (".e57", ".pts", ".ptx", ".xyz")
CLOUD_SUFFIXES = (".las", ".laz", *SCAN_SUFFIXES)
# What is taken for a raster in a folder or a pattern. A file that is named may be of any kind that GDAL reads.
IMAGE_SUFFIXES = (".tif", ".tiff", ".jp2", ".img", ".vrt", ".png", ".jpg", ".jpeg", ".bsq", ".bil", ".bip")


def located(source: PathLike | Remote) -> Location:
    return source if isinstance(source, Remote) else Remote(str(source)) if is_url(source) else Path(source)


def find_files(
    inputs: Iterable[PathLike], suffixes: tuple[str, ...], if_named: tuple[str, ...] = ()
) -> dict[Location, Path]:
    """Each file once, however often it is reached, with its path below the input that led to it.

    Files that end in `if_named` are taken only from a pattern with that ending.
    """
    found: dict[object, tuple[Location, Path]] = {}
    for given in map(located, inputs):
        endings = (given.suffix.lower(),) if given.suffix.lower() in if_named else suffixes
        matches: Sequence[tuple[Location, Path]] = (
            given.matches(endings)
            if isinstance(given, Remote)
            else [(path, path.relative_to(root)) for path, root in _expand(given.expanduser(), endings)]
        )
        if not matches:
            is_folder = isinstance(given, Remote) or given.is_dir()
            problem = f"holds no {', '.join(suffixes)} files" if is_folder else "matches no file"
            raise LandechoError(f"{given} {problem}. Check the path.")
        for path, relative in matches:
            found.setdefault(identity(path), (path, relative))
    files = dict(sorted(found.values(), key=lambda pair: pair[0] if isinstance(pair[0], Path) else pair[0].absolute()))
    if len(set(files.values())) < len(files):
        files = dict(zip(files, split_common([path.absolute() for path in files])[1], strict=True))
        if len(set(files.values())) < len(files):
            raise LandechoError(
                "Some addresses differ only in their port or query. Download those under their own names."
            )
    return files


def split_common(paths: Sequence[PurePath]) -> tuple[Path, list[Path]]:
    """The folders that absolute paths start with, and the rest of each. A drive counts as a folder."""
    rows = []
    for path in paths:
        whole = type(path)(os.path.normpath(path))
        rows.append([*re.findall(r"[^\\/:?]+", whole.anchor), *whole.parts[1:]])
    shared = [
        names[0]
        for names in takewhile(lambda names: len(set(names)) == 1, zip(*(row[:-1] for row in rows), strict=False))
    ]
    return Path(*shared), [Path(*row[len(shared) :]) for row in rows]


def identity(path: Location) -> object:
    """The same for all names of one file: through links, or in another letter case where the disk ignores that."""
    if isinstance(path, Remote):
        return path
    if not path.exists():
        raise LandechoError(f"{path} is a link to a file that is missing. Restore the file or remove the link.")
    status = path.stat()
    return (status.st_dev, status.st_ino) if status.st_ino else path.resolve()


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
        if UNFINISHED in names:
            raise LandechoError(f"{parent} is an output that was never finished. Run the command that made it again.")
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


def split_remote_layer(url: str) -> tuple[Remote, str | None]:
    named = re.fullmatch(r"(.*\.(?:gpkg|xlsx|xls|ods)(?:\?.*)?):([^:/&=]+)", url, re.IGNORECASE)
    return (Remote(named[1]), named[2]) if named else (Remote(url), None)


@contextmanager
def on_disk(file: Location) -> Iterator[Path]:
    """For formats that are read whole. Messages name the file itself, and not its copy."""
    if isinstance(file, Path):
        yield file
        return
    with tempfile.TemporaryDirectory(prefix="landecho-") as folder:
        copy = file.copy_into(Path(folder))
        for ending in (".shx", ".dbf", ".prj", ".cpg") if file.suffix.lower() == ".shp" else ():
            with suppress(MissingError):
                (part := file.beside(file.stem + ending)).size and part.copy_into(Path(folder))
        try:
            yield copy
        except LandechoError as error:
            raise type(error)(str(error).replace(str(copy), str(file))) from None
