"""Giving points the id of the tree whose crown they lie in."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from landecho.cloud.points import BUILDING, GROUND, NOISE, WATER, Points, in_classes
from landecho.engine.tasks import Block, Counts
from landecho.features.heights import Heights
from landecho.formats.extra_bytes import ExtraField
from landecho.geo.lattice import TICKS, Box
from landecho.geo.zones import Shapes

TREE_ID, TOPS, CROWNS = "tree_id", "tops", "crowns"
_LEAST_HEIGHT = TICKS // 2


@dataclass(frozen=True)
class TreeIds:
    """The ground, what lies on it, buildings and noise get 0."""

    path: Path  # of the crowns
    heights: Heights
    unit: float
    extra = (ExtraField(TREE_ID, "u4", "Id of the tree, or 0"),)
    attributes, margin = ("classification",), 0

    def values(self, block: Block, points: Points) -> tuple[Points, Counts]:
        from landecho.formats.layers import rows_in

        box = tuple(edge / TICKS / self.unit for edge in Box.of_blocks(block.key, block.key))
        outlines, ids = rows_in(self.path, CROWNS, TREE_ID, box)
        tree_of = np.zeros(len(points["x"]), np.uint32)
        if len(ids):
            crowns = Shapes.from_map(outlines, np.zeros(len(ids)), self.unit)
            offsets, members = crowns.members(block.key, points["x"], points["y"])
            np.maximum.at(tree_of, members, ids[crowns.in_block(block.key)].astype(np.uint32).repeat(np.diff(offsets)))
            others = (GROUND, WATER, BUILDING, *NOISE, *self.heights.ground_classes)
            tree_of[in_classes(points["classification"], others)] = 0
            tree_of[self.heights.above_ground(block, points["x"], points["y"], points["z"]) <= _LEAST_HEIGHT] = 0
        return {TREE_ID: tree_of}, {}
