"""Heights above the ground for the points of a block: from the TIN, from a DTM, or as given."""

from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from landecho.cloud.points import Points, in_classes
from landecho.cloud.terrain import NEARBY, NEAREST_GROUND, REACH, ground_elevation, rounded_heights
from landecho.engine.tasks import Block, MarginNeededError
from landecho.errors import LandechoError, counted, listing
from landecho.formats.paths import PathLike
from landecho.formats.survey import Survey
from landecho.geo.lattice import BLOCK, TICKS

if TYPE_CHECKING:
    from landecho.formats.dtm import Dtm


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

    @property
    def margin(self) -> int:
        return REACH if self.ground_classes else 0

    @property
    def usual_margin(self) -> int:
        return NEARBY if self.ground_classes else 0

    def ground(self, points: Points) -> tuple[np.ndarray | None, dict[str, int]]:
        """The points that the TIN is made of, and their count."""
        if not self.ground_classes:
            return None, {}
        ground = in_classes(points["classification"], self.ground_classes) & (points["withheld"] == 0)
        return ground, {"ground": int(np.count_nonzero(ground))}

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

    def require_ground(self, survey: Survey, counts: Counter[str]) -> None:
        if self.ground_classes and not counts["ground"]:
            raise LandechoError(
                f"There are no ground points (class {' or '.join(map(str, self.ground_classes))}) in "
                f"{listing((file.path for file in survey.files), 3)}, so heights cannot be found. "
                "Name the ground's class with --ground-classes, or give a terrain model with --dtm."
            )

    def explain_missing(self, count: int) -> str:
        where = f"over {NEAREST_GROUND // TICKS} m beyond the ground points"
        return f"No height for {counted(count, 'point')} {f'where {self.dtm.path} has no value' if self.dtm else where}"
