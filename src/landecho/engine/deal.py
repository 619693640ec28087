"""Dealing points to the blocks that they lie in: from a decoded batch, and from one stage to the next."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol

import numpy as np
from laspy import PointFormat

from landecho.cloud.points import CHANNEL, Points, take
from landecho.engine.tasks import Block, BlockTask, Counts, Stage
from landecho.formats.las_attributes import ChannelCode, attributes
from landecho.geo.lattice import BLOCK, HIGHEST, BlockKey
from landecho.kernel import kernel


class Batch(NamedTuple):
    file: int  # its position in the survey
    start: int  # the position of the first record in the file
    to_ticks: np.ndarray
    records: np.ndarray
    point_format: PointFormat
    channel_code: ChannelCode | None = None


class Adjustment(Protocol):
    """New values for one attribute, worked out from the records as they are decoded. Pure and picklable."""

    @property
    def replaces(self) -> str: ...

    @property
    def attributes(self) -> tuple[str, ...]:
        """What it needs decoded."""

    def adjusted(self, batch: Batch) -> tuple[np.ndarray, Counts]: ...


class Hands(NamedTuple):
    own: dict[BlockKey, Points]
    shared: dict[BlockKey, Points]
    rim: dict[BlockKey, Points]
    counts: Counts

    @property
    def by_kind(self) -> dict[str, dict[BlockKey, Points]]:
        return {"own": self.own, "shared": self.shared, "rim": self.rim}


def channel_count(number: int) -> str:
    """The key under which a sweep counts the points of a channel."""
    return f"channel {number}"


class Line(NamedTuple):
    """The stages and the task that points pass through, in that order."""

    stages: tuple[Stage, ...]
    task: BlockTask
    adjustment: Adjustment | None = None

    @property
    def rewrites(self) -> bool:
        """Whether the task's gatherings are files, which get their records too."""
        return "position" in self.task.fields

    @property
    def decoded(self) -> set[str]:
        return self.attributes.union(self.adjustment.attributes if self.adjustment else ())

    @property
    def attributes(self) -> set[str]:
        """Those to be read from the records. Points have their channel whenever their file has a code for it."""
        return set(self.task.attributes).union(*(stage.attributes for stage in self.stages)) - {CHANNEL}

    def deal(self, batch: Batch) -> Hands:
        points = attributes(batch.records, batch.point_format, self.attributes)
        x, y, z, block_of, keys = _locate(batch.records["X"], batch.records["Y"], batch.records["Z"], batch.to_ticks)
        points |= {"x": x, "y": y, "z": z}
        if batch.channel_code:
            points[CHANNEL] = batch.channel_code.of(batch.records, batch.point_format)
        if self.rewrites:
            points["file"] = np.full(len(x), batch.file, np.int32)
            points["position"] = np.arange(batch.start, batch.start + len(x), dtype=np.uint32)
        counts: Counts = {}
        if self.adjustment and self.adjustment.replaces in points:
            points[self.adjustment.replaces], counts = self.adjustment.adjusted(batch)
        hands = self._hands(0, points, block_of, keys)
        hands.counts.update(counts)
        for stage in self.stages:
            hands.counts.update(stage.tally(points))
        if batch.channel_code:
            tally = enumerate(np.bincount(points[CHANNEL]).tolist())
            hands.counts.update({channel_count(number): count for number, count in tally if count})
        return hands

    def pass_on(self, level: int, block: Block) -> Hands:
        """Apply a stage, and hand its points to what comes next."""
        points, counts = self.stages[level].apply(block)
        hands = self._hands(level + 1, points, np.zeros(len(points["x"]), np.int32), np.array([block.key]))
        return hands._replace(counts=hands.counts | counts)

    def _hands(self, level: int, points: Points, block_of: np.ndarray, keys: np.ndarray) -> Hands:
        def by_block(names: Iterable[str], chosen: np.ndarray | None) -> dict[BlockKey, Points]:
            if chosen is None:
                return {}
            columns = {name: points[name] for name in names}
            if len(keys) == 1 and chosen.all():
                return {tuple(keys[0].tolist()): columns}
            starts, ends, order = _by_block(block_of, chosen, len(keys))
            return {
                (column, row): take(columns, order[start:end])
                for (column, row), start, end in zip(keys.tolist(), starts, ends, strict=True)
                if end > start
            }

        if level < len(self.stages):
            own = by_block(points, np.ones(len(block_of), bool))
            return Hands(own, {key: self.stages[level].share(piece) for key, piece in own.items()}, {}, {})
        choice, fields = self.task.choose(points), [*"xyz", *self.task.fields]
        own, shared, rim = by_block(fields, choice.own), by_block("xyz", choice.shared), by_block(fields, choice.rim)
        return Hands(own, shared, rim, choice.counts)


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
        z[point] = np.int32(min(max(np.floor(stored_z[point] * scale_z + offset_z), -HIGHEST), HIGHEST))
    return x, y, z, block_of, keys[:blocks]


@kernel
def _by_block(block_of: np.ndarray, chosen: np.ndarray, blocks: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Where each block's chosen points start and end in a list of positions, and that list.

    Points come in long runs of one block, so its cursor stays in a register, and unchosen ones are simply overwritten.
    """
    starts, ends, order = np.zeros(blocks + 1, np.int64), np.empty(blocks, np.int64), np.empty(len(chosen), np.intp)
    for block in block_of:
        starts[block + 1] += 1
    for block in range(blocks):
        ends[block] = starts[block]
        starts[block + 1] += starts[block]
    current, cursor = block_of[0], ends[block_of[0]]
    for point in range(len(chosen)):
        if block_of[point] != current:
            ends[current], current = cursor, block_of[point]
            cursor = ends[current]
        order[cursor] = point
        cursor += chosen[point]
    ends[current] = cursor
    return starts[:blocks], ends, order
