"""A user's table, with access to its columns that names the row and the remedy when something is wrong."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pyproj import CRS

from landecho.errors import LandechoError, choices
from landecho.formats.numbers import MISSING, parse_number, parse_plain
from landecho.formats.paths import Location
from landecho.formats.survey import Note
from landecho.geo.rows import Columns


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame  # without the geometry
    path: Location | None
    lines: np.ndarray  # each row's number as its user sees it
    decimal: str | None = "."
    geometries: np.ndarray | None = None
    crs: CRS | None = None

    @property
    def name(self) -> str:
        return str(self.path or "the given table")

    def __len__(self) -> int:
        return len(self.frame)

    def find(self, wanted: str) -> str | None:
        """The column with this name, or else the only one that differs just in letter case."""
        alike = [name for name in self.frame.columns if name.lower() == wanted.strip().lower()]
        return wanted if wanted in alike else alike[0] if len(alike) == 1 else None

    def column(self, wanted: str, option: str) -> str:
        if name := self.find(wanted):
            return name
        raise LandechoError(f"{self.name} has no column {wanted!r} for {option}. {choices(wanted, self.frame.columns)}")

    def numbers(self, name: str) -> np.ndarray:
        """Floats, with NaN for what is missing or infinite."""
        column = self.frame[name]
        if pd.api.types.is_numeric_dtype(column):
            values = column.to_numpy(float, copy=True, na_value=np.nan)
        else:
            texts = self._stripped(name)
            plain = parse_plain(texts) if self.decimal == "." else None
            values = np.array([self._number(name, *cell) for cell in enumerate(texts)]) if plain is None else plain
        return np.where(np.isfinite(values), values, np.nan)

    def _number(self, name: str, row: int, text: str) -> float:
        try:
            return parse_number(text, self.decimal)
        except ValueError as problem:
            raise LandechoError(
                f"{self.name}, row {self.lines[row]}, column {name}: {text[:40]!r} {problem}."
            ) from None

    def is_mostly_numbers(self, name: str) -> bool:
        if pd.api.types.is_numeric_dtype(self.frame[name]):
            return True
        texts = [text for text in self._stripped(name)[:200] if text.lower() not in MISSING]
        return sum(not text.strip("+-.,0123456789 \xa0eE") for text in texts) > len(texts) / 2

    def keys(self, name: str) -> np.ndarray:
        """Text for grouping, in which stray spaces and letter case make no difference. Missing is empty."""
        return np.array([" ".join(text.split()).casefold() for text in self._stripped(name)], object)

    def _stripped(self, name: str) -> np.ndarray:
        column = self.frame[name]
        return np.array([str(cell).strip() for cell in column.to_numpy(object, na_value="")], object)

    def identifiers(self) -> tuple[str | None, list[str]]:
        """The first column that tells all rows apart, and its values. Without one, the rows' numbers."""
        for name, column in self.frame.items():
            if not pd.api.types.is_float_dtype(column) and not column.hasnans and column.astype(str).is_unique:
                return name, column.astype(str).tolist()
        return None, [str(line) for line in self.lines]

    def labels(self, rows: Iterable[int]) -> list[str]:
        """Names for rows in messages."""
        column, names = self.identifiers()
        return [f"{column or 'row'} {names[row]}" if names[row].isdecimal() else names[row] for row in rows]

    def extended(self, columns: Columns, note: Note) -> pd.DataFrame:
        """The user's columns and then these, as a GeoDataFrame where the table has geometries."""
        renamed = {name: unused_name(f"{name}_input", self.frame.columns) for name in self.frame if name in columns}
        if renamed:
            note(f"Renamed {', '.join(f'{old} to {new}' for old, new in renamed.items())} from {self.name}.")
        frame = pd.concat([self.frame.rename(columns=renamed), pd.DataFrame(columns, index=self.frame.index)], axis=1)
        if self.geometries is None:
            return frame
        import geopandas

        return geopandas.GeoDataFrame(frame, geometry=self.geometries, crs=self.crs)


def unused_name(name: str, taken: Iterable[str]) -> str:
    """Letter case does not tell names apart in a GeoPackage."""
    lower = {other.lower() for other in taken}
    return next(new for new in [name, *(f"{name}_{k}" for k in range(2, len(lower) + 2))] if new.lower() not in lower)
