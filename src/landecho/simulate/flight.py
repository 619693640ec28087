"""An airborne scan of a made-up landscape: parallel lines, an oscillating mirror, and one beam or several."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from landecho.simulate.forest import MEAN_ELEVATION, Forest
from landecho.simulate.landscape import Landscape, lay_out
from landecho.simulate.pulses import Pulses, energies
from landecho.simulate.targets import hits_of

_RANGING_NOISE = 0.02  # metres
_WHITE, _REFERENCE_RANGE = 4000, 500.0  # the intensity of a perfect reflector at that range in metres, at full power
_FAINTEST = 45  # the least intensity that the receiver detects
_SPECKLE = 0.18  # the intensity's standard deviation over its mean
_HEAVE_LENGTH = 150.0  # metres flown for each radian of the rise and fall
_RUN_IN = 10.0  # metres scanned beyond the edges, for the crowns that lean over them


class Beam(NamedTuple):
    wavelength: int  # nanometres
    tilt: float  # degrees forward
    power: float


THREE_BEAMS = (Beam(1550, 3.5, 1.0), Beam(1064, 0.0, 1.0), Beam(532, 7.0, 0.45))  # as in an Optech Titan


class Flight(NamedTuple):
    density: float = 3.0  # pulses per square metre in one line, of all beams together
    height: float = 500.0  # above the mean ground
    half_angle: float = 15.0  # degrees
    overlap: float = 0.25
    speed: float = 60.0  # metres per second
    beams: tuple[Beam, ...] = THREE_BEAMS[1:2]
    drift: float = 0.0  # the standard deviation of the log of a beam's gain, from line to line
    heave: float = 0.0  # metres that the aircraft rises and sinks
    first_line: int = 1

    @property
    def swath(self) -> float:
        return 2 * self.height * np.tan(np.radians(self.half_angle))


class Line(NamedTuple):
    """Flown along x = `track`: north if its number is odd, and else south."""

    number: int
    track: float
    gains: np.ndarray  # for each beam

    @property
    def heading(self) -> int:
        return 1 if self.number % 2 else -1

    def aircraft(self, land: Landscape, flight: Flight, flown: np.ndarray) -> dict[str, np.ndarray]:
        """The time and the place after so many metres over the landscape."""
        return {
            "time": 1000.0 * self.number + flown / flight.speed,
            "x": np.full(len(flown), self.track),
            "y": flown if self.heading > 0 else land.forest.size - flown,
            "z": MEAN_ELEVATION + flight.height + flight.heave * np.sin(flown / _HEAVE_LENGTH + self.number),
        }


def lines_over(land: Landscape, flight: Flight, seed: int = 0) -> list[Line]:
    count = int(np.ceil(land.width / (flight.swath * (1 - flight.overlap))))
    gains = np.random.default_rng([seed, 5]).lognormal(0, flight.drift, (count, len(flight.beams)))
    return [Line(flight.first_line + k, (k + 0.5) * land.width / count, gains[k]) for k in range(count)]


def trajectory(land: Landscape, flight: Flight) -> pd.DataFrame:
    """Ten positions a second, from well before each line's first return until after its last."""
    flown = np.arange(-flight.height / 4, land.forest.size + flight.height / 4, flight.speed / 10)
    return pd.concat([pd.DataFrame(line.aircraft(land, flight, flown)) for line in lines_over(land, flight)])


def fly(scene: Landscape | Forest, flight: Flight, seed: int = 0) -> pd.DataFrame:
    """The returns in the order of their recording, under laspy's names, with their `true_height` above the ground.

    `user_data` numbers the beams from 1.
    """
    land = scene if isinstance(scene, Landscape) else lay_out(scene, seed=seed)
    random, lines = np.random.default_rng([seed, 2]), lines_over(land, flight, seed)
    scans = [_scan(land, flight, line, channel, random) for line in lines for channel in range(len(flight.beams))]
    points = pd.concat(scans).sort_values("gps_time", kind="stable", ignore_index=True)
    return points[points["x"].between(0, land.width - 0.01) & points["y"].between(0, land.forest.size - 0.01)]


def _scan(land: Landscape, flight: Flight, line: Line, channel: int, random: np.random.Generator) -> pd.DataFrame:
    """One beam's returns in one line."""
    beam = flight.beams[channel]
    pulses, angle, aircraft = _emitted(land, flight, line, channel)
    hits = hits_of(land, pulses, beam.wavelength, random)
    seen, energy = energies(hits, random)
    slant = np.sqrt(1 + pulses.east**2 + pulses.north**2)[hits.pulse[seen]]
    distance = (aircraft["z"][hits.pulse[seen]] - hits.z[seen]) * slant
    speckle = random.gamma(_SPECKLE**-2, _SPECKLE**2, len(seen))
    intensity = _WHITE * beam.power * energy * hits.reflectance[seen] * (_REFERENCE_RANGE / distance) ** 2 * speckle
    intensity *= line.gains[channel]
    seen, intensity = seen[intensity >= _FAINTEST], intensity[intensity >= _FAINTEST]
    pulse, z = hits.pulse[seen], hits.z[seen]
    x, y = pulses.at(pulse, z)
    return pd.DataFrame(
        {
            "x": x,
            "y": y,
            "z": z + random.normal(0, _RANGING_NOISE, len(z)),
            "intensity": np.minimum(intensity, 65535).astype(np.uint16),
            "return_number": np.arange(1, len(pulse) + 1) - np.searchsorted(pulse, pulse),
            "number_of_returns": np.bincount(pulse)[pulse],
            "classification": hits.classification[seen],
            "scan_angle": np.degrees(angle[pulse]),
            "user_data": channel + 1,
            "point_source_id": line.number,
            "gps_time": aircraft["time"][pulse],
            "true_height": z - land.elevation(x, y),
        }
    )


def _emitted(
    land: Landscape, flight: Flight, line: Line, channel: int
) -> tuple[Pulses, np.ndarray, dict[str, np.ndarray]]:
    """A beam's pulses towards the landscape, with the mirror's angle and the aircraft. The beams fire in turn."""
    density, tilt = flight.density / len(flight.beams), np.tan(np.radians(flight.beams[channel].tilt))
    per_metre, per_sweep = density * flight.swath, int(flight.swath * np.sqrt(density))
    ahead, spare = flight.height * tilt, _RUN_IN + 0.1 * flight.height * tilt
    first, last = (int(per_metre * (flown - ahead)) for flown in (-spare, land.forest.size + spare))
    pulses = np.arange(first, last) + channel / len(flight.beams)
    angle = np.radians(flight.half_angle) * (2 * np.abs(pulses / per_sweep % 2 - 1) - 1)
    near = np.abs(line.track + flight.height * np.tan(angle) - land.width / 2) < land.width / 2 + 2 * _RUN_IN
    flown, angle = pulses[near] / per_metre, angle[near]
    east, north = np.tan(angle), line.heading * tilt / np.cos(angle)
    aircraft, ground = line.aircraft(land, flight, flown), np.full(len(flown), MEAN_ELEVATION)
    for _ in range(4):
        drop = aircraft["z"] - ground
        x, y = line.track + drop * east, aircraft["y"] + drop * north
        ground = land.elevation(x, y)
    return Pulses(x, y, ground, east, north), angle, aircraft
