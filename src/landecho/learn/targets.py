"""Fitting all targets to some of the plots, and predicting the others."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from landecho.cloud.forest_metrics import VARIATION
from landecho.engine.progress import Messages
from landecho.errors import LandechoError
from landecho.geo.rows import Columns
from landecho.learn.folds import describe, folds
from landecho.learn.plots import Plots
from landecho.learn.quantity_methods import Learned, Method
from landecho.model.estimate import predicted_by
from landecho.model.quantity_model import Predictor, Rules, is_bare, predict_targets

FEWEST_IN_STRATUM, _FEWEST_IN_FOLD = 10, 3
PLAIN, WITHOUT_VARIATION = "plain", "without variation"
Spread = Callable[..., Iterator[Any]]  # `map`, or one that uses several cores


class Fitted(NamedTuple):
    predictor: Predictor
    pooled: Learned
    by_stratum: dict[str, Learned]


class HeldOut(NamedTuple):
    """Columns with an entry for each row of the table."""

    predicted: Columns
    equations: dict[str, Columns]  # by target: the plain equation's, each transformation's, and without `variation`
    validation: str


@dataclass(frozen=True)
class Targets:
    rules: dict[str, Rules]
    method: Method

    def only(self, names: list[str]) -> "Targets":
        return replace(self, rules={name: replace(self.rules[name], parts=()) for name in names})

    def fit(self, plots: Plots, rows: np.ndarray) -> dict[str, Fitted]:
        return {name: self._fit(name, plots, plots.rows_with(name, rows)) for name in self.rules}

    def _fit(self, name: str, plots: Plots, rows: np.ndarray) -> Fitted:
        if len(rows) < _FEWEST_IN_FOLD:
            raise LandechoError(
                f"{name} cannot be validated: holding out a {plots.places.noun} leaves fewer than {_FEWEST_IN_FOLD} "
                f"plots of {plots.table.name}. Add plots from other places, or choose a finer --group."
            )
        values = plots.observed[name]
        pooled = self.method.learn(plots.design(values, rows))
        by_stratum = {
            stratum: self.method.learn(plots.design(values, own))
            for stratum in plots.strata
            if len(own := rows[plots.features[stratum][rows] == 1]) >= FEWEST_IN_STRATUM
        }
        predictor = Predictor(
            estimate=pooled.estimate,
            by_stratum={stratum: each.estimate for stratum, each in by_stratum.items()},
            equation=pooled.fits[0].equation,
            rules=self.rules[name],
            least_observed=float(values[rows].min()),
            saw_bare=bool(is_bare(plots.features, rows).any()),
        )
        return Fitted(predictor, pooled, by_stratum)

    def held_out(self, plots: Plots, messages: Messages, spread: Spread) -> HeldOut:
        rows = plots.measured
        places = plots.places._replace(numbers=plots.places.numbers[rows])
        fold_of = folds(places.numbers, self.method.fold_count(len(np.unique(places.numbers))), self.method.seed)
        blank = np.full(len(plots.table), np.nan)
        predicted = {name: blank.copy() for name in self.rules}
        equations: dict[str, Columns] = {name: {} for name in self.rules}

        def without(fold: int) -> tuple[np.ndarray, Columns, dict[str, Columns]]:
            rest, held = rows[fold_of != fold], rows[fold_of == fold]
            fitted = self.fit(plots, rest)
            by_equations = {name: self._by_equations(name, each, plots, rest, held) for name, each in fitted.items()}
            return held, predict(fitted, plots.features, held), by_equations

        with messages.progress("Validating", fold_of.max() + 1) as advance:
            for held, by_model, by_equations in spread(without, range(fold_of.max() + 1)):
                for name, values in by_model.items():
                    predicted[name][held] = values
                    for kind, others in by_equations[name].items():
                        equations[name].setdefault(kind, blank.copy())[held] = others
                advance(1)
        return HeldOut(predicted, equations, describe(places, fold_of))

    def _by_equations(self, name: str, fitted: Fitted, plots: Plots, rest: np.ndarray, held: np.ndarray) -> Columns:
        fits = {PLAIN: fitted.pooled.fits[0]} | {fit.transform: fit for fit in fitted.pooled.fits}
        others = tuple(each for each in plots.candidates if each not in VARIATION)
        if 0 < len(others) < len(plots.candidates):
            design = plots.design(plots.observed[name], plots.rows_with(name, rest), others)
            fits[WITHOUT_VARIATION] = self.method.regression.fits(design)[0]
        return {
            kind: fitted.predictor.limited(predicted_by(fit.equation, plots.features, held), plots.features, held)
            for kind, fit in fits.items()
        }


def predict(fitted: dict[str, Fitted], features: Columns, rows: np.ndarray) -> Columns:
    return predict_targets({name: each.predictor for name, each in fitted.items()}, features, rows)
