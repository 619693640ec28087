"""Laser pulses as straight lines, and the returns that they give."""

from typing import NamedTuple

import numpy as np

_MOST_RETURNS = 4
_DEAD_ZONE = 1.5  # metres after a return in which the receiver sees no other


class Pulses(NamedTuple):
    """Where each would reach the ground, and the metres that it goes east and north for each metre down."""

    x: np.ndarray
    y: np.ndarray
    ground: np.ndarray
    east: np.ndarray
    north: np.ndarray

    def at(self, which: np.ndarray, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The x and y of some pulses at these elevations."""
        height = z - self.ground[which]
        return self.x[which] - height * self.east[which], self.y[which] - height * self.north[which]


class Hits(NamedTuple):
    """What pulses meet on their way down."""

    pulse: np.ndarray
    z: np.ndarray
    reflectance: np.ndarray
    classification: np.ndarray
    solid: np.ndarray  # whether it takes all the energy that is left


def energies(hits: Hits, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Follow each pulse down until it is spent: the hits that send light back, in order, and their shares of it."""
    pulse, z, count = hits.pulse, hits.z, hits.pulse.max() + 1
    order = np.lexsort([-z, pulse])
    rank = np.arange(len(order)) - np.searchsorted(pulse[order], pulse[order])
    left, last, returns, energy = np.ones(count), np.full(count, np.inf), np.zeros(count, int), np.zeros(len(z))
    for depth in range(rank.max() + 1):
        met = order[rank == depth]
        met = met[(left[pulse[met]] > 0.25) & (z[met] < last[pulse[met]] - _DEAD_ZONE)]
        met = met[returns[pulse[met]] < _MOST_RETURNS]
        beams = pulse[met]
        energy[met] = left[beams] * np.where(hits.solid[met], 1, random.uniform(0.3, 1, len(met)))
        left[beams] -= energy[met]
        returns[beams] += 1
        last[beams] = z[met]
    seen = order[energy[order] > 0]
    return seen, energy[seen]
