"""Polygons around the patches of a raster of any size."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import shapely

from landecho.engine.run import Run
from landecho.engine.windows import sweep_windows
from landecho.features.patches import Patches, Read, find_patches, patch_windows
from landecho.formats.raster_files import RasterGrid
from landecho.formats.stack import Stack
from landecho.geo.windows import Window
from landecho.image.outlines import outlines, straight_corners, without_vertices
from landecho.image.patches import label_patches


class Polygons(NamedTuple):
    values: np.ndarray
    shapes: np.ndarray
    cells: np.ndarray  # areas in pixels


class _Pieces(NamedTuple):
    values: np.ndarray
    shapes: np.ndarray  # in columns and rows
    patches: np.ndarray  # the spanning patch that each is a piece of, or -1
    spare: np.ndarray  # corners on the window's edge where no border turns or ends


def patch_polygons(read: Read, stack: Stack, run: Run, tolerance: float = 0) -> Iterator[Polygons]:
    """A polygon for each 4-connected patch, in batches, on the grid of `stack`. `tolerance` is in pixels.

    Simplifying moves only borders between patches, and not where they cross or follow the edge of a window.
    """
    windows = patch_windows(stack)
    patches = find_patches(read, windows, run, diagonal=False)
    last = {patch: window for window in windows for patch in patches.members[window].tolist()}
    closing, held, spare = defaultdict(list), defaultdict(list), defaultdict(list)
    for patch, window in last.items():
        closing[window].append(patch)
    for window, pieces in sweep_windows(run, partial(_pieces, patches, tolerance), windows, "Polygons"):
        whole = pieces.patches < 0
        for patch, shape in zip(pieces.patches[~whole].tolist(), pieces.shapes[~whole], strict=True):
            held[patch].append(shape)
            spare[patch].append(_within(pieces.spare, shape))
        done = closing.pop(window, [])
        united = [_united(held.pop(patch), np.concatenate(spare.pop(patch))) for patch in done]
        shapes = np.concatenate([pieces.shapes[whole], np.array(united, object)])
        values = np.concatenate([pieces.values[whole], patches.values[done]])
        yield Polygons(values, _on_map(shapes, stack.grid), shapely.area(shapes))


def _pieces(patches: Patches, tolerance: float, window: Window) -> _Pieces:
    around = patches.label(window)
    # Pieces that join only in the halo are apart here.
    labels, firsts = label_patches(np.ascontiguousarray(around.labels[1:-1, 1:-1]), False)
    straight = straight_corners(around.values[around.labels])
    found, shapes = outlines(labels, straight)
    shapes = shapely.transform(shapes, lambda points: points + np.array([window.left, window.top]))
    if tolerance and len(shapes):
        shapes = shapely.coverage_simplify(shapes, tolerance, simplify_boundary=False)
    spanning = np.full(len(around.values), -1)
    spanning[around.rim] = patches.members[window]
    owners = around.labels[1:-1, 1:-1][np.divmod(firsts[found], window.shape[1])]
    crossings = np.zeros(straight.shape, bool)
    if not tolerance:
        for edge in (np.s_[[0, -1]], np.s_[:, [0, -1]]):
            crossings[edge] = straight[edge]
    rows, columns = np.nonzero(crossings)
    return _Pieces(
        around.values[owners], shapes, spanning[owners], np.column_stack([columns + window.left, rows + window.top])
    )


def _within(points: np.ndarray, shape: shapely.Polygon) -> np.ndarray:
    left, top, right, bottom = shape.bounds
    x, y = points.T
    return points[(x >= left) & (x <= right) & (y >= top) & (y <= bottom)]


def _united(pieces: list[shapely.Polygon], spare: np.ndarray) -> shapely.Polygon:
    return pieces[0] if len(pieces) == 1 else without_vertices(shapely.coverage_union_all(pieces), spare)


def _on_map(shapes: np.ndarray, grid: RasterGrid) -> np.ndarray:
    return shapely.orient_polygons(shapely.transform(shapes, lambda points: np.column_stack(grid.transform @ points.T)))
