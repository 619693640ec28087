"""Files behind `s3://` and `https://`, read in ranges through fsspec and asked for again when a connection drops."""

import io
import os
import re
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from landecho.errors import LandechoError, PassingError, without_secrets

PAUSES = (0.1, 0.2, 0.5, 1.0, 2.0, 4.0, 8.0)  # seconds before each further attempt
_LEAST_READ, _MOST_READ_AHEAD = 2**16, 2**23
_FIRST_CONTACT = 4  # pauses; a mistyped host should not take long to show


class MissingError(LandechoError):
    """The server answered, and has no such file for this user."""


def is_url(source: object) -> bool:
    return isinstance(source, str) and re.match(r"[a-zA-Z][\w+]+://", source) is not None


@dataclass(frozen=True)
class Remote:
    """Stands in for a `Path`. As text it has no password and no signature."""

    url: str = field(repr=False)

    def __post_init__(self) -> None:
        scheme, _, rest = self.url.partition("://")
        if scheme not in ("s3", "https", "http"):
            raise LandechoError(
                f"{self} cannot be read. Inputs may be paths, or start with s3://, https:// or http://."
            )
        if scheme == "s3" and re.match(r"[^/]*[:@]", rest):
            raise LandechoError(f"Give the keys for {self} in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, not in it.")
        try:
            self.absolute()
        except ValueError:
            raise LandechoError(f"{self} is not a valid address. Check its spelling.") from None

    def __str__(self) -> str:
        return without_secrets(self.url if self.on_s3 else self.url.partition("?")[0])

    on_s3 = property(lambda self: self.url.startswith("s3:"))
    name = property(lambda self: self.absolute().name)
    stem = property(lambda self: self.absolute().stem)
    suffix = property(lambda self: self.absolute().suffix)
    size = property(lambda self: self.status[0])

    def absolute(self) -> Path:
        """Host and folders as a path, to compare with others."""
        if self.on_s3:
            return Path("/", self.url.removeprefix("s3://"))
        parts = urlsplit(self.url)
        return Path(f"/{parts.hostname}{unquote(parts.path)}")

    def resolve(self) -> "Remote":
        return self

    def beside(self, name: str) -> "Remote":
        address, mark, query = (self.url, "", "") if self.on_s3 else self.url.partition("?")
        return Remote(f"{address.rpartition('/')[0]}/{name}{mark}{query}")

    @cached_property
    def status(self) -> tuple[int, str]:
        """The size, and what the server says of the file's version."""
        return self._status_in(self._ask(lambda files, url: files.info(url), PAUSES[:_FIRST_CONTACT]))

    def _status_in(self, facts: dict[str, Any]) -> tuple[int, str]:
        if facts["type"] != "file":
            raise MissingError(f"{self} is a folder. Name a file in it.")
        if facts.get("size") is None:
            raise LandechoError(f"The server does not tell the size of {self}. Download it, and name the copy.")
        return facts["size"], str(facts.get("ETag") or facts.get("Last-Modified") or "").strip('"')

    def matches(self, suffixes: tuple[str, ...]) -> list[tuple["Remote", Path]]:
        """The files that this file, folder or pattern names, each with its path below the folder."""
        pattern = re.search(r"[*?[]" if self.on_s3 else r"\*", self.absolute().as_posix())
        if not pattern and self.suffix and not self.url.endswith("/"):
            try:
                return [(self, Path(self.name))] if self.status else []
            except MissingError:
                if not self.on_s3 or self.suffix.lower() in suffixes:
                    raise
        root = PurePosixPath(pattern.string[: pattern.start()] + "x").parent if pattern else self.absolute()
        options = {"detail": True} | ({} if self.on_s3 else {"on_error": _raise_unless_missing})
        listed = self._ask(
            lambda files, url: (files.glob if pattern else files.find)(url, **options), PAUSES[:_FIRST_CONTACT]
        )
        found = []
        for name, facts in sorted(listed.items()):
            file = Remote(f"s3://{name}" if self.on_s3 else name)
            if file.suffix.lower() in suffixes and file.absolute().is_relative_to(root) and file.name[0] != ".":
                if self.on_s3:
                    vars(file)["status"] = file._status_in(facts)
                found.append((file, file.absolute().relative_to(root)))
        return found

    def open(self, mode: str = "rb") -> "RemoteStream":
        return RemoteStream(self)

    def copy_into(self, folder: Path) -> Path:
        with self.open() as stream, (folder / self.name).open("wb") as copy:
            shutil.copyfileobj(stream, copy, _MOST_READ_AHEAD)
        return folder / self.name

    def fetch(self, start: int, length: int) -> tuple[int, bytes]:
        """Bytes that include the one at `start`, and where they begin. A server that ignores ranges sends all."""
        lengths = (max(length >> attempt, min(length, _LEAST_READ)) for attempt in range(len(PAUSES) + 1))

        def attempt(files: Any, url: str) -> tuple[int, bytes]:
            end = min(start + next(lengths), self.size)
            # Given a start and an end, fsspec would throw away a whole file that a web server sends instead.
            part = {"start": start, "end": end} if self.on_s3 else {"headers": {"Range": f"bytes={start}-{end - 1}"}}
            content = files.cat_file(url, **part)
            if len(content) not in (end - start, self.size):
                raise EOFError("the answer was cut short")
            return start * (len(content) < self.size), content

        return self._ask(attempt, PAUSES)

    def _ask[Answer](self, request: Callable[[Any, str], Answer], pauses: tuple[float, ...]) -> Answer:
        files = _file_system(self.on_s3, tuple(item for item in os.environ.items() if item[0].startswith("AWS_")))
        url = self.url if self.on_s3 else quote(self.url, safe="%/:?&=@+,;!$'()*[]")
        for pause in (*pauses, None):
            try:
                return request(files, url)
            except Exception as error:
                fault = self._final(error) or type(error.__cause__ or error).__name__
            if isinstance(fault, LandechoError):
                raise fault
            time.sleep(pause or 0)
        # The libraries' own messages quote the whole address, so only the kind of fault is passed on.
        raise PassingError(f"{self} could not be fetched ({fault}). Check the address and the network, and run again.")

    def _final(self, error: Exception) -> LandechoError | None:
        """For an answer that another attempt would not change."""
        status = getattr(error.__cause__ or error, "status", None)
        if type(error).__name__ in ("NoCredentialsError", "PartialCredentialsError", "ProfileNotFound"):
            return LandechoError(
                f"There are no keys for {self}. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY or AWS_PROFILE, "
                "or AWS_NO_SIGN_REQUEST=YES for a public bucket."
            )
        if isinstance(error, PermissionError) or status in (400, 401, 403):
            return MissingError(
                f"The server refuses access to {self}. Check the keys, or whether the link has expired."
            )
        if status in (404, 410) or (isinstance(error, FileNotFoundError) and (self.on_s3 or not error.__cause__)):
            return MissingError(f"{self} does not exist. Check the address.")
        return None


