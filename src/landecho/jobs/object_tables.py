"""Classified objects as a table: the user's zones with new columns, or segments as polygons."""

from pathlib import Path
from typing import Any

import numpy as np

from landecho.features.polygons import patch_polygons
from landecho.formats.outputs import Output
from landecho.formats.paths import PathLike
from landecho.formats.styles import style_layers
from landecho.geo.rows import Columns
from landecho.jobs.class_mapping import unlike_the_samples
from landecho.jobs.object_scene import ObjectScene
from landecho.jobs.polygon_results import POLYGON_SUFFIXES, deliver_polygons
from landecho.jobs.results import deliver_table, stage_file
from landecho.model.class_model import ClassModel


def stage_objects(scene: ObjectScene, output: PathLike | None, overwrite: bool) -> Path | None:
    if scene.zoning or output is None:
        return stage_file(scene.inputs, output, overwrite, raster=False)
    suffixes = (".tif", *POLYGON_SUFFIXES)
    return scene.inputs.run.stage(Output.file(output, suffixes, overwrite=overwrite, inputs=scene.inputs.paths))


def deliver_objects(scene: ObjectScene, model: ClassModel, draft: Path | None, probabilities: bool = False) -> Any:
    delivered = _unstyled(scene, model, draft, probabilities)
    style_layers(draft, f"{model.legend.label}_predicted", model.map_classes)
    return delivered


def _unstyled(scene: ObjectScene, model: ClassModel, draft: Path | None, probabilities: bool) -> Any:
    run, (decisions, outside) = scene.inputs.run, scene.decisions(model)
    columns = model.decided_columns(*decisions) | (_probabilities(scene, model) if probabilities else {})
    facts = scene.facts | unlike_the_samples(model, outside, scene.noun, run)
    if scene.zoning:
        return deliver_table(scene.zone_table(), columns, draft, run, facts)
    batches = (
        (
            polygons,
            {"segment": polygons.values} | {name: column[polygons.values - 1] for name, column in columns.items()},
        )
        for polygons in patch_polygons(scene.objects.read, scene.stack, run)
    )
    return deliver_polygons(batches, scene.stack.grid, draft, run, facts)


def _probabilities(scene: ObjectScene, model: ClassModel) -> Columns:
    shares = np.full((len(model.legend.names), scene.objects.count), np.nan)
    for rows, values in scene.features.batches(model.features, scene.cells > 0):
        shares[:, rows] = model.classifier.probabilities(values)
    return dict(zip(model.probability_names, shares.round(6), strict=True))
