"""The pass that counts first returns: by cell, by flight line and by zone, in each channel."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import shapely

from landecho.cloud.coverage import SQUARES_X, SQUARES_Y, covered_squares
from landecho.cloud.lines import Lines
from landecho.cloud.points import CHANNEL, Points
from landecho.cloud.spacing import Pattern, pattern_of
from landecho.engine.tasks import Block, Choice, Gathering, Outcome
from landecho.features.choice import usable_points
from landecho.features.heights import Heights
from landecho.features.line_task import LineTask, channel_names
from landecho.formats.channels import POOLED
from landecho.geo.grid import Grid
from landecho.geo.lattice import BLOCK, TICKS, BlockKey, Box, group_by
from landecho.geo.rows import Rows
from landecho.geo.zones import Shapes

_PROBES = np.flatnonzero((SQUARES_X // TICKS % 4 == 1) & (SQUARES_Y // TICKS % 4 == 1))


class Counted(NamedTuple):
    """What one block holds. Lines are numbered as in its own `lines`."""

    key: BlockKey
    lines: Lines
    returns: np.ndarray  # by line and channel
    patterns: dict[tuple[int, int], Pattern]
    hulls: np.ndarray  # of each line, in ticks on the map
    areas: np.ndarray  # the square metres of each hull that the survey covers
    covered: int  # square metres
    in_zones: np.ndarray  # rows of zone, line, channel and count
    cells: Rows  # those wholly in the block, with a count for each channel


@dataclass(frozen=True)
class CountPulses(LineTask):
    """Gives `Counted` for each block, and `Rows` for the cells that span blocks."""

    heights: Heights
    grid: Grid
    zones: Shapes | None

    @property
    def fields(self) -> tuple[str, ...]:
        return self.line_fields

    @property
    def attributes(self) -> tuple[str, ...]:
        return (*self.fields, "return_number", "classification", "withheld", *["overlap"] * self.recipe.drop_overlap)

    def choose(self, points: Points) -> Choice:
        return usable_points(points, self.heights, "first", self.recipe.drop_overlap)

    def run(self, block: Block) -> Outcome:
        (points, lines), channels = self.on_lines(block), len(channel_names(self.recipe))
        scan = points["line"] * channels + points[CHANNEL]
        offsets, order = group_by(scan, lines.size * channels)
        patterns, corners = {}, {}
        for number in np.flatnonzero(np.diff(offsets)).tolist():
            own, key = order[offsets[number] : offsets[number + 1]].astype(np.intp), divmod(number, channels)
            patterns[key], corners[key] = pattern_of(*(points[name].take(own) for name in ("x", "y", "gps_time")))
        line_of = np.repeat([line for line, _ in corners], list(map(len, corners.values())))
        on_map = np.vstack(list(corners.values())) + np.array(block.key, float) * BLOCK
        hulls = shapely.convex_hull(shapely.multipoints(on_map, indices=line_of))
        covered = covered_squares(points["x"], points["y"], np.ones(len(scan), bool))
        cells, parts = self._cells(block.key, points)
        returns, areas = np.diff(offsets).reshape(-1, channels), _covered_areas(hulls, covered, block.key)
        in_zones = self._in_zones(block.key, points, scan, returns.shape)
        counted = Counted(block.key, lines, returns, patterns, hulls, areas, int(covered.sum()), in_zones, cells)
        return Outcome(counted, parts, {})

    def gather(self, gathering: Gathering) -> Rows:
        parts = Rows.join(list(gathering.parts.drain()))
        ids, cell = np.unique(parts.ids, return_inverse=True)
        return Rows(ids, {name: np.bincount(cell, counts) for name, counts in parts.columns.items()})

    def _cells(self, key: BlockKey, points: Points) -> tuple[Rows, dict[Hashable, tuple[Box, Any]]]:
        """Those with returns."""
        ids, names = self.grid.in_block(key), channel_names(self.recipe)
        places = self.grid.place(key, points["x"], points["y"]) * len(names) + points[CHANNEL]
        counts = np.bincount(places, minlength=len(ids) * len(names)).reshape(len(ids), -1).astype(np.int32)
        cells = Rows(ids, dict(zip(names, counts.T, strict=True))).where(counts.sum(axis=1) > 0)
        spans = (self.grid.boxes(cells.ids) // BLOCK).astype(np.int64)
        crossing = (spans[:, :2] != spans[:, 2:]).any(axis=1)
        return cells.where(~crossing), {
            span: (Box.of_blocks(span[:2], span[2:]), cells.where((spans == span).all(axis=1)))
            for span in set(map(tuple, spans[crossing].tolist()))
        }

    def _in_zones(self, key: BlockKey, points: Points, scan: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        if self.zones is None or not len(ids := self.zones.in_block(key)):
            return np.empty((0, 4), np.int64)
        offsets, members = self.zones.members(key, points["x"], points["y"])
        zone = np.repeat(np.arange(len(ids)), np.diff(offsets))
        found, counts = np.unique(zone * np.prod(shape) + scan[members], return_counts=True)
        zone, line, channel = np.unravel_index(found, (len(ids), *shape))
        return np.column_stack([ids[zone], line, channel, counts])


def _covered_areas(hulls: np.ndarray, covered: np.ndarray, key: BlockKey) -> np.ndarray:
    """A hull also spans what lies between separate plots or tiles."""
    x, y = SQUARES_X[_PROBES] + float(key[0] * BLOCK), SQUARES_Y[_PROBES] + float(key[1] * BLOCK)
    shares = []
    for hull in hulls:
        west, south, east, north = hull.bounds
        near = np.flatnonzero((x >= west) & (x <= east) & (y >= south) & (y <= north))
        probes = covered[_PROBES[near[shapely.intersects_xy(hull, x[near], y[near])]]]
        shares.append(probes.mean() if len(probes) else 1.0)
    return shapely.area(hulls) / TICKS**2 * shares


def band_name(quantity: str, channel: str) -> str:
    return quantity if channel == POOLED else f"{quantity}_{channel}"
