"""Polygons from a class map."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from landecho.engine.run import Run
from landecho.features.class_codes import classes_in, codes_from_one
from landecho.features.option_numbers import number_within
from landecho.features.polygons import patch_polygons
from landecho.formats.class_maps import ClassMap
from landecho.formats.outputs import Output
from landecho.formats.paths import PathLike
from landecho.formats.stack import Stack
from landecho.formats.styles import style_layers
from landecho.geo.pixel_sizes import pixel_hectares
from landecho.geo.windows import Window
from landecho.jobs.inputs import Inputs
from landecho.jobs.polygon_results import POLYGON_SUFFIXES, Batch, deliver_polygons

_STAIRS = 1.5  # a tolerance in pixels that removes their steps and little else


def vectorize(
    map: Any,
    *,
    simplify: float | bool = False,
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
    """Draw a polygon around each patch of one class, or around each segment, with no gaps or overlaps.

    `simplify` is a tolerance in metres for the shared borders, or True to remove just the pixels' steps. Returns a
    GeoDataFrame, or the summary when `output` is given.
    """
    number_within(simplify, 0, np.inf, "--simplify")
    with Run.of(vectorize, locals()) as run:
        inputs = Inputs(run, crs, force_crs)
        class_map = ClassMap.of(stack := inputs.stack(map, None, nodata))
        draft = (
            None
            if output is None
            else run.stage(Output.file(output, POLYGON_SUFFIXES, overwrite=overwrite, inputs=inputs.paths))
        )
        pixel = 100 * np.sqrt(pixel_hectares(stack.grid.transform, stack.grid.crs, range(stack.grid.shape[0])).mean())
        tolerance = _STAIRS if simplify is True else simplify / pixel
        if stack.names == ("segment",):
            return deliver_polygons(_segments(stack, run, tolerance), stack.grid, draft, run, {})
        classes = classes_in(class_map, run)
        delivered = deliver_polygons(_classes(class_map, classes, run, tolerance), stack.grid, draft, run, {})
        style_layers(draft, "class", classes, class_map.colours)
        return delivered


def _classes(class_map: ClassMap, classes: dict[int, str], run: Run, tolerance: float) -> Iterator[Batch]:
    names = np.array([classes.get(code) for code in range(max(classes) + 1)], object)
    for polygons in patch_polygons(partial(codes_from_one, class_map), class_map.stack, run, tolerance):
        codes = polygons.values - class_map.zero_is_class
        yield polygons, {"code": codes, "class": names[codes]}


def _segments(stack: Stack, run: Run, tolerance: float) -> Iterator[Batch]:
    for polygons in patch_polygons(partial(_ids, stack), stack, run, tolerance):
        yield polygons, {"segment": polygons.values}


def _ids(stack: Stack, window: Window) -> np.ndarray:
    (ids,), valid = stack.read(window)
    return np.where(valid, ids, 0).astype(np.uint32)
