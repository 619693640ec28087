"""Zones that are given as a raster of segment ids."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import product
from typing import ClassVar

import numpy as np

from landecho.geo.boxes import BoxIndex
from landecho.geo.grid import Grid
from landecho.geo.lattice import BLOCK, BlockKey, Box, group_by

# From the first column and row of a window and its numbers of columns and rows, to its ids with the rows upward.
# Cells that are in no segment, or beyond the raster, are 0. It is called from several threads at once.
ReadIds = Callable[[int, int, int, int], np.ndarray]


@dataclass(frozen=True)
class Segments:
    """A segment holds the points of its cells. It may span blocks, and need not be connected."""

    grid: Grid
    read: ReadIds
    ids: np.ndarray  # ascending
    corners: np.ndarray  # of each segment: its least column and row, and its greatest
    sums: np.ndarray  # of each segment: its cells, and the sums of their columns and of their rows
    blocks: dict[BlockKey, np.ndarray]  # the ids in each block that has any
    tiles_the_plane: ClassVar[bool] = True  # nearly: heights are quicker to find for all points than to pick

    @classmethod
    def of(cls, grid: Grid, read: ReadIds, areas: Iterable[Box]) -> "Segments":
        """Look once through the blocks that touch `areas`, such as the boxes of a survey's files, for the ids."""
        spans = ([int(edge // BLOCK) for edge in area.grown(grid.step)] for area in areas)
        keys = {key for w, s, e, n in spans for key in product(range(w, e + 1), range(s, n + 1))}
        blocks, found = {}, [(np.empty(0, np.int64), np.empty((0, 4), np.int64), np.empty((0, 3), np.int64))]
        for key in sorted(keys):
            if len((runs := _runs(grid, key, ids_in_block(grid, read, key)))[0]):
                found.append(_by_id(*runs))
                blocks[key] = found[-1][0]
        return cls(grid, read, *_by_id(*map(np.concatenate, zip(*found, strict=True))), blocks)

    @property
    def extent(self) -> BoxIndex:
        return BoxIndex([Box.of_blocks(key, key) for key in self.blocks])

    def in_block(self, key: BlockKey) -> np.ndarray:
        return self.blocks.get(key, self.ids[:0])

    def members(self, key: BlockKey, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        ids, window = self.in_block(key), ids_in_block(self.grid, self.read, key)
        zone_of = np.where(window > 0, np.searchsorted(ids, window), len(ids)).astype(np.int32)
        offsets, order = group_by(zone_of.take(self.grid.place(key, x, y)), len(ids) + 1)
        return offsets[:-1], order[: offsets[-2]]

    def boxes(self, ids: np.ndarray) -> np.ndarray:
        west, south, east, north = self.corners[np.searchsorted(self.ids, ids)].T
        return np.hstack([self.grid.boxes(Grid.ids(west, south))[:, :2], self.grid.boxes(Grid.ids(east, north))[:, 2:]])

    def centres(self, ids: np.ndarray) -> np.ndarray:
        sums = self.sums[np.searchsorted(self.ids, ids)]
        return np.round((sums[:, 1:] / np.maximum(sums[:, :1], 1) + 0.5) * self.grid.step)

    def areas(self, ids: np.ndarray) -> np.ndarray:
        return self.sums[np.searchsorted(self.ids, ids), 0] * float(self.grid.cell) ** 2


def ids_in_block(grid: Grid, read: ReadIds, key: BlockKey) -> np.ndarray:
    """The ids of a block's cells, in the order of `Grid.in_block`."""
    columns, rows = grid.across_block(key[0]), grid.across_block(key[1])
    return read(int(columns[0]), int(rows[0]), len(columns), len(rows)).astype(np.int64).ravel()


def _by_id(ids: np.ndarray, corners: np.ndarray, sums: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One row for each id, from any number of them."""
    order = np.argsort(ids, kind="stable")
    starts = np.flatnonzero(np.diff(ids[order], prepend=0))
    corners = corners.take(order, axis=0)
    low, high = np.minimum.reduceat(corners[:, :2], starts), np.maximum.reduceat(corners[:, 2:], starts)
    return ids[order[starts]], np.hstack([low, high]), np.add.reduceat(sums.take(order, axis=0), starts)


def _runs(grid: Grid, key: BlockKey, window: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The id, corners and sums of each stretch of one segment along a row of a block."""
    columns, rows = grid.across_block(key[0]), grid.across_block(key[1])
    # A cell on the edge between blocks is counted in the one that holds its corner, so the first stands alone.
    first_is_own = grid.boxes(Grid.ids(columns[:1], rows[:1]))[0, :2] // BLOCK == key
    begins = np.ones((len(rows), len(columns)), bool)
    begins[:, 2:] = np.diff(window.reshape(begins.shape))[:, 1:] != 0
    starts = np.flatnonzero(begins)
    lengths, (row, column) = np.diff(starts, append=len(window)), np.divmod(starts, len(columns))
    cells = lengths * ((column > 0) | first_is_own[0]) * ((row > 0) | first_is_own[1])
    west, east, row, used = columns[column], columns[column + lengths - 1], rows[row], window[starts] > 0
    sums = np.column_stack([cells, cells * (west + east) // 2, cells * row])
    return window[starts][used], np.column_stack([west, row, east, row])[used], sums[used]
