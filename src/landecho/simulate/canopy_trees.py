"""How well the canopy trees of a made-up forest were detected."""

from typing import Any

import numpy as np
import pandas as pd
import shapely

from landecho.accuracy.detection import detection_scores, one_to_one, stem_pairs


def in_canopy(trees: pd.DataFrame) -> np.ndarray:
    """Whether each tree stands clear of the crowns of all taller ones, seen from above."""
    stems, heights = shapely.points(trees[["x", "y"]]), trees["height"].to_numpy()
    over, under = shapely.STRtree(stems).query(stems, predicate="dwithin", distance=trees["crown_radius"].to_numpy())
    return ~np.isin(np.arange(len(trees)), under[heights[over] > heights[under]])


def canopy_scores(
    trees: pd.DataFrame, tops: pd.DataFrame, area: shapely.Geometry, *, in_space: bool = True
) -> dict[str, Any]:
    """Within `area`. A top that matches a tree below the canopy is neither right nor false.

    Without `in_space`, trees are matched as stems of unknown height are.
    """
    stems, places = shapely.points(trees[["x", "y"]]), tops.geometry.to_numpy()
    heights, top_heights = trees["height"].to_numpy(), tops["height"].to_numpy()
    top_of = one_to_one(stem_pairs(stems, heights if in_space else np.nan * heights, places, top_heights), len(trees))
    wanted, counted = in_canopy(trees) & shapely.intersects(area, stems), shapely.intersects(area, places)
    counted[top_of[top_of >= 0]] = wanted[top_of >= 0]
    return detection_scores(top_of[wanted], heights[wanted], top_heights, counted)
