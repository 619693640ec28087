"""Steps that reclassify a block's points before a task sees them: denoising, the ground filter and thinning."""

from dataclasses import dataclass

import numpy as np

from landecho.cloud import ground, noise
from landecho.cloud.points import (
    CHANNEL,
    GROUND,
    UNCLASSIFIED,
    WATER,
    Points,
    chosen_returns,
    concatenate,
    is_left_out,
    near_the_edge,
    take,
    with_margin,
)
from landecho.cloud.thinning import MARGIN_SPACINGS, thin_evenly
from landecho.engine.tasks import Block, Counts, Stage
from landecho.geo.lattice import BLOCK


def _coordinates(points: Points, chosen: np.ndarray) -> tuple[Points, np.ndarray]:
    axes = {axis: points[axis] for axis in "xyz"}
    if chosen.all():
        return axes, np.arange(len(chosen), dtype=np.int32)
    positions = np.flatnonzero(chosen)
    return take(axes, positions), positions


def _near_the_edge(points: Points, margin: int) -> Points:
    near = np.flatnonzero(near_the_edge(points, margin) & ~is_left_out(points))
    return take({name: points[name] for name in (*"xyz", CHANNEL) if name in points}, near)


def _in_channel(points: Points, channel: int) -> np.ndarray:
    return points[CHANNEL] == channel if CHANNEL in points else np.ones(len(points["x"]), bool)


class Denoise(Stage):
    """Isolated points get class 7 or 18."""

    attributes = ("classification", "withheld")
    margin = noise.MARGIN

    def share(self, points: Points) -> Points:
        return _near_the_edge(points, self.margin)

    def apply(self, block: Block) -> tuple[Points, Counts]:
        points = concatenate(block.pieces)
        own, positions = _coordinates(points, ~is_left_out(points))
        axes = with_margin(own, block.around, self.margin)
        axes[:2] += self.margin
        codes = noise.find_noise(axes[0], axes[1], axes[2], len(positions))
        isolated, classification = np.flatnonzero(codes > 0), points["classification"].copy()
        classification[positions[isolated]] = codes = codes[isolated]
        counts = {"low_noise": int((codes == noise.LOW).sum()), "high_noise": int((codes == noise.HIGH).sum())}
        return points | {"classification": classification}, counts


class FindGround(Stage):
    """Ground gets class 2, and what had that class and is not ground gets 1. Water stays water."""

    attributes = ("classification", "withheld", "return_number", "number_of_returns")
    margin = 2 * BLOCK  # from anywhere in a block to the far side of its neighbours, where a roof's walls may be

    def tally(self, points: Points) -> Counts:
        return {"given_ground": int(np.count_nonzero((points["classification"] == GROUND) & (points["withheld"] == 0)))}

    def share(self, points: Points) -> Points:
        return ground.candidates(points, self._could_be_ground(points))

    def apply(self, block: Block) -> tuple[Points, Counts]:
        points = concatenate(block.pieces)
        last, positions = _coordinates(points, self._could_be_ground(points))
        given = points["classification"]
        found = positions[ground.find_ground(last, block.around)]
        found = found[given[found] != WATER]
        classification = np.where(given == GROUND, UNCLASSIFIED, given)
        classification[found] = GROUND
        return points | {"classification": classification}, {"found_ground": len(found)}

    @staticmethod
    def _could_be_ground(points: Points) -> np.ndarray:
        return chosen_returns(points, "last") & ~is_left_out(points)


@dataclass(frozen=True)
class Thin(Stage):
    """All points but those to keep become withheld. Each channel is thinned by itself."""

    spacing: int  # ticks
    flat: bool
    attributes = ("classification", "withheld")

    @property
    def margin(self) -> int:
        return MARGIN_SPACINGS * self.spacing

    def share(self, points: Points) -> Points:
        return _near_the_edge(points, self.margin)

    def apply(self, block: Block) -> tuple[Points, Counts]:
        points = concatenate(block.pieces)
        usable, withheld = ~is_left_out(points), np.ones(len(points["x"]), np.uint8)
        # Cubes and their colours are fixed on the map.
        east, north = ((key * BLOCK - self.margin) % (2 * self.spacing) + self.margin for key in map(int, block.key))
        for channel in np.flatnonzero(np.bincount(points[CHANNEL])).tolist() if CHANNEL in points else [0]:
            own, positions = _coordinates(points, usable & _in_channel(points, channel))
            around = [(_coordinates(piece, _in_channel(piece, channel))[0], x, y) for piece, x, y in block.around]
            x, y, z = with_margin(own, around, self.margin)
            kept = thin_evenly(x + east, y + north, z, self.spacing, flat=self.flat)
            withheld[positions[kept[: len(positions)]]] = 0
        counts = {"kept": int(np.count_nonzero(withheld == 0)), "unusable": int(np.count_nonzero(~usable))}
        return points | {"withheld": withheld}, counts
