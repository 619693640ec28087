"""Points from PTS, PTX and XYZ text, in chunks of named columns."""

import re
import warnings
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from landecho.cloud.points import Points
from landecho.errors import LandechoError

_CHUNK = 200_000  # lines
_COLOURS = ("red", "green", "blue")
_ALIASES = {
    "x": ("easting", "east", "e"),
    "y": ("northing", "north", "n"),
    "z": ("elevation", "elev", "height", "h"),
    "intensity": ("i", "scalar_intensity"),
    "classification": ("class", "scalar_classification"),
    "return_number": ("returnnumber",),
    "number_of_returns": ("numberofreturns",),
    "gps_time": ("gpstime",),
    **{colour: (colour[0],) for colour in _COLOURS},
}
_NAMES = {alias: name for name, aliases in _ALIASES.items() for alias in aliases}
_NUMBERS = re.compile(r"""\s*["']?[+-]?\.?\d""")


class _Lines:
    """The lines of a file that are not blank or comments, read as tables of numbers."""

    def __init__(self, path: Path, lines: Iterator[str]) -> None:
        self.path, self.number, self._lines = path, 0, lines
        self.held: list[str] = []

    def take(self, count: int) -> list[str]:
        lines, self.held = self.held[:count], self.held[count:]
        lines += islice(self._lines, count - len(lines))
        self.number += len(lines)
        return lines

    def peek(self) -> str | None:
        """The next line with anything on it."""
        while lines := self.take(1):
            if lines[0].strip():
                self.held, self.number = lines + self.held, self.number - 1
                return lines[0]
        return None

    def rows_ahead(self) -> int:
        """How many lines, up to a chunk, come before the next count or blank."""
        lines = self.take(_CHUNK)
        self.held, self.number = lines + self.held, self.number - len(lines)
        return next((k for k, line in enumerate(lines) if line.strip().isdecimal() or line.isspace()), len(lines))

    def table(self, count: int, width: int, plain: Callable[[str], str] = str) -> np.ndarray:
        lines = self.take(count)
        try:
            with warnings.catch_warnings(action="ignore"):
                values = np.loadtxt(plain("".join(lines)).splitlines(), comments="#", ndmin=2)
            if len(values) == 0 or values.shape[1] == width:
                return values.reshape(-1, width)
        except ValueError:
            pass
        wrong = next((k for k, line in enumerate(lines) if not _holds_numbers(plain(line), width)), 0)
        raise LandechoError(
            f"{self.path}, line {self.number - len(lines) + wrong + 1}: expected {width} numbers, and found "
            f"{lines[wrong].strip()[:60]!r}. Correct or remove the line."
        )

    def count(self) -> int:
        line = self.peek() or ""
        if not line.strip().isdecimal():
            raise LandechoError(
                f"{self.path}, line {self.number + 1}: expected a count of points, and found {line.strip()[:60]!r}. "
                "The count before it may be wrong: export the file again."
            )
        return int(self.take(1)[0])

    def scan(self, count: int) -> Iterator[np.ndarray]:
        """Exactly `count` rows."""
        width, left = len((self.peek() or "").split()), count
        while left:
            if self.peek() is None:
                raise LandechoError(
                    f"{self.path} holds {count - left:,} points where its header says {count:,}. "
                    "It was not written or copied to the end: export or download it again."
                )
            values = self.table(min(left, _CHUNK), width, _with_decimal_points)
            left -= len(values)
            yield values


def _holds_numbers(line: str, width: int) -> bool:
    try:
        return len([float(word) for word in line.partition("#")[0].split()]) in (0, width)
    except ValueError:
        return False


def _with_decimal_points(text: str) -> str:
    return text.replace(",", ".")


def read_text_cloud(path: Path, note: Callable[[str], None]) -> Iterator[Points]:
    with path.open(encoding="utf-8-sig", errors="replace") as stream:
        lines = _Lines(path, stream)
        if path.suffix.lower() == ".ptx":
            yield from _ptx(lines)
        elif (lines.peek() or "").strip().isdecimal():
            yield from _pts(lines, note)
        else:
            yield from _xyz(lines, note)


