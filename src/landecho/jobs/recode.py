"""New classes for old ones."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from landecho.engine.run import Run
from landecho.engine.windows import sweep_windows
from landecho.features.class_codes import class_layout, classes_in, codes_from_one
from landecho.features.recoding import read_recoding
from landecho.formats.class_maps import ClassMap
from landecho.formats.labels import MOST_CODE
from landecho.formats.paths import PathLike
from landecho.geo.windows import Window
from landecho.jobs.inputs import Inputs
from landecho.jobs.results import deliver_image, stage_file


def recode(
    map: Any,
    *,
    table: Any,
    encoding: str | None = None,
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
    """Rename, merge or drop classes by a `table` with the columns `from` and `to`, or by a dict from old to new.

    Both may be codes or names. Returns an `Image`, or the summary when `output` is given.
    """
    if isinstance(table, Mapping) and all(np.ndim(new) == 0 for new in table.values()):
        table = {"from": [str(old) for old in table], "to": ["" if new is None else str(new) for new in table.values()]}
    with Run.of(recode, locals()) as run:
        inputs = Inputs(run, crs, force_crs, encoding)
        class_map, rows = ClassMap.of(stack := inputs.stack(map, None, nodata)), inputs.table(table)
        draft = stage_file(inputs, output, overwrite, raster=True)
        recoding = read_recoding(rows, classes_in(class_map, run), class_map.colours, run.note)
        layout = class_layout(class_map, recoding.classes, recoding.colours)
        lookup = np.full(MOST_CODE + 2, layout.nodata, layout.dtype)
        for old, new in recoding.codes.items():
            if new is not None and 0 < old + class_map.zero_is_class < len(lookup):
                lookup[old + class_map.zero_is_class] = new
        windows = sweep_windows(run, partial(_recoded, class_map, lookup), stack.windows(8), "Recoding")
        return deliver_image(
            windows, stack.grid, layout, draft, run, lambda: {"classes": list(layout.classes.values())}
        )


def _recoded(class_map: ClassMap, lookup: np.ndarray, window: Window) -> np.ndarray:
    return lookup[codes_from_one(class_map, window)]
