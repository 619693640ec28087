"""The spatial step of AMOEBA: pixels join the cluster of their neighbours, within a limit on its variance.

The limit holds for the whole image. So a first pass sums up the pixels that would join each cluster, by their distance
from its centre, and the second admits the nearest of them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from landecho.image.neighbours import neighbour_steps

SIMILAR = 2.5  # times a cluster's root mean square distance from its centre
_RINGS = np.append(np.geomspace(0.01, 1e8, 400), np.inf)  # squared distances, in the cluster's mean ones


class _Moves(NamedTuple):
    wanted: np.ndarray  # where a pixel would join another cluster
    clusters: np.ndarray  # of those pixels, as are the next two
    squares: np.ndarray
    rings: np.ndarray


@dataclass(frozen=True)
class Amoeba:
    """`labels` count from 1, with 0 for nodata, and have a halo of one pixel. `values` have none."""

    squares: Callable[[np.ndarray, np.ndarray], np.ndarray]  # of pixels from the centres of the given clusters
    variances: np.ndarray  # mean squared distances from the centres
    connectivity: int

    def census(self, labels: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Counts and sums of squared distances, by cluster: of its own pixels, and then of newcomers ring by ring."""
        moves, own = self._moves(labels, values), labels[1:-1, 1:-1]
        staying = (own > 0) & ~moves.wanted
        clusters, shape = own[staying].astype(int) - 1, (len(self.variances), len(_RINGS) + 1)
        places = np.append(clusters * shape[1], moves.clusters * shape[1] + moves.rings + 1)
        squares = np.append(self._squares(values, staying, clusters), moves.squares)
        return np.array([np.bincount(places, each, shape[0] * shape[1]).reshape(shape) for each in (None, squares)])

    def admitted(self, census: np.ndarray, limits: np.ndarray) -> np.ndarray:
        """How many rings each cluster can take in before its variance passes its limit."""
        counts, squares = census.cumsum(axis=2)[:, :, 1:]
        return np.logical_and.accumulate(squares <= limits[:, None] * counts, axis=1).sum(axis=1)

    def relabel(self, labels: np.ndarray, values: np.ndarray, admitted: np.ndarray) -> np.ndarray:
        moves, own = self._moves(labels, values), labels[1:-1, 1:-1].copy()
        own[moves.wanted] = np.where(moves.rings < admitted[moves.clusters], moves.clusters + 1, own[moves.wanted])
        return own

    def _squares(self, values: np.ndarray, where: np.ndarray, clusters: np.ndarray) -> np.ndarray:
        return self.squares(values.reshape(len(values), -1).compress(where.ravel(), axis=1), clusters)

    def _moves(self, labels: np.ndarray, values: np.ndarray) -> _Moves:
        """A pixel wants the cluster of most of its neighbours if it is similar to that, or if all of them are in it."""
        own, (height, width) = labels[1:-1, 1:-1], values.shape[1:]
        around = np.array([labels[y : y + height, x : x + width] for y, x in neighbour_steps(self.connectivity) + 1])
        votes = np.array([(around == each).sum(axis=0, dtype=np.uint8) * (each > 0) for each in around])
        commonest, most = np.take_along_axis(around, votes.argmax(axis=0)[None], 0)[0], votes.max(axis=0)
        voters = np.count_nonzero(around, axis=0)
        wanted = (own > 0) & (commonest != own) & (2 * most > voters)
        clusters = commonest[wanted].astype(int) - 1
        squares = self._squares(values, wanted, clusters)
        relative = squares / np.maximum(self.variances[clusters], 1e-30)
        joins = (relative <= SIMILAR**2) | (most == voters)[wanted]
        wanted[wanted.copy()] = joins
        return _Moves(wanted, clusters[joins], squares[joins], np.searchsorted(_RINGS, relative[joins]))
