"""Multinomial logistic regression with an L2 penalty."""

import numpy as np
from scipy.optimize import minimize

from landecho.learn.classes.problem import Fit, Problem, single
from landecho.model.forms.linear import Linear

_STOP = {"gtol": 1e-4, "ftol": 1e-14, "maxls": 50}


def logistic(problem: Problem) -> Fit:
    classes, weights = len(problem.counts), problem.weights / len(problem.classes)
    inputs = np.vstack([problem.features, np.ones(len(weights))])
    own = problem.classes, np.arange(len(weights))
    fixed = 1 if classes == 2 else 0  # of two classes, the first keeps a score of 0
    penalties = np.r_[np.ones(len(problem.features)), 0] / (problem.parameters.get("cost", 1.0) * len(weights))
    coefficients = np.zeros((classes, len(inputs)))

    def loss_and_gradient(free: np.ndarray) -> tuple[float, np.ndarray]:
        coefficients[fixed:] = free.reshape(-1, len(inputs))
        scores = coefficients @ inputs
        scores -= scores.max(axis=0)
        own_scores, shares = scores[own], np.exp(scores, out=scores)
        totals = shares.sum(axis=0)
        shares *= weights / totals
        shares[own] -= weights
        loss = weights @ (np.log(totals) - own_scores) + (np.square(coefficients) @ penalties).sum() / 2
        return loss, (shares @ inputs.T + penalties * coefficients)[fixed:].ravel()

    options = _STOP | {"maxiter": int(problem.parameters.get("iterations", 500))}
    best = minimize(loss_and_gradient, coefficients[fixed:].flatten(), jac=True, method="L-BFGS-B", options=options).x
    coefficients[fixed:] = best.reshape(-1, len(inputs))
    return Fit(Linear(single(coefficients[:, :-1]), single(coefficients[:, -1])), {})
