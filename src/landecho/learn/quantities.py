"""Fitting and validating a model of one or more quantities."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from landecho.accuracy.regression import regression_errors
from landecho.engine.progress import Messages
from landecho.errors import LandechoError, counted, listing
from landecho.features.recipe import Recipe
from landecho.formats.table import Table
from landecho.geo.rows import Columns
from landecho.learn.folds import Places, describe, folds
from landecho.learn.regression import Fit, Regression
from landecho.model.domain import Domain
from landecho.model.model import matrix
from landecho.model.quantity_model import Predictor, QuantityModel

FEWEST_PLOTS = 5
_FEWEST_IN_FOLD = 3


class Plots(NamedTuple):
    table: Table
    observed: Columns
    candidates: Columns
    anchors: Columns  # features that tell whether a zone is like the plots, even if no equation uses them
    usable: np.ndarray
    places: Places
    per_hectare: list[str]


class Validated(NamedTuple):
    rows: np.ndarray  # the plots that were used
    observed: np.ndarray
    held_out: np.ndarray
    fit: Fit


@dataclass(frozen=True)
class Training:
    model: QuantityModel
    targets: dict[str, Validated]


def fit_quantities(plots: Plots, method: Regression, recipe: Recipe | None, seed: int, messages: Messages) -> Training:
    predictors, scores, validated, sentences = {}, {}, {}, {}
    for target, values in plots.observed.items():
        rows = _rows_with(target, plots, messages)
        names = tuple(name for name, column in plots.candidates.items() if np.isfinite(column[rows]).mean() >= 0.5)
        features, observed = matrix(plots.candidates, names, rows), values[rows]
        places = plots.places._replace(numbers=plots.places.numbers[rows])
        fold_of = folds(places.numbers, seed)
        if len(rows) - np.bincount(fold_of).max() < _FEWEST_IN_FOLD:
            raise LandechoError(
                f"{target} cannot be validated: holding out one {places.noun} leaves fewer than {_FEWEST_IN_FOLD} "
                f"plots of {plots.table.name}. Add plots from other places, or choose a finer --group."
            )
        held_out = np.empty(len(rows))
        with messages.progress(f"Validating {target}", fold_of.max() + 1) as advance:
            for fold in range(fold_of.max() + 1):
                held = fold_of == fold
                equation = method.fit(features[~held], names, observed[~held]).equation
                held_out[held] = equation.predict(matrix(plots.candidates, equation.predictors, rows[held]))
                advance(1)

        fit = method.fit(features, names, observed)
        watched = tuple(dict.fromkeys([*fit.equation.predictors, *plots.anchors]))
        domain = Domain.of(watched, matrix(plots.candidates | plots.anchors, watched, rows))
        predictors[target], validated[target] = (
            Predictor(fit.equation, domain, target in plots.per_hectare, float(observed.min())),
            Validated(rows, observed, held_out, fit),
        )
        scores[target], sentences[target] = _scores(target, validated[target]), describe(places, fold_of)
        _note_doubts(target, validated[target], scores[target]["r2"], method, plots.table, messages)

    alike = len(set(sentences.values())) == 1
    validation = (
        next(iter(sentences.values())) if alike else " ".join(f"{name}: {text}" for name, text in sentences.items())
    )
    summary = {"targets": scores, "validation": validation}
    return Training(QuantityModel(targets=predictors, recipe=recipe, summary=summary), validated)


def _rows_with(target: str, plots: Plots, messages: Messages) -> np.ndarray:
    table, values = plots.table, plots.observed[target]
    if len(missing := np.flatnonzero(plots.usable & np.isnan(values))):
        messages.note(f"Left out {counted(len(missing), 'row')} with no {target}: {listing(table.labels(missing))}.")
    rows = np.flatnonzero(plots.usable & ~np.isnan(values))
    if len(rows) < FEWEST_PLOTS:
        raise LandechoError(
            f"{table.name} has {counted(len(rows), 'plot')} with both {target} and features. "
            f"A model needs at least {FEWEST_PLOTS}: add plots."
        )
    if np.ptp(values[rows]) == 0:
        raise LandechoError(f"{target} is {values[rows[0]]:g} in every plot of {table.name}. Choose another --target.")
    codes = np.flatnonzero(np.isin(values, (-99, -999, -9999, -99999, *[-1, -9] * bool(np.median(values[rows]) > 10))))
    if len(codes) and (np.delete(values, codes) < 0).sum() == 0:
        raise LandechoError(
            f"{table.name}, row {table.lines[codes[0]]}: {target} is {values[codes[0]]:g}, which looks like a code "
            "for a missing value. Leave such cells empty."
        )
    if np.count_nonzero(negative := values[rows] < 0) == 1:
        messages.note(f"{target} is negative only for {table.labels(rows[negative])[0]}, so predictions can be too.")
    return rows


def _scores(target: str, validated: Validated) -> dict[str, Any]:
    fit = validated.fit
    return regression_errors(validated.observed, validated.held_out) | {
        "predictors": list(fit.equation.predictors),
        "transform": fit.transform,
        "equation": fit.equation.text(target),
        "fit": fit.least_squares.statistics() | {"snowdon_ratio": fit.equation.ratio},
    }


def _note_doubts(
    target: str, validated: Validated, r2: float, method: Regression, table: Table, messages: Messages
) -> None:
    if method.transform not in ("auto", validated.fit.transform):
        messages.note(f"{target} has zero or negative values, so it was not transformed.")
    if len(strong := validated.rows[validated.fit.least_squares.cooks_distances > 1]):
        messages.note(f"The equation for {target} leans on {listing(table.labels(strong))} (Cook's distance above 1).")
    if r2 <= 0:
        messages.note(f"On held-out plots, the model of {target} is no better than their mean. Do not rely on it.")
