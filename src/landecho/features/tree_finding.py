"""The task that finds, outlines and measures trees. A tree belongs to the block that holds its top."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import shapely

from landecho.cloud.canopy import BORDER, STEP, Canopy
from landecho.cloud.coverage import covered_squares
from landecho.cloud.crown_metrics import SHAPES, SIZES, UPPER, crown_shapes, upper_features, upper_intensities
from landecho.cloud.crowns import MARGIN, Crowns, find_crowns
from landecho.cloud.custom_metrics import MetricFunction
from landecho.cloud.forest_metrics import CEILING
from landecho.cloud.members import Members
from landecho.cloud.points import BUILDING, CHANNEL, Points, concatenate, near_the_edge
from landecho.cloud.roughness import roughness
from landecho.cloud.surface_metrics import ROUGHNESS
from landecho.engine.tasks import Block, Choice, Outcome
from landecho.errors import LandechoError
from landecho.features.choice import usable_points
from landecho.features.feature_channels import channels_used
from landecho.features.heights import Heights
from landecho.features.intensity_check import IntensityCheck
from landecho.features.measure import MetricsTask
from landecho.features.recipe import Recipe
from landecho.features.source import Source
from landecho.geo.lattice import BLOCK, NO_HEIGHT, TICKS, BlockKey, group_by
from landecho.geo.rows import Columns
from landecho.image.outlines import outlines

LEAST_HEIGHT = 2.0
_CORNER = MARGIN + BORDER * STEP  # how far the rasters start before the block


class Grove(NamedTuple):
    """The trees of one block, from south to north."""

    key: BlockKey
    x: np.ndarray  # of the tops, in ticks from the block's corner
    y: np.ndarray
    crowns: np.ndarray  # as WKB on the map
    columns: Columns
    covered: np.ndarray  # the flags of `covered_squares`, packed

    def tops(self) -> np.ndarray:
        """Rows of x and y, in metres on the map."""
        return (np.column_stack([self.x, self.y]) + np.array(self.key) * BLOCK) / TICKS


@dataclass(frozen=True)
class FoundTrees:
    """It can be gone through any number of times, and holds one block in memory."""

    groves: Iterable[Grove]
    recipe: Recipe  # with the intensity levels, if intensity is learnt from

    @classmethod
    def of(cls, source: Source, only: tuple[str, ...] | None = None, learnt: Iterable[str] = ()) -> "FoundTrees":
        """`learnt` are the features that a model will use."""
        task = FindTrees(source.recipe, source.heights, source.functions, source.survey.unit, only)
        groves: Iterable[Grove]
        if used := channels_used((name.removeprefix(UPPER) for name in learnt), source.recipe):
            check, counts = IntensityCheck.during(source, task, "Trees")
            groves, recipe = check, check.noted(used)
        else:
            (groves, counts), recipe = source.sweep(task, "Trees"), source.recipe
        source.note_left_out(counts)
        if not counts["trees"]:
            raise LandechoError(
                f"No tree of {source.recipe.tree_height:g} m or more was found in {source.survey.name}. "
                "Check --min-height, the ground classes, and that the clouds hold more than the ground."
            )
        return cls(groves, recipe)

    @property
    def names(self) -> tuple[str, ...]:
        """Of the columns that every grove has."""
        return tuple(next(iter(self.groves)).columns)

    def __iter__(self) -> Iterator[tuple[np.ndarray, Grove]]:
        """With the trees' ids. Blocks are fixed on the map, so ids depend on the points alone."""
        first = 1
        for grove in self.groves:
            yield np.arange(first, first := first + len(grove.x)), grove


def tree_features(recipe: Recipe) -> tuple[str, ...]:
    return (*SIZES, *SHAPES, *upper_features(recipe.channels), *recipe.features)


@dataclass(frozen=True)
class FindTrees(MetricsTask):
    recipe: Recipe
    heights: Heights
    functions: Mapping[str, MetricFunction]
    unit: float  # of the map, in metres
    only: tuple[str, ...] | None = None  # the features to keep, besides sizes and shapes

    @property
    def fields(self) -> tuple[str, ...]:
        own = ["classification", "return_number", "number_of_returns", "intensity"]
        return tuple(dict.fromkeys([*own, *[CHANNEL] * bool(self.recipe.channels), *super().fields]))

    @property
    def rim(self) -> int:
        return MARGIN

    def choose(self, points: Points) -> Choice:
        choice = usable_points(points, self.heights, "all", self.recipe.drop_overlap)
        return choice._replace(rim=choice.own & near_the_edge(points, MARGIN))

    def run(self, block: Block) -> Outcome:
        points, own = concatenate([*block.pieces, *block.beyond(MARGIN)]), sum(len(each["x"]) for each in block.pieces)
        x, y = points["x"], points["y"]
        points["height"] = height = self.heights.above_ground(block, x, y, points["z"])
        known, too_high = height != NO_HEIGHT, height > round((self.recipe.ceiling or CEILING) * TICKS)
        shifted = points | {"x": x + np.int32(MARGIN), "y": y + np.int32(MARGIN)}
        canopy, cells = Canopy.of(shifted, known & ~too_high, BLOCK + 2 * MARGIN)
        built = (points["classification"] == BUILDING).take(canopy.point) & (canopy.point >= 0)
        crowns = _in_block(find_crowns(canopy, built, self.recipe.tree_height or LEAST_HEIGHT))
        tops, tree_of = canopy.point.take(crowns.tops), crowns.labels.take(cells) * known

        if ROUGHNESS in self.read_by_metrics:
            points[ROUGHNESS] = roughness(shifted["x"], shifted["y"], points["z"], tree_of > 0)
        offsets, order = group_by(tree_of, len(tops) + 1)
        members = Members(offsets[1:] - offsets[1], order[offsets[1] :], points)
        columns = crown_shapes(crowns, members, height[tops])
        columns |= upper_intensities(members, tree_of, height[tops], self.recipe.channels, self.only)
        polygons = outlines(crowns.labels, np.ones(np.add(crowns.labels.shape, 1), bool))[1]
        corner = np.array(block.key) * BLOCK - _CORNER
        if self.recipe.sets or self.recipe.custom:
            centres = np.round(shapely.get_coordinates(shapely.centroid(polygons)) * STEP) + corner
            columns |= self.metrics(members._replace(points=self.for_metrics(points, block.key)), centres, columns)
        on_map = shapely.to_wkb(shapely.transform(polygons, lambda cells: (cells * STEP + corner) / TICKS / self.unit))
        covered = np.packbits(covered_squares(x[:own], y[:own], known[:own]))
        counts = {"measured": int(np.count_nonzero(known[:own])), "above_ceiling": int(too_high[:own].sum())}
        counts |= {"no_height": own - counts["measured"], "trees": len(tops)} | self.heights.check(block)
        return Outcome(Grove(block.key, x[tops], y[tops], on_map, columns, covered), {}, counts)


def _in_block(crowns: Crowns) -> Crowns:
    places = np.array(np.divmod(crowns.tops, len(crowns.labels))) * STEP - _CORNER
    own = ((places >= 0) & (places < BLOCK)).all(axis=0)
    numbers = np.append(0, np.cumsum(own) * own).astype(np.int32)
    return Crowns(crowns.tops[own], numbers.take(crowns.labels), crowns.envelope)
