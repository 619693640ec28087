"""The pass that collects what a calibration rests on: overlaps, rays, and some of the points themselves."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from landecho.cloud.gains import PATCH
from landecho.cloud.grouped import ranks_in_runs
from landecho.cloud.lines import Lines
from landecho.cloud.lots import drawn, lots
from landecho.cloud.overlaps import compared_squares
from landecho.cloud.points import CHANNEL, NO_CHANNEL, WATER, Points, chosen_returns, concatenate, is_left_out, take
from landecho.cloud.rays import longest_rays
from landecho.engine.run import Run
from landecho.engine.sweep import sweep
from landecho.engine.tasks import Block, Choice, Outcome
from landecho.errors import LandechoError
from landecho.features.line_task import LineTask
from landecho.features.recipe import Recipe
from landecho.features.source import require_channels
from landecho.formats.las_attributes import RECORDED
from landecho.formats.survey import Survey
from landecho.geo.lattice import BLOCK, TICKS, BlockKey
from landecho.geo.zones import Shapes

# A larger survey gives a smaller share of itself, which keeps memory flat.
_SAMPLE, _COMPARED, _RAY_BUDGET = 600_000, 100_000_000, 2_000_000_000  # points
_RAYS = 8, 200  # the least and most of one slot of time, in one block
_ON_REFERENCE = 2000  # returns of one surface in one block
FOR_COMPARING = ("return_number", "number_of_returns", "classification")
_SAMPLED = (*"xyz", "gps_time", "line", CHANNEL, "intensity")


class Evidence(NamedTuple):
    """x, y and z are metres on the map."""

    lines: Lines
    squares: Points
    rays: Points
    sample: Points  # of first returns
    on_references: Points  # single returns, each with its `zone`


def collect_evidence(survey: Survey, recipe: Recipe, run: Run, references: Shapes | None = None) -> Evidence:
    task = _Collect(recipe, sum(file.count for file in survey.files), references)
    results, counts = sweep(survey, task, run, title="Overlaps")
    require_channels(survey, recipe, counts)
    blocks: list[Evidence] = list(results)
    if not blocks:
        raise LandechoError(f"No point of {survey.name} is usable. Check --channels and what is classed as noise.")
    lines = Lines.merged([block.lines for block in blocks])
    tables = ([renumbered(table, block.lines, lines) for table in block[1:]] for block in blocks)
    return Evidence(lines, *map(concatenate, zip(*tables, strict=True)))


def renumbered(table: Points, own: Lines, lines: Lines) -> Points:
    """From a block's numbers for its lines to the survey's."""
    numbers = lines.of(own.first)
    return table | {name: numbers[table[name]] for name in table.keys() & {"line", "a", "b"}}


def usable_for_comparing(points: Points) -> np.ndarray:
    """A split pulse is darker by an unknown share, 0 stands for no measurement, and water glints from some angles."""
    return chosen_returns(points, "single") & (points["intensity"] > 0) & (points["classification"] != WATER)


def squares_on_map(points: Points, usable: np.ndarray, lines: Lines, key: BlockKey, total: int) -> Points:
    """Where a block's lines overlap, in a survey of `total` points."""
    squares = _on_map(compared_squares(points, usable, lines.seconds[:, 0]), key)
    return take(squares, drawn(_COMPARED / total, *((squares[axis] // PATCH).astype(int) for axis in "xy")))


@dataclass(frozen=True)
class _Collect(LineTask):
    total: int
    references: Shapes | None

    @property
    def fields(self) -> tuple[str, ...]:
        return (*self.line_fields, RECORDED, *FOR_COMPARING)

    @property
    def attributes(self) -> tuple[str, ...]:
        return (*self.fields, "withheld")

    def choose(self, points: Points) -> Choice:
        usable = ~is_left_out(points)
        return Choice(usable & (points[CHANNEL] != NO_CHANNEL) if CHANNEL in points else usable, None, {})

    def run(self, block: Block) -> Outcome:
        points, lines = self.on_lines(block)
        points["intensity"] = points.pop(RECORDED)
        single = usable_for_comparing(points)
        squares = squares_on_map(points, single, lines, block.key, self.total)
        rays = _on_map(longest_rays(points, int(np.clip(_RAY_BUDGET // self.total, *_RAYS))), block.key)
        sampled = drawn(_SAMPLE / self.total, points["x"], points["y"])
        sample = _some(points, sampled[points["return_number"][sampled] == 1], block.key)
        return Outcome(Evidence(lines, squares, rays, sample, self._on_references(points, single, block.key)), {}, {})

    def _on_references(self, points: Points, single: np.ndarray, key: BlockKey) -> Points:
        zone = members = np.empty(0, np.int64)
        if self.references is not None and len(ids := self.references.in_block(key)):
            offsets, members = self.references.members(key, points["x"], points["y"])
            zone, members = np.repeat(ids, np.diff(offsets))[single[members]], members[single[members]]
            order = np.lexsort([lots(*(points[axis][members] for axis in "xyz")), zone])
            kept = order[ranks_in_runs(zone[order]) < _ON_REFERENCE]
            zone, members = zone[kept], members[kept]
        return _some(points, members, key) | {"zone": zone}


def _some(points: Points, positions: np.ndarray, key: BlockKey) -> Points:
    return _on_map(take({name: points[name] for name in _SAMPLED}, positions), key)


def _on_map(points: Points, key: BlockKey) -> Points:
    corner = zip("xyz", (*key, 0), strict=True)
    return points | {axis: (points[axis] + np.float64(index * BLOCK)) / TICKS for axis, index in corner}
