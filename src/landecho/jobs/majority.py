"""The majority filter."""

from typing import Any

from landecho.engine.run import Run
from landecho.features.class_codes import class_layout, classes_in
from landecho.features.cleanup import WIDEST_MAJORITY, majority_windows
from landecho.features.option_numbers import odd_window
from landecho.formats.class_maps import ClassMap
from landecho.formats.paths import PathLike
from landecho.jobs.inputs import Inputs
from landecho.jobs.results import deliver_image, stage_file


def majority(
    map: Any,
    *,
    window: int = 3,
    nodata: float | None = None,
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
    """Give each pixel the commonest class in the `window` by `window` pixels around it. A tie keeps its own.

    Returns an `Image`, or the summary when `output` is given.
    """
    window = odd_window(window, WIDEST_MAJORITY)
    with Run.of(majority, locals()) as run:
        inputs = Inputs(run, crs, force_crs)
        class_map = ClassMap.of(stack := inputs.stack(map, None, nodata))
        draft = stage_file(inputs, output, overwrite, raster=True)
        layout = class_layout(class_map, classes_in(class_map, run), class_map.colours)
        windows = majority_windows(class_map, run, window=window, nodata=int(layout.nodata))
        return deliver_image(windows, stack.grid, layout, draft, run)
