"""Stand figures from single trees. A tree is in the stands that hold its top."""

from collections import defaultdict

import numpy as np

from landecho.cloud.coverage import SQUARES_X, SQUARES_Y
from landecho.features.measure import COVERED
from landecho.features.source import WHOLE
from landecho.features.tree_finding import Grove
from landecho.geo.rows import Columns
from landecho.geo.zones import Shapes


class TreeStands:
    def __init__(self, stands: Shapes) -> None:
        self._stands = stands
        self._covered, self._stems = np.zeros(len(stands)), np.zeros(len(stands))
        self._sums: Columns = defaultdict(lambda: np.zeros(len(stands)))

    def add(self, grove: Grove, averaged: Columns) -> None:
        """`averaged` has a value for each tree, under the name that its mean gets."""
        if not len(ids := self._stands.in_block(grove.key)):
            return
        squares = self._stands.members(grove.key, SQUARES_X, SQUARES_Y)
        self._covered[ids] += _totals(*squares, np.unpackbits(grove.covered))
        trees = self._stands.members(grove.key, grove.x, grove.y)
        self._stems[ids] += np.diff(trees[0])
        for name, values in averaged.items():
            self._sums[name][ids] += _totals(*trees, values)

    def columns(self) -> Columns:
        """Stems per hectare are those of the part that the scan covers."""
        area = self._stands.areas(np.arange(len(self._stands)))
        covered = np.minimum(np.nan_to_num(self._covered / area), 1)
        scanned = np.where(covered >= WHOLE, area, np.where(covered > 0, self._covered, np.nan))
        columns = {"area_ha": area / 1e4, COVERED: covered, "stems": np.where(covered > 0, self._stems, np.nan)}
        means = {name: sums / np.where(self._stems > 0, self._stems, np.nan) for name, sums in self._sums.items()}
        return columns | {"stems_per_ha": 1e4 * self._stems / scanned} | means


def _totals(offsets: np.ndarray, members: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.diff(np.append(0, np.cumsum(values[members], dtype=float))[offsets])
