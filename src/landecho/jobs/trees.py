"""From clouds, and perhaps field trees, to a list of trees and its report."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from landecho.engine.run import Run
from landecho.errors import LandechoError, counted, listing
from landecho.features.measure import COVERED
from landecho.features.options import Names
from landecho.features.source import WHOLE
from landecho.features.tree_ids import CROWNS, TOPS, TreeIds
from landecho.forest.tree_stands import TreeStands
from landecho.formats.channels import ChannelsOption
from landecho.formats.paths import PathLike
from landecho.formats.zone_tables import PlacedZones
from landecho.geo.rows import Rows
from landecho.jobs.field_trees import Matches
from landecho.jobs.inputs import Inputs
from landecho.jobs.results import Summary, closing_with_report, stage_folder, write_report
from landecho.jobs.rewriting import cloud_names, write_into
from landecho.jobs.tree_layers import TreeLayers
from landecho.jobs.tree_scene import TreeScene
from landecho.model.file import write_model
from landecho.model.tree_model import TreeModel
from landecho.report.findings import tree_findings

if TYPE_CHECKING:
    import pandas as pd

    from landecho.jobs.tree_learning import Learned
    from landecho.learn.classes.methods import Parameters

_TREES, _MODEL, _POINTS, _TABLES = "trees.gpkg", "model.landecho", "points", ("field-trees.csv", "stands.gpkg")
_COLUMNS = ("label", "target", "group", "height_column", "x", "y")
_FOR_WRITING = ("landecho.formats.layers", "landecho.report.trees")


@dataclass(frozen=True, repr=False)
class Trees:
    """`tops` and `crowns` are None where they were written to a folder, as they can be very large."""

    summary: Summary
    model: TreeModel | None
    tops: "pd.DataFrame | None"
    crowns: "pd.DataFrame | None"
    field_trees: "pd.DataFrame | None"
    stands: "pd.DataFrame | None"

    def __repr__(self) -> str:
        return "\n".join([*self.summary["findings"], *([repr(self.model)] if self.model else [])])


def trees(
    clouds: Any,
    *,
    samples: Any = None,
    label: str | None = None,
    target: Names | None = None,
    stands: Any = None,
    write_points: bool = False,
    min_height: float = 2.0,
    height_column: str | None = None,
    x: str | None = None,
    y: str | None = None,
    method: str = "auto",
    parameters: "Parameters" = None,
    balance: bool | None = None,
    use: Names | None = None,
    skip: Names | None = None,
    select: int | str | None = None,
    ranking: str = "information-gain",
    group: str | None = None,
    folds: int = 5,
    blocks: float | None = None,
    seed: int = 0,
    channels: ChannelsOption = None,
    set: Names | None = None,
    floor: float | None = None,
    ceiling: float | None = None,
    returns: str | None = None,
    dtm: PathLike | None = None,
    normalized: bool = False,
    ground_classes: Any = None,
    drop_overlap: bool = False,
    denoise: bool = True,
    calibrate: bool = False,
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
) -> Trees:
    """Find the tops and crowns of trees, and measure each.

    Field trees in `samples` score the detection, and teach a model of their `label` and `target`s, which is applied to
    all trees. With `output`, the results and a report are written to that folder.
    """
    options = dict(locals())
    if samples is None and (given := next(filter(options.get, _COLUMNS), None)):
        raise LandechoError(f"--{given.replace('_', '-')} names a column of field trees. Give those with --samples.")
    if write_points and output is None:
        raise LandechoError("--write-points needs an output folder.")
    with Run.of(trees, locals()) as run:
        inputs = Inputs(run, crs, force_crs, encoding)
        field_table, stand_table = (None if each is None else inputs.table(each) for each in (samples, stands))
        scene = TreeScene.opened(clouds, field_table, options, inputs)
        source, learning = scene.clouds, None
        placed = None if stand_table is None else inputs.stands(stand_table, source.survey)
        if label or target:
            from landecho.jobs.tree_learning import TreeLearning

            learning = TreeLearning.opened(scene, options)
        ids = TreeIds(Path(_TREES), source.heights, source.survey.unit)
        points = [_POINTS / name for name in cloud_names(source.survey, ids if write_points else None)]
        folder = stage_folder(inputs, output, overwrite, [_TREES, _MODEL, *_TABLES, *points])

        with run.importing(_FOR_WRITING if folder else ()):
            found = scene.trees
        matches, learned = scene.matches if scene.field else None, learning.fit() if learning else None
        model, frames = learned.model if learned else None, {}
        layers = TreeLayers(found, source, model, TreeStands(placed.shapes) if placed else None)
        if folder:
            layers.write(folder / _TREES)
        else:
            frames = layers.frames()
        summary = (model.summary if model else {}) | layers.facts()
        summary |= ({"detection": matches.scores} if matches else {}) | (
            {"stands": len(placed.table)} if placed else {}
        )
        tables = matches and _field_table(matches, learned, run), placed and _stand_table(placed, layers, run)
        if folder and write_points:
            # Noise that the job found is not marked in the user's clouds, and their intensity stays as it is.
            plain = replace(source, recipe=replace(source.recipe, denoise=False), counts=Counter(), correction=None)
            write_into(folder / _POINTS, inputs, plain, None, [], replace(ids, path=folder / _TREES))
        summary |= {"findings": tree_findings(summary)} | closing_with_report(run)
        if folder:
            from landecho.jobs.table_results import write_tables

            write_tables(folder, _TABLES, tables)
            if model:
                write_model(model, folder / _MODEL)
            write_report(folder, _page(summary, scene, layers, learned, placed), summary)
        return Trees(summary, model, frames.get(TOPS), frames.get(CROWNS), *tables)


def _field_table(matches: Matches, learned: "Learned | None", run: Run) -> "pd.DataFrame":
    import pandas as pd

    table = matches.field.table
    columns = {"matched_tree_id": pd.arrays.IntegerArray(matches.ids, ~matches.found)}
    columns |= {"matched_height": matches.features["height"]} | (learned.held_out(len(table)) if learned else {})
    return table.extended(columns, run.note)


def _stand_table(stands: PlacedZones, layers: TreeLayers, run: Run) -> "pd.DataFrame":
    assert layers.stands
    columns, table = layers.stands.columns(), stands.spatial_table
    if len(partial := np.flatnonzero(stands.has_geometry & (columns[COVERED] < WHOLE))):
        run.note(
            f"The scan does not wholly cover {counted(len(partial), 'stand')} of {table.name}: "
            f"{listing(table.labels(partial))}. Their figures are those of the share in `{COVERED}`."
        )
    return table.extended(columns, run.note)


def _page(
    summary: Summary, scene: TreeScene, layers: TreeLayers, learned: "Learned | None", stands: PlacedZones | None
) -> str:
    from landecho.report.tree_maps import FieldView
    from landecho.report.trees import trees_page

    field, settings = None, scene.settings
    if scene.field:
        matches = scene.matches
        field = FieldView(
            scene.field.shapes, scene.field.heights, matches.tops, matches.features["height"], matches.plots
        )
        settings |= {"Field trees": Path(scene.field.table.name).name, "Seed": learned and str(scene.options["seed"])}
    stand_rows = (stands.table.identifiers()[1], layers.stands.columns()) if stands and layers.stands else None
    shown, unit, trained = (
        Rows.join(layers.shown),
        scene.clouds.survey.unit,
        (None, None) if learned is None else (learned.classes, learned.quantities),
    )
    return trees_page(summary, scene.trees, shown, unit, field, *trained, stand_rows, settings)
