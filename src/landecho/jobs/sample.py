"""Where to go and look: check points for a class map, or field plots for a metric raster."""

from typing import Any

import numpy as np
import pandas as pd
import shapely

from landecho.engine.run import Run
from landecho.errors import LandechoError
from landecho.features.check_points import allocation, draw_points
from landecho.features.map_tallies import map_cover
from landecho.features.options import Names, checked_seed, one_of
from landecho.features.raster_sample import sample_raster
from landecho.forest.plot_designs import DESIGNS
from landecho.formats.class_maps import ClassMap
from landecho.formats.labels import MOST_CLASSES
from landecho.formats.paths import PathLike
from landecho.formats.stack import Stack
from landecho.formats.table import Table
from landecho.jobs.assess import STRATUM
from landecho.jobs.inputs import Inputs
from landecho.jobs.results import deliver_table, stage_file
from landecho.jobs.sources import the_map_in

_MOST_POINTS = 1_000_000
_FOR_PLOTS = ("stands", "inset", "clustered", "subplots")
_OPTIONS = {
    "proportional": ("minimum",),
    "equal": ("minimum",),
    "random": (),
    "spread": (*_FOR_PLOTS, "use"),
    "stratified": (*_FOR_PLOTS, "band"),
    "systematic": _FOR_PLOTS,
}


def sample(
    rasters: Any,
    *,
    n: int,
    design: str | None = None,
    minimum: int | None = None,
    stands: Any = None,
    inset: float | None = None,
    clustered: bool = False,
    subplots: str | None = None,
    band: str | None = None,
    use: Names | None = None,
    seed: int = 0,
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
    """Draw `n` check points at pixel centres of a class map, or `n` field plots at cell centres of a metric raster.

    For a class map, the `design` is `proportional` to class area with a `minimum` for each class, `equal` for all
    classes, or `random` without regard to them. For plots it is `spread` over the metrics, `stratified` by height, or
    `systematic`. Returns a GeoDataFrame, or the summary when `output` is given.
    """
    options = dict(locals()) | {"clustered": clustered or None}
    if not 1 <= n <= _MOST_POINTS or (minimum or 0) < 0:
        raise LandechoError(f"-n must be from 1 to {_MOST_POINTS:,}, and --minimum 0 or more.")
    with Run.of(sample, options) as run:
        inputs = Inputs(run, crs, force_crs)
        stack = inputs.stack(the_map_in(rasters), None, nodata)
        design = one_of(design or ("proportional" if _holds_classes(stack, run) else "spread"), _OPTIONS, "--design")
        given = (name for names in _OPTIONS.values() for name in names if options[name] is not None)
        if misplaced := [name for name in given if name not in _OPTIONS[design]]:
            raise LandechoError(f"--{misplaced[0]} does not go with --design {design}. Leave it out, or change that.")
        if design in DESIGNS:
            from landecho.jobs.field_plots import field_plots

            return field_plots(stack, design, options, inputs)
        the_map = ClassMap.of(stack)
        draft = stage_file(inputs, output, overwrite, raster=False)
        points, facts = _check_points(the_map, n, design, minimum, checked_seed(seed), run)
        return deliver_table(points, {}, draft, run, facts)


def _holds_classes(stack: Stack, run: Run) -> bool:
    if len(stack.names) > 1:
        return False
    return stack.dtype.kind != "f" or not (sample_raster(stack, run, 10_000).values % 1).any()


def _check_points(
    the_map: ClassMap, n: int, design: str, minimum: int | None, seed: int, run: Run
) -> tuple[Table, dict[str, Any]]:
    cover, grid = map_cover(the_map, run), the_map.stack.grid
    codes = np.flatnonzero(cover.pixels)
    if len(codes) > MOST_CLASSES + 1:
        raise LandechoError(f"{the_map.stack.name} has {len(codes):,} different values. Give a map of classes.")
    if n > cover.pixels.sum():
        raise LandechoError(f"{the_map.stack.name} has only {cover.pixels.sum():,} pixels with a class. Lower -n.")
    stratum_of = np.zeros(len(cover.pixels), int)
    stratum_of[codes] = 0 if design == "random" else np.arange(len(codes))
    hectares, pixels = (np.bincount(stratum_of, each) for each in (cover.hectares, cover.pixels))
    least = min(2, n // len(pixels)) if minimum is None else minimum  # two points give a class a variance
    counts = allocation(np.ones(len(pixels)) if design == "equal" else hectares, pixels.astype(int), n, least)
    drawn = draw_points(the_map, stratum_of, counts, seed, run)
    x, y = grid.transform @ (drawn["column"] + 0.5, drawn["row"] + 0.5)
    mapped = pd.Series(
        [the_map.names.get(code, str(code)) if the_map.names else code for code in drawn["code"].tolist()]
    )
    columns = {"id": np.arange(1, n + 1), "x": x, "y": y, "mapped": mapped, "reference": pd.array([None] * n, "string")}
    frame = pd.DataFrame(columns | {STRATUM: hectares[drawn["class"]].round(6)})
    by_class = {str(name): int(count) for name, count in mapped.value_counts().sort_index().items()}
    findings = [f"Points by class: {', '.join(f'{name} {count}' for name, count in by_class.items())}."]
    findings += ["Fill in `reference` without looking at `mapped`, and give the file to `assess --label reference`."]
    table = Table(frame, None, np.arange(1, n + 1), ".", shapely.points(x, y), grid.crs)
    return table, {"n": n, "design": design, "counts": by_class, "findings": findings}
