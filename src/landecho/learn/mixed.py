"""Regression with a random intercept for each place.

Given the ratio of the two variances, taking a share of each place's mean from its rows leaves a least-squares problem.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from landecho.learn.design import standardised
from landecho.learn.least_squares import LeastSquares, penalty
from landecho.learn.likelihood import likeliest


@dataclass(frozen=True)
class RandomIntercept(LeastSquares):
    """The inherited fields are those of the rows after that subtraction, whose errors are independent."""

    given_design: np.ndarray
    places: np.ndarray
    ratio: float  # the variance between places over that within them

    @classmethod
    def fit_places(
        cls, design: np.ndarray, response: np.ndarray, places: np.ndarray, *, restricted: bool
    ) -> "RandomIntercept":
        """By maximum likelihood, which can compare predictors, or by REML. `places` count from 0."""
        columns, sizes = np.column_stack([design, response]), np.bincount(places)
        ratio = likeliest(standardised(columns)[0], np.arange(1, design.shape[1]), places, restricted)[0]
        shares = (1 - 1 / np.sqrt(1 + ratio * sizes)) / sizes
        whitened = columns - (shares[:, None] * _sums(columns, places))[places]
        fit = LeastSquares.fit(whitened[:, :-1], whitened[:, -1])
        return cls(**vars(fit), given_design=design, places=places, ratio=ratio)

    @property
    def fitted(self) -> np.ndarray:
        """The fixed part, which is all that a new place has."""
        return self.given_design @ self.coefficients

    @property
    def left_out(self) -> np.ndarray:
        """Each place's prediction from the other places."""
        products = _sums(self.design[:, :, None] * self.design[:, None, :], self.places)
        pulls = _sums(self.design * self.residuals[:, None], self.places)
        changes = (np.linalg.pinv(products.sum(axis=0) - products, hermitian=True) @ pulls[:, :, None])[:, :, 0]
        return self.fitted - (self.given_design * changes[self.places]).sum(axis=1)

    @property
    def freedom(self) -> int:
        """Cautious: as if each place were one plot."""
        return int(self.places.max()) + 1 - len(self.coefficients)

    def information(self, criterion: str) -> float:
        between = float(np.log1p(self.ratio * np.bincount(self.places)).sum())
        return super().information(criterion) + between + penalty(criterion, len(self.response))

    def statistics(self) -> dict[str, Any]:
        """The two R² are those of Nakagawa and Schielzeth (2013)."""
        fixed, between = float(self.fitted.var(ddof=1)), self.ratio * self.variance
        total = fixed + between + self.variance
        own = {name: value for name, value in super().statistics().items() if name not in ("r2", "adjusted_r2")}
        return own | {
            "vif": LeastSquares.fit(self.given_design, self.response).statistics()["vif"],
            "group_sd": between**0.5,
            "residual_sd": self.variance**0.5,
            "marginal_r2": fixed / total,
            "conditional_r2": (fixed + between) / total,
        }


def _sums(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    sums = np.zeros((places.max() + 1, *values.shape[1:]))
    np.add.at(sums, places, values)
    return sums
