"""Clouds whose Z is the height above the ground."""

from typing import Any

from landecho.engine.run import Run
from landecho.features.recipe import Recipe
from landecho.formats.paths import PathLike
from landecho.jobs.inputs import Inputs
from landecho.jobs.rewriting import rewrite


def normalize(
    clouds: Any,
    *,
    dtm: PathLike | None = None,
    ground_classes: Any = None,
    denoise: bool = False,
    crs: Any = None,
    force_crs: Any = None,
    output: PathLike | None = None,
    overwrite: bool = False,
    workers: int | None = None,
    memory: str | float | None = None,
    quiet: bool = False,
) -> Any:
    """Replace each point's Z by its height above the ground, in the cloud's own unit.

    With `output`, writes a file in that folder for each input file and returns the summary. Without it, returns the
    points as a data frame, in which `z` is NaN where there is no ground to measure from.
    """
    recipe = Recipe.for_points(ground_classes=ground_classes, denoise=denoise)
    with Run(workers=workers, memory=memory, quiet=quiet) as run:
        inputs = Inputs(run, crs, force_crs)
        source = inputs.source(inputs.survey(clouds), recipe, {}, dtm, normalized=False)
        done = rewrite(clouds, inputs, source, "height", [], output, overwrite)
        if missing := done.counts["no_height"]:
            fate = "are NaN" if output is None else "are kept, with Z 0 and the withheld flag"
            run.note(source.heights.explain_missing(missing, fate))
        return done.deliver({"no_height": missing})
