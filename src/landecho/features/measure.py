"""The metric engine: the same task turns points into rows for cells, plots and polygons."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple, cast

import numpy as np

from landecho.cloud.coverage import SQUARES_X, SQUARES_Y, covered_squares
from landecho.cloud.custom_metrics import CUSTOM_FIELDS, MetricFunction, custom_metrics
from landecho.cloud.members import Members, Selection
from landecho.cloud.metric_sets import MetricSet
from landecho.cloud.points import Points, concatenate, near_the_edge, take
from landecho.cloud.roughness import MARGIN, roughness
from landecho.cloud.surface_metrics import ROUGHNESS
from landecho.engine.tasks import Block, Choice, Gathering, Outcome
from landecho.errors import LandechoError
from landecho.features.choice import usable_points
from landecho.features.heights import Heights, HeightsTask
from landecho.features.recipe import Recipe
from landecho.geo.lattice import BLOCK, NO_HEIGHT, TICKS, BlockKey, Box
from landecho.geo.rows import Columns, Rows
from landecho.geo.zones import Zones

COVERED = "covered"
_MOST_BLOCKS_COUNTED = 25  # for a zone that spans more, its area is as good as a count of square metres
_RETURN_FIELDS = ("return_number", "number_of_returns")


class Part(NamedTuple):
    """What one block knows of some zones."""

    block: BlockKey
    ids: np.ndarray
    members: Members
    squares: np.ndarray  # for each zone, the square metres in this block, and how many of them the scan covers


class MetricsTask(HeightsTask):
    """A task that computes a recipe's metrics, whatever its rows are."""

    recipe: Recipe
    functions: Mapping[str, MetricFunction]
    only: tuple[str, ...] | None  # the features to keep

    @cached_property
    def _sets(self) -> list[MetricSet]:
        return self.recipe.metric_sets(self.only)

    @property
    def read_by_metrics(self) -> tuple[str, ...]:
        fields = [field for each in self._sets for field in each.fields]
        fields += CUSTOM_FIELDS * bool(self.recipe.custom)
        by_pulse = any(selection.returns in ("last", "single") for selection in self.recipe.selections())
        return tuple(dict.fromkeys(["height", *_RETURN_FIELDS[: 1 + by_pulse], *fields]))

    @property
    def fields(self) -> tuple[str, ...]:
        return tuple(field for field in self.read_by_metrics if field not in ("x", "y", "z", "height", ROUGHNESS))

    @property
    def attributes(self) -> tuple[str, ...]:
        return tuple({"classification", "withheld", *self.fields, *["overlap"] * self.recipe.drop_overlap})

    def for_metrics(self, points: Points, key: BlockKey) -> Points:
        """The fields that they read, with coordinates on the map."""
        points = {name: points[name] for name in self.read_by_metrics}
        if "x" in points:
            points |= {axis: points[axis] + np.int64(index * BLOCK) for axis, index in zip("xy", key, strict=True)}
        if "z" in points:
            points["z"] = points["z"] + np.int64(self.heights.level)
        return points

    def metrics(self, members: Members, centres: np.ndarray, others: Iterable[str]) -> Columns:
        """`others` are the columns that the table has besides."""
        columns: Columns = {}
        for metric_set in self._sets:
            table = metric_set.compute(members, centres, self.recipe.selection(metric_set.default))
            # `n` can be in two sets. The one named first gives it.
            columns |= {name: table[:, k] for k, name in enumerate(metric_set.names) if name not in columns}
        if self.recipe.custom:
            custom = custom_metrics(members, self.recipe.selection(Selection()), self.functions)
            if taken := custom.keys() & {*others, *columns}:
                raise LandechoError(f"The custom metric {min(taken)!r} has the name of a built-in one. Rename it.")
            columns |= custom
        if self.only is not None:
            columns = {name: column.copy() for name, column in columns.items() if name in self.only}
        return columns


