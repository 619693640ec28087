"""Tables from text files and spreadsheets, as people save them."""

import csv
import io
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from landecho.errors import LandechoError, choices
from landecho.formats.numbers import decimal_marks
from landecho.formats.survey import Note
from landecho.formats.table import Table

SPREADSHEET_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_LARGEST = 2**30  # bytes
# A table has too few words to tell one code page from another.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
SUMMARY_ROW = re.compile(
    r"(grand )?(totals?|totalt|sum|summa|summe|average|mean|gjennomsnitt|snitt|medel|mittelwert|moyenne)\s*:?",
    re.IGNORECASE,
)
_ZERO_PADDED = re.compile(r"^0\d", re.MULTILINE)


def read_text_table(path: Path, encoding: str | None, note: Note) -> Table:
    return _table(text_rows(path, encoding, note), path, note)


def read_spreadsheet(path: Path, sheet: str | None, note: Note) -> Table:
    return _table(spreadsheet_rows(path, sheet, note), path, note)


def text_rows(path: Path, encoding: str | None, note: Note) -> list[list[str]]:
    import chardet

    if path.stat().st_size > _LARGEST:
        raise LandechoError(f"{path} is over 1 GB, too large for a text table. Save it as Parquet.")
    remedy = "Save it as CSV in UTF-8, or name its encoding with --encoding."
    content = path.read_bytes()
    if encoding is None:
        found = chardet.detect(content, max_bytes=_LARGEST, include_encodings=_ENCODINGS, no_match_encoding=None)
        if (encoding := found["encoding"]) is None:
            raise LandechoError(f"{path} is not a text table in a common encoding. {remedy}")
        if encoding == "Windows-1252":
            note(f"Read {path} as Windows-1252. If its letters come out wrong, name its encoding with --encoding.")
    try:
        lines = io.StringIO(content.decode(encoding).removeprefix("\ufeff"), newline=None).readlines()
        # Title rows mislead the detection, and the last rows of a sample are data.
        delimiter = _delimiter("".join(lines[len(lines[:60]) // 2 : 60]))
        return list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=False))
    except (UnicodeError, LookupError, csv.Error) as error:
        raise LandechoError(f"{path} cannot be read as a text table ({error}). {remedy}") from None


def _delimiter(sample: str) -> str:
    present = [mark for mark in ",;\t| " if mark in sample] or [","]
    if len(present) == 1:  # spares an import of 0.15 s
        return present[0]
    import clevercsv

    dialect = clevercsv.Detector().detect(sample, delimiters=present)
    return (dialect and dialect.delimiter) or ","


def spreadsheet_rows(path: Path, sheet: str | None, note: Note) -> list[list[str]]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as book:
            sheets = {
                name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
                for name in book.sheet_names
            }
    except CalamineError as error:
        raise LandechoError(f"{path} cannot be read as a spreadsheet ({error}). Save it again.") from None
    filled = [name for name, rows in sheets.items() if rows] or list(sheets)
    if sheet is not None and sheet not in sheets:
        raise LandechoError(f"{path} has no sheet {sheet!r}. {choices(sheet, sheets)}")
    if sheet is None and len(filled) > 1:
        note(f"Read the first sheet of {path}, {filled[0]!r}. Write {path.name}:{filled[1]} for another.")
    return [list(map(_cell_text, row)) for row in sheets[sheet or filled[0]]]


def _cell_text(cell: object) -> str:
    # With an exponent, a true number cannot be taken for one with grouped thousands.
    return (str(int(cell)) if cell.is_integer() else f"{cell:.16e}") if isinstance(cell, float) else str(cell)


def _table(rows: list[list[str]], path: Path, note: Note) -> Table:
    numbered = [(line, list(map(str.strip, row))) for line, row in enumerate(rows, 1)]
    numbered = [(line, cells) for line, cells in numbered if "".join(cells).strip("-")]  # not blank, and not a rule
    numbered = _without_titles_and_footers(numbered, path, note)
    if len(numbered) < 2:
        raise LandechoError(f"{path} has no rows below a header. Check that it is the right file.")
    header = numbered[0][1]
    numbered = [(line, cells) for line, cells in numbered[1:] if cells != header]
    for line, cells in numbered:
        if any(cells[len(header) :]):
            raise LandechoError(
                f"{path}, row {line}, has {len(cells)} values for {len(header)} column names. "
                "Put quotes around values that hold the separator, or name the extra column."
            )
        cells[:] = (cells + [""] * len(header))[: len(header)]
    body = np.array([cells for _, cells in numbered], object).reshape(-1, len(header))
    texts: dict[str, np.ndarray] = {}
    for position, name in enumerate(" ".join(unescaped(name).split()) for name in header):
        if name in texts:
            raise LandechoError(f"{path} has two columns named {name!r}. Rename one.")
        if name or body[:, position].any():
            texts[name or f"column_{position + 1}"] = body[:, position]

    marks = decimal_marks(body[:: max(len(body) // 2000, 1)].ravel())
    if not marks and "," not in "".join(body.ravel()):
        marks = {"."}
    decimal = marks.pop() if len(marks) == 1 else None
    table = Table(pd.DataFrame(texts, dtype=object), path, np.array([line for line, _ in numbered]), decimal)
    return replace(table, frame=pd.DataFrame({name: _typed(table, name, texts[name]) for name in texts}))


def _without_titles_and_footers(
    rows: list[tuple[int, list[str]]], path: Path, note: Note
) -> list[tuple[int, list[str]]]:
    """The header is the first row that is about as full as most. Totals and lone remarks may follow the table."""
    filled = [sum(map(bool, cells)) for _, cells in rows]
    usual = np.median(filled[len(rows) // 2 :]) if rows else 0
    start = next((k for k, count in enumerate(filled) if count >= max(0.7 * usual, min(usual, 2))), 0)
    end = len(rows)
    while end > start + 1:
        line, cells = rows[end - 1]
        first = next(filter(None, cells))
        if not SUMMARY_ROW.fullmatch(first) and not (filled[end - 1] == 1 and usual > 2 and " " in first):
            break
        note(f"Took row {line} of {path} ({first[:30]!r}) for a footer, and left it out.")
        end -= 1
    return rows[start:end]


def _typed(table: Table, name: str, texts: np.ndarray) -> np.ndarray | pd.Series:
    """Numbers, unless that would change names such as 007, or merge names such as 1.1 and 1.10."""
    try:
        values = table.numbers(name)
    except LandechoError:
        values = None
    joined = "\n".join(texts)
    if values is not None and not _ZERO_PADDED.search(joined):
        known = ~np.isnan(values)
        whole = not re.search("[.,eE]", joined)
        if len(set(texts[known])) == len(np.unique(values[known])) and not (whole and (abs(values) > 2**53).any()):
            return values if not whole else values.astype(np.int64) if known.all() else pd.Series(values, dtype="Int64")
    return pd.Series([unescaped(text) or None for text in texts])


def unescaped(text: str) -> str:
    return text[1:] if text.startswith("'") and text[1:].startswith(FORMULA_STARTS) else text
