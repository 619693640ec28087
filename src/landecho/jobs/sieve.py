"""The sieve."""

from typing import Any

from landecho.engine.run import Run
from landecho.errors import LandechoError
from landecho.features.class_codes import class_layout, classes_in, known_code
from landecho.features.cleanup import LARGEST_SIEVE, sieve_windows
from landecho.features.option_numbers import whole_within
from landecho.features.options import names_in
from landecho.formats.class_maps import ClassMap
from landecho.formats.paths import PathLike
from landecho.jobs.inputs import Inputs
from landecho.jobs.results import deliver_image, stage_file


def sieve(
    map: Any,
    *,
    size: int,
    keep: Any = None,
    connectivity: int = 4,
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
    """Give each patch of fewer than `size` pixels the class of its largest neighbour, unless its class is in `keep`.

    With a `connectivity` of 8, pixels that meet at a corner belong to one patch. Returns an `Image`, or the summary
    when `output` is given.
    """
    size = whole_within(size, 1, LARGEST_SIEVE, "--size")
    if connectivity not in (4, 8):
        raise LandechoError(f"--connectivity must be 4 or 8, not {connectivity}.")
    with Run.of(sieve, locals()) as run:
        inputs = Inputs(run, crs, force_crs)
        class_map = ClassMap.of(stack := inputs.stack(map, None, nodata))
        draft = stage_file(inputs, output, overwrite, raster=True)
        layout = class_layout(class_map, classes_in(class_map, run), class_map.colours)
        kept = [known_code(name, layout.classes, "--keep") for name in names_in(keep)]
        if absent := [code for code in kept if code not in layout.classes]:
            run.note(f"--keep names the class {absent[0]}, which {stack.name} does not hold.")
        windows = sieve_windows(
            class_map, run, size=size, keep=kept, connectivity=connectivity, nodata=int(layout.nodata)
        )
        return deliver_image(windows, stack.grid, layout, draft, run)
