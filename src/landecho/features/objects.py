"""Objects on a raster's grid, and their features: segments, single cells, or the user's zones."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from landecho.engine.run import Run
from landecho.engine.scratch_raster import ScratchRaster
from landecho.engine.windows import sweep_windows
from landecho.features.segment_measures import SegmentMeasures
from landecho.features.segmentation import Segments
from landecho.formats.marks import CONTESTED, ShapeMarks
from landecho.formats.stack import Stack
from landecho.geo.rows import Columns, Rows
from landecho.geo.windows import Window

SHAPES = ("shape_size", "shape_compactness", "shape_elongation", "shape_fill")
_SIDE, _BATCH = 512, 50_000


def cell_objects(stack: Stack, run: Run) -> Segments:
    """Each pixel that has data."""
    windows, count = stack.lattice(_SIDE, _SIDE), 0
    ids = ScratchRaster(run.scratch("cells"), stack.grid.shape, _SIDE)
    for window, (_, valid) in sweep_windows(run, stack.read, windows, "Cells"):
        ids.put(window, (np.cumsum(valid).reshape(valid.shape) + count) * valid)
        count += int(valid.sum())
    return Segments(count, windows, ids, np.arange(count + 1, dtype=np.uint32))


def zone_objects(stack: Stack, zones: ShapeMarks, run: Run) -> Segments:
    """Row k of the zones' table has the id k + 1."""
    windows, ids = stack.lattice(_SIDE, _SIDE), ScratchRaster(run.scratch("zones"), stack.grid.shape, _SIDE)
    for window, (drawn, overlap) in sweep_windows(run, partial(_drawn, stack, zones), zones.windows(windows), "Zones"):
        ids.put(window, drawn)
        if overlap:
            run.note(f"Some zones of {zones.name} overlap. A pixel that two share counts for the first.")
    return Segments(len(zones.table), windows, ids, np.arange(len(zones.table) + 1, dtype=np.uint32))


def _drawn(stack: Stack, zones: ShapeMarks, window: Window) -> tuple[np.ndarray, bool]:
    ids, marked = np.zeros(window.size, np.uint32), zones.read(window)
    ids[marked.pixels] = zones.rows[marked.shapes] + 1
    return ids.reshape(window.shape) * stack.read(window).valid, bool((marked.classes == CONTESTED).any())


def measure_names(bands: Sequence[str]) -> list[str]:
    return [f"{band}_{kind}" for band in bands for kind in ("mean", "sd", "contrast")] + list(SHAPES)


def measure_columns(measures: SegmentMeasures, bands: Sequence[str]) -> Columns:
    """`contrast` is an object's mean less that of its neighbours, weighted by the borders that they share."""
    (one, other), count, columns = (
        np.vstack([measures.neighbours, measures.neighbours[:, ::-1]]).T,
        len(measures.cells),
        [],
    )
    shared, cells = np.tile(measures.shared, 2), np.where(measures.cells > 0, measures.cells, np.nan)
    with np.errstate(all="ignore"):
        for mean, sd in zip(measures.mean.T, measures.sd.T, strict=True):
            lengths = shared * np.isfinite(mean[other])
            around = np.bincount(one, lengths * np.nan_to_num(mean[other]), count) / np.bincount(one, lengths, count)
            columns += [mean, sd, mean - around]
        # A pixel is a square, whose own variance is a twelfth.
        down, across, both = (measures.moments + np.array([1, 1, 0]) / 12).T
        half_gap = np.hypot((down - across) / 2, both)
        length, width = np.sqrt(12 * ((down + across) / 2 + np.outer([1, -1], half_gap)))
        columns += [np.log10(cells), 16 * cells / measures.perimeter**2.0, 1 - width / length, cells / (length * width)]
    return {name: column.astype(np.float32) for name, column in zip(measure_names(bands), columns, strict=True)}


@dataclass(frozen=True)
class ObjectFeatures:
    """Row k is the object with the id k + 1. Point metrics may be too many for memory, and come in patches."""

    count: int
    columns: Columns
    patches: Iterable[Rows] = ()  # with rows as ids

    def batches(
        self, names: Sequence[str], wanted: np.ndarray | None = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Rows, and their values with a row for each feature. Each `wanted` object comes once."""
        waiting = np.ones(self.count, bool) if wanted is None else wanted.copy()
        for patch in self.patches:
            patch = patch if (chosen := waiting[patch.ids]).all() else patch.where(chosen)
            waiting[patch.ids] = False
            if len(patch.ids):
                yield patch.ids, self._values(names, patch)
        rest = np.flatnonzero(waiting)
        for start in range(0, len(rest), _BATCH):
            yield rest[start : start + _BATCH], self._values(names, Rows(rest[start : start + _BATCH], {}))

    def of(self, rows: np.ndarray, names: Sequence[str]) -> np.ndarray:
        distinct, position = np.unique(rows, return_inverse=True)
        values = np.empty((len(names), len(distinct)), np.float32)
        for found, part in self.batches(names, np.bincount(distinct, minlength=self.count) > 0):
            values[:, np.searchsorted(distinct, found)] = part
        return values.take(position, axis=1)

    def _values(self, names: Sequence[str], patch: Rows) -> np.ndarray:
        values = np.empty((len(names), len(patch.ids)), np.float32)
        for row, name in zip(values, names, strict=True):
            row[:] = self.columns[name][patch.ids] if name in self.columns else patch.columns.get(name, np.nan)
        return values
