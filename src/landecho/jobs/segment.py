"""Segments: regions of similar pixels."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from landecho.engine.run import Run
from landecho.engine.windows import sweep_windows
from landecho.errors import counted
from landecho.features.borders import note_black_border
from landecho.features.options import Names, names_in
from landecho.features.segmentation import Segmentation, Segments, segment_stack
from landecho.formats.images import Layout
from landecho.formats.outputs import Output
from landecho.formats.paths import PathLike
from landecho.formats.raster_files import RASTER_SUFFIXES
from landecho.formats.stack import Stack
from landecho.jobs.inputs import Inputs
from landecho.jobs.polygon_results import POLYGON_SUFFIXES, Batch, deliver_polygons
from landecho.jobs.results import deliver_image


def segment(
    rasters: Any,
    *,
    scale: float | None = None,
    shape: float = 0.1,
    compactness: float = 0.5,
    weights: Any = None,
    band: Names | int | None = None,
    band_names: Names | None = None,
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
    """Merge pixels into segments, which are larger at a larger `scale`. The default scale suits the image's noise.

    `shape` weighs form against the standardised bands, and `compactness` round forms against smooth ones. Returns an
    `Image` of ids, or the summary when `output` is given: a .tif for ids, or a .gpkg for polygons with measures.
    """
    with Run.of(segment, locals()) as run:
        inputs = Inputs(run, crs, force_crs)
        note_black_border(stack := inputs.stack(rasters, band_names, nodata), run.note)
        stack = stack.chosen(names_in(band))
        suffixes = (*RASTER_SUFFIXES, *POLYGON_SUFFIXES)
        draft = (
            None
            if output is None
            else run.stage(Output.file(output, suffixes, overwrite=overwrite, inputs=inputs.paths))
        )
        settings = Segmentation.fitted(stack, run, scale=scale, shape=shape, compactness=compactness, weights=weights)
        segments = segment_stack(stack, settings, run)
        facts = {
            "segments": segments.count,
            "scale": settings.scale,
            "settings": asdict(settings),
            "findings": [f"{counted(segments.count, 'segment')} at a scale of {settings.scale:g}."],
        }
        if draft and draft.suffix.lower() in POLYGON_SUFFIXES:
            return deliver_polygons(_polygons(segments, stack, run), stack.grid, draft, run, facts)
        windows = sweep_windows(run, segments.read, segments.windows, "Ids")
        return deliver_image(windows, stack.grid, Layout(("segment",), "uint32", 0), draft, run, facts.copy)


def _polygons(segments: Segments, stack: Stack, run: Run) -> Iterator[Batch]:
    from landecho.features.polygons import patch_polygons
    from landecho.features.segment_measures import measure_segments

    measures = measure_segments(segments, stack, run)
    for polygons in patch_polygons(segments.read, stack, run):
        rows = polygons.values - 1
        columns = {"segment": polygons.values, "cells": measures.cells[rows]}
        for band, name in enumerate(stack.names):
            columns |= {f"{name}_mean": measures.mean[rows, band], f"{name}_sd": measures.sd[rows, band]}
        yield polygons, columns
