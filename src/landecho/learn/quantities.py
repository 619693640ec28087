"""Fitting and validating a model of one or more quantities."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from landecho.engine.progress import Messages
from landecho.errors import LandechoError, listing
from landecho.geo.rows import Columns
from landecho.learn.error_sizes import error_size
from landecho.learn.plots import FEWEST_PLOTS, Plots, require_enough
from landecho.learn.scores import plot_scores, target_scores
from landecho.learn.targets import FEWEST_IN_STRATUM, Fitted, Spread, Targets, predict
from landecho.model.domain import Domain
from landecho.model.model import matrix
from landecho.model.quantity_model import QuantityModel


@dataclass(frozen=True)
class Training:
    model: QuantityModel
    plots: Plots
    fitted: dict[str, Fitted]
    held_out: Columns  # for each row of the plots' table
    test: Plots | None = None
    tested: Columns = field(default_factory=dict)  # for each row of the test plots' table
    swapped: Columns = field(default_factory=dict)  # for the plots, by a model of the test plots


def fit_quantities(plots: Plots, targets: Targets, messages: Messages, spread: Spread = map) -> Training:
    require_enough(plots)
    if targets.method.regression.mixed and len(np.unique(plots.clusters[plots.measured])) == len(plots.measured):
        raise LandechoError("--method mixed needs plots in clusters. Name the column of their clusters with --group.")
    held_out, fitted = targets.held_out(plots, messages, spread), targets.fit(plots, plots.measured)
    scores = {name: target_scores(name, plots, each, held_out) for name, each in fitted.items()}
    errors = {name: error_size(plots.observed[name], held_out.predicted[name], plots.neighbours) for name in fitted}
    for name, each in fitted.items():
        _note_doubts(name, plots, each, scores[name]["r2"], targets, messages)
    model = QuantityModel(
        targets={name: each.predictor for name, each in fitted.items()},
        domains=tuple(_domain(name, plots, each) for name, each in fitted.items()),
        errors=errors,
        summary={"method": targets.method.name, "targets": scores, "validation": held_out.validation},
    )
    predicted = {name: np.where(np.isnan(plots.observed[name]), np.nan, held_out.predicted[name]) for name in fitted}
    return Training(model, plots, fitted, predicted)


def with_test(training: Training, test: Plots, targets: Targets) -> Training:
    """Score the model on plots that it never saw, and a model of those plots on its own."""
    plots, tested = training.plots, _everywhere(training.fitted, test)
    enough = [name for name in targets.rules if len(test.rows_with(name)) >= FEWEST_PLOTS]
    back = targets if len(enough) == len(targets.rules) else targets.only(enough)
    swapped = _everywhere(back.fit(test, test.measured), plots)
    scores: dict[str, Any] = {
        name: each
        | {"test": plot_scores(name, test, tested[name])}
        | {"swapped": plot_scores(name, plots, swapped[name]) if name in swapped else None}
        for name, each in training.model.summary["targets"].items()
    }
    model = replace(training.model, summary=training.model.summary | {"targets": scores})
    return replace(training, model=model, test=test, tested=tested, swapped=swapped)


def domain_of(plots: Plots, predictors: tuple[str, ...], rows: np.ndarray) -> Domain:
    watched = tuple(dict.fromkeys([*predictors, *plots.anchors]))
    watched = tuple(name for name in watched if np.isfinite(plots.features[name][rows]).any())
    return Domain.of(watched, matrix(plots.features, watched, rows))


def _domain(name: str, plots: Plots, fitted: Fitted) -> Domain:
    """In all the features of a blend nearly every cell is far from every plot, so those of the equation count."""
    return domain_of(plots, fitted.predictor.equation.predictors, plots.rows_with(name))


def _everywhere(fitted: dict[str, Fitted], plots: Plots) -> Columns:
    predicted = predict(fitted, plots.features, np.arange(len(plots.table)))
    return {name: np.where(plots.usable, values, np.nan) for name, values in predicted.items()}


def _note_doubts(name: str, plots: Plots, fitted: Fitted, r2: float, targets: Targets, messages: Messages) -> None:
    fit, method = fitted.pooled.fits[0], targets.method
    if method.regression.transform not in ("auto", fit.transform):
        messages.note(f"{name} has zero or negative values, so it was not transformed.")
    if len(strong := plots.rows_with(name)[fit.least_squares.cooks_distances > 1]):
        messages.note(
            f"The equation for {name} leans on {listing(plots.table.labels(strong))} (Cook's distance above 1)."
        )
    if small := [stratum for stratum in plots.strata if stratum not in fitted.by_stratum]:
        messages.note(f"Strata of under {FEWEST_IN_STRATUM} plots get the model of all plots: {listing(small)}.")
    if r2 <= 0:
        messages.note(f"On held-out plots, the model of {name} is no better than their mean. Do not rely on it.")
