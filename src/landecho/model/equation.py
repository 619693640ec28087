"""A frozen regression equation."""

from dataclasses import dataclass

import numpy as np

SCALES = ("none", "log", "sqrt", "logit")


def to_scale(values: np.ndarray, scale: str, least: float | np.ndarray = 0.0) -> np.ndarray:
    """Values below `least` count as `least`, which keeps a logarithm finite."""
    if scale == "none":
        return values
    return np.log(np.maximum(values, least)) if scale == "log" else np.sqrt(np.maximum(values, 0))


def from_scale(values: np.ndarray, scale: str) -> np.ndarray:
    if scale == "none":
        return values
    if scale == "logit":
        return 0.5 + 0.5 * np.tanh(values / 2)
    return np.exp(np.minimum(values, 300)) if scale == "log" else np.maximum(values, 0) ** 2


@dataclass(frozen=True)
class Equation:
    """prediction = ratio * back-transformed(coefficients · [1, transformed predictors]), kept within `limits`."""

    predictors: tuple[str, ...]
    scales: tuple[str, ...]
    response_scale: str
    ratio: float  # Snowdon's
    fills: np.ndarray  # what stands in for a missing value
    shifts: np.ndarray  # added before a logarithm
    least: np.ndarray  # the least value that a logarithm is taken of
    coefficients: np.ndarray
    covariance: np.ndarray
    limits: np.ndarray

    def design(self, features: np.ndarray) -> np.ndarray:
        """`features` has a column for each predictor."""
        filled = np.where(np.isfinite(features), features, self.fills) + self.shifts
        design = np.ones((len(features), len(self.scales) + 1))
        for scale in set(self.scales):
            own = np.flatnonzero([each == scale for each in self.scales])
            design[:, own + 1] = to_scale(filled[:, own], scale, self.least[own])
        return design

    def predict(self, features: np.ndarray) -> np.ndarray:
        fitted = (self.design(features) * self.coefficients).sum(axis=1)
        return np.clip(self.ratio * from_scale(fitted, self.response_scale), *self.limits)

    def is_sound(self) -> bool:
        """For one from a file. Using it once shows whether its arrays fit together."""
        known = {self.response_scale, *self.scales} <= set(SCALES) and len(self.scales) == len(self.predictors)
        return known and bool(np.isfinite(self.predict(self.fills[None])).all())

    def slope(self, predicted: np.ndarray) -> np.ndarray:
        """How much a prediction changes for each unit on the fitted scale."""
        if self.response_scale == "none":
            return np.ones(len(predicted))
        return predicted if self.response_scale == "log" else 2 * np.sqrt(self.ratio * predicted)

    def text(self, target: str) -> str:
        terms = f"{self.coefficients[0]:.6g}"
        for term, coefficient in zip(self.terms(), self.coefficients[1:], strict=True):
            terms += f" {'-' if coefficient < 0 else '+'} {abs(coefficient):.6g} * {term}"
        forms = {"none": terms, "log": f"{self.ratio:.6g} * exp({terms})", "sqrt": f"{self.ratio:.6g} * ({terms})^2"}
        forms["logit"] = f"1 / (1 + exp(-({terms})))"
        return f"{target} = {forms[self.response_scale]}"

    def terms(self) -> list[str]:
        inner = [
            f"{name} + {shift:.6g}" if shift else name for name, shift in zip(self.predictors, self.shifts, strict=True)
        ]
        return [term if scale == "none" else f"{scale}({term})" for term, scale in zip(inner, self.scales, strict=True)]
