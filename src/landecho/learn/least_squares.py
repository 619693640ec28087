"""One least-squares fit, and its diagnostics."""

from dataclasses import dataclass
from math import log
from typing import Any

import numpy as np

from landecho.accuracy.regression import two_sided_p
from landecho.kernel import kernel


def penalty(criterion: str, count: int) -> float:
    """What a parameter costs under BIC, or else AIC."""
    return log(count) if criterion == "bic" else 2.0


@dataclass(frozen=True)
class LeastSquares:
    design: np.ndarray  # with the intercept first
    response: np.ndarray
    coefficients: np.ndarray
    residuals: np.ndarray
    leverage: np.ndarray
    unscaled_covariance: np.ndarray

    @classmethod
    def fit(cls, design: np.ndarray, response: np.ndarray) -> "LeastSquares":
        residuals = np.array(response, float)
        coefficients, leverage, inverse = _project_out(np.array(design.T, float, order="C"), residuals)
        return cls(design, response, coefficients, residuals, leverage, inverse @ inverse.T)

    @property
    def fitted(self) -> np.ndarray:
        return self.response - self.residuals

    @property
    def left_out(self) -> np.ndarray:
        """Each row's prediction from the other rows."""
        return self.response - self.residuals / (1 - self.leverage)

    @property
    def _squares(self) -> float:
        # An exact fit leaves only rounding, which must not decide between models.
        return max(float(self.residuals @ self.residuals), 1e-20 * float(self.response @ self.response), 1e-300)

    @property
    def variance(self) -> float:
        return self._squares / (len(self.response) - len(self.coefficients))

    @property
    def covariance(self) -> np.ndarray:
        return self.variance * self.unscaled_covariance

    def information(self, criterion: str) -> float:
        """AIC or BIC, counting the variance as a parameter, as R does."""
        count, parameters = len(self.response), len(self.coefficients) + 1
        deviance = count * (np.log(2 * np.pi * self._squares / count) + 1)
        return float(deviance + parameters * penalty(criterion, count))

    @property
    def freedom(self) -> int:
        """The degrees of freedom for tests of the coefficients."""
        return len(self.response) - len(self.coefficients)

    @property
    def standardised_residuals(self) -> np.ndarray:
        return self.residuals / np.sqrt(self.variance * (1 - self.leverage))

    @property
    def cooks_distances(self) -> np.ndarray:
        return self.standardised_residuals**2 * self.leverage / (1 - self.leverage) / len(self.coefficients)

    @property
    def normal_quantiles(self) -> np.ndarray:
        """Where the sorted residuals would lie if they were normal."""
        from scipy.special import ndtri

        return ndtri((np.arange(len(self.response)) + 0.5) / len(self.response))

    def statistics(self) -> dict[str, Any]:
        count, spread = len(self.response), max(float(self.response.var(ddof=1)), self.variance * 1e-6)
        errors, standardised = np.sqrt(np.diag(self.covariance)), self.standardised_residuals
        return {
            "coefficients": self.coefficients.tolist(),
            "standard_errors": errors.tolist(),
            "p_values": two_sided_p(self.coefficients / errors, self.freedom).tolist(),
            "vif": (np.diag(self.unscaled_covariance) * self.design.var(axis=0) * count)[1:].tolist(),
            "r2": 1 - self._squares / (count - 1) / spread,
            "adjusted_r2": 1 - self.variance / spread,
            "aic": self.information("aic"),
            "bic": self.information("bic"),
            "largest_cooks_distance": float(self.cooks_distances.max()),
            "qq_correlation": _correlation(self.normal_quantiles, np.sort(standardised)),
            "spread_trend": _correlation(self.fitted, np.sqrt(np.abs(standardised))),
        }


@kernel
def _project_out(basis: np.ndarray, residuals: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Modified Gram-Schmidt, in place: the design's columns, given as rows, become Q, and the response its residuals.

    Returns the coefficients, the leverages and the inverse of R. Validation makes thousands of fits so small that
    LAPACK's wrappers would take ten times as long.
    """
    count, rows = basis.shape
    coefficients, leverage, inverse = np.zeros(count), np.zeros(rows), np.zeros((count, count))
    for k in range(count):
        inverse[k, k] = 1
        for j in range(k):
            share = _take_out(basis[j], basis[k])
            for i in range(j + 1):
                inverse[i, k] -= share * inverse[i, j]
        squares = 0.0
        for row in range(rows):
            squares += basis[k, row] ** 2
        length = np.sqrt(squares)
        for row in range(rows):
            basis[k, row] /= length
            leverage[row] = min(leverage[row] + basis[k, row] ** 2, 1 - 1e-12)
        share = _take_out(basis[k], residuals)
        for i in range(k + 1):
            inverse[i, k] /= length
            coefficients[i] += share * inverse[i, k]
    return coefficients, leverage, inverse


@kernel
def _take_out(direction: np.ndarray, values: np.ndarray) -> float:
    """Remove the part of `values` that lies along a unit vector, and return its length."""
    share = 0.0
    for row in range(len(values)):
        share += direction[row] * values[row]
    for row in range(len(values)):
        values[row] -= share * direction[row]
    return share


def _correlation(one: np.ndarray, other: np.ndarray) -> float:
    varies = all(np.ptp(values) > 1e-9 * np.abs(values).max() for values in (one, other))
    return float(np.corrcoef(one, other)[0, 1]) if varies else 0.0
