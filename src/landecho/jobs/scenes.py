"""Opening a SOURCE as what is classified: the pixels of rasters, or objects in rasters or clouds."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import shapely

from landecho.errors import LandechoError
from landecho.features.image_recipe import ImageRecipe
from landecho.features.options import filled, names_in, one_of
from landecho.geo.grid import Grid
from landecho.jobs.inputs import Inputs
from landecho.jobs.pixel_scene import PixelScene
from landecho.jobs.raster_options import RasterOptions
from landecho.jobs.sources import FOR_CLOUDS, FOR_RASTERS, kind_of, refuse_unused
from landecho.model.class_model import ClassModel

if TYPE_CHECKING:
    from landecho.formats.table import Table
    from landecho.jobs.object_scene import ObjectScene, Zoning

type Scene = PixelScene | ObjectScene


def scene_to_learn(options: Mapping[str, Any], inputs: Inputs, samples: "Table | None") -> Scene:
    on_clouds = kind_of(options["source"], frame_is_table=False) == "clouds"
    unit = one_of(
        options["unit"] or ("object" if on_clouds or options["scale"] else "pixel"), ["object", "pixel"], "--unit"
    )
    if options["zones"] is not None and options["unit"] == "pixel":
        raise LandechoError("--zones are objects. Leave out --unit pixel.")
    unit = unit if options["zones"] is None else "zone"
    unused = (*(FOR_RASTERS if on_clouds else FOR_CLOUDS), *["scale"] * (unit != "object"))
    refuse_unused(options, unused, f"the {unit}s of {'clouds' if on_clouds else 'rasters'}")
    if unit == "pixel" and not on_clouds:
        return filled(RasterOptions, options).pixels(options["source"], inputs)
    from landecho.features.objects import measure_names
    from landecho.jobs.object_scene import ObjectScene
    from landecho.learn.candidates import chosen_names

    use, skip, zoning = names_in(options["use"]), names_in(options["skip"]), _zoning(options, inputs)
    if not on_clouds:
        pixels = filled(RasterOptions, options, use=None, skip=None).pixels(options["source"], inputs)
        names = tuple(chosen_names(measure_names(pixels.stack.names), use, skip, ()))
        return ObjectScene(
            inputs, replace(pixels.image, unit=unit), names, pixels.stack, None, zoning, options["scale"]
        )
    from landecho.features.cloud_objects import DENSITY, band_weights, share_names
    from landecho.jobs.cloud_options import CloudOptions

    reading = filled(CloudOptions, options)
    if reading.custom:
        raise LandechoError("custom metrics go with quantities. For classes, train on a table from `metrics`.")
    recipe = replace(reading.recipe("surface"), cell=None if options["cell"] is None else Grid(options["cell"]).cell)
    clouds = reading.source(options["source"], recipe, inputs, samples)
    bands, recipe = tuple(band_weights(clouds.recipe)), clouds.recipe
    offered = [*recipe.features, *share_names(recipe), *(measure_names(bands) if unit != "pixel" else ())]
    names = tuple(chosen_names(offered, use, skip, {*recipe.counts, *measure_names([DENSITY])[:3]}))
    return ObjectScene(inputs, ImageRecipe(bands, True, unit), names, None, clouds, zoning, options["scale"])


def scene_to_map(model: ClassModel, options: Mapping[str, Any], inputs: Inputs, *, on_clouds: bool) -> Scene:
    image, zoning = model.image, _zoning(options, inputs)
    if image is None or (image.unit == "pixel" and model.recipe is None):
        if zoning:
            raise LandechoError("This model classifies pixels or rows. For zones, train one with --zones.")
        return filled(RasterOptions, options).pixels_for(model, model.features, options["source"], inputs)
    if image.unit == "zone" and not zoning:
        raise LandechoError("This model was trained on zones. Give the polygons to classify with --zones.")
    if model.recipe and not on_clouds:
        raise LandechoError("This model takes its features from points. Give it clouds, not rasters.")
    from landecho.jobs.object_scene import ObjectScene

    image = replace(image, unit="zone") if zoning else image
    if model.recipe is None:
        bands = [
            *image.segmented,
            *(name.rpartition("_")[0] for name in model.features if not name.startswith("shape_")),
        ]
        needed = tuple(dict.fromkeys(bands)) or image.bands[:1]
        stack = filled(RasterOptions, options).pixels_for(model, needed, options["source"], inputs).stack
        return ObjectScene(inputs, image, model.features, stack, None, zoning)
    from landecho.jobs.cloud_options import CloudOptions

    reading = filled(CloudOptions, options)
    clouds = reading.source(options["source"], reading.adapted(model.recipe), inputs, zoning and zoning.table)
    return ObjectScene(inputs, image, model.features, None, clouds, zoning)


def _zoning(options: Mapping[str, Any], inputs: Inputs) -> "Zoning | None":
    if options["zones"] is None:
        return None
    from landecho.jobs.object_scene import Zoning

    table = inputs.table(options["zones"])
    is_points = table.geometries is None or not shapely.get_dimensions(table.geometries).any()
    return Zoning(table, *(options[name] if is_points else None for name in ("radius", "x", "y")))
