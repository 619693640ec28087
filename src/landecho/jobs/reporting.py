"""Writing a quality job's tables, summary and page into its folder."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from landecho.formats.tables import write_table
from landecho.jobs.results import Summary

REPORT_FILES = ("report.html", "summary.json")


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """For a summary, with None for what is unknown."""
    return table.astype(object).where(table.notna(), None).to_dict("records")


def write_report(folder: Path, summary: Summary, page: str, tables: dict[str, pd.DataFrame | None]) -> None:
    for name, table in tables.items():
        if table is not None:
            write_table(table, folder / name)
    (folder / "report.html").write_text(page, "utf-8")
    (folder / "summary.json").write_text(json.dumps(summary, indent=2, allow_nan=False) + "\n", "utf-8")
