"""Square cells anchored at multiples of their size. A cell holds its west and south edges."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from landecho.errors import LandechoError
from landecho.geo.lattice import BLOCK, TICKS, BlockKey, group_by
from landecho.kernel import kernel

SMALLEST_CELL, LARGEST_CELL = 0.25, 10_000  # metres
_GAP = 1000  # metres of nothing that part two pieces of a map


@dataclass(frozen=True)
class Grid:
    """An endless grid of `cell` metres, as zones. Ids ascend from west to east, then from south to north."""

    cell: float
    tiles_the_plane: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if not SMALLEST_CELL <= self.cell <= LARGEST_CELL:
            raise LandechoError(f"--cell must be from {SMALLEST_CELL} to {LARGEST_CELL:,} metres, not {self.cell:g}.")

    @property
    def step(self) -> float:
        """The cell size in ticks, rounded so that 0.3 m is a whole number of them."""
        return round(float(self.cell) * TICKS, 5)

    @staticmethod
    def ids(columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return (rows.astype(np.int64) << 32) + columns + 2**31

    @staticmethod
    def columns_and_rows(ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return (ids & (2**32 - 1)) - 2**31, ids >> 32

    def between(self, low: float, high: float) -> np.ndarray:
        """The columns, or rows, from the one that holds the coordinate `low` to the one that holds `high`."""
        return np.arange(int(np.floor(low / self.step)), int(np.floor(high / self.step)) + 1)

    def across_block(self, index: int) -> np.ndarray:
        return self.between(index * BLOCK, (index + 1) * BLOCK - 1)

    def in_block(self, key: BlockKey) -> np.ndarray:
        return self.ids(self.across_block(key[0]), self.across_block(key[1])[:, None]).ravel()

    def members(self, key: BlockKey, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return group_by(self.place(key, x, y), len(self.across_block(key[0])) * len(self.across_block(key[1])))

    def place(self, key: BlockKey, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The position of each point's cell among those of `in_block`."""
        columns, rows = self.across_block(key[0]), self.across_block(key[1])
        return _cells(x, y, key[0] * BLOCK, key[1] * BLOCK, self.step, columns[0], rows[0], len(columns))

    def boxes(self, ids: np.ndarray) -> np.ndarray:
        columns, rows = self.columns_and_rows(ids)
        edges = [self._first_tick(index) for index in (columns, rows, columns + 1, rows + 1)]
        return np.column_stack(edges) - [0, 0, 1, 1]

    def runs(self, ids: np.ndarray) -> np.ndarray:
        """Fewer boxes for the same ground: one for each unbroken row of cells. `ids` ascend."""
        breaks = np.flatnonzero(np.diff(ids) != 1)
        return np.hstack(
            [self.boxes(ids[np.append(0, breaks + 1)])[:, :2], self.boxes(ids[np.append(breaks, -1)])[:, 2:]]
        )

    def _first_tick(self, index: np.ndarray) -> np.ndarray:
        """Found with the division that places points, so that rounding cannot put one outside its cell's box."""
        nearest = np.round(index * self.step)
        return nearest + (np.floor(nearest / self.step) < index)

    def centres(self, ids: np.ndarray) -> np.ndarray:
        return np.round((np.column_stack(self.columns_and_rows(ids)) + 0.5) * self.step)

    def areas(self, ids: np.ndarray) -> np.ndarray:
        return np.full(len(ids), float(self.cell) ** 2)


def pieces(ids: np.ndarray, grid: Grid) -> list[np.ndarray]:
    """Positions of the cells in each separate piece of the map, the largest first."""
    coordinates = grid.columns_and_rows(ids)
    waiting, found = [np.arange(len(ids))], []
    while waiting:
        cells = waiting.pop()
        for index in coordinates:
            order = cells[np.argsort(index[cells], kind="stable")]
            if len(cuts := np.flatnonzero(np.diff(index[order]) > _GAP / grid.cell + 1)):
                waiting += np.split(order, cuts + 1)
                break
        else:
            found.append(cells)
    return sorted(found, key=len, reverse=True)


@kernel
def _cells(
    x: np.ndarray, y: np.ndarray, west: int, south: int, step: float, first_column: int, first_row: int, columns: int
) -> np.ndarray:
    cells = np.empty(len(x), np.int32)
    for point in range(len(x)):
        column = np.floor((float(x[point]) + west) / step) - first_column
        row = np.floor((float(y[point]) + south) / step) - first_row
        cells[point] = np.int32(row * columns + column)
    return cells
