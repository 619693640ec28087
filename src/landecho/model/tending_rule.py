"""A frozen model of the need for tending, with the rules that turn its probabilities into advice."""

from dataclasses import dataclass

import numpy as np

from landecho.geo.rows import Columns
from landecho.model.equation import Equation
from landecho.model.estimate import predicted_by
from landecho.model.model import matrix

PROBABILITY, NEED, OUTGROWN = "tending_probability", "tending_need", "outgrown"
TENDING_BANDS = (PROBABILITY, NEED, OUTGROWN)
PROFILE = ("d0", "h10", "h20", "h30", "h40", "h50")  # what tells the median height of all first returns


@dataclass(frozen=True)
class TendingRule:
    equation: Equation
    indirect: bool  # whether the equation takes predicted targets, and not metrics
    threshold: float
    uncertain: tuple[float, ...]  # no probabilities, or the two between which there is no verdict
    outgrown: float  # metres
    height: str | None  # the target that is the dominant height
    profile: tuple[str, ...]  # `PROFILE`, if the metrics have it
    site: str | None
    agreement: float
    visit_above: float | None

    def apply(self, features: Columns, predicted: Columns, bare: np.ndarray) -> Columns:
        """The need is 0 or 1, or 0.5 where it is uncertain."""
        rows = np.arange(len(bare))
        outgrown = predicted[self.height] > self.outgrown if self.height else np.zeros(len(rows), bool)
        if self.profile:
            outgrown |= median_height(matrix(features, PROFILE, rows)) > self.outgrown
        probability = predicted_by(self.equation, features | predicted if self.indirect else features, rows)
        probability[outgrown | bare] = 0
        need = (probability >= self.threshold).astype(float)
        if self.uncertain:
            need[(probability > self.uncertain[0]) & (probability < self.uncertain[1])] = 0.5
        return {PROBABILITY: probability, NEED: need, OUTGROWN: outgrown.astype(float)}


def median_height(profile: np.ndarray) -> np.ndarray:
    """The height that half of all first returns lie above, between the deciles of those from the canopy."""
    cover, deciles = np.nan_to_num(profile[:, 0]), np.nan_to_num(profile)
    deciles[:, 0] = 0
    position = 10 * (1 - 0.5 / np.clip(cover, 0.5, 1))
    below, rows = np.minimum(position.astype(int), 4), np.arange(len(profile))
    return deciles[rows, below] + (position - below) * (deciles[rows, below + 1] - deciles[rows, below])
