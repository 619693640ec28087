"""Plots of detected against field heights."""

import numpy as np
from matplotlib.figure import Figure

from landecho.report.figures import BLUE, GREY, ORANGE
from landecho.report.tree_maps import FieldView


def draw_height_errors(field: FieldView, figure: Figure) -> None:
    agreement, missed = figure.subplots(1, 2)
    known = (field.plots >= 0) & ~np.isnan(field.heights)
    heights, found = field.heights[known], ~np.isnan(field.top_heights[known])
    agreement.plot(heights, field.top_heights[known], "o", color=BLUE, markersize=3, alpha=0.6, markeredgewidth=0)
    agreement.axline((heights.mean(),) * 2, slope=1, color=GREY, linewidth=1)
    agreement.set(title="Heights of the matched trees", xlabel="In the field, m", ylabel="Detected, m")
    bins = np.arange(0, heights.max() + 2, 2).tolist()
    missed.hist([heights[found], heights[~found]], bins, stacked=True, color=[BLUE, ORANGE], label=["Found", "Missed"])
    missed.set(title="Field trees", xlabel="Height, m", ylabel="Trees")
    missed.legend(frameon=False)
