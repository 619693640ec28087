"""Delivering the tables of a job with a report."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from landecho.formats.tables import write_table


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """For a summary, with None for what is unknown."""
    return table.astype(object).where(table.notna(), None).to_dict("records")


def write_tables(folder: Path, names: Iterable[str], tables: Iterable[pd.DataFrame | None]) -> None:
    for name, table in zip(names, tables, strict=True):
        if table is not None:
            write_table(table, folder / name)
