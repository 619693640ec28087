"""Principal components."""

from functools import partial
from typing import Any

from landecho.engine.run import Run
from landecho.engine.windows import sweep_windows
from landecho.errors import LandechoError
from landecho.features.borders import note_black_border
from landecho.features.components import Components
from landecho.features.option_numbers import whole_within
from landecho.features.options import Names, names_in
from landecho.formats.images import Layout
from landecho.formats.paths import PathLike
from landecho.jobs.inputs import Inputs
from landecho.jobs.results import deliver_image, stage_file


def pca(
    rasters: Any,
    *,
    components: int | None = None,
    standardize: bool = False,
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
    """Turn the bands into uncorrelated ones, `pc1`, `pc2` and so on, in order of falling variance.

    `components` keeps only the first few. `standardize` gives each band the same weight, as bands in different units
    need. Returns an `Image`, or the summary when `output` is given.
    """
    with Run.of(pca, locals()) as run:
        inputs = Inputs(run, crs, force_crs)
        note_black_border(stack := inputs.stack(rasters, band_names, nodata), run.note)
        stack = stack.chosen(names_in(band))
        count = (
            len(stack.names) if components is None else whole_within(components, 1, len(stack.names), "--components")
        )
        draft = stage_file(inputs, output, overwrite, raster=True)
        fitted = Components.fitted(stack, run, standardize=standardize)
        if not fitted.variances.any():
            raise LandechoError(f"No band of {stack.name} varies, so there are no components. Check the raster.")
        names, shares = tuple(f"pc{k + 1}" for k in range(count)), fitted.variances[:count] / fitted.variances.sum()
        listed = ", ".join(f"{name} {100 * share:.1f} %" for name, share in zip(names[:6], shares, strict=False))
        facts = {
            "input_bands": list(stack.names),
            "means": fitted.means.tolist(),
            "spreads": fitted.spreads.tolist(),
            "loadings": fitted.loadings[:count].tolist(),
            "variances": fitted.variances[:count].tolist(),
            "explained": shares.tolist(),
            "findings": [f"Shares of the variance: {listed}."],
        }
        windows = sweep_windows(run, partial(fitted.project, stack, count), stack.windows(8 * count), "Components")
        return deliver_image(windows, stack.grid, Layout(names), draft, run, facts.copy)
