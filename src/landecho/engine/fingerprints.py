"""Digests that change whenever a task could give another result: with its settings, its files or Landecho's code."""

import hashlib
import pickle
from dataclasses import fields, is_dataclass
from functools import cache, cached_property
from pathlib import Path
from types import FunctionType, SimpleNamespace
from typing import Any

import numpy as np

from landecho.formats.remote import Remote

_KNOWN_CODE = {"landecho", "builtins", "collections", "copyreg", "functools", "operator", "pathlib", "re"} | {
    *("affine", "laspy", "numpy", "pandas", "pyarrow", "pyproj", "rasterio", "scipy", "shapely")
}


@cache
def code_digest() -> str:
    digest = hashlib.sha1(usedforsecurity=False)
    for path in sorted(Path(__file__).parent.parent.rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()


def file_state(path: Path | Remote) -> tuple[Any, ...]:
    """The time of change also shows a file that was replaced by one of the same size and date."""
    if isinstance(path, Remote):
        return str(path), *path.status
    status = path.stat()
    return str(path.absolute()), status.st_size, status.st_mtime_ns, status.st_ctime_ns


class Fingerprints:
    """Files in the run's `work` folder have new names in each run, and are known by their content."""

    def __init__(self, work: Path) -> None:
        self._work = work
        self._contents: dict[tuple[Any, ...], str] = {}

    def of(self, value: Any, *, without: Any = None) -> str | None:
        """None if there is no telling, as for a user's function, which may depend on anything."""
        digest = hashlib.sha1(code_digest().encode(), usedforsecurity=False)
        describe = self._described

        class Pickler(pickle.Pickler):
            def persistent_id(self, part: Any) -> Any:
                return "left out" if part is without is not None else describe(part)

        pickler = Pickler(SimpleNamespace(write=digest.update), 5)
        pickler.fast = True  # or equal values would differ by which of their parts are the same object
        try:
            pickler.dump(value)
        except pickle.PicklingError, TypeError, AttributeError, ValueError, RecursionError:
            return None
        return digest.hexdigest()[:32]

    def _described(self, part: Any) -> Any:
        if isinstance(part, type | FunctionType):
            if part.__module__.partition(".")[0] not in _KNOWN_CODE:
                raise TypeError(part)
            return None
        if isinstance(part, Path | Remote):
            return self._file(part)
        if isinstance(part, set | frozenset):
            return sorted(part, key=repr)
        if isinstance(part, np.ndarray) and part.dtype == object:
            import shapely

            return (
                [part.shape, b"".join(each or b"-" for each in shapely.to_wkb(part.ravel()))]
                if _are_shapes(part)
                else None
            )
        if is_dataclass(part):
            kind, idle = type(part), {each.name for each in fields(part) if not each.compare}
            cached = {name for name in vars(part) if isinstance(getattr(kind, name, None), cached_property)}
            return [kind, {name: value for name, value in vars(part).items() if name not in idle | cached}]
        return getattr(part, "py_func", None) and f"{part.__module__}.{part.__qualname__}"

    def _file(self, path: Path | Remote) -> Any:
        if isinstance(path, Remote):
            return file_state(path)
        if not path.is_relative_to(self._work):
            return [file_state(each) for each in _with_sources(path)] if path.is_file() else str(path)
        if path.is_dir():
            return [(each.name, self._file(each)) for each in sorted(path.iterdir())]
        if (state := file_state(path)) not in self._contents:
            with path.open("rb") as stream:
                self._contents[state] = hashlib.file_digest(stream, "sha1").hexdigest()
        return self._contents[state]


def _are_shapes(values: np.ndarray) -> bool:
    import shapely

    return bool(shapely.is_valid_input(values).all())


def _with_sources(path: Path) -> list[Path]:
    """A VRT only names the files that hold its pixels."""
    if path.suffix.lower() != ".vrt":
        return [path]
    from landecho.formats.raster_files import opened

    with opened(path) as raster:
        return [each for each in map(Path, raster.files) if each.is_file()]
