"""The need for tending (pre-commercial thinning), by logistic regression.

The direct model takes metrics and site index. The indirect one is fitted to field values of stems, height and site
index, and applied to predicted ones.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from landecho.accuracy.matrices import accuracies, error_matrix
from landecho.engine.progress import Messages
from landecho.errors import LandechoError, counted, listing
from landecho.forest.tending_options import TendingOptions, verdicts
from landecho.geo.rows import Columns
from landecho.learn.folds import stratified_halves
from landecho.learn.logistic import Logistic, best_logistic
from landecho.learn.plots import Plots
from landecho.learn.quantities import Training, domain_of
from landecho.learn.regression import Regression
from landecho.learn.targets import Targets, predict
from landecho.model.estimate import predicted_by
from landecho.model.quantity_model import is_bare
from landecho.model.tending_rule import NEED, PROBABILITY, PROFILE, TendingRule

CLASSES = ("no need", "need")
ON_FIELD_VALUES = "indirect_on_field_values"
_REPEATS, _FEWEST_OF_EACH = 5, 4
_FOUND = 0.95  # the share of needs that the threshold `few-missed` finds


class Tended(NamedTuple):
    training: Training
    verdicts: np.ndarray
    stems: str | None  # the target that is total stems
    held_out: Columns  # for each row of the plots' table


@dataclass(frozen=True)
class _Tending:
    options: TendingOptions
    plots: Plots
    targets: Targets  # height and stems only
    need: np.ndarray

    def rules(self, rows: np.ndarray) -> dict[str, tuple[TendingRule, Logistic]]:
        options, plots, regression = self.options, self.plots, self.targets.method.regression
        site, rows = (options.site_column,) if options.site_column else (), self._not_outgrown(rows)
        models = {"direct": self._rule(plots, tuple(dict.fromkeys([*plots.candidates, *site])), regression, rows)}
        if options.height_column and options.stems_column:
            in_field = replace(plots, features=plots.features | plots.observed)
            names = (options.stems_column, options.height_column, *site)
            models["indirect"] = self._rule(in_field, names, Regression(criterion="none", transform="none"), rows)
        return models

    def _not_outgrown(self, rows: np.ndarray) -> np.ndarray:
        """The height rule decides for taller plots, which would hide that need grows with height below it."""
        if not self.options.height_column:
            return rows
        low = rows[~(self.plots.observed[self.options.height_column][rows] > self.options.outgrown)]
        return low if np.bincount(self.need[low].astype(int), minlength=2).min() >= _FEWEST_OF_EACH else rows

    def _rule(
        self, plots: Plots, names: tuple[str, ...], regression: Regression, rows: np.ndarray
    ) -> tuple[TendingRule, Logistic]:
        options, design = self.options, plots.design(self.need, rows, names)
        if plots is not self.plots and len(rows) < len(names) + 2:
            design = design.part(columns=slice(1))
        equation, fit = best_logistic(design, regression)
        threshold = options.threshold
        if isinstance(threshold, str):
            threshold = tuned_threshold(predicted_by(equation, plots.features, rows), self.need[rows] == 1, threshold)
        rule = TendingRule(
            equation=equation,
            indirect=plots is not self.plots,
            threshold=threshold,
            uncertain=options.uncertain,
            outgrown=float(options.outgrown),
            height=options.height_column,
            profile=PROFILE if set(PROFILE) <= plots.features.keys() else (),
            site=options.site_column,
            agreement=float(options.agreement),
            visit_above=options.visit_above and float(options.visit_above),
        )
        return rule, fit

    def applied(self, rest: np.ndarray, held: np.ndarray) -> dict[str, tuple[Columns, float]]:
        """Each model's bands for the `held` plots, and its threshold. All is learnt from the `rest`."""
        features = {name: column[held] for name, column in self.plots.features.items()}
        predicted = predict(self.targets.fit(self.plots, rest), self.plots.features, held)
        bare, rules = is_bare(self.plots.features, held), self.rules(rest)
        found = {name: (rule.apply(features, predicted, bare), rule.threshold) for name, (rule, _) in rules.items()}
        if "indirect" in rules:
            observed, rule = {name: self.plots.observed[name][held] for name in predicted}, rules["indirect"][0]
            found[ON_FIELD_VALUES] = rule.apply(features, observed, bare), rule.threshold
        return found


