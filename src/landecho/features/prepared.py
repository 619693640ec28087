"""Points with their heights and roughness on disk, for a job that would otherwise find them again in each pass."""

import shutil
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from landecho.cloud.points import CHANNEL, concatenate
from landecho.engine.replay import saved_block
from landecho.engine.sweep import Swept
from landecho.engine.tasks import Block, Choice, Outcome
from landecho.features.choice import usable_points
from landecho.features.measure import Measure
from landecho.features.source import Source
from landecho.geo.grid import Grid

_BYTES_A_POINT = 32  # at most
_SHARE_OF_DISK = 0.25  # of what is free


def prepared(source: Source, only: tuple[str, ...] | None) -> Swept | None:
    """For `Source.prepared`, to serve the metrics in `only` and layers of height, intensity and returns.

    None where each pass must read the clouds: on a cluster, with only some returns, or with too little disk.
    """
    run, recipe, folder = source.run, source.recipe, source.run.scratch("points")
    size = _BYTES_A_POINT * sum(file.count for file in source.survey.files)
    if run.cluster or recipe.returns not in (None, "all") or size > _SHARE_OF_DISK * shutil.disk_usage(folder).free:
        return None
    task = _Preparing(recipe, source.heights, Grid(1), {}, False, only, folder)
    return replace(source, counts=Counter()).sweep(task, "Heights")


@dataclass(frozen=True)
class _Preparing(Measure):
    folder: Path = Path()

    @property
    def fields(self) -> tuple[str, ...]:
        of_layers = ("return_number", "number_of_returns", "intensity", *[CHANNEL] * bool(self.recipe.channels))
        return tuple(dict.fromkeys([*super().fields, *of_layers]))

    def choose(self, points: dict[str, np.ndarray]) -> Choice:
        return self.with_rim(usable_points(points, self.heights, "all", self.recipe.drop_overlap), points)

    def run(self, block: Block) -> Outcome:
        points = self.with_heights(block, concatenate(block.pieces), None)
        return Outcome(saved_block(self.folder, block.key, points), {}, self.heights.check(block))
