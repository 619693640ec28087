"""The shape, band values and neighbours of every segment."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from landecho.engine.run import Run
from landecho.engine.windows import sweep_windows
from landecho.features.segmentation import Segments
from landecho.formats.stack import Stack
from landecho.geo.windows import Window
from landecho.image import regions


@dataclass(frozen=True)
class SegmentMeasures:
    """Row k is the segment with id k + 1. Lengths are in pixels."""

    cells: np.ndarray
    perimeter: np.ndarray  # also along holes, nodata and the raster's edge
    moments: np.ndarray  # variances of the pixels' rows and of their columns, and the covariance
    mean: np.ndarray  # segments, bands; NaN where the bands have no data
    sd: np.ndarray  # dividing by n
    neighbours: np.ndarray  # each pair of rows once, the lower first
    shared: np.ndarray  # the length of each pair's border


class _Sums(NamedTuple):
    ids: np.ndarray
    shapes: np.ndarray
    bands: np.ndarray
    borders: np.ndarray


def measure_segments(segments: Segments, stack: Stack, run: Run) -> SegmentMeasures:
    """`stack` is the one that was segmented, or any other on its grid."""
    size, origin = segments.count + 1, np.zeros(len(stack.names))
    shapes, bands = np.zeros((size, 7)), np.zeros((size, 1 + 2 * len(origin)))
    borders = []
    for _, part in sweep_windows(run, partial(_sums, segments, stack, origin), segments.windows, "Measures"):
        shapes[part.ids] += part.shapes
        bands[part.ids] += part.bands
        borders.append(part.borders)
    cells, perimeter = shapes[1:, [regions.CELLS, regions.PERIMETER]].T.astype(np.int64)
    row, column, *squares = shapes[1:, regions.ROWS :].T / np.maximum(cells, 1)  # a zone may have none
    moments = np.column_stack(squares) - np.column_stack([row * row, column * column, row * column])
    moments[:, :2] = np.maximum(moments[:, :2], 0)
    pairs = regions.summed_borders(np.concatenate(borders))
    values = regions.means_and_deviations(bands[1:], origin)
    return SegmentMeasures(cells, perimeter, moments, *values, pairs[:, :2] - 1, pairs[:, 2])


def _sums(segments: Segments, stack: Stack, origin: np.ndarray, window: Window) -> _Sums:
    ids, (values, valid) = segments.read(window.grown(1)), stack.read(window)
    found, places = regions.numbered(ids)
    shapes = regions.shape_sums(places, len(found), window.top, window.left)
    bands = regions.band_sums(np.where(valid, places[1:-1, 1:-1], len(found)), len(found) + 1, values, origin)[:-1]
    inside = (found > 0) & (shapes[:, regions.CELLS] > 0)
    return _Sums(found[inside], shapes[inside], bands[inside], regions.shared_borders(ids[:-1, :-1]))
