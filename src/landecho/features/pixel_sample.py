"""A random sample of a raster's pixels, which does not depend on its files or windows."""

from functools import partial
from typing import NamedTuple

import numpy as np

from landecho.engine.run import Run
from landecho.engine.windows import sweep_windows
from landecho.errors import LandechoError
from landecho.formats.stack import Stack
from landecho.geo.windows import Window
from landecho.image.scramble import drawn_pixels


class PixelSample(NamedTuple):
    positions: np.ndarray  # row * width + column, in rising order
    values: np.ndarray  # pixels, bands
    steps: np.ndarray  # pixels, 2, bands: to the pixel on the right and the one below, or NaN; empty unless asked for
    population: int  # valid pixels in the raster

    @property
    def spreads(self) -> np.ndarray:
        """Standard deviations to divide by: 1 for a constant band."""
        return np.where(np.ptp(self.values, axis=0) > 0, self.values.std(axis=0), 1.0)


def sample_pixels(stack: Stack, run: Run, count: int, *, seed: int = 0, with_steps: bool = False) -> PixelSample:
    """About `count` valid pixels and no fewer than about half of that, or all of them where they are no more."""
    rate = count / Window.whole(stack.grid.shape).size
    sample = _sample(stack, run, rate, seed, with_steps)
    if sample.population == 0:
        raise no_data(stack)
    if rate < 1 and (sample.population <= count or sample.population * rate < count / 2):
        return _sample(stack, run, count / sample.population, seed, with_steps)
    return sample


def no_data(stack: Stack) -> LandechoError:
    return LandechoError(f"{stack.name} has no pixel with data in every band. Check its bands and --nodata.")


def _sample(stack: Stack, run: Run, rate: float, seed: int, with_steps: bool) -> PixelSample:
    task = partial(_draw, stack, rate, seed, with_steps)
    positions, values, steps, counts = zip(
        *(part for _, part in sweep_windows(run, task, stack.windows(), "Sampling")), strict=True
    )
    order = np.argsort(every := np.concatenate(positions), kind="stable")
    ordered_steps = np.concatenate(steps)[order] if with_steps else np.empty(0)
    return PixelSample(every[order], np.concatenate(values)[order], ordered_steps, sum(counts))


def _draw(stack: Stack, rate: float, seed: int, with_steps: bool, window: Window) -> PixelSample:
    area = window._replace(bottom=window.bottom + with_steps, right=window.right + with_steps)
    (values, valid), width = stack.read(area), stack.grid.shape[1]
    inside, first = np.ascontiguousarray(valid[window.within(area)]), window.top * width + window.left
    rows, columns = np.divmod(drawn_pixels(inside, first + (seed % 2**22 << 40), width, rate), window.shape[1])
    drawn, steps = values[:, rows, columns].T.astype(float, order="C"), np.empty(0)
    if with_steps:
        beside = np.column_stack([rows, rows + 1]), np.column_stack([columns + 1, columns])
        steps = np.where(valid[beside], values[:, *beside], np.nan).transpose(1, 2, 0) - drawn[:, None]
    return PixelSample(first + rows * width + columns, drawn, steps, int(np.count_nonzero(inside)))
