"""Clouds whose Z is the height above the ground."""

from typing import Any

from landecho.engine.run import Run
from landecho.errors import counted
from landecho.features.channel_fields import ChannelFields
from landecho.features.recipe import Recipe
from landecho.formats.channels import ChannelsOption
from landecho.formats.paths import PathLike
from landecho.jobs.inputs import Inputs
from landecho.jobs.rewriting import rewrite


def normalize(
    clouds: Any,
    *,
    channels: ChannelsOption = None,
    fuse: str | None = None,
    within: float | None = None,
    cell: float | None = None,
    dtm: PathLike | None = None,
    ground_classes: Any = None,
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
    """Replace each point's Z by its height above the ground, in the cloud's own unit.

    With `channels`, each point also gets every channel's intensity and their indices: from the `nearest` point
    `within` some metres, or with `fuse="bilinear"` from rasters with cells of `cell` metres.

    With `output`, writes a file in that folder for each input file and returns the summary. Without it, returns the
    points as a data frame, in which `z` is NaN where there is no ground to measure from.
    """
    recipe = Recipe.for_points(ground_classes=ground_classes, denoise=denoise).with_channels(channels)
    with Run.of(normalize, locals()) as run:
        inputs = Inputs(run, crs, force_crs)
        source = inputs.source(inputs.survey(clouds), recipe, {}, dtm, normalized=False)
        added = ChannelFields.from_options(source.recipe.channels, fuse, within, cell)
        done = rewrite(clouds, inputs, source, "height", [], output, overwrite, added)
        if incomplete := done.counts["incomplete"]:
            run.note(
                f"Some channel has no return near {counted(incomplete, 'point')}, and is NaN there. "
                f"A larger {'--cell' if fuse == 'bilinear' else '--within'} reaches farther."
            )
        if missing := done.counts["no_height"]:
            fate = "are NaN" if output is None else "are kept, with Z 0 and the withheld flag"
            run.note(source.heights.explain_missing(missing, fate))
        return done.deliver({"no_height": missing} | ({"fields": [each.name for each in added.extra]} if added else {}))
