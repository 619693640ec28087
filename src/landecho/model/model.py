"""A fitted model: its equations, the recipe for their features, and its held-out scores."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from landecho.features.recipe import Recipe
from landecho.formats.outputs import Output
from landecho.formats.paths import PathLike
from landecho.geo.rows import Columns
from landecho.model.domain import Domain
from landecho.model.equation import Equation

EXTRAPOLATED = "extrapolated"
MODEL_SUFFIX = ".landecho"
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


@dataclass(frozen=True, repr=False)
class Model:
    """`summary` holds the held-out scores. A model that was fitted on a table has no `recipe`."""

    targets: dict[str, Predictor]
    recipe: Recipe | None
    summary: dict[str, Any]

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

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        from landecho.model.file import write_model

        with Output.file(path, [MODEL_SUFFIX], overwrite=overwrite, inputs=()).staged() as (draft, _):
            write_model(self, draft)

    @staticmethod
    def load(path: PathLike) -> "Model":
        from landecho.model.file import read_model

        return read_model(path)

    def __repr__(self) -> str:
        return "\n".join(
            f"{scores['equation']}  (held-out RMSE {scores['rmse']:.4g}, R2 {scores['r2']:.2f}, n = {scores['n']})"
            for scores in self.summary["targets"].values()
        )


def matrix(features: Columns, names: tuple[str, ...], rows: np.ndarray) -> np.ndarray:
    """These rows of these columns. A column that `features` lacks is NaN."""
    table = np.full((len(rows), len(names)), np.nan)
    for position, name in enumerate(names):
        if name in features:
            table[:, position] = features[name][rows]
    return np.where(np.isfinite(table), table, np.nan)


def describable(features: Columns, count: int) -> np.ndarray:
    """The rows that have a value for some feature. All have, where no feature is needed."""
    return np.any([np.isfinite(column) for column in features.values()], axis=0) if features else np.ones(count, bool)
