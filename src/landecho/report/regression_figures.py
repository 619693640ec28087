"""Plots of a regression: how it does on held-out plots, and whether its assumptions hold."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from landecho.accuracy.regression import group_means
from landecho.learn.least_squares import LeastSquares
from landecho.learn.plots import Plots
from landecho.learn.quantities import Training
from landecho.report.figures import BLUE, GREY, ORANGE

_MOST_CLUSTERS = 60
_LEFT, _RIGHT, _BELOW, _ABOVE = 0.78, 0.08, 0.5, 0.3  # inches around a panel
_DOTS: dict[str, Any] = {"marker": "o", "linestyle": "", "markersize": 4, "alpha": 0.65, "markeredgewidth": 0}


def _panels(figure: Figure, rows: int, columns: int) -> np.ndarray:
    """In fixed margins and with few ticks, as measuring the labels would take longer than drawing all else."""
    figure.set_layout_engine(None)
    width, height = figure.get_size_inches() / [columns, rows]
    panels = np.empty((rows, columns), object)
    for row, column in np.ndindex(rows, columns):
        corner = np.array([column * width + _LEFT, (rows - 1 - row) * height + _BELOW])
        box = np.array([corner, [width - _LEFT - _RIGHT, height - _BELOW - _ABOVE]]) / figure.get_size_inches()
        panels[row, column] = axes = figure.add_axes(tuple(box.ravel()))
        axes.locator_params(nbins=4 if columns > 2 else 6)
        axes.ticklabel_format(scilimits=(-3, 5))
    return panels


def draw_held_out(target: str, training: Training, with_boxes: bool, figure: Figure) -> None:
    (agreement, errors), *below = _panels(figure, 1 + with_boxes, 2)
    sets = {"Held out": (training.plots, training.held_out[target])}
    if training.test and len(training.test.rows_with(target)):
        sets["Test"] = training.test, training.tested[target]
    for (label, (plots, predicted)), colour in zip(sets.items(), (BLUE, ORANGE), strict=False):
        agreement.plot(predicted, plots.observed[target], color=colour, label=label, **_DOTS)
        errors.plot(predicted, predicted - plots.observed[target], color=colour, **_DOTS)
    start = np.nanmean(training.held_out[target])
    agreement.axline((start, start), slope=1, color=GREY, linewidth=1)
    agreement.set(title="Observed against predicted", xlabel=f"Predicted {target}", ylabel=f"Observed {target}")
    errors.set(title="Errors on unseen plots", xlabel=f"Predicted {target}", ylabel="Predicted minus observed")
    errors.axhline(0, color=GREY, linewidth=1)
    if len(sets) > 1:
        agreement.legend(frameon=False)
    if target in training.swapped:
        sets["Swapped"] = training.plots, training.swapped[target]
    if with_boxes:
        _draw_errors_by_group(target, sets, *below[0])


def _draw_errors_by_group(
    target: str, sets: dict[str, tuple[Plots, np.ndarray]], by_set: Axes, by_cluster: Axes
) -> None:
    boxes: dict[str, np.ndarray] = {}
    groups: list[np.ndarray] = []
    for label, (plots, predicted) in sets.items():
        rows = plots.rows_with(target)
        boxes[f"{label}\nplots"] = errors = (predicted - plots.observed[target])[rows]
        if 1 < len(names := np.unique(clusters := plots.clusters[rows])) < len(rows):
            boxes[f"{label}\nclusters"] = group_means(errors, clusters)
            groups = groups or [errors[clusters == name] for name in names[:_MOST_CLUSTERS]]
    _boxes(by_set, list(boxes.values()), 18)
    by_set.set_xticks(range(len(boxes)), list(boxes), size=8)
    by_set.set(title="Errors by plot set", ylabel="Predicted minus observed")
    if groups:
        _boxes(by_cluster, sorted(groups, key=np.median), min(160 / len(groups), 18))
        title = "Errors by cluster" + f", the first {_MOST_CLUSTERS}" * (len(groups) == _MOST_CLUSTERS)
        by_cluster.set(title=title, xticks=[], xlabel="Clusters, in the order of their median errors")
    else:
        by_cluster.set_axis_off()


def _boxes(axes: Axes, groups: list[np.ndarray], width: float) -> None:
    """Range, quartiles and median. Three collections draw far faster than `Axes.boxplot`'s lines."""
    least, lower, median, upper, most = np.transpose([np.percentile(each, [0, 25, 50, 75, 100]) for each in groups])
    places = np.arange(len(groups))
    axes.axhline(0, color=GREY, linewidth=1, zorder=0)
    axes.vlines(places, least, most, color=BLUE, linewidth=0.8)
    axes.vlines(places, lower, upper, color="#8fc1dd", linewidth=width)
    axes.plot(places, median, "_", color="black", markersize=width)
    axes.set_xlim(-0.6, len(groups) - 0.4)


def draw_diagnostics(fit: LeastSquares, figure: Figure) -> None:
    residuals, normal, spread, influence = _panels(figure, 1, 4)[0]
    standardised, cook = fit.standardised_residuals, fit.cooks_distances
    _dots(residuals, fit.fitted, fit.residuals, "Residuals", "Fitted", "Residual")
    residuals.axhline(0, color=GREY, linewidth=1)
    expected = fit.normal_quantiles
    _dots(normal, expected, np.sort(standardised), "Q-Q", "Normal quantile", "Standardised residual")
    normal.plot(expected[[0, -1]], expected[[0, -1]], color=GREY, linewidth=1)
    _dots(spread, fit.fitted, np.sqrt(np.abs(standardised)), "Spread", "Fitted", "Root of |standardised residual|")
    influence.vlines(np.arange(1, len(cook) + 1), 0, cook, color=np.where(cook > 1, ORANGE, BLUE), linewidth=1)
    influence.set(title="Influence", xlabel="Plot", ylabel="Cook's distance")


def _dots(axes: Axes, x: np.ndarray, y: np.ndarray, title: str, across: str, up: str) -> None:
    axes.plot(x, y, color=BLUE, **_DOTS)
    axes.set(title=title, xlabel=across, ylabel=up)