def with_tending(training: Training, targets: Targets, options: TendingOptions, messages: Messages) -> Tended:
    plots, label = training.plots, str(options.tending)
    need = np.where(plots.usable, verdicts(plots.table, label), np.nan)
    rows = _rows_with_verdict(plots, label, need, messages)
    named = [name for name in (options.height_column, options.stems_column) if name]
    tending, random = _Tending(options, plots, targets.only(named), need), np.random.default_rng(targets.method.seed)
    trials: dict[str, np.ndarray] = {}  # by model: probability, band and verdict, for each repeat and plot
    with messages.progress("Validating the need for tending", _REPEATS) as advance:
        for repeat in range(_REPEATS):
            first = stratified_halves(plots.places.numbers[rows], need[rows], random)
            for held in (first, ~first):
                for name, (bands, threshold) in tending.applied(rows[~held], rows[held]).items():
                    found = trials.setdefault(name, np.empty((3, _REPEATS, len(rows))))
                    found[:, repeat, held] = bands[PROBABILITY], bands[NEED], bands[PROBABILITY] >= threshold
            advance(1)

    rules, scores = tending.rules(rows), {name: _scores(need[rows], *each[1:]) for name, each in trials.items()}
    for name, (rule, fit) in rules.items():
        scores[name] |= {
            "threshold": rule.threshold,
            "predictors": list(rule.equation.predictors),
            "equation": rule.equation.text("probability"),
            "fit": {"terms": ["intercept", *rule.equation.terms()]} | fit.statistics(),
        }
    chosen, rule = options.tending_model, rules[options.tending_model][0]
    if not rule.profile:
        messages.note(
            "Without the `forest` metrics, only a predicted height can show that a cell has outgrown tending."
        )
    if (scores[chosen]["kappa"] or 0) <= 0.2:
        messages.note(
            "On held-out plots, the model of tending is little better than guessing. Do not rely on its advice."
        )
    validation = (
        f"The plots were parted into two halves with like shares of need, each {plots.places.noun} kept whole, and "
        f"each half was predicted by models chosen and fitted on the other. Scores are means of {_REPEATS} partings."
    )
    summary = {"label": label, "model": chosen, "validation": validation} | scores[chosen] | {"models": scores}
    watched = tuple(name for name in rule.equation.predictors if not rule.indirect or name == rule.site)
    model = replace(
        training.model,
        tending=rule,
        domains=(*training.model.domains, domain_of(plots, watched, rows)),
        summary=training.model.summary | {"tending": summary},
    )
    probability, verdict = np.full(len(need), np.nan), np.full(len(need), np.nan)
    probability[rows], verdict[rows] = trials[chosen][0].mean(axis=0), trials[chosen][2].mean(axis=0).round()
    return Tended(
        replace(training, model=model),
        need,
        options.stems_column,
        {PROBABILITY: probability, f"{label}_predicted": verdict},
    )


def tuned_threshold(probability: np.ndarray, need: np.ndarray, aim: str) -> float:
    """The most accurate, or the highest up to 0.5 that finds nearly all needs. Of equals, the nearest to 0.5."""
    steps = np.arange(1, 100)
    thresholds = steps[np.argsort(np.abs(steps - 50), kind="stable")] / 100
    found = probability >= thresholds[:, None]
    if aim == "accuracy":
        return float(thresholds[(found == need).sum(axis=1).argmax()])
    return float(thresholds[np.minimum(found[:, need].sum(axis=1), _FOUND * need.sum()).argmax()])


def _rows_with_verdict(plots: Plots, label: str, need: np.ndarray, messages: Messages) -> np.ndarray:
    if len(missing := np.flatnonzero(plots.usable & np.isnan(need))):
        messages.note(
            f"Left out {counted(len(missing), 'row')} with no {label}: {listing(plots.table.labels(missing))}."
        )
    for value, words in enumerate(CLASSES):
        count, places = int((need == value).sum()), len(np.unique(plots.places.numbers[need == value]))
        if count < _FEWEST_OF_EACH or places < 2:
            raise LandechoError(
                f"{label} in {plots.table.name} shows {words} on {counted(count, 'plot')} in "
                f"{counted(places, 'place')}. A model needs {_FEWEST_OF_EACH} plots of each kind, in two places: "
                "add plots, or leave out --tending."
            )
    return np.flatnonzero(~np.isnan(need))


def _scores(need: np.ndarray, bands: np.ndarray, verdict: np.ndarray) -> dict[str, Any]:
    """The matrix is the mean of the repeats."""
    truth = np.broadcast_to(need.astype(int), verdict.shape)
    matrix, certain = error_matrix(verdict.ravel(), truth.ravel(), 2) / len(verdict), bands != 0.5
    scores = {"n": len(need), "classes": list(CLASSES), "matrix": matrix.tolist()} | accuracies(matrix, CLASSES)
    right = float((bands == truth)[certain].mean()) if certain.any() else None
    return scores | {"uncertain_share": float(1 - certain.mean()), "accuracy_where_certain": right}
