"""An even sample of a survey's points, which does not depend on their order or files."""

import numpy as np

from landecho.cloud.lots import lots
from landecho.cloud.points import Points, concatenate, is_left_out
from landecho.engine.run import Run
from landecho.engine.sweep import sweep
from landecho.engine.tasks import Block, BlockTask, Choice, Outcome
from landecho.formats.survey import Survey
from landecho.geo.lattice import BLOCK, TICKS

_SIZE = 4000


def sample_points(survey: Survey, run: Run) -> np.ndarray:
    """Rows of x, y and z in metres."""
    results, _ = sweep(survey, _Sample(), run, title="Sampling")
    sample = np.empty((0, 3), np.int64)
    for rows in results:
        sample = _luckiest(np.vstack([sample, rows]))
    return sample / TICKS + [0, 0, survey.files[0].level]


def _luckiest(rows: np.ndarray) -> np.ndarray:
    """The rows with the least hashes of their coordinates, in that order."""
    numbers = lots(*rows.T)
    drawn = np.argpartition(numbers, _SIZE)[:_SIZE] if len(rows) > _SIZE else np.arange(len(rows))
    return rows[drawn[np.argsort(numbers[drawn])]]


class _Sample(BlockTask):
    attributes, fields = ("classification", "withheld"), ()
    margin = usual_margin = 0

    def choose(self, points: Points) -> Choice:
        return Choice(~is_left_out(points), None, {})

    def run(self, block: Block) -> Outcome:
        points = concatenate(block.pieces)
        on_map = np.column_stack([points[axis] for axis in "xyz"]) + np.array([*block.key, 0]) * BLOCK
        return Outcome(_luckiest(on_map), {}, {})
