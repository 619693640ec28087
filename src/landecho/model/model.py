"""What all models share: the recipe for their features, their held-out scores, and the file."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from landecho.errors import LandechoError, listing
from landecho.formats.outputs import Output
from landecho.formats.paths import PathLike
from landecho.geo.rows import Columns

if TYPE_CHECKING:
    from landecho.features.image_recipe import ImageRecipe
    from landecho.features.recipe import Recipe
    from landecho.formats.table import Table

EXTRAPOLATED = "extrapolated"
MODEL_SUFFIX = ".landecho"


@dataclass(frozen=True, repr=False, kw_only=True)
class Model(ABC):
    """`summary` holds the held-out scores. A model from clouds has a `recipe`, and one from rasters an `image`."""

    recipe: "Recipe | None" = None
    image: "ImageRecipe | None" = None
    summary: dict[str, Any] = field(default_factory=dict)

    @property
    @abstractmethod
    def features(self) -> tuple[str, ...]:
        """The columns or bands that it needs."""

    @abstractmethod
    def predicted_columns(self, features: Columns, usable: np.ndarray, *, probabilities: bool = False) -> Columns:
        """What a table gains. Rows that are not `usable` are empty."""

    @abstractmethod
    def predict(self, X: Any) -> np.ndarray: ...

    def features_of(self, table: "Table") -> Columns:
        return self.columns_of(table, self.features)

    @staticmethod
    def columns_of(table: "Table", names: tuple[str, ...]) -> Columns:
        columns = {name: table.find(name) for name in names}
        if missing := [name for name, column in columns.items() if column is None]:
            raise LandechoError(
                f"{table.name} lacks columns that the model needs: {listing(missing, 20)}. "
                "Add them, or check their names."
            )
        return {name: without_nodata(table.numbers(column)) for name, column in columns.items() if column}

    def features_in(self, X: Any, order: tuple[str, ...]) -> Columns:
        """From a frame by name, or from an array whose columns are in `order`."""
        from landecho.formats.tables import read_table

        if hasattr(X, "columns"):
            return self.features_of(read_table(X, encoding=None, note=print))
        if (array := np.asarray(X, float)).shape[1:] != (len(order),):
            raise LandechoError(f"The model needs an array with the columns {listing(order, 20)}, not {array.shape}.")
        return {name: without_nodata(array[:, order.index(name)]) for name in self.features}

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        from landecho.model.file import write_model

        with Output.file(path, [MODEL_SUFFIX], overwrite=overwrite, inputs=()).staged(
            lambda: self.summary.get("provenance")
        ) as (draft, _):
            write_model(self, draft)

    @staticmethod
    def load(path: PathLike) -> "Model":
        from landecho.model.file import read_model

        return read_model(path)


def without_nodata(values: np.ndarray) -> np.ndarray:
    """NaN for the nodata codes that come along when pixels are exported to a table."""
    return np.where(np.isin(values, (-9999, -99999, -32768)) | (np.abs(values) > 1e38), np.nan, values)


def matrix(features: Columns, names: tuple[str, ...], rows: np.ndarray) -> np.ndarray:
    """These rows of these columns. A column that `features` lacks is NaN."""
    table = np.full((len(rows), len(names)), np.nan)
    for position, name in enumerate(names):
        if name in features:
            table[:, position] = features[name][rows]
    table[np.isinf(table)] = np.nan
    return table


def describable(features: Columns, count: int) -> np.ndarray:
    """The rows that have a value for some feature. All have, where no feature is needed."""
    return np.any([np.isfinite(column) for column in features.values()], axis=0) if features else np.ones(count, bool)
