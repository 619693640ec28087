"""All that is learned from samples, as one step that validation repeats: scaling, ranking, selection and fitting."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from landecho.errors import LandechoError
from landecho.features.options import checked_seed, one_of
from landecho.features.samples import thinned
from landecho.learn.classes.folds import class_folds, splits
from landecho.learn.classes.methods import METHODS, fitting_function, parameters_for
from landecho.learn.classes.problem import Problem
from landecho.learn.classes.ranking import RANKINGS
from landecho.model.classifier import Classifier, Scaling

_MOST_FOR_TRIALS, _MOST_STEPS = 5000, 20


class Fitted(NamedTuple):
    classifier: Classifier
    facts: dict[str, Any]


@dataclass(frozen=True)
class Learner:
    method: str = "auto"
    parameters: dict[str, float] = field(default_factory=dict)
    balance: bool | None = None
    select: int | str | None = None  # how many of the best features to keep, auto or forward
    ranking: str = "information-gain"
    seed: int = 0
    sees_gaps: bool = True  # where the method can

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> "Learner":
        """From a job's options, of which it takes those with its fields' names."""
        method, select = one_of(options["method"], METHODS, "--method"), options["select"]
        if select not in (None, "auto", "forward") and not (str(select).isdecimal() and int(select) > 0):
            raise LandechoError(f"--select must be a number of features, auto or forward, not {select!r}.")
        return cls(
            method,
            parameters_for([method], options["parameters"])[method],
            options["balance"],
            select if select in (None, "auto", "forward") else int(select),
            one_of(options["ranking"], RANKINGS, "--ranking"),
            checked_seed(options["seed"]),
        )

    @property
    def balances(self) -> bool:
        return METHODS[self.method].balances if self.balance is None else self.balance

    def fit(self, values: np.ndarray, classes: np.ndarray, places: np.ndarray) -> Fitted:
        """`values` has a row for each feature, and every class from 0 to the last has a sample."""
        flag_missing = self.sees_gaps and METHODS[self.method].sees_gaps
        scaling = Scaling.of(values, self.chosen(values, classes, places), flag_missing=flag_missing)
        form, facts = fitting_function(self.method)(self._problem(scaling, values, classes, places))
        return Fitted(Classifier(scaling, form, int(classes.max()) + 1), facts)

    def chosen(self, values: np.ndarray, classes: np.ndarray, places: np.ndarray) -> np.ndarray:
        """The ascending positions of the features to learn from."""
        if self.select is None:
            return np.arange(len(values))
        if self.select == "forward":
            return self._forward(values, classes, places)
        count = self._best_count(values, classes, places) if self.select == "auto" else int(self.select)
        return np.sort(np.argsort(-self.scores(values, classes, places), kind="stable")[:count])

    def scores(self, values: np.ndarray, classes: np.ndarray, places: np.ndarray) -> np.ndarray:
        """Each feature's score in the ranking. That of its being missing serves where it is higher."""
        scaling = Scaling.of(values, np.arange(len(values)), flag_missing=True)
        problem = replace(self._problem(scaling, values, classes, places), parameters={})
        scores, of_gaps = np.split(RANKINGS[self.ranking](problem), [len(values)])
        scores[scaling.flagged] = np.maximum(scores[scaling.flagged], of_gaps)
        return scores

    def _problem(self, scaling: Scaling, values: np.ndarray, classes: np.ndarray, places: np.ndarray) -> Problem:
        seed = self.seed % 2**32
        return Problem(scaling.apply(values), classes, places, scaling.spreads, self.balances, seed, self.parameters)

    def _best_count(self, values: np.ndarray, classes: np.ndarray, places: np.ndarray) -> int:
        """The fewest features that do about as well on held-out places as the best count. A forest tries for `auto`."""
        rows = thinned(classes, _MOST_FOR_TRIALS, self.seed)
        values, classes, places, counts = values[:, rows], classes[rows], places[rows], feature_counts(len(values))
        trial, fold_of = replace(self, select=None), class_folds(places, classes, 3, self.seed)
        trial = replace(trial, method="random-forest", parameters={"trees": 50}) if self.method == "auto" else trial
        right = np.zeros(len(counts))
        for training, testing in splits(fold_of):
            known = classes[training], places[training]
            order = np.argsort(-self.scores(values[:, training], *known), kind="stable")
            for position, count in enumerate(counts):
                best = values[order[:count]]
                decided = trial.fit(best[:, training], *known).classifier.decide(best[:, testing])
                right[position] += (decided.classes == classes[testing]).sum()
        return counts[int(np.argmax(right >= 0.995 * right.max()))] if right.any() else counts[-1]

    def _forward(self, values: np.ndarray, classes: np.ndarray, places: np.ndarray) -> np.ndarray:
        """Add the feature that helps held-out places most, until none does. `likelihood` tries for the slow methods."""
        rows = thinned(classes, _MOST_FOR_TRIALS, self.seed)
        values, classes, places = values[:, rows], classes[rows], places[rows]
        trial, pairs = replace(self, select=None), list(splits(class_folds(places, classes, 3, self.seed)))
        if METHODS[self.method].module != "gaussians":
            trial = replace(trial, method="likelihood", parameters={}, balance=self.balances)

        def right(features: list[int]) -> int:
            part, count = values[features], 0
            for training, testing in pairs:
                classifier = trial.fit(part[:, training], classes[training], places[training]).classifier
                count += int((classifier.decide(part[:, testing]).classes == classes[testing]).sum())
            return count

        chosen: list[int] = []
        best = 0.0
        while len(chosen) < min(len(values), _MOST_STEPS):
            score, feature = max((right([*chosen, k]), -k) for k in range(len(values)) if k not in chosen)
            if score <= best:
                break
            chosen, best = [*chosen, -feature], score * 1.002
        return np.sort(chosen) if chosen else np.arange(len(values))


def feature_counts(total: int) -> list[int]:
    steps = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 128, 256, 512, 1024)
    return [count for count in steps if count < total] + [total]


@contextmanager
def fitting_with(learners: list[Learner]) -> Iterator[None]:
    """Import the libraries before threads race to, and keep their warnings, which threads garble, from the user.

    The folds take the cores, and BLAS's own threads beside them make small fits several times slower.
    """
    for learner in learners:
        fitting_function(learner.method)
    with warnings.catch_warnings(record=True, action="ignore"), threadpool_limits(1, "blas"):
        yield
