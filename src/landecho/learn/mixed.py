"""Regression with a random intercept for each place.

Given the ratio of the two variances, taking a share of each place's mean from its rows leaves a least-squares problem.
So only that ratio is searched for, and the likelihood needs no more than each place's sums.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from landecho.kernel import kernel
from landecho.learn.least_squares import LeastSquares

_LOG_RATIOS, _STEPS = (-14.0, 10.0), 24
_ROUNDS, _FINAL_ROUNDS = 2, 6  # each narrows the search twelvefold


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
        means = columns.sum(axis=0) / len(columns)
        means[0] = 0  # the intercept stays
        centred = columns - means
        sums, ratio = _sums(centred, places), 0.0
        if 1 < len(sizes) < len(places) and centred[:, -1].any():
            ratio = _likeliest_ratio(centred.T @ centred, sums, sizes, restricted)
        shares = 1 - 1 / np.sqrt(1 + ratio * sizes)
        whitened = columns - (shares[:, None] * (sums / sizes[:, None] + means))[places]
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
        penalty = 2 if criterion == "aic" else np.log(len(self.response))
        return super().information(criterion) + float(np.log1p(self.ratio * np.bincount(self.places)).sum() + penalty)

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


@kernel
def _likeliest_ratio(products: np.ndarray, sums: np.ndarray, sizes: np.ndarray, restricted: bool) -> float:
    """From the columns' products, and their sums in each place. The response is the last column."""
    last, whitened = len(products) - 1, np.empty(products.shape)
    freedom, (low, high), best = products[0, 0] - restricted * last, _LOG_RATIOS, 0.0
    for _ in range(_FINAL_ROUNDS if restricted else _ROUNDS):
        least, spacing = np.inf, (high - low) / _STEPS
        for step in range(_STEPS + 1):
            ratio, deviance = np.exp(low + step * spacing), 0.0
            for i in range(last + 1):
                for j in range(i, last + 1):
                    whitened[i, j] = products[i, j]
            for place in range(len(sizes)):
                inflation = 1 + ratio * sizes[place]
                deviance += np.log(inflation)
                for i in range(last + 1):
                    for j in range(i, last + 1):
                        whitened[i, j] -= ratio / inflation * sums[place, i] * sums[place, j]
            # The pivots of an elimination multiply to the design's determinant, and the last is the residual squares.
            for k in range(last):
                deviance += restricted * np.log(abs(whitened[k, k]))
                for i in range(k + 1, last + 1):
                    for j in range(i, last + 1):
                        whitened[i, j] -= whitened[k, i] * whitened[k, j] / whitened[k, k]
            deviance += freedom * np.log(abs(whitened[last, last]))
            if deviance < least:
                least, best = deviance, low + step * spacing
        low, high = max(best - spacing, low), min(best + spacing, high)
    return np.exp(best) if best > _LOG_RATIOS[0] else 0.0
