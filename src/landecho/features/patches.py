"""Patches that span windows. Each window is labelled with a halo of one pixel, and joined where the halos overlap."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from landecho.engine.run import Run
from landecho.engine.windows import sweep_windows
from landecho.formats.stack import Stack
from landecho.geo.windows import Window, windows_over
from landecho.image.patches import joined, label_patches, value_counts

Read = Callable[[Window], np.ndarray]  # whole numbers, with 0 for nodata and beyond the raster
SIDE = 512


class Labelled(NamedTuple):
    labels: np.ndarray  # with the halo
    values: np.ndarray  # of each label, as are the next two
    cells: np.ndarray
    firsts: np.ndarray  # row * width + column in the raster
    rim: np.ndarray  # the labels that other windows may see too


@dataclass(frozen=True)
class Patches:
    """Only the patches on the windows' rims are kept in memory. The rest are found again when a window is labelled."""

    read: Read
    width: int
    diagonal: bool
    members: dict[Window, np.ndarray]  # the spanning patch of each label on the window's rim
    values: np.ndarray  # of each spanning patch, as are the next two
    cells: np.ndarray
    firsts: np.ndarray

    def label(self, window: Window) -> Labelled:
        """With the cells and first pixels of whole patches."""
        labelled, members = _label(self.read, self.width, self.diagonal, window), self.members[window]
        labelled.cells[labelled.rim], labelled.firsts[labelled.rim] = self.cells[members], self.firsts[members]
        return labelled


def patch_windows(stack: Stack) -> list[Window]:
    """Also those that only touch the data, since two windows that meet at a corner are joined through a third."""
    return windows_over((each.area.grown(1) for each in stack.placed), stack.grid.shape, SIDE, SIDE)


def find_patches(read: Read, windows: list[Window], run: Run, *, diagonal: bool) -> Patches:
    width = max(window.right for window in windows)
    open_seams: dict[Window, np.ndarray] = {}
    count, spans, pairs, measures = 0, {}, [np.empty((0, 2), np.int64)], []
    for window, (seams, rim) in sweep_windows(run, partial(_rim, read, width, diagonal), windows, "Patches"):
        for seam, places in seams.items():
            if seam in open_seams:
                pairs.append(np.unique(open_seams.pop(seam) + 1j * (places + count)).view(float).reshape(-1, 2))
            else:
                open_seams[seam] = places + count
        spans[window] = slice(count, count + len(rim))
        count += len(rim)
        measures.append(rim)
    values, cells, firsts = np.concatenate(measures).T
    roots, members = np.unique(joined(count, np.concatenate(pairs).astype(np.int64)), return_inverse=True)
    np.minimum.at(first := firsts[roots], members, firsts)
    whole = np.bincount(members, cells).astype(np.int64)
    return Patches(
        read, width, diagonal, {window: members[span] for window, span in spans.items()}, values[roots], whole, first
    )


def _seams(window: Window) -> list[Window]:
    """The strips of two pixels that the window with its halo shares with each of its four neighbours."""
    area = window.grown(1)
    across = [area._replace(top=row - 1, bottom=row + 1) for row in (window.top, window.bottom)]
    return across + [area._replace(left=column - 1, right=column + 1) for column in (window.left, window.right)]


def _label(read: Read, width: int, diagonal: bool, window: Window) -> Labelled:
    values = read(area := window.grown(1))
    labels, firsts = label_patches(values, diagonal)
    rows, columns = np.divmod(firsts, area.shape[1])
    own = np.append(0, values[rows[1:], columns[1:]]).astype(np.int64)
    rim = np.unique(np.concatenate([labels[seam.within(area)].ravel() for seam in _seams(window)]))
    cells = value_counts(labels[1:-1, 1:-1], len(firsts))
    return Labelled(labels, own, cells, (rows + area.top) * width + columns + area.left, rim[rim > 0])


def _rim(read: Read, width: int, diagonal: bool, window: Window) -> tuple[dict[Window, np.ndarray], np.ndarray]:
    labels, values, cells, firsts, rim = _label(read, width, diagonal, window)
    strips = {seam: labels[seam.within(window.grown(1))] for seam in _seams(window)}
    seams = {seam: np.searchsorted(rim, strip[strip > 0]) for seam, strip in strips.items()}
    return seams, np.column_stack([values[rim], cells[rim], firsts[rim]])
