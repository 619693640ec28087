"""Which points count."""

import numpy as np

from landecho.cloud.points import CHANNEL, NO_CHANNEL, Points, chosen_returns, is_left_out
from landecho.engine.tasks import Choice
from landecho.features.heights import Heights


def usable_points(points: Points, heights: Heights, returns: str, drop_overlap: bool) -> Choice:
    ground, counts = heights.ground(points)
    left_out = is_left_out(points)
    counts |= {"points": len(left_out), "noise": int(np.count_nonzero(left_out))}
    if drop_overlap:
        counts["overlap"] = int(np.count_nonzero(points["overlap"] & ~left_out))
        left_out |= points["overlap"]
        ground = None if ground is None else ground & ~points["overlap"]
    if CHANNEL in points:
        left_out |= points[CHANNEL] == NO_CHANNEL
    return Choice(chosen_returns(points, returns) & ~left_out, ground, counts)
