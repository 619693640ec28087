"""Clouds with the ground classified."""

from typing import Any

from landecho.engine.run import Run
from landecho.features.recipe import Recipe
from landecho.features.stages import FindGround
from landecho.formats.channels import ChannelsOption
from landecho.formats.paths import PathLike
from landecho.jobs.inputs import Inputs
from landecho.jobs.rewriting import rewrite


def ground(
    clouds: Any,
    *,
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
    """Put the ground in class 2, whatever the input called it. The filter adapts to density and slope by itself.

    Other points keep their class, except that a former 2 becomes 1. Returns the points as a data frame, or with
    `output` writes a file in that folder for each input file and returns the summary. All `channels` serve together.
    """
    with Run.of(ground, locals()) as run:
        inputs = Inputs(run, crs, force_crs)
        source = inputs.source(inputs.survey(clouds), Recipe(denoise=denoise), {}, None, normalized=True)
        done = rewrite(clouds, inputs, source, "classification", [FindGround()], output, overwrite)
        return done.deliver({"ground": done.counts["found_ground"]})
