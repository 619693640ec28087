"""What `predict` and `inventory` share: a model applied to the cells of a survey."""

from dataclasses import dataclass, replace

import numpy as np

from landecho.errors import LandechoError, counted
from landecho.features.source import Source
from landecho.formats.rasters import Raster
from landecho.geo.boxes import BoxIndex
from landecho.geo.frames import Frame
from landecho.geo.grid import Grid
from landecho.geo.rows import Columns, Rows
from landecho.model.model import EXTRAPOLATED, Model, describable
from landecho.model.quantity_model import QuantityModel

_WORTH_A_NOTE = 0.2  # share of cells that are extrapolated


@dataclass(frozen=True)
class Mapped:
    features: Rows
    predictions: Columns
    raster: Raster

    @property
    def facts(self) -> dict[str, float]:
        return {"cells": len(self.features.ids), EXTRAPOLATED: float(self.predictions[EXTRAPOLATED].mean())}


def for_model(source: Source, model: Model) -> Source:
    """A source that computes only the sets that the model uses."""
    recipe = source.recipe.narrowed(model.features)
    if missing := [name for name in recipe.custom if name not in source.functions]:
        raise LandechoError(
            f"The model uses the custom metric {missing[0]!r}, and a model file holds no code. "
            "Pass the function again from Python: landecho.predict(..., custom=...)."
        )
    return replace(source, recipe=recipe, functions={name: source.functions[name] for name in recipe.custom})


def map_cells(source: Source, model: QuantityModel, grid: Grid, cells: np.ndarray | None = None) -> Mapped:
    """Predict every cell that has returns, or those among the ascending ids in `cells`."""
    areas = None if cells is None else BoxIndex(grid.runs(cells))
    patches = for_model(source, model).cells(grid, only=model.features, areas=areas)
    if cells is not None:
        patches = (
            patch.where(cells.take(np.searchsorted(cells, patch.ids), mode="clip") == patch.ids) for patch in patches
        )
    features = Rows.join(list(patches))
    features = features.where(describable({name: features.column(name) for name in model.features}, len(features.ids)))
    if len(features.ids) == 0:
        raise LandechoError(
            "No cell of the area to be mapped has returns. Check the clouds, and the CRS of the stands."
        )
    predictions = model.apply(features.columns, np.ones(len(features.ids), bool))
    if (share := predictions[EXTRAPOLATED].mean()) > _WORTH_A_NOTE:
        source.run.note(f"{share:.0%} of the mapped cells are unlike the plots, and are marked `{EXTRAPOLATED}`.")
    everywhere = np.arange(len(features.ids))
    for name, target in model.targets.items():
        if not target.per_hectare and (bare := int(target.bare(features.columns, everywhere).sum())):
            source.run.note(
                f"No plot is bare, so the {counted(bare, 'bare cell')} got at most the least {name} of any plot. "
                "With --per-hectare they get 0."
            )
    raster = Raster([Rows(features.ids, predictions)], Frame.anchored(grid.cell, source.survey.crs, source.survey.unit))
    return Mapped(features, predictions, raster)
