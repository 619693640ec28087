"""What a model takes from the tables of plots and stands, and not from the scan: covariates and strata."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from landecho.errors import LandechoError, listing
from landecho.formats.labels import label_keys
from landecho.geo.rows import Columns

if TYPE_CHECKING:
    from landecho.formats.table import Table

_MOST_LEVELS = 30


@dataclass(frozen=True)
class Attributes:
    """A column of classes becomes a feature for each, such as `species=pine`, which is 0 or 1."""

    numeric: tuple[str, ...] = ()
    levels: dict[str, tuple[str, ...]] = field(default_factory=dict)

    @classmethod
    def of(cls, table: "Table", columns: Collection[str], strata: str | None) -> "Attributes":
        numeric = tuple(name for name in columns if name != strata and table.is_mostly_numbers(name))
        classes = [name for name in (*columns, strata) if name and name not in numeric]
        levels = {name: tuple(sorted(set(label_keys(table, name)) - {""})) for name in classes}
        for name, found in levels.items():
            if not 1 <= len(found) <= _MOST_LEVELS:
                raise LandechoError(
                    f"{name} in {table.name} has {len(found)} different values. A covariate or stratum needs numbers, "
                    f"or from 1 to {_MOST_LEVELS} classes."
                )
        return cls(numeric, levels)

    @property
    def columns(self) -> tuple[str, ...]:
        return (*self.numeric, *self.levels)

    def features_from(self, *columns: str) -> tuple[str, ...]:
        by_level = {name: [f"{name}={level}" for level in levels] for name, levels in self.levels.items()}
        return tuple(feature for name in columns for feature in by_level.get(name, [name]))

    def read(self, table: "Table") -> Columns:
        """A class that is missing, or that no plot had, is NaN."""
        found = {name: table.find(name) or "" for name in self.columns}
        if missing := [name for name, column in found.items() if not column]:
            raise LandechoError(
                f"{table.name} lacks columns that the model needs: {listing(missing, 20)}. Add them, or check their "
                f"names against: {listing(table.frame.columns, 12)}."
            )
        features = {name: table.numbers(found[name]) for name in self.numeric}
        for name, levels in self.levels.items():
            given = label_keys(table, found[name])
            unknown = np.where(np.isin(given, levels), 0, np.nan)
            features |= {f"{name}={level}": (given == level) + unknown for level in levels}
        return features
