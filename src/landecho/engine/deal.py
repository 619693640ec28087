"""Dealing a batch of decoded points to the blocks that they lie in."""

from typing import NamedTuple

import numpy as np

from landecho.cloud.points import Points, take
from landecho.engine.tasks import BlockTask, Counts
from landecho.formats.las import Records, attributes
from landecho.geo.lattice import BLOCK, BlockKey, group_by
from landecho.kernel import kernel

_HIGHEST = 2.0**31 - 1


class Batch(NamedTuple):
    file: int  # its position in the survey
    start: int  # the position of the first record in the file
    to_ticks: np.ndarray
    records: Records
    raw: np.ndarray


class Hands(NamedTuple):
    own: dict[BlockKey, Points]
    shared: dict[BlockKey, Points]
    counts: Counts


def deal(task: BlockTask, batch: Batch) -> Hands:
    points = attributes(batch.records, task.attributes)
    choice = task.choose(points)
    x, y, z, block_of, keys = _locate(batch.raw["X"], batch.raw["Y"], batch.raw["Z"], batch.to_ticks)
    coordinates = {"x": x, "y": y, "z": z}
    if "position" in task.fields:
        points["file"] = np.full(len(x), batch.file, np.int32)
        points["position"] = np.arange(batch.start, batch.start + len(x), dtype=np.uint32)

    def by_block(columns: Points, chosen: np.ndarray | None) -> dict[BlockKey, Points]:
        if chosen is None:
            return {}
        offsets, order = group_by((block_of + 1) * chosen - 1, len(keys))
        return {
            (column, row): take(columns, order[start:end])
            for (column, row), start, end in zip(keys.tolist(), offsets, offsets[1:], strict=False)
            if end > start
        }

    own = coordinates | {name: points[name] for name in task.fields}
    return Hands(by_block(own, choice.own), by_block(coordinates, choice.shared), choice.counts)


@kernel
def _locate(
    stored_x: np.ndarray, stored_y: np.ndarray, stored_z: np.ndarray, to_ticks: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Ticks within each point's block, the block's number, and the column and row of each number.

    Blocks are numbered through a hash table, so a stray point far away costs no more than any other.
    """
    count, size = len(stored_x), 2
    while size < 2 * count:
        size *= 2
    x, y, z = np.empty(count, np.int32), np.empty(count, np.int32), np.empty(count, np.int32)
    block_of, keys, table = np.empty(count, np.int32), np.empty((count, 2), np.int64), np.zeros(size, np.int32)
    scale_x, scale_y, scale_z = to_ticks[0, 0], to_ticks[0, 1], to_ticks[0, 2]
    offset_x, offset_y, offset_z = to_ticks[1, 0] + 0.5, to_ticks[1, 1] + 0.5, to_ticks[1, 2] + 0.5
    west, south, block, blocks = np.inf, np.inf, 0, 0
    for point in range(count):
        east, north = np.floor(stored_x[point] * scale_x + offset_x), np.floor(stored_y[point] * scale_y + offset_y)
        if not (0 <= east - west < BLOCK and 0 <= north - south < BLOCK):
            column, row = int(np.floor(east / BLOCK)), int(np.floor(north / BLOCK))
            west, south, slot = float(column) * BLOCK, float(row) * BLOCK, (column * 40503 + row) & (size - 1)
            while table[slot] and (keys[table[slot] - 1, 0] != column or keys[table[slot] - 1, 1] != row):
                slot = (slot + 1) & (size - 1)
            if table[slot] == 0:
                keys[blocks, 0], keys[blocks, 1] = column, row
                blocks += 1
                table[slot] = blocks
            block = table[slot] - 1
        x[point], y[point], block_of[point] = np.int32(east - west), np.int32(north - south), block
        z[point] = np.int32(min(max(np.floor(stored_z[point] * scale_z + offset_z), -_HIGHEST), _HIGHEST))
    return x, y, z, block_of, keys[:blocks]
