"""The area-based forest inventory: from clouds and field plots to a map, a stand table and a report."""

import json
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from landecho.cloud.custom_metrics import Custom, named_functions
from landecho.engine.run import Run
from landecho.errors import counted, listing
from landecho.features.measure import COVERED
from landecho.features.options import Names
from landecho.features.recipe import Recipe
from landecho.features.source import WHOLE, Source
from landecho.forest.stands import residual_correlation, stand_estimates
from landecho.formats.channels import ChannelsOption
from landecho.formats.outputs import Output
from landecho.formats.paths import PathLike, located
from landecho.formats.rasters import Raster
from landecho.formats.tables import write_table
from landecho.formats.zone_tables import PlacedZones
from landecho.geo.grid import Grid
from landecho.geo.overlap import overlaps
from landecho.geo.rows import Columns
from landecho.jobs.fitting import Fitting
from landecho.jobs.inputs import Inputs
from landecho.jobs.mapping import Mapped, map_cells
from landecho.jobs.results import Summary, closing
from landecho.learn.quantities import Training
from landecho.learn.regression import Regression
from landecho.model.file import write_model
from landecho.model.quantity_model import QuantityModel

INVENTORY_FILES = ("plots.csv", "map.tif", "stands.gpkg", "model.landecho", "report.html", "summary.json")


@dataclass(frozen=True, repr=False)
class Inventory:
    """What the output folder holds, as objects. `stands` is None when none were given."""

    summary: Summary
    model: QuantityModel
    plots: pd.DataFrame
    map: Raster
    stands: pd.DataFrame | None

    def __repr__(self) -> str:
        stands = "" if self.stands is None else f"\n{counted(len(self.stands), 'stand')}"
        return f"{self.model!r}\n{self.summary['validation']}\n{self.map!r}{stands}"


def inventory(
    clouds: Any,
    *,
    plots: Any,
    target: Names,
    radius: float | str | None = None,
    x: str | None = None,
    y: str | None = None,
    stands: Any = None,
    survey: Any = None,
    cell: float | None = None,
    group: str | None = None,
    per_hectare: Names | None = None,
    method: str = "regression",
    use: Names | None = None,
    skip: Names | None = None,
    max_predictors: int = 3,
    criterion: str = "bic",
    transform: str = "auto",
    seed: int = 0,
    set: Names | None = "forest,variation",
    channels: ChannelsOption = None,
    custom: Custom = None,
    floor: float | None = None,
    ceiling: float | None = None,
    returns: str | None = None,
    dtm: PathLike | None = None,
    normalized: bool = False,
    ground_classes: Any = None,
    drop_overlap: bool = False,
    denoise: bool = True,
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
) -> Inventory:
    """Model each `target` on the `plots`, map it, and average the map into `stands`.

    `survey` names the clouds to map where they differ from those under the plots. With `output`, the results and a
    report are also written to that folder.
    """
    regression = Regression.from_options(method, max_predictors, criterion, transform)
    fitting = Fitting.from_options(target, group, use, skip, regression, seed, per_hectare)
    functions = named_functions(custom)
    recipe = Recipe.from_options(set, functions, floor, ceiling, returns, ground_classes, drop_overlap, denoise)
    recipe = recipe.with_channels(channels)
    with Run.of(inventory, locals()) as run:
        inputs = Inputs(run, crs, force_crs, encoding)
        plot_table, stand_table = inputs.table(plots), None if stands is None else inputs.table(stands)
        under_plots = inputs.source(inputs.survey(clouds, plot_table), recipe, functions, dtm, normalized)
        to_map = under_plots
        if survey is not None:
            to_be_mapped = inputs.survey(survey, stand_table, under_plots.survey.crs)
            to_map = inputs.source(to_be_mapped, under_plots.recipe, functions, dtm, normalized)
        plot_zones = inputs.zones(plot_table, under_plots.survey, radius, x, y)
        stand_zones = None if stand_table is None else inputs.stands(stand_table, to_map.survey)
        folder = None if output is None else run.stage(_output(Path(output), stands is not None, overwrite, inputs))

        training, features = fitting.on_clouds(under_plots, plot_zones, cell)
        for name, validated in training.targets.items():
            features[f"{name}_predicted"] = np.full(len(plot_table), np.nan)
            features[f"{name}_predicted"][validated.rows] = validated.held_out
        centres = plot_zones.shapes.centres(np.arange(len(plot_table)))
        correlations = {name: residual_correlation(each, centres) for name, each in training.targets.items()}
        mapped, estimates = _map(to_map, training, stand_zones, correlations)
        plot_frame = plot_table.extended(features, run.note)
        stand_frame = stand_zones.spatial_table.extended(estimates, run.note) if stand_zones else None

        facts = {
            "cell": mapped.raster.cell,
            "crs": to_map.facts["crs"],
            "stands": stand_zones and len(stand_zones.table),
        }
        summary = training.model.summary | facts | mapped.facts | {"within_stand_correlation": correlations}
        summary |= closing(run) | {"report": run.output and str(run.output / "report.html")}
        result = Inventory(summary, replace(training.model, summary=summary), plot_frame, mapped.raster, stand_frame)
        if folder:
            from landecho.report.inventory import inventory_page

            settings = {
                "Clouds under the plots": listing(path.name for path in under_plots.survey.paths),
                "Clouds mapped": listing(path.name for path in to_map.survey.paths),
                "Plots": Path(plot_table.name).name,
                "Stands": stand_table and Path(stand_table.name).name,
                "Heights": "Z as given" if normalized else located(dtm).name if dtm else "TIN of the ground points",
            }
            page = inventory_page(summary, training, fitting.method, mapped.raster, stand_zones, estimates, settings)
            _write(result, page, folder)
        return result


def _output(folder: Path, with_stands: bool, overwrite: bool, inputs: Inputs) -> Output:
    """A stands.gpkg that neither this run nor the last one wrote is the user's."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        with_stands = with_stands or bool(json.loads((folder / "summary.json").read_bytes())["stands"])
    names = [name for name in INVENTORY_FILES if with_stands or name != "stands.gpkg"]
    return Output.folder(folder, names, overwrite=overwrite, inputs=inputs.paths)


def _map(
    source: Source, training: Training, stands: PlacedZones | None, correlations: dict[str, float]
) -> tuple[Mapped, Columns]:
    assert training.model.recipe and training.model.recipe.cell
    grid = Grid(training.model.recipe.cell)
    if stands is None:
        return map_cells(source, training.model, grid), {}
    shared = overlaps(stands.shapes.geometries, grid)
    mapped = map_cells(source, training.model, grid, np.unique(shared.cells))
    areas = np.nan_to_num(stands.shapes.areas(np.arange(len(stands.table))))
    estimates = stand_estimates(areas, shared, grid.cell, mapped.features, mapped.predictions, training, correlations)
    if len(partial := np.flatnonzero((estimates[COVERED] < WHOLE) & stands.has_geometry)):
        source.run.note(
            f"The scan misses part of {counted(len(partial), 'stand')}: {listing(stands.table.labels(partial))}. "
            f"Their values hold for the share in `{COVERED}`."
        )
    return mapped, estimates


def _write(result: Inventory, page: str, folder: Path) -> None:
    write_table(result.plots, folder / "plots.csv")
    result.map.write(folder / "map.tif")
    if result.stands is not None:
        write_table(result.stands, folder / "stands.gpkg")
    write_model(result.model, folder / "model.landecho")
    (folder / "report.html").write_text(page, "utf-8")
    (folder / "summary.json").write_text(json.dumps(result.summary, indent=2, allow_nan=False) + "\n", "utf-8")
