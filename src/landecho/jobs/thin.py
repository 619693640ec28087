"""Clouds thinned to an even spacing."""

from typing import Any

from landecho.engine.run import Run
from landecho.errors import LandechoError, counted
from landecho.features.recipe import Recipe
from landecho.features.stages import Thin
from landecho.formats.channels import ChannelsOption
from landecho.formats.paths import PathLike
from landecho.geo.lattice import TICKS
from landecho.jobs.inputs import Inputs
from landecho.jobs.rewriting import rewrite

_LEAST_SPACING, _MOST_SPACING = 0.0001, 25  # metres


def thin(
    clouds: Any,
    *,
    spacing: float,
    dimensions: int = 3,
    channels: ChannelsOption = None,
    denoise: bool = False,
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
    """Keep points that are at least `spacing` metres apart, in space or, with `dimensions=2`, seen from above.

    Every other point has a kept one within that distance, or is noise or withheld. Each of the `channels` is thinned
    by itself. Returns the kept points as a data frame, or with `output` writes a file in that folder for each input
    file and returns the summary.
    """
    if not _LEAST_SPACING <= spacing <= _MOST_SPACING:
        raise LandechoError(f"--spacing must be from {_LEAST_SPACING} to {_MOST_SPACING} metres, not {spacing:g}.")
    if dimensions not in (2, 3):
        raise LandechoError(f"--dimensions must be 2 or 3, not {dimensions}.")
    recipe = Recipe(denoise=denoise).with_channels(channels)
    with Run.of(thin, locals()) as run:
        inputs = Inputs(run, crs, force_crs)
        source = inputs.source(inputs.survey(clouds), recipe, {}, None, normalized=True)
        done = rewrite(
            clouds, inputs, source, "withheld", [Thin(round(spacing * TICKS), dimensions == 2)], output, overwrite
        )
        if done.counts["unusable"]:
            run.note(f"Dropped {counted(done.counts['unusable'], 'point')} of noise or with the withheld flag.")
        return done.deliver({"kept": done.counts["kept"]})
