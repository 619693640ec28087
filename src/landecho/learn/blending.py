"""`auto`: equations and trees, each weighted by the chance that it is the best of them on new places."""

from collections.abc import Callable

import numpy as np

from landecho.learn.bagging import averaged_equation
from landecho.learn.design import Design
from landecho.learn.extra_trees import tree_mean
from landecho.learn.folds import folds
from landecho.learn.regression import Fit, Regression
from landecho.model.estimate import Estimate, Member, predicted_by

TREES = 400
_ROUNDS, _INNER_ROUNDS, _INNER_TREES = 64, 24, 80
_INNER_FOLDS, _DRAWS, _LEAST_WEIGHT = 5, 400, 0.05
_HANDICAP = 1.25  # one chosen equation is the least steady member, so it must win clearly
_MOST_CANDIDATES, _FEWEST_PLOTS = 100, 10


def blend(design: Design, regression: Regression, plain: Fit, seed: int) -> dict[str, tuple[Member, float]]:
    """Members with their weights, by name. With too few plots to tell them apart, the plain equation serves."""
    fold_of = folds(design.places, _INNER_FOLDS, seed)
    if len(design.observed) < _FEWEST_PLOTS or len(design.observed) - np.bincount(fold_of).max() < _FEWEST_PLOTS / 2:
        return {"equation": (plain.equation, 1.0)}
    makers = _makers(design, regression, plain, _ROUNDS, TREES, seed)
    features, left_out = dict(zip(design.names, design.given.T, strict=True)), np.empty((len(makers), len(fold_of)))
    for fold in range(fold_of.max() + 1):
        rest, held = design.part(fold_of != fold), np.flatnonzero(fold_of == fold)
        inner = _makers(rest, regression, regression.fits(rest)[0], _INNER_ROUNDS, _INNER_TREES, seed)
        left_out[:, held] = [predicted_by(make(), features, held) for make in inner.values()]
    handicaps = np.array([[_HANDICAP if name == "equation" else 1] for name in makers])
    weights = chances_of_being_best(handicaps * (left_out - design.observed) ** 2, seed)
    weights[weights < _LEAST_WEIGHT] = 0
    chosen = zip(makers.items(), (weights / weights.sum()).tolist(), strict=True)
    return {name: (make(), weight) for (name, make), weight in chosen if weight}


def as_estimate(members: dict[str, tuple[Member, float]]) -> Estimate:
    return Estimate(*map(tuple, zip(*members.values(), strict=True)))


def chances_of_being_best(losses: np.ndarray, seed: int) -> np.ndarray:
    """How often each row has the least mean loss when the plots are weighted at random (the Bayesian bootstrap)."""
    weights = np.random.default_rng(seed).exponential(size=(losses.shape[1], _DRAWS))
    return np.bincount((losses @ weights).argmin(axis=0), minlength=len(losses)) / _DRAWS


def _makers(
    design: Design, regression: Regression, plain: Fit, rounds: int, trees: int, seed: int
) -> dict[str, Callable[[], Member]]:
    """One mean of equations follows the plain equation's transformation. The other does not depend on that choice."""
    design, size = _screened(design, plain), regression.max_predictors
    root = design.nearest("sqrt-both" if regression.transform == "auto" else regression.transform)
    makers: dict[str, Callable[[], Member]] = {
        "equation": lambda: plain.equation,
        "averaged equations": lambda: averaged_equation(design, plain.transform, size, rounds, seed),
        "averaged wider equations": lambda: averaged_equation(design, root, size + 1, rounds, seed + 1),
        "decision trees": lambda: tree_mean(design, root, trees, seed),
    }
    return makers if len(design.names) else dict.fromkeys(makers, lambda: plain.equation)


def _screened(design: Design, plain: Fit) -> Design:
    """Of very many candidates: the plain equation's, and those most correlated with the response."""
    if len(design.names) <= _MOST_CANDIDATES:
        return design
    columns = design.standardised(plain.transform)
    strength = np.abs(columns[:, -1] @ columns[:, :-1])
    strength[np.isin(design.names, plain.equation.predictors)] = np.inf
    return design.part(columns=np.sort(np.argsort(-strength, kind="stable")[:_MOST_CANDIDATES]))
