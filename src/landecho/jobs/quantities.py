"""`train` and `predict` for quantities."""

from collections.abc import Callable
from dataclasses import replace
from math import pi
from typing import Any

import numpy as np

from landecho.errors import LandechoError
from landecho.features.image_recipe import ImageRecipe
from landecho.features.measure import COVERED
from landecho.features.options import filled
from landecho.geo.grid import Grid
from landecho.jobs.cloud_options import CloudOptions
from landecho.jobs.inputs import Inputs
from landecho.jobs.mapping import for_model, map_cells
from landecho.jobs.results import deliver_raster, deliver_table, stage_file
from landecho.jobs.sources import kind_with_samples, one_table
from landecho.model.model import Model, describable
from landecho.model.quantity_model import QuantityModel


def quantity_fitting(options: dict[str, Any], inputs: Inputs) -> Callable[[], Model]:
    """Open the inputs, and return the function that does the long work."""
    from landecho.jobs.fitting import Fitting
    from landecho.learn.regression import Regression

    method = Regression.from_options(
        *(options[name] for name in ("method", "max_predictors", "criterion", "transform"))
    )
    chosen = (options[name] for name in ("target", "group", "use", "skip"))
    fitting = Fitting.from_options(*chosen, method, options["seed"], options["per_hectare"])  # type: ignore[call-arg]
    source, place = options["source"], {name: options[name] for name in ("radius", "x", "y")}
    kind = kind_with_samples(source, options["samples"])
    table = inputs.table(one_table(source) if kind == "table" else options["samples"])
    if kind == "table":
        return lambda: fitting.on_table(table, inputs.run).model
    if kind == "clouds":
        reading = filled(CloudOptions, options)
        clouds = reading.source(source, reading.recipe("forest,variation"), inputs, table)
        return lambda: fitting.on_clouds(clouds, inputs.zones(table, clouds.survey, **place), options["cell"])[0].model
    from landecho.features.pixel_samples import zone_means
    from landecho.formats.marking import shape_marks

    stack = inputs.stack(source, options["bands"], options["nodata"])
    marks = shape_marks(table, None, stack, note=inputs.run.note, crs=inputs.crs, **place)
    image = ImageRecipe(stack.names, stack.named)
    return lambda: replace(fitting.on_bands(table, zone_means(stack, marks, inputs.run), inputs.run).model, image=image)


def predict_on_clouds(model: QuantityModel, options: dict[str, Any], inputs: Inputs) -> Any:
    recipe, run, reading = model.recipe, inputs.run, filled(CloudOptions, options)
    if recipe is None or recipe.cell is None or recipe.plot_area is None:
        raise LandechoError("The model's recipe has no cell size. Train it again.")
    zone_table = None if options["zones"] is None else inputs.table(options["zones"])
    clouds = reading.source(options["source"], reading.adapted(recipe), inputs, zone_table)
    draft = stage_file(inputs, options["output"], options["overwrite"], raster=zone_table is None)
    if zone_table is None:
        mapped = map_cells(clouds, model, Grid(recipe.cell))
        return deliver_raster(mapped.raster, draft, run, clouds.facts | mapped.facts)

    place, area = (options["radius"], options["x"], options["y"]), recipe.plot_area
    placed = inputs.zones(zone_table, clouds.survey, *place, usual_radius=(area / pi) ** 0.5)
    if np.median(placed.shapes.areas(np.flatnonzero(placed.has_geometry))) > 4 * area:
        run.note(
            f"The zones are much larger than the model's plots of {area:.0f} m2. "
            "For stands, average the cells of a map."
        )
    measured = for_model(clouds, model).zones(placed)
    usable = describable({name: measured[name] for name in model.features if name in measured}, len(zone_table))
    columns = model.predicted_columns(measured, usable) | {COVERED: measured[COVERED]}
    return deliver_table(placed, columns, draft, run, clouds.facts)
