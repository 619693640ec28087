"""Heights above the ground for the points of a block: from the TIN, from a DTM, or as given."""

from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from landecho.cloud.points import GROUND, WATER, Points, in_classes
from landecho.cloud.terrain import NEARBY, NEAREST_GROUND, REACH, ground_elevation, rounded_heights
from landecho.engine.tasks import Block, BlockTask, MarginNeededError
from landecho.errors import LandechoError, counted
from landecho.formats.paths import PathLike
from landecho.formats.survey import Survey
from landecho.geo.lattice import BLOCK, TICKS

if TYPE_CHECKING:
    from landecho.formats.dtm import Dtm

_DTM_TOLERANCE = 1  # metres


@dataclass(frozen=True)
class Heights:
    ground_classes: tuple[int, ...]  # none, where no TIN is needed
    dtm: "Dtm | None"
    resolution: float  # ticks
    level: float  # ticks from which the survey's Z is counted

    @classmethod
    def of(
        cls, survey: Survey, ground_classes: tuple[int, ...], dtm: PathLike | None, *, normalized: bool = False
    ) -> "Heights":
        if dtm is None:
            return cls(() if normalized else ground_classes, None, survey.z_resolution, survey.files[0].level * TICKS)
        if normalized:
            raise LandechoError("--normalized says that Z is already height, so --dtm has no use. Leave one out.")
        from landecho.formats.dtm import Dtm

        return cls((), Dtm.open(dtm, survey), survey.z_resolution, survey.files[0].level * TICKS)

    def ground(self, points: Points) -> tuple[np.ndarray | None, dict[str, int]]:
        """The points that the TIN is made of, or that a DTM is checked against, and how many are on dry land."""
        if not self.ground_classes and self.dtm is None:
            return None, {}
        classes, usable = self.ground_classes or (GROUND,), points["withheld"] == 0
        ground = in_classes(points["classification"], classes) & usable
        dry = ground & (points["classification"] != WATER) if GROUND in classes else ground
        return ground, {"ground": int(np.count_nonzero(dry))}

    def check(self, block: Block) -> dict[str, int]:
        """Compare a DTM with some of the block's ground points, as a wrong datum or unit would not show otherwise."""
        if self.dtm is None or not block.around:
            return {}
        x, y, z = (np.concatenate([piece[axis][::50] for piece, _, _ in block.around]) for axis in "xyz")
        above = (z - self.elevation(block, x, y)) / TICKS
        return {"dtm_checked": int(np.isfinite(above).sum()), "dtm_off": int((np.abs(above) > _DTM_TOLERANCE).sum())}

    def elevation(self, block: Block, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Of the ground under some of a block's points."""
        if self.ground_classes:
            elevation, nearby_was_enough = ground_elevation(x, y, block.around)
            if not (nearby_was_enough or block.whole_margin):
                raise MarginNeededError
            return elevation
        if self.dtm is None or len(x) == 0:
            return np.full(len(x), -self.level)
        return self.dtm.elevation(x + float(block.key[0] * BLOCK), y + float(block.key[1] * BLOCK)) - self.level

    def above_ground(self, block: Block, x: np.ndarray, y: np.ndarray, z: np.ndarray) -> np.ndarray:
        return rounded_heights(z, self.elevation(block, x, y), self.resolution)

    def doubts(self, counts: Counter[str]) -> list[str]:
        if self.dtm is None or counts["dtm_off"] <= counts["dtm_checked"] / 2:
            return []
        return [
            f"Most ground points (class 2) lie over {_DTM_TOLERANCE} m from {self.dtm.path}, so heights from it are "
            "probably wrong. Check its vertical datum and unit, or leave out --dtm."
        ]

    def explain_missing(self, count: int, fate: str) -> str:
        missing = f"No height for {counted(count, 'point')}"
        if self.dtm:
            return f"{missing} where {self.dtm.path} has no value. Such points {fate}."
        return (
            f"{missing} over {NEAREST_GROUND // TICKS} m beyond the ground points. Such points {fate}. If some files "
            "have no ground class, which `landecho info` tells, run `landecho ground` on them first."
        )


class HeightsTask(BlockTask):
    """A task that needs a margin for the ground that its heights come from, and for its `rim`."""

    heights: Heights

    @property
    def rim(self) -> int:
        """In ticks: how far from a point its neighbours matter."""
        return 0

    @property
    def margin(self) -> int:
        return REACH if self.heights.ground_classes else self.rim

    @property
    def usual_margin(self) -> int:
        return max(NEARBY if self.heights.ground_classes else 0, self.rim)
