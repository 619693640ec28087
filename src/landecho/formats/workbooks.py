"""Writing Excel workbooks, in which text is never a formula."""

from datetime import datetime
from math import isfinite
from numbers import Real
from pathlib import Path

import pandas as pd

from landecho.errors import LandechoError

_MOST_ROWS, _MOST_COLUMNS = 2**20 - 1, 2**14


def write_workbook(frame: pd.DataFrame, path: Path) -> None:
    """One sheet, whose header stays in view and can filter."""
    import xlsxwriter

    if len(frame) > _MOST_ROWS or frame.shape[1] > _MOST_COLUMNS:
        raise LandechoError(f"{len(frame):,} rows of {frame.shape[1]:,} columns do not fit in Excel. Write CSV.")
    with path.open("wb") as file, xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        book.set_properties({"created": datetime(2000, 1, 1)})  # undated, so runs match
        sheet, bold, decimals = book.add_worksheet(), *map(book.add_format, ({"bold": True}, {"num_format": "0.00"}))
        for position, (name, column) in enumerate(frame.items()):
            sheet.write_string(0, position, str(name), bold)
            sheet.set_column(position, position, max(len(str(name)) + 4, 10))
            has_decimals = pd.api.types.is_float_dtype(column) and (column.dropna() % 1).any()
            for row, cell in enumerate(column.to_numpy(object, na_value=None), 1):
                if isinstance(cell, Real) and isfinite(cell) and not (isinstance(cell, int) and abs(cell) >= 10**15):
                    sheet.write_number(row, position, float(cell), decimals if has_decimals else None)
                elif cell is not None:
                    sheet.write_string(row, position, str(cell))
        sheet.freeze_panes(1, 1)
        sheet.autofilter(0, 0, len(frame), frame.shape[1] - 1)
