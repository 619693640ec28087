"""Methods, sets of features and numbers of features, all on the same folds."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

from landecho.accuracy.intervals import paired_difference
from landecho.engine.run import Run
from landecho.learn.classes.learner import feature_counts, fitting_with
from landecho.learn.classes.validation import HeldOut, Trial, Validation

_SLOW = ("auto", "boosting")
_MOST_LEFT_OUT = 12  # features that are each left out in turn
_FIGURES = ("overall_accuracy", "overall_accuracy_interval", "kappa", "mean_class_accuracy", "producers_accuracy")


@dataclass(frozen=True)
class Comparison:
    summary: dict[str, Any]
    by_set: dict[str, HeldOut]  # of the leading method
    by_method: dict[str, HeldOut]  # on the first set


def compared(validation: Validation, trials: Mapping[tuple[str, str], Trial], run: Run) -> Comparison:
    """`trials` are by set and method, and the first set holds every feature."""
    results = dict(zip(trials, validation.held_out(list(trials.values()), run), strict=True))
    titles, methods = (list(dict.fromkeys(key[k] for key in trials)) for k in (0, 1))
    whole = titles[0]
    methods.sort(key=lambda method: -validation.right(results[whole, method]).mean())
    best = methods[0]
    # Were it the best on the whole set, that set's luck would count as a gain.
    everywhere = [method for method in methods if all((title, method) in trials for title in titles)]
    leading = max(
        everywhere, key=lambda method: sum(validation.right(results[title, method]).sum() for title in titles)
    )
    quick = trials[whole, next((method for method in methods if method not in _SLOW), best)]

    def row(held_out: HeldOut, against: HeldOut) -> dict[str, Any]:
        scores, tested = validation.scores(held_out), validation.places[validation.tested]
        difference = paired_difference(validation.right(held_out), validation.right(against), tested)
        return {figure: scores[figure] for figure in _FIGURES} | difference

    counts = feature_counts(len(quick.features))
    by_count = [quick._replace(learner=replace(quick.learner, select=count)) for count in counts]
    left_out = quick.features if len(titles) == 1 and 1 < len(quick.features) <= _MOST_LEFT_OUT else ()
    without = [quick._replace(features=tuple(each for each in quick.features if each != name)) for name in left_out]
    further = validation.held_out(by_count + without, run)
    complete = further[len(counts) - 1]
    summary = validation.scores(results[whole, best]) | validation.facts() | {"method": best}
    summary |= {
        "methods": {method: row(results[whole, method], results[whole, best]) for method in methods},
        "sets": {
            title: {
                method: row(results[title, method], results[whole, method])
                for method in methods
                if (title, method) in trials
            }
            for title in titles
        },
        "set_features": {title: _chosen(validation, trials[title, leading]) for title in titles},
        "leading_method": leading,
        "steps": [
            {"from": fewer, "to": more} | row(results[more, leading], results[fewer, leading])
            for fewer, more in pairwise(reversed(titles))
        ],
        "counted_method": quick.learner.method,
        "feature_counts": {str(count): row(each, complete) for count, each in zip(counts, further, strict=False)},
        "without": {name: row(each, complete) for name, each in zip(left_out, further[len(counts) :], strict=True)},
    }
    by_set = {title: results[title, leading] for title in titles}
    return Comparison(summary, by_set, {method: results[whole, method] for method in methods})


def _chosen(validation: Validation, trial: Trial) -> list[str]:
    """The features that the trial takes when it is given all samples."""
    with fitting_with([trial.learner]):
        chosen = trial.learner.chosen(*validation.to_learn(validation.samples.only(trial.features).values))
    return [trial.features[k] for k in chosen]
