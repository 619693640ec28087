"""From the patches of all blocks to finished raster layers, a window at a time."""

from collections.abc import Iterable
from functools import cache, partial
from itertools import product
from math import ceil

import numpy as np

from landecho.cloud.indices import normalised_difference
from landecho.engine.run import Run
from landecho.engine.store import Pile, Results
from landecho.features.binning import WINDOW, Patch, grid_name
from landecho.features.layers import COUNT, LENGTHS, Layer
from landecho.geo.grid import Grid
from landecho.geo.lattice import TICKS
from landecho.geo.rows import Rows
from landecho.image.gaps import closed, dilated, point_spacing, with_gaps_filled, without_pits

_MOST_STEPS, _WIDEST_PIT = 24, 16  # cells
_HALO = 2 * _MOST_STEPS + 2 * _WIDEST_PIT
_PIT_WIDTH, _PIT_DEPTH = 2.0, 1.0  # metres
_MERGE = {"sum": np.add, "known": np.add, "min": np.fmin, "max": np.fmax}


def finish_layers(blocks: Iterable[list[Patch]], layers: tuple[Layer, ...], cell: float, run: Run) -> Results:
    """`Rows` for each window that holds points."""
    store, results = run.store(), run.results()
    windows: set[tuple[int, ...]] = set()
    for patch in (patch for patches in blocks for patch in patches):
        windows.update(_windows_under(patch, 0))
        for window in _windows_under(patch, _HALO):
            store.add(window, patch)
    work = ((window, store.pop(window)) for window in sorted(windows))
    with run.messages.progress("Layers", len(windows)) as advance:
        for window, rows in run.map(partial(_finish_window, layers, cell), work):
            results.put(window, (*window, *window), rows)
            advance(1)
    return results


def _windows_under(patch: Patch, halo: int) -> Iterable[tuple[int, ...]]:
    spans = zip((patch.column, patch.row), patch.shape[::-1], strict=True)
    return product(
        *(range((start - halo) // WINDOW, (start + length - 1 + halo) // WINDOW + 1) for start, length in spans)
    )


def _finish_window(
    layers: tuple[Layer, ...], cell: float, work: tuple[tuple[int, ...], Pile]
) -> tuple[tuple[int, ...], Rows]:
    window, pile = work
    first = np.array(window[::-1]) * WINDOW
    start, grids = _merged(list(pile.drain()), first - _HALO, first + WINDOW + _HALO)
    canvas = _Canvas(grids, cell, {channel for layer in layers for channel in layer.channels})
    finished = cache(canvas.layer)  # indices and false colours use the channels' layers again
    scanned, values = closed(grids[COUNT, "sum"] > 0, canvas.steps(None)), {}
    for name, quantity, statistic, channels in layers:
        found = [finished(quantity, statistic, each, name == "chm") for each in channels or (None,)]
        values[name] = normalised_difference(*found) if len(found) == 2 else found[0]

    low = np.maximum(first - start, 0)
    core = tuple(slice(begin, max(end, 0)) for begin, end in zip(low, first + WINDOW - start, strict=True))
    rows, columns = np.nonzero(scanned[core])
    ids = Grid.ids(columns + start[1] + low[1], rows + start[0] + low[0])
    return window, Rows(ids, {name: grid[core][scanned[core]].astype(np.float32) for name, grid in values.items()})


class _Canvas:
    """The merged grids of a window. A weak channel has wider gaps, so each has its own point spacing."""

    def __init__(self, grids: dict[tuple[str, str], np.ndarray], cell: float, channels: set[int]) -> None:
        self.grids, self.cell = grids, cell
        self._spacings = {each: point_spacing(grids[grid_name(COUNT, each), "sum"]) for each in (None, *channels)}

    def steps(self, channel: int | None) -> int:
        # Gaps up to about six point spacings are the scan pattern's doing. Anything wider is a real void.
        return min(ceil(3 * self._spacings[channel]), _MOST_STEPS)

    def layer(self, quantity: str, statistic: str, channel: int | None, is_canopy: bool) -> np.ndarray:
        grids, name = self.grids, grid_name(quantity, channel)
        if quantity == COUNT:
            return grids[name, "sum"] / self.cell**2
        if statistic == "mean":
            grid = grids[name, "sum"] / np.where(grids[name, "known"] > 0, grids[name, "known"], np.nan)
        else:
            grid = grids.get((name, statistic), np.full(grids[COUNT, "sum"].shape, np.nan))
        grid = grid / TICKS if quantity in LENGTHS else grid
        if is_canopy:
            return _canopy(np.maximum(grid, 0), self._spacings[None], self.steps(None), self.cell)
        return with_gaps_filled(grid, self.steps(channel))


def _canopy(heights: np.ndarray, spacing: float, steps: int, cell: float) -> np.ndarray:
    width = min(int(max(_PIT_WIDTH / cell, 2 * spacing)), _WIDEST_PIT)
    if spacing > 0.5:
        # With many empty cells, a pit must go before it is smeared into those beside it.
        solid = np.where(np.isnan(heights), dilated(heights, min(ceil(spacing), _WIDEST_PIT), np.fmax), heights)
        heights = np.where(np.isnan(heights), np.nan, without_pits(solid, width, _PIT_DEPTH))
    return without_pits(with_gaps_filled(heights, steps), width, _PIT_DEPTH)


def _merged(
    patches: list[Patch], low: np.ndarray, high: np.ndarray
) -> tuple[np.ndarray, dict[tuple[str, str], np.ndarray]]:
    """The patches' parts between two corners (row, column) on one canvas with an empty border, and its first cell."""
    corners = np.array([(patch.row, patch.column) for patch in patches])
    begins, ends = np.maximum(corners, low), np.minimum(corners + [patch.shape for patch in patches], high)
    start = begins.min(axis=0) - _MOST_STEPS - 1
    shape = tuple(ends.max(axis=0) + _MOST_STEPS + 1 - start)
    grids: dict[tuple[str, str], np.ndarray] = {}
    for patch, corner, begin, end in zip(patches, corners, begins, ends, strict=True):
        source, target = (tuple(map(slice, begin - origin, end - origin, strict=True)) for origin in (corner, start))
        for key, grid in patch.grids.items():
            if key not in grids:
                grids[key] = np.full(shape, 0.0 if _MERGE[key[1]] is np.add else np.nan)
            _MERGE[key[1]](grids[key][target], grid[source], out=grids[key][target])
    return start, grids
