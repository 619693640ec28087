"""A model applied to a table, to rasters or to clouds."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from landecho.engine.run import Run
from landecho.errors import LandechoError
from landecho.features.options import Names, filled
from landecho.formats.paths import PathLike, located
from landecho.formats.raster_files import RASTER_SUFFIXES
from landecho.jobs.class_mapping import MapFacts, unlike_the_samples
from landecho.jobs.float_bands import FloatBands
from landecho.jobs.inputs import Inputs
from landecho.jobs.pixel_scene import PixelScene
from landecho.jobs.raster_options import RasterOptions
from landecho.jobs.results import deliver_image, deliver_table, stage_file
from landecho.jobs.scenes import scene_to_map
from landecho.jobs.sources import FOR_CLOUDS, FOR_RASTERS, in_job_folder, kind_of, one_table, refuse_unused
from landecho.model.class_model import ClassModel
from landecho.model.model import MODEL_SUFFIX, Model, describable
from landecho.model.quantity_model import QuantityModel
from landecho.model.tree_model import TreeModel

if TYPE_CHECKING:
    from landecho.cloud.custom_metrics import Custom
    from landecho.formats.channels import ChannelsOption


def predict(
    model: Model | PathLike,
    source: Any,
    *,
    zones: Any = None,
    stands: Any = None,
    borders: str = "area",
    radius: float | str | None = None,
    x: str | None = None,
    y: str | None = None,
    probabilities: bool = False,
    band_names: Names | None = None,
    nodata: float | None = None,
    channels: "ChannelsOption" = None,
    custom: "Custom" = None,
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
    scheduler: Any = None,
    skip_damaged: bool = False,
    quiet: bool = False,
) -> Any:
    """Predict for the rows of a table, for rasters or clouds as a map, or for `zones` in them.

    Returns the table with `COLUMN_predicted` added, an `Image`, or a `Raster` for quantities from clouds; or the
    summary when `output` is given. Features are made by the model's own recipe.
    """
    options = dict(locals())
    with Run.of(predict, locals()) as run:
        inputs = Inputs(run, crs, force_crs, encoding)
        if not isinstance(model, Model):
            inputs.paths.append(located(path := in_job_folder(model, f"model{MODEL_SUFFIX}")))
            model = Model.load(path)
        assert isinstance(model, ClassModel | QuantityModel | TreeModel)
        if probabilities and not isinstance(getattr(model, "classes", model), ClassModel):
            raise LandechoError("--probabilities goes with a model of classes. Leave it out.")
        has_features = model.recipe is None or set(model.features) & set(getattr(source, "columns", ()))
        kind = kind_of(source, frame_is_table=bool(has_features))
        if stands is not None and not (kind == "clouds" and isinstance(model, QuantityModel)):
            raise LandechoError("--stands goes with clouds and a model of quantities. Leave it out.")
        unused = {"rasters": FOR_CLOUDS, "clouds": FOR_RASTERS, "table": (*FOR_CLOUDS, *FOR_RASTERS)}[kind]
        refuse_unused(options, unused, "a table" if kind == "table" else kind)
        if kind == "table":
            return _for_rows(model, options, inputs)
        if isinstance(model, TreeModel):
            from landecho.jobs.tree_prediction import predict_trees

            return predict_trees(model, options, inputs, on_clouds=kind == "clouds")
        if kind == "clouds" and model.recipe is None:
            raise LandechoError(
                f"This model was trained on {'rasters' if model.image else 'a table'}, so it does not know how its "
                "features are made from points. Apply it to features like its own, or train on the clouds."
            )
        if kind == "clouds" and isinstance(model, QuantityModel):
            from landecho.jobs.quantities import predict_on_clouds

            return predict_on_clouds(model, options, inputs)
        if isinstance(model, QuantityModel):
            return _quantities_on_rasters(model, options, inputs)
        return _classes(model, options, inputs, on_clouds=kind == "clouds")


def _for_rows(model: Model, options: dict[str, Any], inputs: Inputs) -> Any:
    if options["zones"] is not None:
        raise LandechoError("--zones goes with clouds or rasters. A table's rows are predicted as they are.")
    table = inputs.table(one_table(options["source"]))
    draft, features = (
        stage_file(inputs, options["output"], options["overwrite"], raster=False),
        model.features_of(table),
    )
    columns = model.predicted_columns(
        features, describable(features, len(table)), probabilities=options["probabilities"]
    )
    facts = {}
    if isinstance(model, ClassModel):
        facts = unlike_the_samples(model, model.count_outside(np.array(list(features.values()))), "row", inputs.run)
    return deliver_table(table, columns, draft, inputs.run, facts)


def _quantities_on_rasters(model: QuantityModel, options: dict[str, Any], inputs: Inputs) -> Any:
    stack = filled(RasterOptions, options).pixels_for(model, model.features, options["source"], inputs).stack
    table = None if options["zones"] is None else inputs.table(options["zones"])
    draft, run = stage_file(inputs, options["output"], options["overwrite"], raster=table is None), inputs.run
    if table is None:
        return deliver_image((bands := FloatBands(model, stack)).windows(run), stack.grid, bands.layout, draft, run)
    from landecho.features.pixel_samples import zone_means
    from landecho.formats.marking import shape_marks

    place = {name: options[name] for name in ("radius", "x", "y")}
    means = zone_means(stack, shape_marks(table, None, stack, note=run.note, crs=inputs.crs, **place), run)
    return deliver_table(table, model.predicted_columns(means, describable(means, len(table))), draft, run, {})


def _classes(model: ClassModel, options: dict[str, Any], inputs: Inputs, *, on_clouds: bool) -> Any:
    scene, run, output = scene_to_map(model, options, inputs, on_clouds=on_clouds), inputs.run, options["output"]
    as_raster = options["zones"] is None if output is None else Path(output).suffix.lower() in RASTER_SUFFIXES
    if isinstance(scene, PixelScene):
        draft = stage_file(inputs, output, options["overwrite"], raster=True)
        if options["probabilities"]:
            bands = FloatBands(model, scene.stack)
            return deliver_image(bands.windows(run), scene.stack.grid, bands.layout, draft, run)
    else:
        from landecho.jobs.object_tables import deliver_objects, stage_objects

        if not as_raster:
            return deliver_objects(
                scene, model, stage_objects(scene, output, options["overwrite"]), options["probabilities"]
            )
        if options["probabilities"]:
            raise LandechoError("The probabilities of objects go in a table. Give -o a .gpkg file.")
        draft = stage_file(inputs, output, options["overwrite"], raster=True)
    facts = MapFacts(model, scene.stack, run)
    windows = (facts.counted(window, facts.noted(mapped)) for window, mapped in scene.mapped(model))
    return deliver_image(
        windows, scene.stack.grid, facts.layout, draft, run, lambda: scene.facts | facts.summary(scene.noun)
    )