def _pts(lines: _Lines, note: Callable[[str], None]) -> Iterator[Points]:
    """Scans of a count, and then that many rows."""
    scan = 0
    while line := lines.peek():
        if line.strip().isdecimal():
            scan, count = scan + 1, lines.count()
        else:
            note(f"{lines.path} holds more points than its header says. All were read.")
            count = lines.rows_ahead()
        for values in lines.scan(count):
            yield _unnamed(values, lines.path) | {"point_source_id": np.full(len(values), scan)}


def _ptx(lines: _Lines) -> Iterator[Points]:
    """Scans of a grid size, the scanner's position and axes, a pose, and a row for each beam; 0 0 0 is a miss."""
    scan = 0
    while lines.peek():
        scan, count = scan + 1, lines.count() * lines.count()
        list(lines.scan(4))
        pose = np.vstack(list(lines.scan(4)))
        if pose.shape[1] != 4:
            raise LandechoError(f"{lines.path}, line {lines.number}: expected a 4 x 4 pose. Export the file again.")
        for beams in lines.scan(count):
            points = _unnamed(beams[beams[:, :3].any(axis=1)], lines.path)
            placed = np.column_stack([points[axis] for axis in "xyz"]) @ pose[:3, :3] + pose[3, :3]
            yield points | dict(zip("xyz", placed.T, strict=True)) | {"point_source_id": np.full(len(placed), scan)}


def _xyz(lines: _Lines, note: Callable[[str], None]) -> Iterator[Points]:
    titles: list[str] = []
    while (first := lines.peek()) and not _NUMBERS.match(first) and len(titles) < 100:
        titles += lines.take(1)
    if first is None and len(titles) < 2:
        return
    if first is None or not _NUMBERS.match(first):
        raise LandechoError(f"{lines.path} is not a point cloud: no line starts with a number. Save it as UTF-8 text.")
    # Commas part the values, unless something else does, and then they are decimal marks.
    decimal_commas = ";" in first or ("." not in first and len(first.replace(", ", ",").split()) >= 3)
    table = str.maketrans({",": "." if decimal_commas else " ", ";": " ", '"': " "})
    width = len(first.translate(table).split())
    names = _column_names(titles, width)
    if names is None and width > 3:
        assumed = ", ".join(_unnamed(np.zeros((0, width)), lines.path))
        note(f"{lines.path} names no columns. They were taken as: {assumed}.")
    while lines.peek():
        values = lines.table(_CHUNK, width, lambda text: text.translate(table))
        yield _unnamed(values, lines.path) if names is None else dict(zip(names, values.T, strict=True))


def _column_names(titles: list[str], width: int) -> list[str] | None:
    for title in reversed(titles):
        text = re.sub(r"\[.*?\]|\(.*?\)|[\"'/#]", "", title).strip().lower()
        words = [
            re.sub(r"\W+", "_", word.strip())[:31]
            for word in re.split(r"[,;\t]" if re.search("[,;\t]", text) else r"\s+", text)
        ]
        names = [_NAMES.get(word, word) if _NAMES.get(word) not in words else word for word in words if word]
        if len(set(names)) == len(names) == width and {"x", "y", "z"} <= set(names):
            return names
    return None


def _unnamed(values: np.ndarray, path: Path) -> Points:
    """The usual orders: x y z, then intensity, or colour, or both. Anything else is kept by its number."""
    width = values.shape[1]
    if width < 3:
        raise LandechoError(f"{path} has {width} numbers on a line, and a point needs x, y and z. Check the file.")
    usual = {4: ("intensity",), 6: _COLOURS, 7: ("intensity", *_COLOURS), 10: ("intensity", *_COLOURS)}.get(width, ())
    names = ["x", "y", "z", *usual]
    names += [f"column_{number}" for number in range(len(names) + 1, width + 1)]
    return dict(zip(names, values.T, strict=True))
