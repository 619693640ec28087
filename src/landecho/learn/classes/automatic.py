"""`auto`: a blend of the methods that predict held-out places best."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from landecho.learn.classes.ensembles import random_forest
from landecho.learn.classes.folds import class_folds, splits
from landecho.learn.classes.gaussians import likelihood
from landecho.learn.classes.machines import svm
from landecho.learn.classes.problem import Fit, Problem, single
from landecho.learn.classes.softmax_regression import logistic
from landecho.model.forms.blend import Blend

_FOR_TRIALS, _MOST_FOR_SVM, _MOST_FOR_TREES = (2500, 8000), 8000, 100_000
_TREES, _LEAST_TREES = 200, 50
_SHARES = 8  # that the blend is dealt out in
_WORTH_AN_SVM = 0.005  # in Brier score, or about a quarter of a percent of accuracy. It is the slowest to map with.
_SHARPNESS = (1, 2, 3)  # powers of the probabilities


class _Candidate(NamedTuple):
    title: str
    method: Callable[[Problem], Fit]
    parameters: dict[str, float]

    def fit(self, problem: Problem, share: float = 0.0) -> Fit:
        """The smaller a forest's share of the blend, the less the luck of its trees matters."""
        trees = max(_TREES * share, _LEAST_TREES)
        most = _MOST_FOR_SVM if self.method is svm else _MOST_FOR_TREES
        return self.method(replace(problem.at_most(most), parameters=self.parameters | {"trees": trees}))


def _candidates(features: int) -> list[_Candidate]:
    """The first is a sound choice where nothing can be held out, and the SVMs come last."""
    machines = [
        _Candidate(f"svm (cost {cost}, gamma {gamma:.3g})", svm, {"cost": cost, "gamma": gamma})
        for cost, width in ((1, 1), (10, 0.25), (10, 1), (10, 4))
        for gamma in [width / features]
    ]
    candidates = [
        _Candidate("extra trees", random_forest, {"extra": 1}),
        _Candidate("random-forest", random_forest, {}),
        _Candidate("logistic", logistic, {"iterations": 100}),
        _Candidate("likelihood", likelihood, {"shrinkage": 0.1}),
    ]
    return candidates[: 4 if features <= 100 else 3] + machines


def auto(problem: Problem) -> Fit:
    # A small trial favours the rigid methods. More places mend that, where more pixels of the same places do not.
    trial = problem.at_most(int(np.clip(len(np.unique(problem.places)), *_FOR_TRIALS)))
    candidates = _candidates(len(problem.features))
    fold_of = class_folds(trial.places, trial.classes, 3, problem.seed)
    held_out = np.zeros((len(candidates), len(trial.counts), len(fold_of)), np.float32)
    for training, testing in splits(fold_of):
        known, unseen = trial.of(training), trial.of(testing).features
        for probabilities, candidate in zip(held_out, candidates, strict=True):
            probabilities[:, testing] = candidate.fit(known).form.probabilities(unseen)
    tested = fold_of >= 0
    truth = trial.classes[tested], trial.weights[tested], trial.places[tested]
    quick = sum(each.method is not svm for each in candidates)
    (shares, loss), (quick_shares, quick_loss) = (_shares(held_out[:last, :, tested], *truth) for last in (None, quick))
    shares = shares if loss < quick_loss - _WORTH_AN_SVM else quick_shares
    chosen = np.flatnonzero(shares)
    members = tuple(candidates[k].fit(problem, shares[k]).form for k in chosen)
    form = Blend(members, single(np.repeat(shares[chosen, None], len(problem.counts), axis=1)))
    return Fit(
        members[0] if len(members) == 1 else form, {"blend": {candidates[k].title: float(shares[k]) for k in chosen}}
    )


def _shares(
    held_out: np.ndarray, classes: np.ndarray, weights: np.ndarray, places: np.ndarray
) -> tuple[np.ndarray, float]:
    """Each share goes to the candidate that lowers the blend's Brier score most (Caruana et al. 2004).

    A blend is scored at the sharpness that suits it, or a forest that is right but unsure would lose to a worse method.
    A choice among candidates is itself noisy, so the fewer the places, the more shares the first holds from the start.
    """
    counts = np.zeros(len(held_out))
    counts[0] = round(_SHARES * 100 / (100 + len(np.unique(places))))
    own, weights = (classes, np.arange(len(classes))), weights / max(weights.sum(), 1e-30)

    def loss(blend: np.ndarray) -> float:
        sharpened = (each / np.maximum(each.sum(axis=0), 1e-30) for each in (blend**power for power in _SHARPNESS))
        return min((np.square(each).sum(axis=0) - 2 * each[own]) @ weights for each in sharpened)

    while counts.sum() < _SHARES:
        blend = np.tensordot(single(counts), held_out, 1)
        counts[np.argmin([loss(blend + each) for each in held_out])] += 1
    return counts / _SHARES, loss(np.tensordot(single(counts), held_out, 1))
