"""Reading lines of text as tables of numbers, with the line's number when one is wrong."""

import csv
import re
import warnings
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from landecho.errors import LandechoError

CHUNK = 200_000  # lines


class Layout(NamedTuple):
    """How the rows of a table are written."""

    width: int
    delimiter: str | None = None  # None for white space
    numeric: tuple[int, ...] | None = None  # the columns to read, if not all

    @property
    def read(self) -> int:
        return self.width if self.numeric is None else len(self.numeric)

    def fields(self, line: str) -> list[str]:
        if self.delimiter is None or len(line) > csv.field_size_limit():
            return self._plain(line).split(self.delimiter)
        return next(csv.reader([self._plain(line)], delimiter=self.delimiter, skipinitialspace=True))

    def parse(self, lines: list[str]) -> np.ndarray:
        rows = [row for row in self._plain("".join(lines)).splitlines() if row.strip(" \t,;")]
        rows = [row for row in rows if "#" not in row or not is_comment(row)]
        with warnings.catch_warnings(action="ignore"):
            values = np.loadtxt(
                rows, delimiter=self.delimiter, usecols=self.numeric, comments=None, quotechar='"', ndmin=2
            )
        if len(values) and values.shape[1] != self.read:
            raise ValueError("another width")
        return values.reshape(-1, self.read)

    def fits(self, line: str) -> bool:
        try:
            self.parse([line])
        except ValueError:
            return False
        return True

    def _plain(self, text: str) -> str:
        """Where commas do not part the values, they are decimal marks."""
        return text if self.delimiter == "," else text.replace(",", ".")

    @classmethod
    def of(cls, line: str) -> "Layout":
        if ";" in line:
            delimiter = ";"
        elif "\t" in line.strip() and " " in line.strip():
            delimiter = "\t"
        elif "," in line and ("." in line or len(line.replace(", ", ",").split()) < 3):
            delimiter = ","
        else:
            delimiter = None
        return cls(len(cls(0, delimiter).fields(line.strip())), delimiter)


def is_comment(line: str) -> bool:
    """A spreadsheet's error, such as #N/A or #DIV/0!, is a faulty value and no comment."""
    return line.lstrip().startswith(("#", "//")) and not re.match(r"#[A-Z]+[/!?]", line)


def is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


class Lines:
    """A file's lines with their numbers, and a way to look ahead."""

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

    def ahead(self, count: int) -> list[str]:
        lines = self.take(count)
        self.held, self.number = lines + self.held, self.number - len(lines)
        return lines

    def table(self, count: int, layout: Layout) -> np.ndarray:
        lines = self.take(count)
        try:
            return layout.parse(lines)
        except ValueError:
            wrong = next((k for k, line in enumerate(lines) if not layout.fits(line)), 0)
        raise LandechoError(
            f"{self.path}, line {self.number - len(lines) + wrong + 1}: expected {layout.read} numbers, and found "
            f"{lines[wrong].strip()[:60]!r}. Write plain numbers, as many on each line."
        )

    def count(self) -> int:
        line = self.peek() or ""
        if not line.strip().isdecimal() or len(line.strip()) > 18:
            raise LandechoError(
                f"{self.path}, line {self.number + 1}: expected a count of points, and found {line.strip()[:60]!r}. "
                "The count before it may be wrong: export the file again."
            )
        return int(self.take(1)[0])

    def scan(self, count: int) -> Iterator[np.ndarray]:
        """Exactly `count` rows."""
        layout, left = Layout.of(self.peek() or ""), count
        while left:
            if self.peek() is None:
                raise LandechoError(
                    f"{self.path} holds {count - left:,} points where its header says {count:,}. "
                    "It was not written or copied to the end: export or download it again."
                )
            values = self.table(min(left, CHUNK), layout)
            left -= len(values)
            yield values
