"""`train` and `predict` for quantities."""

from collections.abc import Callable
from dataclasses import replace
from math import pi
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from landecho.errors import LandechoError
from landecho.features.image_recipe import ImageRecipe
from landecho.features.measure import COVERED
from landecho.features.options import filled
from landecho.formats.raster_files import RASTER_SUFFIXES
from landecho.geo.rows import Columns
from landecho.jobs.cloud_options import CloudOptions
from landecho.jobs.inputs import Inputs
from landecho.jobs.mapping import checked_borders, for_model, map_cells
from landecho.jobs.results import deliver_raster, deliver_table, stage_file
from landecho.jobs.sources import kind_with_samples, one_table
from landecho.model.model import Model, describable
from landecho.model.quantity_model import QuantityModel

if TYPE_CHECKING:
    from landecho.formats.table import Table
    from landecho.jobs.fitting import Fitting


def quantity_fitting(options: dict[str, Any], inputs: Inputs) -> Callable[[], Model]:
    """Open the inputs, and return the function that does the long work."""
    from landecho.jobs.fitting import Fitting

    fitting, run = Fitting.from_options(options), inputs.run
    source, place = options["source"], {name: options[name] for name in ("radius", "x", "y")}
    kind = kind_with_samples(source, options["samples"])
    table = inputs.table(one_table(source) if kind == "table" else options["samples"])
    test = None if options["test_plots"] is None else inputs.table(options["test_plots"])
    if options["area_weights"] and not options["probability_sample"]:
        raise LandechoError("--area-weights goes with --probability-sample. Add that, or leave it out.")
    if kind == "table":
        return lambda: _on_table(fitting, table, test, options, inputs)
    if options["probability_sample"]:
        raise LandechoError("--probability-sample needs the whole area. Use `inventory`, or train on a table.")
    if kind == "clouds":
        reading, study = filled(CloudOptions, options), fitting.study(table, fitting.tending.site_in(table), run)
        clouds = reading.source(source, reading.recipe("forest,variation"), inputs, table)
        sets = [inputs.zones(each, clouds.survey, **place) for each in (table, test) if each]
        return lambda: fitting.on_clouds(study, clouds, sets, options["cell"])[0].training.model
    from landecho.features.pixel_samples import zone_means
    from landecho.formats.marking import shape_marks

    stack = inputs.stack(source, options["band_names"], options["nodata"])

    def means(plots: "Table") -> Columns:
        return zone_means(stack, shape_marks(plots, None, stack, note=run.note, crs=inputs.crs, **place), run)

    image = ImageRecipe(stack.names, stack.named)
    return lambda: replace(fitting.on_bands(table, test, means, run).training.model, image=image)


def _on_table(
    fitting: "Fitting", table: "Table", test: "Table | None", options: dict[str, Any], inputs: Inputs
) -> Model:
    from landecho.forest.area_means import represented, two_phase_means

    column = options["area_weights"] and table.column(options["area_weights"], "--area-weights")
    weights = represented(table, column, np.arange(len(table)))
    training = fitting.on_table(table, test, column, inputs.run).training
    means = {"area_means": two_phase_means(training, weights)} if options["probability_sample"] else {}
    return replace(training.model, summary=training.model.summary | means)


def predict_on_clouds(model: QuantityModel, options: dict[str, Any], inputs: Inputs) -> Any:
    recipe, run, reading = model.recipe, inputs.run, filled(CloudOptions, options)
    if recipe is None or recipe.cell is None or recipe.plot_area is None:
        raise LandechoError("The model's recipe has no cell size. Train it again.")
    if options["zones"] is not None and options["stands"] is not None:
        raise LandechoError("Give --zones to predict each zone as one plot, or --stands to average cells, not both.")
    zone_table, stand_table = (
        None if options[name] is None else inputs.table(options[name]) for name in ("zones", "stands")
    )
    clouds = reading.source(options["source"], reading.adapted(recipe), inputs, zone_table or stand_table)
    output, borders = options["output"], checked_borders(options["borders"], stand_table)
    as_map = zone_table is None and (stand_table is None or Path(output or "").suffix.lower() in RASTER_SUFFIXES)
    draft = stage_file(inputs, output, options["overwrite"], raster=as_map)
    if zone_table is None:
        stands = inputs.stands(stand_table, clouds.survey) if stand_table else None
        mapped = map_cells(clouds, model, stands, borders)
        if stands and not as_map:
            return deliver_table(stands, mapped.stands, draft, run, clouds.facts | mapped.facts)
        return deliver_raster(mapped.raster, draft, run, clouds.facts | mapped.facts)

    place, area = (options["radius"], options["x"], options["y"]), recipe.plot_area
    placed = inputs.zones(zone_table, clouds.survey, *place, usual_radius=(area / pi) ** 0.5)
    if np.median(placed.shapes.areas(np.flatnonzero(placed.has_geometry))) > 4 * area:
        run.note(f"The zones are much larger than the model's plots of {area:.0f} m2. For stands, use --stands.")
    attributes, measured = model.attributes.read(zone_table), for_model(clouds, model).zones(placed)
    usable = describable({name: measured[name] for name in model.measured if name in measured}, len(zone_table))
    columns = model.predicted_columns(measured | attributes, usable) | {COVERED: measured[COVERED]}
    return deliver_table(placed, columns, draft, run, clouds.facts)
