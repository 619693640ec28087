"""What the summary says of one target."""

from typing import Any

import numpy as np

from landecho.accuracy.regression import cluster_errors, paired_test, regression_errors
from landecho.geo.rows import Columns
from landecho.learn.design import TRANSFORMS
from landecho.learn.plots import Plots
from landecho.learn.quantity_methods import Learned
from landecho.learn.regression import Fit
from landecho.learn.targets import PLAIN, WITHOUT_VARIATION, Fitted, HeldOut

_BRIEF = ("n", "rmse", "rmse_percent", "bias", "r2")


def plot_scores(name: str, plots: Plots, predicted: np.ndarray) -> dict[str, Any] | None:
    """Of plots, and under `clusters` of their groups' means. None if no plot has the target."""
    if not len(rows := plots.rows_with(name)):
        return None
    pairs = plots.observed[name][rows], predicted[rows]
    return regression_errors(*pairs) | {"clusters": cluster_errors(*pairs, plots.clusters[rows])}


def target_scores(name: str, plots: Plots, fitted: Fitted, held_out: HeldOut) -> dict[str, Any]:
    rows, equations = plots.rows_with(name), held_out.equations[name]
    observed, predicted, places = plots.observed[name], held_out.predicted[name], plots.places.numbers[rows]

    def against(one: np.ndarray, other: np.ndarray) -> dict[str, Any]:
        return _brief(observed, one, rows) | paired_test(observed[rows], one[rows], other[rows], places)

    strata = {
        stratum: _brief(observed, predicted, own)
        | (_model(name, fitted.by_stratum[stratum]) if stratum in fitted.by_stratum else {"model": "the pooled model"})
        for stratum in plots.strata
        if len(own := rows[plots.features[stratum][rows] == 1])
    }
    scores = (plot_scores(name, plots, predicted) or {}) | _model(name, fitted.pooled)
    scores["predictors"] = list(fitted.predictor.predictors)
    scores["plain"] = against(equations[PLAIN], predicted) | {"predictors": list(fitted.predictor.equation.predictors)}
    scores["transformations"] = _transformations(name, fitted.pooled, observed, equations, rows)
    if WITHOUT_VARIATION in equations:
        scores["without_variation"] = against(equations[WITHOUT_VARIATION], equations[PLAIN])
    if fitted.by_stratum:
        models = "; ".join(f"for {stratum}, {each['model']}" for stratum, each in strata.items())
        scores |= {"pooled_model": scores["model"], "model": models}
    return scores | ({"strata": strata} if strata else {})


def _brief(observed: np.ndarray, predicted: np.ndarray, rows: np.ndarray) -> dict[str, Any]:
    errors = regression_errors(observed[rows], predicted[rows])
    return {key: errors[key] for key in _BRIEF}


def _model(name: str, learned: Learned) -> dict[str, Any]:
    weights, plain = dict(zip(learned.members, learned.estimate.weights, strict=True)), _equation(name, learned.fits[0])
    words = ", ".join(f"{member} ({weight:.0%})" if weight < 1 else member for member, weight in weights.items())
    return {"model": plain["equation"] if words == "equation" else words, "weights": weights} | plain


def _equation(name: str, fit: Fit) -> dict[str, Any]:
    statistics = fit.least_squares.statistics() | {"snowdon_ratio": fit.equation.ratio}
    terms = {"terms": ["intercept", *fit.equation.terms()]}
    return {"transform": fit.transform, "equation": fit.equation.text(name), "fit": terms | statistics}


def _transformations(
    name: str, learned: Learned, observed: np.ndarray, equations: Columns, rows: np.ndarray
) -> dict[str, Any]:
    """Each with its own choice of predictors, made again in every fold."""
    fits = {fit.transform: fit for fit in learned.fits}
    return {
        transform: _brief(observed, equations[transform], rows) | _equation(name, fits[transform])
        for transform in TRANSFORMS
        if transform in fits and not np.isnan(equations.get(transform, np.nan * observed)[rows]).any()
    }
