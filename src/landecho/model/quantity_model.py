"""A model of quantities: a predictor for each target, and perhaps one of the need for tending."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from landecho.geo.rows import Columns
from landecho.model.attributes import Attributes
from landecho.model.domain import Domain
from landecho.model.equation import Equation
from landecho.model.error_size import ErrorSize
from landecho.model.estimate import Estimate
from landecho.model.model import EXTRAPOLATED, Model, describable, matrix
from landecho.model.tending_rule import TENDING_BANDS, TendingRule

if TYPE_CHECKING:
    from landecho.formats.table import Table

COVER = "d0"


def is_bare(features: Columns, rows: np.ndarray) -> np.ndarray:
    """Which rows have no return above the floor."""
    return matrix(features, (COVER,), rows)[:, 0] == 0


@dataclass(frozen=True)
class Rules:
    """What is known of a target before any fit."""

    per_hectare: bool = False
    of_trees: bool = False  # a height or diameter, which bare ground does not have
    amount: bool = False  # a volume or the like, of which bare ground has none
    cap: float | None = None
    parts: tuple[str, ...] = ()  # the targets that add up to this one
    weight: str | None = None  # the target that weights its mean in a stand


@dataclass(frozen=True)
class Predictor:
    estimate: Estimate
    by_stratum: dict[str, Estimate]  # by the feature that marks the stratum
    equation: Equation  # the best plain one, whose covariance tells how well the plots pin a prediction down
    rules: Rules
    least_observed: float
    saw_bare: bool

    @property
    def predictors(self) -> tuple[str, ...]:
        estimates = (self.estimate, *self.by_stratum.values())
        return tuple(dict.fromkeys(name for estimate in estimates for name in estimate.predictors))

    def predict(self, features: Columns, rows: np.ndarray) -> np.ndarray:
        predicted, left = np.empty(len(rows)), np.ones(len(rows), bool)
        for stratum, estimate in self.by_stratum.items():
            own = matrix(features, (stratum,), rows)[:, 0] == 1
            predicted[own], left[own] = estimate.predict(features, rows[own]), False
        predicted[left] = self.estimate.predict(features, rows[left])
        return self.limited(predicted, features, rows)

    def limited(self, predicted: np.ndarray, features: Columns, rows: np.ndarray) -> np.ndarray:
        if not self.saw_bare:
            # An equation in which stems fall with height would put most of them on bare ground.
            on_bare = 0.0 if self.rules.amount else np.minimum(predicted, self.least_observed)
            predicted = np.where(is_bare(features, rows), on_bare, predicted)
        return predicted if self.rules.cap is None else np.minimum(predicted, self.rules.cap)


def predict_targets(targets: dict[str, Predictor], features: Columns, rows: np.ndarray) -> Columns:
    """With parts rescaled to their total. Where all parts are 0, they share it equally."""
    predicted = {name: target.predict(features, rows) for name, target in targets.items()}
    for name, target in targets.items():
        if parts := [part for part in target.rules.parts if part in targets]:
            amounts = np.maximum([predicted[part] for part in parts], 0)
            amounts[:, amounts.sum(axis=0) == 0] = 1
            predicted |= dict(zip(parts, predicted[name] * amounts / amounts.sum(axis=0), strict=True))
    return predicted


@dataclass(frozen=True, repr=False, kw_only=True)
class QuantityModel(Model):
    targets: dict[str, Predictor]
    domains: tuple[Domain, ...]
    errors: dict[str, ErrorSize]
    attributes: Attributes = field(default_factory=Attributes)
    tending: TendingRule | None = None

    @property
    def predictors(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for target in self.targets.values() for name in target.predictors))

    @property
    def measured(self) -> tuple[str, ...]:
        """The features that come from the scan: predictors, and what else tells whether a zone is like the plots."""
        names = [*self.predictors, *(name for domain in self.domains for name in domain.names)]
        names += self.tending.profile if self.tending else ()
        given = self.attributes.features_from(*self.attributes.columns)
        return tuple(name for name in dict.fromkeys(names) if name not in given)

    @property
    def features(self) -> tuple[str, ...]:
        return (*self.measured, *self.attributes.columns)

    @property
    def bands(self) -> tuple[str, ...]:
        return (*self.targets, *(TENDING_BANDS if self.tending else ()), EXTRAPOLATED)

    def features_of(self, table: "Table") -> Columns:
        return self.columns_of(table, self.measured) | self.attributes.read(table)

    def apply(self, features: Columns, usable: np.ndarray) -> Columns:
        """A column for each of `bands`, with `extrapolated` as 0 or 1. All are NaN in rows that are not `usable`."""
        rows = np.flatnonzero(usable)
        found = predict_targets(self.targets, features, rows)
        if self.tending:
            chosen = {name: column[rows] for name, column in features.items()}
            found |= self.tending.apply(chosen, found, is_bare(features, rows))
        found[EXTRAPOLATED] = np.any([each.excludes(matrix(features, each.names, rows)) for each in self.domains], 0)
        columns = {name: np.full(len(usable), np.nan) for name in found}
        for name, values in found.items():
            columns[name][rows] = values
        return columns

    def predicted_columns(self, features: Columns, usable: np.ndarray, *, probabilities: bool = False) -> Columns:
        columns = self.apply(features, usable).items()
        return {f"{name}_predicted" if name in self.targets else name: column for name, column in columns}

    def predict(self, X: Any) -> np.ndarray:
        """For each row of a data frame, with a column for each target where there are several."""
        columns = self.apply(features := self.features_in(X, self.features), describable(features, len(X)))
        predicted = np.column_stack([columns[name] for name in self.targets])
        return predicted[:, 0] if len(self.targets) == 1 else predicted

    def __repr__(self) -> str:
        return "\n".join(
            f"{name}: {scores['model']}  (held-out RMSE {scores['rmse']:.4g}, R2 {scores['r2']:.2f}, n = {scores['n']})"
            for name, scores in self.summary["targets"].items()
        )