@dataclass(frozen=True)
class Measure(MetricsTask):
    """Gives `Rows` for the zones that have points."""

    recipe: Recipe
    heights: Heights
    zones: Zones
    functions: Mapping[str, MetricFunction]
    coverage: bool  # whether to add the share of each zone that the scan covers
    only: tuple[str, ...] | None = None

    @property
    def rim(self) -> int:
        # A point's radius comes from the spacing in its tile and those around.
        return 2 * MARGIN * (ROUGHNESS in self.read_by_metrics)

    def choose(self, points: Points) -> Choice:
        returns = {selection.returns for selection in self.recipe.selections()}
        kind = returns.pop() if len(returns) == 1 else "all"
        return self.with_rim(usable_points(points, self.heights, kind, self.recipe.drop_overlap), points)

    def with_rim(self, choice: Choice, points: Points) -> Choice:
        return choice._replace(rim=choice.own & near_the_edge(points, MARGIN)) if self.rim else choice

    def run(self, block: Block) -> Outcome:
        points, ids = concatenate(block.pieces), self.zones.in_block(block.key)
        offsets, indices = self.zones.members(block.key, points["x"], points["y"])
        if "height" not in points:  # prepared points have it
            points = self.with_heights(block, points, None if self.zones.tiles_the_plane else indices)
        missing = self._missing(points["height"], indices)
        squares = self._squares(block.key, points, missing, len(ids))
        if len(missing):
            offsets, indices, _ = Members(offsets, indices, points).where(points["height"] != NO_HEIGHT)
        points = self.for_metrics(points, block.key)
        members = Members(offsets, indices, points)

        present = np.flatnonzero(np.diff(offsets) + squares[:, 0])
        spans = (self.zones.boxes(ids[present]) // BLOCK).astype(np.int64)
        crossing = (spans[:, :2] != spans[:, 2:]).any(axis=1)
        parts: dict[Hashable, tuple[Box, Any]] = {}
        for span in set(map(tuple, spans[crossing].tolist())):
            zones = present[crossing][(spans[crossing] == span).all(axis=1)]
            part = Part(block.key, ids[zones], members.of_zones(zones).compact(), squares[zones])
            parts[span] = Box.of_blocks(span[:2], span[2:]), part
        whole = present[~crossing]
        rows = self._rows(ids[whole], members.of_zones(whole), squares[whole])
        counts = {"no_height": len(missing)} | self.heights.check(block)
        if ceilings := [each.ceiling for each in self.recipe.selections() if each.ceiling is not None]:
            heights = points["height"]
            counts["measured"] = int(np.count_nonzero(heights != NO_HEIGHT))
            counts["above_ceiling"] = int(np.count_nonzero(heights > round(min(ceilings) * TICKS)))
        return Outcome(rows, parts, counts)

    def gather(self, gathering: Gathering) -> Rows:
        parts: list[Part] = list(gathering.parts.drain())
        ids, zone_of = np.unique(np.concatenate([part.ids for part in parts]), return_inverse=True)
        squares = np.zeros((len(ids), 2))
        np.add.at(squares, zone_of, np.concatenate([part.squares for part in parts]))
        west, south, east, north = cast(tuple[int, ...], gathering.key)
        if self.coverage and (east - west + 1) * (north - south + 1) > _MOST_BLOCKS_COUNTED:
            squares[:, 0] = np.maximum(squares[:, 0], self.zones.areas(ids))
        elif self.coverage:
            # Blocks without points sent no squares.
            for key in set(product(range(west, east + 1), range(south, north + 1))) - {part.block for part in parts}:
                _, here, there = np.intersect1d(ids, self.zones.in_block(key), return_indices=True)
                squares[here, 0] += np.diff(self.zones.members(key, SQUARES_X, SQUARES_Y)[0])[there]
        return self._rows(ids, Members.merge([part.members for part in parts], zone_of), squares)

    def with_heights(self, block: Block, points: Points, wanted: np.ndarray | None) -> Points:
        """And with roughness, if a metric reads it. Only the points at the `wanted` positions get them."""
        coordinates = {axis: points[axis] for axis in "xyz"}
        if wanted is None:
            points["height"] = self.heights.above_ground(block, **coordinates)
        else:
            points["height"], is_wanted = (
                np.full(len(points["x"]), NO_HEIGHT, np.int32),
                np.zeros(len(points["x"]), bool),
            )
            is_wanted[wanted] = True
            used = np.flatnonzero(is_wanted)
            points["height"][used] = self.heights.above_ground(block, **take(coordinates, used))
        return points | ({ROUGHNESS: _roughness(block, points)} if self.rim else {})

    def _missing(self, heights: np.ndarray, in_zones: np.ndarray) -> np.ndarray:
        """The positions of the points in zones that have no height."""
        if self.zones.tiles_the_plane:
            return np.flatnonzero(heights == NO_HEIGHT)
        return np.unique(in_zones[heights.take(in_zones) == NO_HEIGHT])

    def _squares(self, key: BlockKey, points: Points, missing: np.ndarray, zones: int) -> np.ndarray:
        if not self.coverage:
            return np.zeros((zones, 2), np.int64)
        usable = np.ones(len(points["x"]), bool)
        usable[missing] = False
        offsets, squares = self.zones.members(key, SQUARES_X, SQUARES_Y)
        covered = np.concatenate([[0], np.cumsum(covered_squares(points["x"], points["y"], usable)[squares])])
        return np.column_stack([np.diff(offsets), np.diff(covered[offsets])])

    def _rows(self, ids: np.ndarray, members: Members, squares: np.ndarray) -> Rows:
        filled = np.diff(members.offsets) > 0
        members = members._replace(offsets=members.offsets[np.append(filled, True)])
        ids, (total, covered) = ids[filled], squares[filled].T
        columns = self.metrics(members, self.zones.centres(ids), [COVERED])
        if self.coverage:
            columns[COVERED] = np.where(total > 0, covered / np.maximum(total, 1), 1.0)
        return Rows(ids, columns)


def _roughness(block: Block, points: Points) -> np.ndarray:
    """Of the points that got a height, which are those in zones."""
    everyone, count = concatenate([{axis: points[axis] for axis in "xyz"}, *block.beyond(MARGIN)]), len(points["x"])
    wanted = np.zeros(len(everyone["x"]), bool)
    wanted[:count] = points["height"] != NO_HEIGHT
    return roughness(everyone["x"] + MARGIN, everyone["y"] + MARGIN, everyone["z"], wanted)[:count]
