"""A model of single trees: of their class, of quantities, or of both."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from landecho.geo.rows import Columns
from landecho.model.class_model import ClassModel
from landecho.model.model import Model
from landecho.model.quantity_model import QuantityModel


@dataclass(frozen=True, repr=False, kw_only=True)
class TreeModel(Model):
    """Its recipe also says how the trees are found."""

    classes: ClassModel | None = None
    quantities: QuantityModel | None = None

    @property
    def parts(self) -> list[Model]:
        return [part for part in (self.classes, self.quantities) if part]

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for part in self.parts for name in part.features))

    def predicted_columns(self, features: Columns, usable: np.ndarray, *, probabilities: bool = False) -> Columns:
        each = [part.predicted_columns(features, usable, probabilities=probabilities) for part in self.parts]
        return {name: column for columns in each for name, column in columns.items()}

    def predict(self, X: Any) -> np.ndarray:
        """The classes, or the quantities where it has no classes."""
        return self.parts[0].predict(X)

    def __repr__(self) -> str:
        return "\n".join(map(repr, self.parts))
