"""Rasters from clouds: terrain, surface, canopy and any attribute, on the map or on a wall."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from landecho.engine.limits import require_raster
from landecho.engine.run import Run
from landecho.errors import LandechoError, counted
from landecho.features.binning import Binning
from landecho.features.false_colour import FalseColour
from landecho.features.layers import COUNT, FALSE_COLOUR, LENGTHS, layers_named
from landecho.features.options import Names, names_in, one_of
from landecho.features.recipe import Recipe
from landecho.features.sampling import sample_points
from landecho.features.source import with_channels
from landecho.features.surfaces import finish_layers
from landecho.formats.channels import ChannelsOption
from landecho.formats.paths import PathLike, located
from landecho.formats.raster_files import RasterGrid, read_grid
from landecho.formats.rasters import Raster
from landecho.formats.survey import Survey
from landecho.geo.boxes import BoxIndex
from landecho.geo.frames import Frame
from landecho.geo.lattice import TICKS, Box
from landecho.geo.planes import fit_plane, upright_plane
from landecho.geo.rows import Rows
from landecho.jobs.inputs import Inputs
from landecho.jobs.results import deliver_raster, stage_file

_SMALLEST_CELL, _LARGEST_CELL = 0.001, 250  # metres


def rasterize(
    clouds: Any,
    *,
    layers: Names,
    cell: float | None = None,
    like: Raster | PathLike | None = None,
    plane: str | None = None,
    max_depth: float | None = None,
    channels: ChannelsOption = None,
    returns: str | None = None,
    dtm: PathLike | None = None,
    normalized: bool = False,
    ground_classes: Any = None,
    drop_overlap: bool = False,
    denoise: bool = False,
    calibrate: bool = False,
    crs: Any = None,
    force_crs: Any = None,
    output: PathLike | None = None,
    overwrite: bool = False,
    workers: int | None = None,
    memory: str | float | None = None,
    scheduler: Any = None,
    skip_damaged: bool = False,
    quiet: bool = False,
) -> Any:
    """Make a band for each of `layers`, in cells of `cell` metres or on the grid of the raster `like`.

    Layers are `dtm`, `dsm`, `chm`, `density`, `colour`, `depth`, and any attribute such as `intensity`, which can have
    `min_`, `max_` or `mean_` in front. With `channels`, intensity and density have a band for each, and there are also
    `ndfi` and `false_colour`. Returns a `Raster`, or the summary when `output` is given.
    """
    if cell is None and like is None:
        raise LandechoError("Give --cell for the cell size, or --like for another raster's grid.")
    plane = plane and one_of(plane, ["xy", "xz", "yz", "fit"], "--plane")
    recipe = Recipe.for_points(returns, ground_classes, drop_overlap, denoise)
    recipe = recipe.with_channels(channels).with_calibration(calibrate)
    with Run.of(rasterize, locals()) as run:
        inputs = Inputs(run, crs, force_crs)
        template = None if like is None else read_grid(like)
        inputs.paths += [] if like is None or isinstance(like, Raster) else [located(like)]
        survey = inputs.survey(clouds, guess=template and template.crs)
        survey, recipe = with_channels(survey, recipe, run)
        on_plane = plane not in (None, "xy") or bool(template and template.plane)
        chosen = layers_named(names_in(layers), survey, recipe.channels, on_plane=on_plane)
        if normalized and any(layer.quantity == "ground" for layer in chosen):
            raise LandechoError("--normalized says that Z is already height, so the dtm would be 0. Leave one out.")
        on_terrain = any(layer.quantity in ("ground", "height") for layer in chosen)
        source = inputs.source(survey, recipe, {}, dtm if on_terrain else None, normalized or not on_terrain)
        draft = stage_file(inputs, output, overwrite, raster=True)
        frame = _frame(survey, cell, template, plane, run)
        if frame.size is None and frame.plane is None:
            require_raster(survey, frame.cell, as_file=draft is not None)

        binning = Binning(chosen, frame, recipe, source.heights, _depths(frame, max_depth))
        blocks, counts = source.sweep(binning, "Points", _area(frame))
        if counts["out_of_view"]:
            reason = "behind the scanner" if max_depth is None else "beyond --max-depth"
            run.note(f"Left out {counted(counts['out_of_view'], 'point')} {reason}.")
        source.note_left_out(counts)
        windows: Iterable[Rows] = finish_layers(blocks, chosen, frame.cell, run)
        if not any(len(rows.ids) for rows in windows):
            raise LandechoError(
                f"No usable point of {survey.name} ({survey.box.describe(survey.unit)}) falls in the raster. "
                "Check --like, --returns and the CRS of the inputs."
            )
        in_metres = [layer.name for layer in chosen if layer.quantity in LENGTHS]
        if any(layer.name in FALSE_COLOUR and layer.channels for layer in chosen):
            windows = FalseColour(windows)
        densities = {layer.name: 0.0 for layer in chosen if layer.quantity == COUNT}
        raster = Raster(windows, frame, fill=densities, in_metres=in_metres)
        return deliver_raster(raster, draft, run, source.facts | {"plane": frame.plane and frame.plane._asdict()})


def _frame(survey: Survey, cell: float | None, template: RasterGrid | None, plane: str | None, run: Run) -> Frame:
    chosen = template.plane if template else None
    if chosen is None and plane == "fit":
        chosen = fit_plane(sample_points(survey, run))
    elif chosen is None and plane in ("xz", "yz"):
        chosen = upright_plane(plane, np.reshape(survey.box, (2, 2)).mean(axis=0) / TICKS)
    crs, unit = (None, 1.0) if chosen else (survey.crs, survey.unit)
    if template is None:
        frame = Frame.anchored(float(cell or 0), crs, unit)
    elif template.crs and template.crs.is_geographic and crs is None:
        raise LandechoError(
            "The raster of --like is in degrees, and the clouds have no CRS to convert from. Give --crs."
        )
    else:
        frame = Frame.like(template.transform, template.shape, template.crs, crs, unit)
        if cell is not None and not np.isclose(cell, frame.cell, rtol=1e-4):
            raise LandechoError(f"--like has cells of {frame.cell:g} m, and --cell says {cell:g}. Leave out --cell.")
    if not _SMALLEST_CELL <= frame.cell <= _LARGEST_CELL:
        raise LandechoError(f"Cells must be from {_SMALLEST_CELL} to {_LARGEST_CELL} metres, not {frame.cell:g}.")
    if chosen is None and np.abs(survey.box).max() / TICKS / frame.cell >= 2**31 and template is None:
        raise LandechoError(f"Cells of {frame.cell:g} m are too small for coordinates this large. Use a larger --cell.")
    return frame.on_plane(chosen, survey.files[0].level) if chosen else frame


def _depths(frame: Frame, max_depth: float | None) -> tuple[float, float] | None:
    if max_depth is None:
        return (-frame.plane.standoff, np.inf) if frame.plane and frame.plane.standoff else None
    if frame.plane is None or not max_depth > 0:
        raise LandechoError("--max-depth is a distance above 0 from the plane of --plane xz, yz or fit.")
    return -max_depth, max_depth


def _area(frame: Frame) -> BoxIndex | None:
    """The part of the map under a fixed grid, so that files elsewhere need not be read."""
    if frame.size is None or frame.plane:
        return None
    columns, rows = np.meshgrid(*(np.linspace(-1, length, 9) for length in frame.size))
    x, y = frame.centres(columns.ravel(), rows.ravel())
    return BoxIndex([Box(x.min(), y.min(), x.max(), y.max())])
