"""Subset regression with a choice of transformation. Everything that it learns comes from the rows it is given."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from landecho.errors import LandechoError, listing
from landecho.features.options import one_of
from landecho.learn.least_squares import LeastSquares
from landecho.learn.subsets import best_subsets
from landecho.model.equation import Equation, from_scale, to_scale

# The scale of the response, and of the predictors.
TRANSFORMS = {"none": ("none", "none")} | {
    f"{scale}-{part}": (scale if part != "predictors" else "none", scale if part != "response" else "none")
    for scale in ("log", "sqrt")
    for part in ("response", "predictors", "both")
}
CRITERIA = ("bic", "aic", "cv", "none")
_SHORTLIST = 10  # subsets of each size that cross-validation compares
_MOST_PREDICTORS = 20


class Fit(NamedTuple):
    equation: Equation
    transform: str
    least_squares: LeastSquares
    error: float  # leave-one-out RMSE on the original scale, after choosing: good for comparing, not for reporting


class _Predictors(NamedTuple):
    """The candidates on one scale."""

    values: np.ndarray
    scales: np.ndarray
    shifts: np.ndarray
    least: np.ndarray

    @classmethod
    def on_scale(cls, features: np.ndarray, scale: str) -> "_Predictors":
        lowest = features.min(axis=0)
        applies = (lowest >= 0) & (scale != "none")
        least = np.where(features > 0, features, np.inf).min(axis=0) / 2
        least = np.where(applies & (scale == "log"), least, 0.0)
        shifts = np.where(lowest == 0, least, 0.0)
        values = features.copy()
        values[:, applies] = to_scale((features + shifts)[:, applies], scale)
        return cls(values, np.where(applies, scale, "none"), shifts, least)


@dataclass(frozen=True)
class Regression:
    max_predictors: int = 3
    criterion: str = "bic"
    transform: str = "auto"

    @classmethod
    def from_options(cls, method: str, max_predictors: int, criterion: str, transform: str) -> "Regression":
        one_of(method, ["regression", "auto"], "--method")
        if not 1 <= max_predictors <= _MOST_PREDICTORS:
            raise LandechoError(f"--max-predictors must be from 1 to {_MOST_PREDICTORS}, not {max_predictors}.")
        transforms = ["auto", *TRANSFORMS]
        return cls(
            max_predictors, one_of(criterion, CRITERIA, "--criterion"), one_of(transform, transforms, "--transform")
        )

    def fit(self, features: np.ndarray, names: tuple[str, ...], observed: np.ndarray) -> Fit:
        """Choose predictors under each transformation, and then the transformation with the least error."""
        known = ~np.isnan(features)
        varying = np.where(known, features, -np.inf).max(axis=0) > np.where(known, features, np.inf).min(axis=0)
        features, known, candidates = features[:, varying], known[:, varying], np.array(names, object)[varying]
        fills = np.median(features, axis=0) if known.all() else np.nanmedian(features, axis=0)
        features = np.where(known, features, fills)
        span = np.ptp(observed)
        limits = np.array([observed.min() - span / 2, observed.max() + span / 2])
        limits[0] = max(limits[0], 0) if observed.min() >= 0 else limits[0]

        fits, scaled = [], {}
        for transform in self._transforms(observed):
            response_scale, scale = TRANSFORMS[transform]
            if scale not in scaled:
                scaled[scale] = _Predictors.on_scale(features, scale)
            values, scales, shifts, least = scaled[scale]
            response = to_scale(observed, response_scale)
            trials = []
            for subset in self._subsets(values, response, candidates):
                fit = LeastSquares.fit(np.column_stack([np.ones(len(values)), values[:, subset]]), response)
                ratio = _snowdon_ratio(observed, fit.fitted, response_scale)
                errors = np.clip(ratio * from_scale(fit.left_out, response_scale), *limits) - observed
                error = float(np.sqrt(np.mean(errors**2)))
                trials.append(
                    (error if self.criterion == "cv" else fit.information(self.criterion), subset, fit, ratio, error)
                )
            _, subset, fit, ratio, error = min(trials, key=lambda trial: trial[0])
            equation = Equation(
                *(tuple(candidates[subset]), tuple(scales[subset].tolist()), response_scale, ratio),
                *(fills[subset], shifts[subset], least[subset], fit.coefficients, fit.covariance, limits),
            )
            fits.append(Fit(equation, transform, fit, error))
        # Of fits that are as good as each other, the plainest comes first.
        return next(fit for fit in fits if fit.error <= min(fit.error for fit in fits) + 1e-9 * span)

    def _transforms(self, observed: np.ndarray) -> list[str]:
        """A response with zeros is not logged, and one with negatives is not transformed."""
        possible = {"none": True, "log": observed.min() > 0, "sqrt": observed.min() >= 0}
        if self.transform == "auto":
            return [name for name, (scale, _) in TRANSFORMS.items() if possible[scale]]
        scale, predictor_scale = TRANSFORMS[self.transform]
        return [self.transform if possible[scale] else "none" if predictor_scale == "none" else f"{scale}-predictors"]

    def _subsets(self, values: np.ndarray, response: np.ndarray, names: np.ndarray) -> list[np.ndarray]:
        centred = np.column_stack([values, response])
        centred -= centred.mean(axis=0)
        centred /= np.maximum(np.sqrt((centred**2).sum(axis=0)), 1e-300)
        correlations = centred.T @ centred
        if self.criterion != "none":
            # At least three plots for each predictor. No predictor at all is a candidate too.
            largest = min(self.max_predictors, len(names), len(response) // 3)
            return [np.empty(0, int), *best_subsets(correlations, largest, _SHORTLIST if self.criterion == "cv" else 1)]
        if len(names) > len(response) - 2 or np.linalg.matrix_rank(centred[:, :-1]) < len(names):
            raise LandechoError(
                f"--criterion none keeps every candidate, but {listing(names)} are too many for the plots, or repeat "
                "each other. Name fewer with --use."
            )
        return [np.arange(len(names))]


def _snowdon_ratio(observed: np.ndarray, fitted: np.ndarray, scale: str) -> float:
    """Undoes the bias of a back-transformation (Snowdon 1991)."""
    back = from_scale(fitted, scale).mean()
    return 1.0 if scale == "none" or back == 0 else float(observed.mean() / back)
