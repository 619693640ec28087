"""Texture bands."""

from functools import partial
from typing import Any

import numpy as np

from landecho.engine.run import Run
from landecho.engine.windows import sweep_windows
from landecho.features.borders import note_black_border
from landecho.features.options import Names, names_in
from landecho.features.texture import Texture
from landecho.formats.images import Layout
from landecho.formats.paths import PathLike
from landecho.formats.stack import Stack
from landecho.geo.windows import Window
from landecho.jobs.inputs import Inputs
from landecho.jobs.results import deliver_image, stage_file


def texture(
    rasters: Any,
    *,
    window: Any = 11,
    levels: int = 64,
    range: Any = None,
    distance: int = 1,
    angles: Any = None,
    shift: Any = None,
    measures: Names | None = None,
    convention: str = "symmetric",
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
    """Measure the grey-level co-occurrence matrix in a moving window, with a band for each of `measures`.

    Values in `range`, by default the 1st to 99th percentile, are cut into `levels`. Measures are averaged over the
    `angles`. `band` chooses among several bands. Returns an `Image`, or the summary when `output` is given.
    """
    with Run.of(texture, locals()) as run:
        inputs = Inputs(run, crs, force_crs)
        note_black_border(stack := inputs.stack(rasters, band_names, nodata), run.note)
        stack = stack.chosen(names_in(band))
        chosen = {name: stack.only([name]) for name in stack.names}
        draft = stage_file(inputs, output, overwrite, raster=True)
        grey: dict[str, Any] = {"window": window, "levels": levels, "range": range, "convention": convention}
        settings = {
            name: Texture.fitted(each, run, **grey, distance=distance, angles=angles, shift=shift, measures=measures)
            for name, each in chosen.items()
        }
        names = [
            f"{name}_{measure}" if len(chosen) > 1 else measure for name in chosen for measure in settings[name].names
        ]
        task = partial(_measure, [(chosen[name], settings[name]) for name in chosen])
        windows = sweep_windows(run, task, stack.windows(16 * len(names) + 32), "Texture")
        ranges = {name: [each.low, each.high] for name, each in settings.items()}
        findings = [f"The grey levels of {name} span {low:g} to {high:g}." for name, (low, high) in ranges.items()]
        return deliver_image(
            windows, stack.grid, Layout(tuple(names)), draft, run, lambda: {"ranges": ranges, "findings": findings}
        )


def _measure(bands: list[tuple[Stack, Texture]], window: Window) -> np.ndarray:
    parts = []
    for band, settings in bands:
        (values,), valid = band.read(window.grown(settings.halo))
        parts.append(settings.measure(values, valid))
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
