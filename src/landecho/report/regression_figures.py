"""Plots of a regression: how it does on held-out plots, and whether its assumptions hold."""

from statistics import NormalDist

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from landecho.learn.least_squares import LeastSquares
from landecho.learn.quantities import Validated
from landecho.report.figures import BLUE, GREY, ORANGE


def draw_held_out(target: str, validated: Validated, figure: Figure) -> None:
    observed, predicted = validated.observed, validated.held_out
    agreement, errors = figure.subplots(1, 2)
    _dots(
        agreement,
        predicted,
        observed,
        "Observed against predicted",
        f"Predicted {target}, held out",
        f"Observed {target}",
    )
    ends = min(observed.min(), predicted.min()), max(observed.max(), predicted.max())
    agreement.plot(ends, ends, color=GREY, linewidth=1)
    _dots(errors, predicted, predicted - observed, "Held-out errors", f"Predicted {target}", "Predicted minus observed")
    errors.axhline(0, color=GREY, linewidth=1)


def draw_diagnostics(fit: LeastSquares, figure: Figure) -> None:
    residuals, normal, spread, influence = figure.subplots(1, 4)
    standardised, cook = fit.standardised_residuals, fit.cooks_distances
    _dots(residuals, fit.fitted, fit.residuals, "Residuals", "Fitted", "Residual")
    residuals.axhline(0, color=GREY, linewidth=1)
    expected = np.array([NormalDist().inv_cdf((rank + 0.5) / len(cook)) for rank in range(len(cook))])
    _dots(normal, expected, np.sort(standardised), "Q-Q", "Normal quantile", "Standardised residual")
    normal.plot(expected[[0, -1]], expected[[0, -1]], color=GREY, linewidth=1)
    _dots(spread, fit.fitted, np.sqrt(np.abs(standardised)), "Spread", "Fitted", "Root of |standardised residual|")
    influence.vlines(np.arange(1, len(cook) + 1), 0, cook, color=np.where(cook > 1, ORANGE, BLUE), linewidth=1)
    influence.set(title="Influence", xlabel="Plot", ylabel="Cook's distance")


def _dots(axes: Axes, x: np.ndarray, y: np.ndarray, title: str, across: str, up: str) -> None:
    axes.plot(x, y, "o", color=BLUE, markersize=4, alpha=0.65, markeredgewidth=0)
    axes.set(title=title, xlabel=across, ylabel=up)
