"""A random sample of a raster's pixels, which does not depend on its files or windows."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from landecho.engine.run import Run
from landecho.engine.windows import sweep_windows
from landecho.errors import LandechoError
from landecho.formats.stack import Stack
from landecho.geo.windows import Window
from landecho.image.neighbours import neighbour_steps
from landecho.image.tallies import drawn_pixels

# Takes pixels (bands, pixels), their neighbours (bands, 8, pixels) and which of those are valid.
# Returns an array with the pixels along its last axis.
Describe = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


class RasterSample(NamedTuple):
    values: np.ndarray  # a row for each band, and the pixels in reading order
    described: np.ndarray
    population: int  # valid pixels in the raster


def sample_raster(
    stack: Stack, run: Run, count: int, *, seed: int = 0, describe: Describe | None = None
) -> RasterSample:
    """About `count` valid pixels and no fewer than about half of that, or all of them where they are no more."""
    rate = count / Window.whole(stack.grid.shape).size
    sample = _sample(stack, run, rate, seed, describe)
    if sample.population == 0:
        raise no_data(stack)
    if rate < 1 and (sample.population <= count or sample.population * rate < count / 2):
        return _sample(stack, run, count / sample.population, seed, describe)
    return sample


def no_data(stack: Stack) -> LandechoError:
    return LandechoError(f"{stack.name} has no pixel with data in every band. Check its bands and --nodata.")


def _sample(stack: Stack, run: Run, rate: float, seed: int, describe: Describe | None) -> RasterSample:
    parts = [
        part for _, part in sweep_windows(run, partial(_draw, stack, rate, seed, describe), stack.windows(), "Sampling")
    ]
    positions, samples = zip(*parts, strict=True)
    values, described, counts = zip(*samples, strict=True)
    order = np.argsort(np.concatenate(positions), kind="stable")
    ordered = [np.concatenate(each, axis=-1).take(order, axis=-1) for each in (values, described)]
    return RasterSample(ordered[0].astype(float), ordered[1], sum(counts))


def _draw(
    stack: Stack, rate: float, seed: int, describe: Describe | None, window: Window
) -> tuple[np.ndarray, RasterSample]:
    halo, width = int(describe is not None), stack.grid.shape[1]
    values, valid = stack.read(area := window.grown(halo))
    inside = np.ascontiguousarray(valid[window.within(area)])
    rows, columns = np.divmod(drawn_pixels(inside, window.top, window.left, seed % 2**62, rate), window.shape[1])
    drawn, described = values[:, rows + halo, columns + halo], np.empty((0, len(rows)))
    if describe:
        around = tuple(np.array([rows, columns])[:, None] + 1 + neighbour_steps(8).T[:, :, None])
        described = describe(drawn, values[:, *around], valid[around])
    return (rows + window.top) * width + columns + window.left, RasterSample(
        drawn, described, int(np.count_nonzero(inside))
    )
