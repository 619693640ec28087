"""A model of quantities: an equation for each target."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from landecho.geo.rows import Columns
from landecho.model.domain import Domain
from landecho.model.equation import Equation
from landecho.model.model import EXTRAPOLATED, Model, describable, matrix

_COVER = "d0"


class Predictor(NamedTuple):
    equation: Equation
    domain: Domain
    per_hectare: bool
    least_observed: float

    def bare(self, features: Columns, rows: np.ndarray) -> np.ndarray:
        """Which rows have no return above the floor, where every plot has some."""
        if _COVER not in self.domain.names or self.domain.low[self.domain.names.index(_COVER)] == 0:
            return np.zeros(len(rows), bool)
        return matrix(features, (_COVER,), rows)[:, 0] == 0

    def predict(self, features: Columns, rows: np.ndarray) -> np.ndarray:
        predicted = self.equation.predict(matrix(features, self.equation.predictors, rows))
        # An equation in which stems fall with height would put most of them on bare ground.
        on_bare = 0.0 if self.per_hectare else np.minimum(predicted, self.least_observed)
        return np.where(self.bare(features, rows), on_bare, predicted)


@dataclass(frozen=True, repr=False, kw_only=True)
class QuantityModel(Model):
    targets: dict[str, Predictor]

    @property
    def predictors(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for target in self.targets.values() for name in target.equation.predictors))

    @property
    def features(self) -> tuple[str, ...]:
        """The predictors, and what else tells whether a zone is like the plots."""
        return tuple(dict.fromkeys(name for target in self.targets.values() for name in target.domain.names))

    def apply(self, features: Columns, usable: np.ndarray) -> Columns:
        """A column for each target, then `extrapolated` as 0 or 1. All are NaN in the rows that are not `usable`."""
        rows, predictions = np.flatnonzero(usable), {}
        marked = np.where(usable, 0.0, np.nan)
        for name, target in self.targets.items():
            predictions[name] = np.full(len(usable), np.nan)
            predictions[name][rows] = target.predict(features, rows)
            marked[rows[target.domain.excludes(matrix(features, target.domain.names, rows))]] = 1
        return predictions | {EXTRAPOLATED: marked}

    def predicted_columns(self, features: Columns, usable: np.ndarray, *, probabilities: bool = False) -> Columns:
        columns = self.apply(features, usable).items()
        return {name if name == EXTRAPOLATED else f"{name}_predicted": column for name, column in columns}

    def predict(self, X: Any) -> np.ndarray:
        """For each row of a data frame, with a column for each target where there are several."""
        columns = self.apply(features := self.features_in(X, self.features), describable(features, len(X)))
        predicted = np.column_stack([columns[name] for name in self.targets])
        return predicted[:, 0] if len(self.targets) == 1 else predicted

    def __repr__(self) -> str:
        return "\n".join(
            f"{scores['equation']}  (held-out RMSE {scores['rmse']:.4g}, R2 {scores['r2']:.2f}, n = {scores['n']})"
            for scores in self.summary["targets"].values()
        )
