"""Metrics of cells or zones."""

from typing import Any

from landecho.cloud.custom_metrics import Custom, named_functions
from landecho.engine.run import Run
from landecho.errors import LandechoError
from landecho.features.options import Names
from landecho.features.recipe import Recipe
from landecho.formats.channels import ChannelsOption
from landecho.formats.paths import PathLike
from landecho.geo.frames import Frame
from landecho.geo.grid import Grid
from landecho.jobs.inputs import Inputs
from landecho.jobs.results import deliver_raster, deliver_table, stage_file


def metrics(
    clouds: Any,
    *,
    cell: float | None = None,
    zones: Any = None,
    radius: float | str | None = None,
    x: str | None = None,
    y: str | None = None,
    set: Names | None = "forest",
    channels: ChannelsOption = None,
    custom: Custom = None,
    floor: float | None = None,
    ceiling: float | None = None,
    returns: str | None = None,
    dtm: PathLike | None = None,
    normalized: bool = False,
    ground_classes: Any = None,
    drop_overlap: bool = False,
    denoise: bool = False,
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
) -> Any:
    """Compute metrics from raw clouds, for cells of `cell` metres or for each of the `zones`.

    Returns a `Raster` for cells and a data frame for zones, or the summary when `output` is given. `custom` adds
    functions of a zone's `ZonePoints`, each returning a number or a dict of numbers.
    """
    if (cell is None) == (zones is None):
        raise LandechoError("Give either --cell for a raster, or --zones for a table.")
    if zones is None and (radius is not None or x or y):
        raise LandechoError("--radius, --x and --y describe --zones. Leave them out for cells.")
    functions = named_functions(custom)
    recipe = Recipe.from_options(set, functions, floor, ceiling, returns, ground_classes, drop_overlap, denoise)
    recipe = recipe.with_channels(channels).with_calibration(calibrate)
    grid = None if cell is None else Grid(cell)
    with Run.of(metrics, locals()) as run:
        inputs = Inputs(run, crs, force_crs, encoding)
        table = None if grid else inputs.table(zones)
        survey = inputs.survey(clouds, table)
        source = inputs.source(survey, recipe, functions, dtm, normalized)
        draft = stage_file(inputs, output, overwrite, raster=grid is not None)
        if table is not None:
            placed = inputs.zones(table, survey, radius, x, y)
            return deliver_table(placed, source.zones(placed), draft, run, source.facts)

        from landecho.formats.rasters import Raster

        assert grid
        raster = Raster(
            source.cells(grid), Frame.anchored(grid.cell, survey.crs, survey.unit), fill=source.empty_values
        )
        return deliver_raster(raster, draft, run, source.facts)
