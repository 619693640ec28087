"""The cells of a metric raster that can hold a field plot."""

from functools import partial
from typing import NamedTuple

import numpy as np
import shapely

from landecho.engine.run import Run
from landecho.engine.windows import sweep_windows
from landecho.formats.stack import Stack
from landecho.geo.windows import Window


class Sites(NamedTuple):
    """Squares of one cell or four, in reading order. Rows and columns count such squares."""

    rows: np.ndarray
    columns: np.ndarray
    stands: np.ndarray
    values: np.ndarray  # means, with a row for each band


def plot_sites(stack: Stack, side: int, interiors: np.ndarray | None, run: Run) -> Sites:
    """Squares of `side` cells that lie wholly in one of the `interiors`, which are polygons on the raster's map."""
    task = partial(_sites, stack, side, interiors)
    parts = [part for _, part in sweep_windows(run, task, stack.windows(64), "Finding whole cells")]
    found = Sites(*(np.concatenate(each, axis=-1) for each in zip(*parts, strict=True)))
    order = np.lexsort([found.columns, found.rows])
    return Sites(*(each[..., order] for each in found))


def _sites(stack: Stack, side: int, interiors: np.ndarray | None, window: Window) -> Sites:
    """The scan may end within a cell that has a neighbour without data."""
    values, valid = stack.read(window.grown(side))
    around = np.lib.stride_tricks.sliding_window_view(valid[side - 1 :, side - 1 :], (side + 2,) * 2)
    rows, columns = (side * each for each in np.nonzero(around[::side, ::side].all(axis=(2, 3))))
    means = np.mean(
        [values[:, rows + side + down, columns + side + right] for down, right in np.ndindex(side, side)], 0
    )
    rows, columns = rows + window.top, columns + window.left
    kept, stands = np.arange(len(rows)), np.zeros(len(rows), int)
    if interiors is not None:
        corners = [stack.grid.transform @ (columns + right, rows + down) for right, down in ((0, 0), (side, side))]
        stands, kept = shapely.STRtree(shapely.box(*corners[0], *corners[1])).query(interiors, predicate="covers")
        kept, first = np.unique(kept, return_index=True)
        stands = stands[first]
    return Sites(rows[kept] // side, columns[kept] // side, stands, means[:, kept].astype(float))
