"""Cluster centres as a user gives them: a mean vector in each row."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from landecho.errors import LandechoError, counted, listing
from landecho.formats.images import Image
from landecho.formats.labels import MOST_CLASSES
from landecho.formats.paths import located, on_disk

if TYPE_CHECKING:
    from landecho.formats.table import Table


def read_centres(source: Any, bands: Sequence[str], read_table: Callable[[Any], "Table"]) -> np.ndarray:
    """From numbers, an earlier result, a text file of bare numbers, or a table with a column for each band."""
    if isinstance(source, Image | dict) and "centres" in (
        summary := source if isinstance(source, dict) else source.summary
    ):
        source = summary["centres"]
    centres = _bare_numbers(source, bands)
    if centres is None:
        table = read_table(source)
        named = [table.find(f"{band}_mean") or table.find(band) for band in bands]
        numeric = [
            name for name in table.frame if table.is_mostly_numbers(name) and name.lower() not in ("cluster", "id")
        ]
        centres = np.array([table.numbers(name) for name in (named if all(named) else numeric) if name]).T
    name = source if isinstance(source, str | Path) else "--centres"
    if centres.ndim != 2 or centres.shape[1] != len(bands) or not np.isfinite(centres).all():
        raise LandechoError(
            f"{name} must have a row for each cluster, with {counted(len(bands), 'number')}: {listing(bands, 12)}. "
            "--statistics writes such a table."
        )
    if not 1 <= len(centres) <= MOST_CLASSES:
        raise LandechoError(f"{name} has {len(centres):,} centres. Give 1 to {MOST_CLASSES}.")
    return centres


def _bare_numbers(source: Any, bands: Sequence[str]) -> np.ndarray | None:
    with suppress(ValueError, OSError):
        if isinstance(source, str | Path):
            with on_disk(located(source)) as path, path.expanduser().open(encoding="utf-8-sig") as file:
                rows = [line.replace(",", " ").split() for line in file.readlines(2**22) if line.strip()]
            # A first row of 0, 1, 2 ... is how pandas names columns that have no names.
            is_header = rows[:1] in ([list(bands)], [[str(k) for k in range(len(bands))]]) and len(bands) > 1
            source = rows[is_header:]
        if isinstance(source, np.ndarray | list | tuple):
            centres = np.array(source, float)
            return centres[:, None] if centres.ndim == 1 and len(bands) == 1 else centres
    return None
