"""Values by zone."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

Columns = dict[str, np.ndarray]


class Rows(NamedTuple):
    ids: np.ndarray
    columns: Columns

    def where(self, chosen: np.ndarray) -> "Rows":
        return Rows(self.ids[chosen], {name: column[chosen] for name, column in self.columns.items()})

    @classmethod
    def join(cls, parts: Sequence["Rows"]) -> "Rows":
        """All rows in the order of their ids. A column that a part lacks is NaN there."""
        ids = np.concatenate([np.empty(0, np.int64), *(part.ids for part in parts)])
        order = np.argsort(ids)
        columns = {
            name: np.concatenate([part.column(name) for part in parts])[order]
            for name in dict.fromkeys(name for part in parts for name in part.columns)
        }
        return cls(ids[order], columns)

    def column(self, name: str) -> np.ndarray:
        return self.columns[name] if name in self.columns else np.full(len(self.ids), np.nan)
