"""The task that sums up a block's points in raster cells."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from landecho.cloud.forest_metrics import CEILING
from landecho.cloud.points import CHANNEL, Points, concatenate, take
from landecho.cloud.terrain import rounded_heights
from landecho.engine.tasks import Block, Choice, Counts, Outcome
from landecho.features.choice import usable_points
from landecho.features.heights import Heights, HeightsTask
from landecho.features.layers import COUNT, LENGTHS, Layer
from landecho.features.recipe import Recipe
from landecho.geo.frames import Frame
from landecho.geo.lattice import BLOCK, NO_HEIGHT, TICKS
from landecho.kernel import kernel

WINDOW = 512  # cells
_OPERATIONS = ("sum", "known", "min", "max")
_TERRAIN_RIM = 8  # cells beyond the points that also get a ground elevation, as they may lie in a small gap


def grid_name(quantity: str, channel: int | None) -> str:
    return quantity if channel is None else f"{quantity} of channel {channel}"


class Patch(NamedTuple):
    """Grids with their rows upward, by `grid_name` and by `sum`, `min`, `max` or `known` (a count). NaN is no value."""

    column: int
    row: int
    grids: dict[tuple[str, str], np.ndarray]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.grids[COUNT, "sum"].shape


@dataclass(frozen=True)
class Binning(HeightsTask):
    """Gives a list of patches for each block. Patches overlap where cells span blocks, and then add up."""

    layers: tuple[Layer, ...]
    frame: Frame
    recipe: Recipe
    heights: Heights
    depths: tuple[float, float] | None = None  # metres; points outside this range are out of view

    @property
    def fields(self) -> tuple[str, ...]:
        fields = {"return_number", *(layer.quantity for layer in self.layers)} - {*LENGTHS, COUNT}
        return (*fields, *[CHANNEL] * bool(self._channels))

    @property
    def _channels(self) -> set[int]:
        return {channel for layer in self.layers for channel in layer.channels}

    @property
    def attributes(self) -> tuple[str, ...]:
        optional = ["number_of_returns"] * bool(self.recipe.returns) + ["overlap"] * self.recipe.drop_overlap
        return tuple({"classification", "withheld", *self.fields, *optional})

    def choose(self, points: Points) -> Choice:
        return usable_points(points, self.heights, self.recipe.returns or "all", self.recipe.drop_overlap)

    def run(self, block: Block) -> Outcome:
        points, corner = concatenate(block.pieces), np.array(block.key, float) * BLOCK
        counts = self.heights.check(block)
        if self.depths:
            depths = self.frame.depths(points["x"], points["y"], points["z"], corner) / TICKS
            points = take(points, np.flatnonzero((depths >= self.depths[0]) & (depths <= self.depths[1])))
            counts["out_of_view"] = len(depths) - len(points["x"])
        points["_column"], points["_row"] = self.frame.place(points["x"], points["y"], points["z"], corner)
        if self.frame.size:
            columns, rows, (across, down) = points["_column"], points["_row"], self.frame.size
            points = take(points, np.flatnonzero((columns >= 0) & (columns < across) & (rows >= 0) & (rows < down)))
        groups = list(_by_window(points))
        patches = [self._blank(group) for group in groups]
        for quantity in {layer.quantity for layer in self.layers} - {COUNT, "ground", "height"}:
            for group, patch in zip(groups, patches, strict=True):
                if quantity == "depth":
                    values = np.rint(self.frame.depths(group["x"], group["y"], group["z"], corner))
                else:
                    values = group[quantity].astype(float) + self.heights.level * (quantity == "z")
                self._add(quantity, patch, group, values)
        return Outcome(patches, {}, self._add_terrain(block, groups, patches) | counts)

    def _needs(self, quantity: str) -> bool:
        return any(layer.quantity == quantity for layer in self.layers)

    def _blank(self, points: Points) -> Patch:
        rim = _TERRAIN_RIM * self._needs("ground")
        column, row = int(points["_column"].min()) - rim, int(points["_row"].min()) - rim
        shape = int(points["_row"].max()) + rim + 1 - row, int(points["_column"].max()) + rim + 1 - column
        points["_cell"] = (points.pop("_row") - row) * shape[1] + (points.pop("_column") - column)
        grids = {}
        for channel in (None, *self._channels):
            counts = np.bincount(_of_channel(points, points["_cell"], channel), minlength=shape[0] * shape[1])
            grids[grid_name(COUNT, channel), "sum"] = counts.reshape(shape).astype(np.float32)
        return Patch(column, row, grids)

    def _add_terrain(self, block: Block, groups: list[Points], patches: list[Patch]) -> Counts:
        """Ground under the cells' centres and heights of the points, from one triangulation."""
        centres = [self._centres(block, patch) for patch in patches] if self._needs("ground") else []
        measured = [self._measured(points) for points in groups] if self._needs("height") else []
        places = centres + [each for each in measured if "height" not in each]  # prepared points have it
        elevations, missing = iter(self._elevations(block, places) if places else ()), 0
        for patch, own in zip(patches, centres, strict=False):
            patch.grids["ground", "max"] = np.full(patch.shape, np.nan)
            patch.grids["ground", "max"].ravel()[own["_cell"]] = next(elevations) + self.heights.level
        for patch, own in zip(patches, measured, strict=False):
            if "height" not in own:
                own["height"] = rounded_heights(own["z"], next(elevations), self.heights.resolution)
            heights = own["height"]
            known = heights != NO_HEIGHT
            missing += len(heights) - int(np.count_nonzero(known))
            self._add("height", patch, own, np.where(known & (heights <= CEILING * TICKS), heights, np.nan))
        return {"no_height": missing}

    def _elevations(self, block: Block, places: list[Points]) -> list[np.ndarray]:
        everywhere = concatenate([{axis: each[axis] for axis in "xy"} for each in places])
        return np.split(self.heights.elevation(block, **everywhere), np.cumsum([len(each["x"]) for each in places]))

    def _centres(self, block: Block, patch: Patch) -> Points:
        """Those of the patch's cells that reach into the block."""
        rows, columns = np.indices(patch.shape).reshape(2, -1)
        x, y = np.rint(
            self.frame.centres(columns + patch.column, rows + patch.row) - np.reshape(block.key, (2, 1)) * BLOCK
        )
        cells = np.flatnonzero(np.maximum(abs(2 * x - BLOCK), abs(2 * y - BLOCK)) < BLOCK + self.frame.cell * TICKS)
        return {"x": x[cells].astype(np.int32), "y": y[cells].astype(np.int32), "_cell": cells}

    def _measured(self, points: Points) -> Points:
        """The points whose heights are needed. The canopy is made of first returns."""
        if self.recipe.returns or any(layer.quantity == "height" and layer.name != "chm" for layer in self.layers):
            return points
        return take({name: points[name] for name in (*"xyz", "_cell")}, np.flatnonzero(points["return_number"] == 1))

    def _add(self, quantity: str, patch: Patch, points: Points, values: np.ndarray) -> None:
        layers = [layer for layer in self.layers if layer.quantity == quantity]
        for statistic, channel in {(layer.statistic, each) for layer in layers for each in layer.channels or (None,)}:
            cells, own = _of_channel(points, points["_cell"], channel), _of_channel(points, values, channel)
            for name in ("sum", "known") if statistic == "mean" else (statistic,):
                grid = _reduce(cells, own, patch.shape[0] * patch.shape[1], _OPERATIONS.index(name))
                patch.grids[grid_name(quantity, channel), name] = grid.reshape(patch.shape)


