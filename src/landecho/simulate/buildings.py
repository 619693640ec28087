"""Made-up buildings, and where slanted beams meet them."""

from typing import NamedTuple

import numpy as np
import shapely

from landecho.simulate.pulses import Pulses


class Building(NamedTuple):
    """A box with a gabled roof. Lengths are metres."""

    x: float
    y: float
    bearing: float  # of the ridge, in radians from east
    half_length: float
    half_width: float
    eaves: float  # their elevation
    pitch: float  # rise per metre; 0 is a flat roof

    @property
    def outline(self) -> shapely.Polygon:
        box = shapely.box(-self.half_length, -self.half_width, self.half_length, self.half_width)
        turned = shapely.affinity.rotate(box, self.bearing, use_radians=True)
        return shapely.affinity.translate(turned, self.x, self.y)

    def hits(self, pulses: Pulses) -> tuple[np.ndarray, np.ndarray]:
        """The pulses that the roof or a wall stops, and at which elevation."""
        near = np.flatnonzero(np.hypot(pulses.x - self.x, pulses.y - self.y) < 2 * self.half_length + 10)
        levels = np.linspace(self.eaves + self.pitch * self.half_width + 0.01, pulses.ground[near], 40)
        inside = self._holds(*pulses.at(near, levels), levels)
        stopped = np.flatnonzero(inside.any(axis=0))
        first, near = inside.argmax(axis=0)[stopped], near[stopped]
        above, below = levels[first - 1, stopped], levels[first, stopped]
        for _ in range(8):
            middle = (above + below) / 2
            inside = self._holds(*pulses.at(near, middle), middle)
            above, below = np.where(inside, above, middle), np.where(inside, middle, below)
        return near, below

    def _holds(self, x: np.ndarray, y: np.ndarray, z: np.ndarray) -> np.ndarray:
        turned = (x - self.x + 1j * (y - self.y)) * np.exp(-1j * self.bearing)
        from_eaves = self.half_width - np.abs(turned.imag)
        under_roof = (np.abs(turned.real) <= self.half_length) & (from_eaves >= 0)
        return under_roof & (z <= self.eaves + self.pitch * from_eaves)
