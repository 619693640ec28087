"""A model applied to clouds or to a table."""

from dataclasses import replace
from math import pi
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from landecho.cloud.custom_metrics import Custom, named_functions
from landecho.engine.run import Run
from landecho.errors import LandechoError, listing
from landecho.features.measure import COVERED
from landecho.features.options import class_codes
from landecho.formats.paths import PathLike
from landecho.geo.grid import Grid
from landecho.geo.rows import Columns
from landecho.jobs.inputs import Inputs, table_in
from landecho.jobs.mapping import for_model, map_cells
from landecho.jobs.results import deliver_raster, deliver_table, stage_file
from landecho.model.model import EXTRAPOLATED, Model, describable

if TYPE_CHECKING:
    from landecho.formats.table import Table


def predict(
    model: Model | PathLike,
    source: Any,
    *,
    zones: Any = None,
    radius: float | str | None = None,
    x: str | None = None,
    y: str | None = None,
    custom: Custom = None,
    dtm: PathLike | None = None,
    normalized: bool = False,
    ground_classes: Any = None,
    crs: Any = None,
    force_crs: Any = None,
    encoding: str | None = None,
    output: PathLike | None = None,
    overwrite: bool = False,
    workers: int | None = None,
    memory: str | float | None = None,
    quiet: bool = False,
) -> Any:
    """Predict for the cells of clouds, for `zones` in them, or for the rows of a table of features.

    Returns a `Raster` for cells and otherwise the table with `TARGET_predicted` and `extrapolated` added, or the
    summary when `output` is given. Features are made by the model's own recipe.
    """
    with Run(workers=workers, memory=memory, quiet=quiet) as run:
        inputs = Inputs(run, crs, force_crs, encoding)
        if not isinstance(model, Model):
            inputs.paths.append(Path(model))
            model = Model.load(model)
        is_table = model.recipe is None or set(model.predictors) <= set(getattr(source, "columns", ()))
        if (features := table_in(source, frame_is_table=is_table)) is not None:
            if zones is not None:
                raise LandechoError("--zones goes with clouds. A table's rows are predicted as they are.")
            table = inputs.table(features)
            draft = stage_file(inputs, output, overwrite, raster=False)
            return deliver_table(table, _predicted(model, _features_in(table, model), len(table)), draft, run, {})

        recipe = model.recipe
        if recipe is None or recipe.cell is None or recipe.plot_area is None:
            raise LandechoError(
                "This model was trained on a table, so it does not know how its features are made from points. "
                "Apply it to a table from `landecho metrics --zones`, or train on the clouds with --samples."
            )
        grid, area = Grid(recipe.cell), recipe.plot_area
        if ground_classes is not None:
            recipe = replace(recipe, ground_classes=class_codes(ground_classes))
        zone_table = None if zones is None else inputs.table(zones)
        clouds = inputs.source(inputs.survey(source, zone_table), recipe, named_functions(custom), dtm, normalized)
        draft = stage_file(inputs, output, overwrite, raster=zones is None)
        if zone_table is None:
            mapped = map_cells(clouds, model, grid)
            return deliver_raster(mapped.raster, draft, run, clouds.facts | mapped.facts)

        placed = inputs.zones(zone_table, clouds.survey, radius, x, y, usual_radius=(area / pi) ** 0.5)
        if np.median(placed.shapes.areas(np.flatnonzero(placed.has_geometry))) > 4 * area:
            run.note(
                f"The zones are much larger than the model's plots of {area:.0f} m2. "
                "For stands, average the cells of a map."
            )
        measured = for_model(clouds, model).zones(placed)
        columns = _predicted(model, measured, len(zone_table)) | {COVERED: measured[COVERED]}
        return deliver_table(placed, columns, draft, run, clouds.facts)


def _features_in(table: "Table", model: Model) -> Columns:
    columns = {name: table.find(name) for name in model.features}
    if missing := [name for name, column in columns.items() if column is None]:
        raise LandechoError(
            f"{table.name} lacks columns that the model needs: {listing(missing, 20)}. Add them, or check their names."
        )
    return {name: table.numbers(column) for name, column in columns.items() if column}


def _predicted(model: Model, features: Columns, count: int) -> Columns:
    predictions = model.apply(
        features, describable({name: features[name] for name in model.features if name in features}, count)
    )
    return {name if name == EXTRAPOLATED else f"{name}_predicted": column for name, column in predictions.items()}
