"""Points with their heights and roughness on disk, for a job that would otherwise find them again in each pass."""

import shutil
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from landecho.cloud.points import Points, concatenate
from landecho.engine.replay import saved_block
from landecho.engine.tasks import Block, Choice, Outcome
from landecho.features.choice import usable_points
from landecho.features.cloud_objects import needed_metrics
from landecho.features.evidence import FOR_COMPARING
from landecho.features.line_task import line_fields
from landecho.features.measure import Measure
from landecho.features.source import Source
from landecho.geo.grid import Grid

_BYTES_A_POINT = 40  # about
_SHARE_OF_DISK = 0.25  # of what is free


def prepared(source: Source, features: tuple[str, ...]) -> Source:
    """To serve these features, and layers of height, intensity and returns.

    On a cluster, with only some returns, or with too little disk, each pass goes on reading the clouds.
    """
    run, recipe, folder = source.run, source.recipe, source.run.scratch("points")
    size = _BYTES_A_POINT * sum(file.count for file in source.survey.files)
    if run.cluster or recipe.returns not in (None, "all") or size > _SHARE_OF_DISK * shutil.disk_usage(folder).free:
        return source
    task = _Preparing(recipe, source.heights, Grid(1), {}, False, needed_metrics(recipe, features), folder)
    return replace(source, prepared=replace(source, counts=Counter()).sweep(task, "Heights"))


@dataclass(frozen=True)
class _Preparing(Measure):
    folder: Path = Path()

    @property
    def fields(self) -> tuple[str, ...]:
        of_layers = (*FOR_COMPARING, *line_fields(self.recipe), "intensity")
        return tuple(dict.fromkeys([*super().fields, *of_layers]))

    def choose(self, points: Points) -> Choice:
        return self.with_rim(usable_points(points, self.heights, "all", self.recipe.drop_overlap), points)

    def run(self, block: Block) -> Outcome:
        points = self.with_heights(block, concatenate(block.pieces), None)
        return Outcome(saved_block(self.folder, block.key, points), {}, self.heights.check(block))
