"""Finding a table's columns by what they hold, under the names and units that people and programs give them."""

import re
from collections.abc import Collection, Mapping
from typing import NamedTuple

from landecho.errors import LandechoError, listing
from landecho.formats.table import Table

LENGTH_UNITS = {"m": 1.0, "meters": 1.0, "metres": 1.0, "ft": 0.3048, "feet": 0.3048, "usft": 1200 / 3937}


class Heading(NamedTuple):
    column: str
    factor: float | None  # to our unit, if the heading names its own


def find_heading(table: Table, names: Collection[str], units: Mapping[str, float]) -> Heading | None:
    """The column with the earliest of `names`, with or without a unit. Case, spaces and punctuation do not count."""
    plain = {column: re.sub(r"[^a-z0-9]", "", column.lower().replace("²", "2")) for column in table.frame.columns}
    for name in names:
        spellings = {name: None} | {name + unit: factor for unit, factor in units.items()}
        if found := [Heading(column, spellings[text]) for column, text in plain.items() if text in spellings]:
            return found[0]
    return None


def missing_columns(table: Table, needed: str) -> LandechoError:
    return LandechoError(
        f"{table.name} needs {needed}, but has {listing(table.frame.columns, 12)}. Name them so in its first row."
    )
