"""Letting GDAL read a remote raster in ranges, with the keys and the retries that clouds have."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import PurePosixPath
from typing import Any

from rasterio.abc import FileContainer

from landecho.errors import LandechoError
from landecho.formats.paths import IMAGE_SUFFIXES
from landecho.formats.remote import MissingError, Remote, RemoteStream

# GDAL tries dozens of names beside a file, and each would cost a request.
_COMPANIONS = (".aux.xml", ".msk")
_WORLD_FILES = (".tfw", ".pgw", ".jgw", ".j2w", ".wld")
_ROOT = "remote/"


class Served(FileContainer):
    """The file, and those beside it that describe it or that a VRT names."""

    def __init__(self, file: Remote) -> None:
        self.file, self.path = file, _ROOT + file.name
        self._endings = _COMPANIONS + _WORLD_FILES + IMAGE_SUFFIXES * (file.suffix.lower() == ".vrt")
        self.streams: list[RemoteStream] = []
        self._known: dict[str, Remote | None] = vars(file).setdefault("companions", {})

    def _find(self, path: str) -> Remote | None:
        if path == self.path:
            return self.file
        name = PurePosixPath(path).as_posix().removeprefix(_ROOT)
        if name not in self._known and name.endswith(self._endings):
            with suppress(MissingError):
                self._known[name], other = None, self.file.beside(name)
                self._known[name] = other if other.size else None
        return self._known.get(name)

    def refuse_world_file(self) -> None:
        """rasterio hides text files from GDAL when it reads through Python, and the place would be lost unnoticed."""
        if any(self._find(self.file.stem + ending) for ending in _WORLD_FILES):
            raise LandechoError(
                f"{self.file} is placed by a world file, which cannot be read from a server. "
                "Download both, or convert them to a GeoTIFF."
            )

    def open(self, path: str, mode: str = "rb", **options: Any) -> RemoteStream:
        if (file := self._find(path)) is None:
            raise FileNotFoundError(path)
        self.streams.append(_Lent(file))
        return self.streams[-1]

    def isfile(self, path: str) -> bool:
        return self._find(path) is not None

    def size(self, path: str) -> int:
        return file.size if (file := self._find(path)) else 0

    def isdir(self, path: str) -> bool:
        return False

    def ls(self, path: str) -> list[str]:
        return [self.file.name, *filter(self._find, (self.file.name + ending for ending in _COMPANIONS))]

    def mtime(self, path: str) -> int:
        return 0

    def rm(self, path: str) -> None:
        raise PermissionError(path)


class _Lent(RemoteStream):
    def __exit__(self, *failure: Any) -> None:
        """GDAL closes it, and cannot pass a fault on."""


@contextmanager
def served(file: Remote) -> Iterator[Served]:
    container = Served(file)
    try:
        yield container
    finally:
        for stream in container.streams:
            if stream.fault:
                raise stream.fault from None