def _raise_unless_missing(error: OSError) -> None:
    """A dead link is no loss, but a folder that could not be listed would leave its files out unnoticed."""
    if not isinstance(error, FileNotFoundError):
        raise error


class RemoteStream(io.RawIOBase):
    """A fault looks like the end of the file, and is raised on leaving the `with`.

    The decoders that call back into this would otherwise report a lost connection, or Ctrl-C, as a damaged file.
    """

    def __init__(self, file: Remote) -> None:
        self._file, self._position, self._start, self._held = file, 0, 0, b""
        self.fault: BaseException | None = None

    def __exit__(self, *failure: Any) -> None:
        self.close()
        if self.fault:
            raise self.fault from None

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self._position = offset + (0, self._position, self._file.size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        room, filled = memoryview(buffer).cast("B"), 0
        try:
            while filled < len(room) and 0 <= self._position < self._file.size and not self.fault:
                if not 0 <= (skip := self._position - self._start) < len(self._held):
                    ahead = min(4 * len(self._held), _MOST_READ_AHEAD) if skip == len(self._held) else 0
                    self._start, self._held = self._file.fetch(
                        self._position, max(len(room) - filled, ahead, _LEAST_READ)
                    )
                    continue
                part = memoryview(self._held)[skip : skip + len(room) - filled]
                room[filled : filled + len(part)] = part
                filled, self._position = filled + len(part), self._position + len(part)
        except BaseException as fault:
            self.fault = fault
        return filled


@cache
def _file_system(on_s3: bool, variables: tuple[tuple[str, str], ...]) -> Any:
    try:
        import aiohttp
        import fsspec

        if not on_s3:
            limits = aiohttp.ClientTimeout(sock_connect=20, sock_read=60)
            client = {"timeout": limits, "trust_env": True}
            return fsspec.filesystem("http", encoded=True, retries=0, client_kwargs=client)
        public = dict(variables).get("AWS_NO_SIGN_REQUEST", "").upper() in ("YES", "TRUE", "ON", "1")
        once = {"retries": {"total_max_attempts": 1}}
        return fsspec.filesystem(
            "s3", anon=public, config_kwargs=once, use_listings_cache=False, skip_instance_cache=True
        )
    except ImportError:
        raise LandechoError(
            "Reading from s3:// and https:// needs more packages: pip install 'landecho[remote]'"
        ) from None
