"""Error matrices and class areas that people typed."""

import os
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from landecho.errors import LandechoError, choices, listing
from landecho.formats.geometries import Note
from landecho.formats.labels import UNCLASSIFIED, clean_label
from landecho.formats.numbers import decimal_marks, parse_number
from landecho.formats.paths import split_layer
from landecho.formats.sheets import SPREADSHEET_SUFFIXES, SUMMARY_ROW, spreadsheet_rows, text_rows, unescaped
from landecho.formats.table import Table

_MARGIN = re.compile(
    rf"(row |column |col )?({SUMMARY_ROW.pattern}|all)|.*(accuracy|commission|omission|kappa).*|[up]a", re.I
)


class Matrix(NamedTuple):
    classes: tuple[str, ...]
    counts: np.ndarray  # with a last row for unclassified, where there is one


def read_matrix(source: Any, encoding: str | None, note: Note) -> Matrix:
    """A file with class names in its first row and column, a frame with them as index and columns, or an array."""
    if isinstance(source, str | os.PathLike):
        path, sheet = split_layer(source)
        is_book = path.suffix.lower() in SPREADSHEET_SUFFIXES
        return _matrix(spreadsheet_rows(path, sheet, note) if is_book else text_rows(path, encoding, note), str(path))
    cells = np.atleast_2d(np.asarray(source, object))
    columns = list(getattr(source, "columns", range(1, cells.shape[1] + 1)))
    if len(columns) == len(cells) + 1 and hasattr(source, "columns"):  # the names are a column, as read_csv gives
        return _matrix([list(map(str, row)) for row in [columns, *cells]], "the given matrix")
    is_named = hasattr(source, "columns") and set(source.index) & set(columns)
    names = list(source.index) if is_named else [*columns, UNCLASSIFIED]
    rows = [["", *columns], *([name, *row] for name, row in zip(names, cells, strict=False))]
    return _matrix([list(map(str, row)) for row in rows], "the given matrix")


def _matrix(rows: list[list[str]], name: str) -> Matrix:
    lines = [(line, cells) for line, row in enumerate(rows, 1) if any(cells := [cell.strip() for cell in row])]
    start, first = _corner([cells for _, cells in lines], name)
    header, body = lines[start][1], [(line, cells) for line, cells in lines[start + 1 :] if any(cells[first + 1 :])]
    header = [""] * (
        len(header) == len(body[0][1]) - 1 and _key(header[0]) == _key(body[0][1][0])
    ) + header  # as R writes
    columns = {k: _label(text) for k, text in enumerate(header) if k > first and text and not _MARGIN.fullmatch(text)}
    body = [(line, cells) for line, cells in body if not _MARGIN.fullmatch(cells[first])]
    for names, kind in ((list(columns.values()), "columns"), ([_label(cells[first]) for _, cells in body], "rows")):
        if "" in names or len({each.casefold() for each in names}) < len(names):
            raise LandechoError(
                f"{name} has {kind} with the same name or none: {listing(names, 12)}. Name each class once."
            )
    classes = {text.casefold(): text for text in columns.values()}
    rowed = {_key(cells[first]): _label(cells[first]) for _, cells in body}
    only_rows = [text for key, text in rowed.items() if key not in classes and key != UNCLASSIFIED]
    if only_rows and (only_columns := [text for key, text in classes.items() if key not in rowed]):
        raise LandechoError(
            f"{name} has a row {only_rows[0]!r} with no column, and a column {only_columns[0]!r} with no row. "
            "Spell each class alike in both, or add a row and a column of zeros."
        )
    classes |= {text.casefold(): text for text in only_rows}
    order, marks = [*classes, UNCLASSIFIED], decimal_marks(cell for _, cells in body for cell in cells[first + 1 :])
    counts = np.zeros((len(order), len(classes)), np.int64)
    for line, cells in body:
        if len(cells) <= max(columns) or any(cells[len(header) :]):
            raise LandechoError(f"{name}, row {line}, does not have one count for each column. Write 0 for none.")
        counts[order.index(_key(cells[first])), : len(columns)] = [_count(cells[k], marks, name, line) for k in columns]
    if not counts.any():
        raise LandechoError(f"{name} holds only zeros. Fill in the counts.")
    return Matrix(tuple(classes.values()), counts[: len(classes) + counts[-1].any()])


def _corner(rows: list[list[str]], name: str) -> tuple[int, int]:
    """The header is the first row whose names come again down one of the first columns."""
    for start, header in enumerate(rows[:20]):
        for first in range(3):
            below = {_key(cells[first]) for cells in rows[start + 1 :] if any(cells[first + 1 :])} - {""}
            names = {_key(text) for text in header[first:] if not _MARGIN.fullmatch(text)} - {""}
            is_counts = all(text.isdecimal() for text in header) and len(header) == len(rows) - start
            if len(below & names) >= max(len(names) / 2, 1 + (len(names) != 3)) and not is_counts:
                return start, first
    raise LandechoError(
        f"{name} is not an error matrix. Put the reference classes in its first row, and the same names, for the map, "
        "in its first column."
    )


def _label(text: str) -> str:
    return clean_label(unescaped(text))


def _key(text: str) -> str:
    return _label(text).casefold()


def _count(text: str, marks: set[str], name: str, line: int) -> int:
    try:
        # A count has no decimals, so 1,234 is a thousand and more.
        value = 0.0 if text in ("", "-", "\u2013") else parse_number(text, min(marks, default=",."["," in text]))
    except ValueError:
        value = np.nan
    if not (0 <= value < 1e15 and value % 1 == 0):
        raise LandechoError(f"{name}, row {line}: {text[:30]!r} is not a count. Give numbers of samples, not shares.")
    return int(value)


def areas_in(table: Table, rows: Sequence[str], sampled: np.ndarray) -> np.ndarray:
    """For each of a matrix's `rows`. The table has classes and their mapped hectares."""
    names = table.find("class") or table.frame.columns[0]
    others = [name for name in table.frame.columns if name != names and table.is_mostly_numbers(name)]
    sizes = [name for name in others if re.match("area|hectare|ha$", name.lower())] or others
    if len(sizes) != 1:
        raise LandechoError(f"{table.name} needs the columns class and area, and has {listing(table.frame.columns)}.")
    keys, areas = [name.casefold() for name in rows], np.full(len(rows), np.nan)
    for line, name, area in zip(
        table.lines, map(clean_label, table.frame[names]), table.numbers(sizes[0]), strict=True
    ):
        if name.casefold() not in keys:
            raise LandechoError(f"{table.name}, row {line}: there is no class {name!r}. {choices(name, rows)}")
        if not area >= 0 or not np.isnan(areas[keys.index(name.casefold())]):
            raise LandechoError(f"{table.name}, row {line}: give {name} one area, of 0 or more.")
        areas[keys.index(name.casefold())] = area
    if lacking := [name for name, area, count in zip(rows, areas, sampled, strict=True) if count and not area > 0]:
        raise LandechoError(f"{table.name} has no area for {listing(lacking)}. Add the mapped hectares of each class.")
    return np.nan_to_num(areas)
