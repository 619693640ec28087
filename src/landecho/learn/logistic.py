"""Logistic regression on a few chosen predictors."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from landecho.accuracy.regression import two_sided_p
from landecho.learn.design import TRANSFORMS, Design
from landecho.learn.least_squares import penalty
from landecho.learn.regression import Regression
from landecho.model.equation import Equation, from_scale

_SHORTLIST, _MOST_STEPS = 8, 30


@dataclass(frozen=True)
class Logistic:
    coefficients: np.ndarray
    covariance: np.ndarray
    deviance: float
    count: int
    penalised: bool

    @classmethod
    def fit(cls, design: np.ndarray, positive: np.ndarray, *, penalised: bool = False) -> "Logistic":
        """By maximum likelihood. Where a line parts the classes that has no answer, and Firth's penalty gives one."""
        basis, triangle = np.linalg.qr(design)
        along, settled = np.zeros(design.shape[1]), False
        for _ in range(_MOST_STEPS * (1 + 2 * penalised)):
            chance = from_scale(basis @ along, "logit")
            weights = np.maximum(chance * (1 - chance), 1e-10)
            inverse = np.linalg.inv(basis.T @ (weights[:, None] * basis))
            leverage = weights * ((basis @ inverse) * basis).sum(axis=1) if penalised else 0.0
            step = inverse @ (basis.T @ (positive - chance + leverage * (0.5 - chance)))
            reach = np.abs(basis @ step).max()
            along += step * min(1, 20 / max(reach, 1e-300))
            if settled := bool(reach < (1e-4 if penalised else 1e-7)):
                break
        odds = basis @ along
        deviance = 2 * float(np.logaddexp(0, np.where(positive, -odds, odds)).sum())
        if not penalised and (not settled or deviance < 1):
            return cls.fit(design, positive, penalised=True)
        back = np.linalg.inv(triangle)
        return cls(back @ along, back @ inverse @ back.T, deviance, len(positive), penalised)

    def information(self, criterion: str) -> float:
        return self.deviance + len(self.coefficients) * penalty(criterion, self.count)

    def statistics(self) -> dict[str, Any]:
        errors = np.sqrt(np.diag(self.covariance))
        return {
            "coefficients": self.coefficients.tolist(),
            "standard_errors": errors.tolist(),
            "p_values": two_sided_p(self.coefficients / errors, np.inf).tolist(),
            "aic": self.information("aic"),
            "bic": self.information("bic"),
            "penalised": self.penalised,
        }


def best_logistic(design: Design, regression: Regression) -> tuple[Equation, Logistic]:
    """`design.observed` is 0 or 1. Subsets are shortlisted by least squares, with predictors as they are and logged."""
    scales = ("none", "log") if regression.transform == "auto" else (TRANSFORMS[regression.transform][1],)
    trials = (
        (transform, subset, Logistic.fit(design.with_intercept(transform, subset), design.observed))
        for transform in ("none" if scale == "none" else f"{scale}-predictors" for scale in scales)
        for subset in regression.shortlist(design, design.standardised(transform), _SHORTLIST)
    )
    transform, subset, fit = min(trials, key=lambda trial: trial[2].information(regression.criterion))
    equation = design.equation(transform, subset, fit.coefficients, fit.covariance)
    return replace(equation, response_scale="logit", limits=np.array([0.0, 1.0])), fit
