"""The plots that one fit learns from, with their candidates filled and transformed. Nothing comes from other rows."""

from typing import NamedTuple

import numpy as np

from landecho.model.equation import Equation, from_scale, to_scale

# The scale of the response, and of the predictors.
TRANSFORMS = {"none": ("none", "none")} | {
    f"{scale}-{part}": (scale if part != "predictors" else "none", scale if part != "response" else "none")
    for scale in ("log", "sqrt")
    for part in ("response", "predictors", "both")
}


class Scaled(NamedTuple):
    """The candidates on one scale."""

    values: np.ndarray
    scales: np.ndarray
    shifts: np.ndarray
    least: np.ndarray

    @classmethod
    def of(cls, features: np.ndarray, scale: str) -> "Scaled":
        lowest = features.min(axis=0)
        applies = (lowest >= 0) & (scale != "none") & ((features != 0) & (features != 1)).any(axis=0)
        least = np.where(features > 0, features, np.inf).min(axis=0) / 2
        least = np.where(applies & (scale == "log"), least, 0.0)
        shifts = np.where(lowest == 0, least, 0.0)
        values = features.copy()
        values[:, applies] = to_scale((features + shifts)[:, applies], scale)
        return cls(values, np.where(applies, scale, "none"), shifts, least)


class Design:
    """`places` numbers the plots that belong together. Candidates that do not vary are dropped."""

    def __init__(
        self, features: np.ndarray, names: tuple[str, ...], observed: np.ndarray, places: np.ndarray | None = None
    ) -> None:
        known = ~np.isnan(features)
        varying = np.where(known, features, -np.inf).max(axis=0) > np.where(known, features, np.inf).min(axis=0)
        self.given, self.names, known = features[:, varying], np.array(names, object)[varying], known[:, varying]
        self.fills = np.median(self.given, axis=0) if known.all() else np.nanmedian(self.given, axis=0)
        self.features, self.observed = np.where(known, self.given, self.fills), observed
        self.places = np.arange(len(observed)) if places is None else np.unique(places, return_inverse=True)[1]
        low, high, span = observed.min(), observed.max(), np.ptp(observed)
        self.limits = np.array([max(low - span / 2, 0) if low >= 0 else low - span / 2, high + span / 2])
        self._scaled: dict[str, Scaled] = {}

    def part(self, rows: np.ndarray | slice = slice(None), columns: np.ndarray | slice = slice(None)) -> "Design":
        return Design(self.given[rows][:, columns], tuple(self.names[columns]), self.observed[rows], self.places[rows])

    def allows(self, transform: str) -> bool:
        """A response with zeros is not logged, and one with negatives is not transformed."""
        least = self.observed.min()
        return {"none": True, "log": least > 0, "sqrt": least >= 0}[TRANSFORMS[transform][0]]

    def nearest(self, transform: str) -> str:
        """This transformation, or what is left of it where the response cannot take its part."""
        scale = TRANSFORMS[transform][1]
        return transform if self.allows(transform) else "none" if scale == "none" else f"{scale}-predictors"

    def scaled(self, transform: str) -> Scaled:
        if (scale := TRANSFORMS[transform][1]) not in self._scaled:
            self._scaled[scale] = Scaled.of(self.features, scale)
        return self._scaled[scale]

    def response(self, transform: str) -> np.ndarray:
        return to_scale(self.observed, TRANSFORMS[transform][0])

    def columns(self, transform: str) -> np.ndarray:
        """The candidates, and last the response."""
        return np.column_stack([self.scaled(transform).values, self.response(transform)])

    def standardised(self, transform: str) -> np.ndarray:
        return np.ascontiguousarray(standardised(self.columns(transform))[0])

    def with_intercept(self, transform: str, subset: np.ndarray) -> np.ndarray:
        columns = np.ones((len(self.observed), len(subset) + 1))
        columns[:, 1:] = self.scaled(transform).values[:, subset]
        return columns

    def ratio(self, transform: str, fitted: np.ndarray) -> float:
        """Undoes the bias of a back-transformation (Snowdon 1991)."""
        back = from_scale(fitted, scale := TRANSFORMS[transform][0]).sum()
        return 1.0 if scale == "none" or back == 0 else float(self.observed.sum() / back)

    def error(self, transform: str, fitted: np.ndarray, left_out: np.ndarray) -> float:
        """The RMSE on the original scale. Good for comparing fits, not for reporting."""
        predicted = self.ratio(transform, fitted) * from_scale(left_out, TRANSFORMS[transform][0])
        errors = predicted.clip(*self.limits) - self.observed
        return float(errors @ errors / len(errors)) ** 0.5

    def equation(
        self, transform: str, subset: np.ndarray, coefficients: np.ndarray, covariance: np.ndarray | None = None
    ) -> Equation:
        _, scales, shifts, least = self.scaled(transform)
        return Equation(
            predictors=tuple(self.names[subset]),
            scales=tuple(scales[subset].tolist()),
            response_scale=TRANSFORMS[transform][0],
            ratio=self.ratio(transform, self.with_intercept(transform, subset) @ coefficients),
            fills=self.fills[subset],
            shifts=shifts[subset],
            least=least[subset],
            coefficients=coefficients,
            covariance=np.empty((0, 0)) if covariance is None else covariance,
            limits=self.limits,
        )


def standardised(columns: np.ndarray, weights: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Columns whose products are their correlations, with the means and deviations taken out.

    Weights sum to 1. With a row of them for each, `columns` may be a stack of tables.
    """
    weights = np.full(len(columns), 1 / len(columns)) if weights is None else weights
    means = weights[..., None, :] @ columns
    centred = columns - means
    centred *= np.sqrt(weights)[..., None]
    deviations = np.maximum(np.sqrt(np.einsum("...ij,...ij->...j", centred, centred)), 1e-300)
    centred /= deviations[..., None, :]
    return centred, means[..., 0, :], deviations
