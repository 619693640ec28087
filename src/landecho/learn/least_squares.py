"""One least-squares fit, and its diagnostics."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from landecho.accuracy.regression import two_sided_p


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
        basis, triangle = np.linalg.qr(design)
        inverse = np.linalg.inv(triangle)
        coefficients = inverse @ (basis.T @ response)
        leverage = np.minimum((basis**2).sum(axis=1), 1 - 1e-12)
        return cls(design, response, coefficients, response - design @ coefficients, leverage, inverse @ inverse.T)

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
        return float(deviance + parameters * (2 if criterion == "aic" else np.log(count)))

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


def _correlation(one: np.ndarray, other: np.ndarray) -> float:
    varies = all(np.ptp(values) > 1e-9 * np.abs(values).max() for values in (one, other))
    return float(np.corrcoef(one, other)[0, 1]) if varies else 0.0