def _of_channel(points: Points, values: np.ndarray, channel: int | None) -> np.ndarray:
    return values if channel is None else values.compress(points[CHANNEL] == channel)


def _by_window(points: Points) -> Iterator[Points]:
    """Fine cells would make one grid for the whole block huge, and mostly empty."""
    columns, rows = points["_column"], points["_row"]
    if len(columns) and max(np.ptp(columns), np.ptp(rows)) <= WINDOW:
        yield points
    elif len(columns):
        windows = (rows // WINDOW << 32) + columns // WINDOW
        order = np.argsort(windows)
        yield from (take(points, own) for own in np.split(order, np.flatnonzero(np.diff(windows[order])) + 1))


@kernel
def _reduce(cells: np.ndarray, values: np.ndarray, size: int, operation: int) -> np.ndarray:
    start = 0.0 if operation < 2 else np.inf if operation == 2 else -np.inf
    grid = np.full(size, start)
    for point in range(len(cells)):
        cell, value = cells[point], values[point]
        if np.isnan(value):
            continue
        if operation < 2:
            grid[cell] += 1.0 if operation else value
        else:
            grid[cell] = min(grid[cell], value) if operation == 2 else max(grid[cell], value)
    for cell in range(size if operation >= 2 else 0):
        grid[cell] = np.nan if grid[cell] == start else grid[cell]
    return grid
