"""The majority filter and the sieve, from a class map to windows of codes that do not depend on the windows."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from landecho.engine.run import Run
from landecho.engine.scratch_raster import ScratchRaster
from landecho.engine.windows import sweep_windows
from landecho.features import patches
from landecho.features.class_codes import codes_from_one, restored
from landecho.features.patches import Labelled, Patches, Read, find_patches, patch_windows
from landecho.formats.class_maps import ClassMap
from landecho.geo.windows import Window
from landecho.image.majority import majority_filter
from landecho.image.patches import chain_ends, highest_neighbours, value_counts

Windows = Iterator[tuple[Window, np.ndarray]]
WIDEST_MAJORITY = 255  # its votes then fit 16 bits
LARGEST_SIEVE = 10_000_000


def majority_windows(class_map: ClassMap, run: Run, *, window: int, nodata: int = 0) -> Windows:
    """`window` is odd. Pixels without data get `nodata`."""
    return sweep_windows(run, partial(_majority, class_map, window, nodata), class_map.stack.windows(8), "Majority")


def _majority(class_map: ClassMap, side: int, nodata: int, window: Window) -> np.ndarray:
    codes = codes_from_one(class_map, window.grown(side // 2))
    classes = np.flatnonzero(value_counts(codes, int(codes.max()) + 1)[1:]) + 1
    return restored(class_map, majority_filter(codes, side, classes.astype(codes.dtype)), nodata)


def sieve_windows(
    class_map: ClassMap, run: Run, *, size: int, keep: Collection[int] = (), connectivity: int = 4, nodata: int = 0
) -> Windows:
    """Each patch of fewer than `size` pixels joins its largest neighbour, unless its code is in `keep`.

    A small patch that is larger than all its neighbours waits for another round, in which they have joined something.
    """
    read: Read = partial(codes_from_one, class_map)
    windows, kept = patch_windows(class_map.stack), [code + class_map.zero_is_class for code in keep]
    while True:
        sieve = _Round(
            find_patches(read, windows, run, diagonal=connectivity == 8), size, kept, class_map.stack.grid.shape
        )
        spanning, waiting = sieve.settle(run)
        results = sweep_windows(run, partial(sieve.apply, spanning), windows, "Sieve")
        if not waiting:
            return ((window, restored(class_map, values, nodata)) for window, values in results)
        between = ScratchRaster(run.scratch("sieve"), class_map.stack.grid.shape, patches.SIDE)
        for window, values in results:
            between.put(window, values)
        read = between.read


@dataclass(frozen=True)
class _Round:
    patches: Patches
    size: int
    kept: list[int]
    shape: tuple[int, int]

    def settle(self, run: Run) -> tuple[np.ndarray, bool]:
        """The new values of the patches that span windows, and whether any patch must wait."""
        whole, waiting = self.patches, False
        ranks, small = self._ranks(whole)
        best, targets, values = np.zeros_like(ranks), np.arange(len(ranks)), whole.values.copy()
        for window, (offers, waits) in sweep_windows(run, self._offers, list(whole.members), "Neighbours"):
            order = np.argsort(-offers[0], kind="stable")
            members, places = np.unique(whole.members[window][order], return_index=True)
            rank, target, value = offers[:, order[places]]
            moves = small[members] & (rank > np.maximum(best[members], ranks[members]))
            targets[members[moves]], values[members[moves]] = np.where(target < 0, members, target)[moves], value[moves]
            best[members], waiting = np.maximum(best[members], rank), waiting or waits
        return values[chain_ends(targets)], waiting or bool((small & (best > 0) & (best < ranks)).any())

    def apply(self, spanning: np.ndarray, window: Window) -> np.ndarray:
        labelled, _, ends, _ = self._chains(window)
        labelled.values[labelled.rim] = spanning[self.patches.members[window]]
        values = labelled.values[ends]
        return values.astype(np.min_scalar_type(values.max()))[labelled.labels[1:-1, 1:-1]]

    def _ranks(self, of: Labelled | Patches) -> tuple[np.ndarray, np.ndarray]:
        """Larger patches rank higher, then those that start earlier. Also says which are small."""
        bits = (self.shape[0] * self.shape[1]).bit_length()
        cells = np.where(np.isin(of.values, self.kept), np.maximum(of.cells, self.size), of.cells)
        ranks = (np.minimum(cells, 2 ** (63 - bits) - 1) << bits) + (2**bits - 1 - of.firsts)
        return np.where(of.values > 0, ranks, 0), (cells < self.size) & (of.values > 0)

    def _chains(self, window: Window) -> tuple[Labelled, np.ndarray, np.ndarray, bool]:
        """Each label's largest neighbour, and where its chain ends or reaches the rim."""
        labelled = self.patches.label(window)
        ranks, small = self._ranks(labelled)
        best = highest_neighbours(labelled.labels, ranks, self.patches.diagonal)
        small[labelled.rim] = False
        moves = small & (ranks[best] > ranks)
        ends = chain_ends(np.where(moves, best, np.arange(len(best))))
        return labelled, best, ends, bool((small & ~moves & (best > 0)).any())

    def _offers(self, window: Window) -> tuple[np.ndarray, bool]:
        """For each label on the rim: its largest neighbour's rank, and the spanning patch or value it leads to."""
        labelled, best, ends, waits = self._chains(window)
        members, beside = np.full(len(best), -1), best[labelled.rim]
        members[labelled.rim] = self.patches.members[window]
        return np.array([self._ranks(labelled)[0][beside], members[ends[beside]], labelled.values[ends[beside]]]), waits
