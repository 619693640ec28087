"""Clouds with isolated points classified as noise."""

from typing import Any

from landecho.engine.run import Run
from landecho.features.recipe import Recipe
from landecho.formats.channels import ChannelsOption
from landecho.formats.paths import PathLike
from landecho.jobs.inputs import Inputs
from landecho.jobs.rewriting import rewrite


def denoise(
    clouds: Any,
    *,
    channels: ChannelsOption = None,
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
    """Put isolated points in class 7 (low) or 18 (high). No point is removed.

    Returns the points as a data frame, or with `output` writes a file in that folder for each input file and returns
    the summary. All `channels` serve together.
    """
    with Run.of(denoise, locals()) as run:
        inputs = Inputs(run, crs, force_crs)
        source = inputs.source(inputs.survey(clouds), Recipe(denoise=True), {}, None, normalized=True)
        done = rewrite(clouds, inputs, source, "classification", [], output, overwrite)
        return done.deliver({kind: done.counts[kind] for kind in ("low_noise", "high_noise")})
