"""Subset regression with a choice of transformation, by least squares or with a random intercept for each place."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from landecho.errors import LandechoError, listing
from landecho.features.options import one_of
from landecho.learn.design import TRANSFORMS, Design
from landecho.learn.least_squares import LeastSquares, penalty
from landecho.learn.likelihood import likeliest
from landecho.learn.mixed import RandomIntercept
from landecho.learn.subsets import best_subsets
from landecho.model.equation import Equation

CRITERIA = ("bic", "aic", "cv", "none")
SEARCHES = ("auto", "exhaustive", "stepwise")
_SHORTLIST, _MIXED_SHORTLIST = 10, 5  # subsets of each size that cross-validation, and mixed fits, compare
_MOST_PREDICTORS = 20


@dataclass(frozen=True)
class Fit:
    design: Design
    transform: str
    subset: np.ndarray
    least_squares: LeastSquares
    error: float  # of plots left out after the predictors were chosen

    @cached_property
    def equation(self) -> Equation:
        fit = self.least_squares
        return self.design.equation(self.transform, self.subset, fit.coefficients, fit.covariance)


@dataclass(frozen=True)
class Regression:
    max_predictors: int = 3
    criterion: str = "bic"
    transform: str = "auto"
    search: str = "auto"
    mixed: bool = False

    @classmethod
    def from_options(
        cls, max_predictors: int, criterion: str, transform: str, search: str, *, mixed: bool
    ) -> "Regression":
        if not 1 <= max_predictors <= _MOST_PREDICTORS:
            raise LandechoError(f"--max-predictors must be from 1 to {_MOST_PREDICTORS}, not {max_predictors}.")
        criterion, search = one_of(criterion, CRITERIA, "--criterion"), one_of(search, SEARCHES, "--search")
        return cls(max_predictors, criterion, one_of(transform, ["auto", *TRANSFORMS], "--transform"), search, mixed)

    def transforms(self, design: Design) -> list[str]:
        if self.transform == "auto":
            return list(filter(design.allows, TRANSFORMS))
        return [design.nearest(self.transform)]

    def fits(self, design: Design) -> list[Fit]:
        """The best equation under each transformation, with the one of least error first."""
        fits = [self._best(design, transform) for transform in self.transforms(design)]
        # Of fits that are as good as each other, the plainest wins.
        good_enough = min(fit.error for fit in fits) + 1e-9 * np.ptp(design.observed)
        best = next(fit for fit in fits if fit.error <= good_enough)
        return [best, *(fit for fit in fits if fit is not best)]

    def _best(self, design: Design, transform: str) -> Fit:
        def fitted(subset: np.ndarray, *, restricted: bool = False) -> Fit:
            given = design.with_intercept(transform, subset), design.response(transform)
            fit = (
                RandomIntercept.fit_places(*given, places, restricted=restricted)
                if self.mixed
                else LeastSquares.fit(*given)
            )
            return Fit(design, transform, subset, fit, design.error(transform, fit.fitted, fit.left_out))

        def loss(subset: np.ndarray) -> float:
            if self.criterion == "cv":
                return fitted(subset).error
            deviance = likeliest(columns, subset, places, False)[1]
            return deviance + len(subset) * penalty(self.criterion, len(places))

        columns, places = design.standardised(transform), design.places if self.mixed else np.zeros_like(design.places)
        keep = _MIXED_SHORTLIST if self.mixed else _SHORTLIST if self.criterion == "cv" else 1
        return fitted(min(self.shortlist(design, columns, keep), key=loss), restricted=True)

    def shortlist(self, design: Design, columns: np.ndarray, keep: int) -> list[np.ndarray]:
        """The `keep` best subsets of each size by least squares, the empty one too. `columns` are standardised."""
        names, count = design.names, len(design.observed)
        if self.criterion != "none":
            largest = min(self.max_predictors, len(names), count // 3)  # at least three plots for each predictor
            return [np.empty(0, int), *best_subsets(columns.T @ columns, largest, keep, self.search)]
        kept = np.arange(len(names))
        if len(names) < count:
            # The last class of a covariate follows from the others, and is the baseline.
            follows = np.abs(np.diag(np.linalg.qr(columns[:, :-1], mode="r"))) < 1e-9
            kept = kept[~(follows & np.isin(design.features, (0, 1)).all(axis=0))]
        if len(kept) > count - 2 or (len(kept) and np.linalg.matrix_rank(columns[:, kept]) < len(kept)):
            raise LandechoError(
                f"--criterion none keeps every candidate, but {listing(names)} are too many for the plots, or repeat "
                "each other. Name fewer with --use."
            )
        return [kept]
