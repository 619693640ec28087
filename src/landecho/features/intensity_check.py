"""Noticing, during another pass, that flight lines disagree in intensity or that it is not on a model's scale."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from landecho.cloud.gains import STRIPED, comparable, disagreement
from landecho.cloud.lines import Lines
from landecho.cloud.points import CHANNEL, Points, concatenate, take
from landecho.cloud.spacing import Tally
from landecho.engine.tasks import Block, BlockTask, Choice, Outcome
from landecho.features.evidence import FOR_COMPARING, renumbered, squares_on_map, usable_for_comparing
from landecho.features.line_task import LineTask, channel_names
from landecho.features.recipe import Recipe
from landecho.features.source import Source
from landecho.formats.channels import POOLED
from landecho.geo.lattice import BLOCK

_LEAST_CELLS = 100
_MOST_IN_FULL = 2_000_000  # points. The lines of a larger survey are compared in a quarter of each block.
_QUANTILES, _OTHER_SCALE = (0.5, 0.95), 1.25  # other land cover seldom moves both as far, and in one direction


class _Seen(NamedTuple):
    lines: Lines
    squares: Points
    intensities: list[Tally]  # of single returns, by channel


@dataclass(frozen=True)
class IntensityCheck:
    source: Source
    results: Iterable[tuple[Any, _Seen]]

    @classmethod
    def during(cls, source: Source, task: BlockTask, title: str) -> tuple["IntensityCheck", Counter[str]]:
        """Run a task that has no parts to gather. Iterating over the check gives the task's own results."""
        total = sum(file.count for file in source.survey.files)
        results, counts = source.sweep(_Watching(source.recipe, task, total), title)
        return cls(source, results), counts

    def __iter__(self) -> Iterator[Any]:
        return (result for result, _ in self.results)

    def noted(self, channels: Collection[str]) -> Recipe:
        """Say what is amiss in these channels. A new recipe takes the survey's intensity levels."""
        recipe, seen = self.source.recipe, [seen for _, seen in self.results]
        if not seen:
            return recipe
        lines = Lines.merged([each.lines for each in seen])
        squares = concatenate([renumbered(each.squares, each.lines, lines) for each in seen])
        tallies = [reduce(Tally.plus, own) for own in zip(*(each.intensities for each in seen), strict=True)]
        levels = tuple(tuple(round(np.nan_to_num(own.quantile(share)), 2) for share in _QUANTILES) for own in tallies)
        stripes, scales = [], []
        for number, name in enumerate(channel_names(recipe)):
            if name not in channels:
                continue
            where, own = f" in {name}" * (name != POOLED), take(squares, np.flatnonzero(squares[CHANNEL] == number))
            own = comparable(own)
            if own["cells"].sum() >= _LEAST_CELLS and (share := disagreement(own, "difference")) > STRIPED:
                stripes.append(f"{100 * share:.0f} %{where}")
            if recipe.intensity_levels and (factor := _other_scale(levels[number], recipe.intensity_levels[number])):
                scales.append(f"{factor:.2g} times{where}")
        self._note(stripes, scales)
        return recipe if recipe.intensity_levels else replace(recipe, intensity_levels=levels)

    def _note(self, stripes: list[str], scales: list[str]) -> None:
        recipe, run, name = self.source.recipe, self.source.run, self.source.survey.name
        if stripes and not recipe.calibrate:
            remedy = "Train the model with" if recipe.intensity_levels else "Add"
            run.note(
                f"The flight lines of {name} disagree in intensity, by {', '.join(stripes)} where they overlap, so "
                f"the classes may follow the lines. {remedy} --calibrate."
            )
        if scales:
            run.note(
                f"The intensity of {name} is not that of the model's survey, but about {', '.join(scales)}. Unless the "
                "land is very different, it has another scale, and the model's accuracy does not hold here. Train on "
                "samples from these clouds, or give both surveys one scale with `landecho calibrate --reference`."
            )


def _other_scale(levels: tuple[float, ...], trained: tuple[float, ...]) -> float | None:
    if not all(trained):
        return None
    ratios = np.maximum(levels, 1e-3) / trained
    differs = ratios.min() > _OTHER_SCALE or ratios.max() < 1 / _OTHER_SCALE
    return float(np.sqrt(ratios.prod())) if differs else None


@dataclass(frozen=True)
class _Watching(LineTask):
    task: BlockTask
    total: int

    @property
    def margin(self) -> int:  # type: ignore[override]
        return self.task.margin

    @property
    def usual_margin(self) -> int:  # type: ignore[override]
        return self.task.usual_margin

    @property
    def fields(self) -> tuple[str, ...]:
        return tuple({*self.task.fields, *self._own_fields})

    @property
    def _own_fields(self) -> tuple[str, ...]:
        return (*self.line_fields, "intensity", *FOR_COMPARING)

    @property
    def attributes(self) -> tuple[str, ...]:
        return (*self.task.attributes, *self.fields)

    def choose(self, points: Points) -> Choice:
        return self.task.choose(points)

    def run(self, block: Block) -> Outcome:
        points = concatenate(block.pieces)
        single = usable_for_comparing(points)
        of_channels = [single & (points[CHANNEL] == number) for number in range(len(self.recipe.channels))] or [single]
        intensities = [Tally.of(points["intensity"].compress(own).astype(float)) for own in of_channels]
        compared = {name: points[name] for name in (*"xyz", *self._own_fields)}
        if self.total > _MOST_IN_FULL:
            compared = take(compared, _fullest_quarter(points, single))
        compared, lines = self.on_lines(block._replace(pieces=[compared]))
        squares = squares_on_map(compared, usable_for_comparing(compared), lines, block.key, self.total)
        wanted = {*"xyz", "height", *self.task.fields} & points.keys()  # prepared points have their heights
        outcome = self.task.run(block._replace(pieces=[{name: points[name] for name in wanted}]))
        return outcome._replace(result=(outcome.result, _Seen(lines, squares, intensities)))


def _fullest_quarter(points: Points, single: np.ndarray) -> np.ndarray:
    """The positions of the points in the quarter of a block that has most single returns, as overlaps do."""
    east, north = (points[axis] >= BLOCK // 2 for axis in "xy")
    quarters = [across & up for across in (~east, east) for up in (~north, north)]
    return np.flatnonzero(max(quarters, key=lambda own: (np.count_nonzero(own & single), own.any())))
