"""How the need for tending follows height, stems and site index."""

import numpy as np
from matplotlib.figure import Figure

from landecho.forest.tending import Tended
from landecho.model.tending_rule import PROBABILITY
from landecho.report.figures import BLUE, GREY, ORANGE


def draw_need(tended: Tended, figure: Figure) -> None:
    """Each plot's held-out probability, coloured by the verdict from the field."""
    plots, rule = tended.training.plots, tended.training.model.tending
    assert rule
    columns = plots.features | plots.observed
    names = [name for name in (rule.height, tended.stems, rule.site) if name]
    names = list(dict.fromkeys([*names, *rule.equation.predictors, *plots.observed]))[:3]
    panels, probability = figure.subplots(1, len(names), sharey=True, squeeze=False)[0], tended.held_out[PROBABILITY]
    for axes, name in zip(panels, names, strict=True):
        for verdict, label, colour, marker in ((1, "Need in the field", ORANGE, "^"), (0, "No need", BLUE, "o")):
            rows = np.flatnonzero(tended.verdicts == verdict)
            axes.plot(columns[name][rows], probability[rows], marker, color=colour, label=label, ms=4, alpha=0.7, mew=0)
        axes.axhline(rule.threshold, color=GREY, linewidth=1, label="Threshold")
        if name == rule.height and np.nanmax(columns[name]) > rule.outgrown:
            axes.axvline(rule.outgrown, color=GREY, linewidth=1, linestyle=":", label="Outgrown")
        axes.set(xlabel=name, ylim=(-0.04, 1.04))
    panels[0].set_ylabel("Held-out probability of need")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False)
