"""The mean of a whole area, from predictions corrected by the errors on a probability sample of plots."""

from typing import Any

import numpy as np

from landecho.errors import LandechoError, counted, listing
from landecho.forest.plot_designs import REPRESENTED
from landecho.formats.table import Table
from landecho.learn.plots import FEWEST_PLOTS
from landecho.learn.quantities import Training
from landecho.learn.targets import predict


def assisted_mean(
    training: Training, name: str, inside: np.ndarray, synthetic: float, synthetic_variance: float = 0
) -> dict[str, Any]:
    """The regression estimator (Särndal, Swensson and Wretman 1992).

    Plots count by their `represents_ha`, if the table has it, as that from `sample` does.
    `inside` are the rows of the plots in the area, and `synthetic` is the mean prediction over it.
    """
    from scipy.special import stdtrit

    plots, weight = training.plots, training.model.targets[name].rules.weight
    rows = plots.rows_with(name, inside)
    clusters = np.unique(plots.clusters[rows], return_inverse=True)[1]
    if len(rows) < FEWEST_PLOTS or clusters.max() == 0:
        raise LandechoError(
            f"--probability-sample needs {FEWEST_PLOTS} or more plots, in two or more groups, inside the mapped area. "
            f"It holds {counted(len(rows), 'plot')} with {name}. Map the sampled area, or leave the option out."
        )
    observed, held_out = plots.observed[name][rows], training.held_out[name][rows]
    weights = np.maximum(np.nan_to_num(plots.observed[weight][rows]), 1e-12) if weight else np.ones(len(rows))
    weights = weights * represented(plots.table, plots.table.find(REPRESENTED), rows)
    weights, count = weights / weights.sum(), clusters.max() + 1

    def variance(values: np.ndarray) -> float:
        totals = np.bincount(clusters, weights * (values - weights @ values))
        return float(totals @ totals * count / (count - 1))

    # Trees reproduce the plots that they were grown on, so only held-out errors can show their bias.
    is_equation = training.fitted[name].pooled.members == ("equation",)
    predicted = predict(training.fitted, plots.features, rows)[name] if is_equation else held_out
    mean = synthetic + float(weights @ (observed - predicted))
    error = (variance(observed - held_out) + synthetic_variance) ** 0.5
    half = float(stdtrit(count - 1, 0.975)) * error
    return {
        "mean": mean,
        "se": error,
        "ci95": [mean - half, mean + half],
        "n": len(rows),
        "predicted_mean": synthetic,
        "plots_mean": float(weights @ observed),
        "plots_se": variance(observed) ** 0.5,
    }


def represented(table: Table, column: str | None, rows: np.ndarray) -> np.ndarray:
    """How much area each of these rows stands for."""
    areas = table.numbers(column)[rows] if column else np.ones(len(rows))
    if len(wrong := rows[~(areas > 0)]):
        raise LandechoError(f"{table.name}, row {listing(table.lines[wrong])}: {column} must be above 0. Correct it.")
    return areas


def two_phase_means(training: Training, weights: np.ndarray) -> dict[str, Any]:
    """For a table whose rows are all a sample of the area, and only some of which were measured in the field."""
    rows = np.flatnonzero(training.plots.usable)
    weights, means = weights[rows] / weights[rows].sum(), {}
    for name, predicted in predict(training.fitted, training.plots.features, rows).items():
        mean = float(weights @ predicted)
        totals = np.bincount(
            np.unique(training.plots.clusters[rows], return_inverse=True)[1], weights * (predicted - mean)
        )
        means[name] = assisted_mean(
            training, name, rows, mean, float(totals @ totals) * len(totals) / (len(totals) - 1)
        )
    return means
