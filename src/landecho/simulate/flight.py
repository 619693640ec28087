"""An airborne scan of a made-up forest: parallel lines, an oscillating mirror, and several returns per pulse."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from landecho.cloud.points import GROUND
from landecho.simulate.forest import MEAN_ELEVATION, Forest

_VEGETATION = 1
_MOST_RETURNS = 4
_DEAD_ZONE = 1.5  # metres after a return in which the receiver sees no other
_GROUND_REFLECTANCE = 0.45
_RANGING_NOISE = 0.02  # metres


class Flight(NamedTuple):
    density: float = 3.0  # pulses per square metre, in one line
    height: float = 500.0  # above the mean ground
    half_angle: float = 15.0  # degrees
    overlap: float = 0.25
    speed: float = 60.0  # metres per second


def fly(forest: Forest, flight: Flight, seed: int = 0) -> pd.DataFrame:
    """The returns in the order of their recording, under laspy's names, with their `true_height` above the ground."""
    random = np.random.default_rng([seed, 2])
    swath = 2 * flight.height * np.tan(np.radians(flight.half_angle))
    count = int(np.ceil(forest.size / (swath * (1 - flight.overlap))))
    tracks = (np.arange(count) + 0.5) * forest.size / count
    lines = [_scan(forest, flight, number, track, swath, random) for number, track in enumerate(tracks, 1)]
    points = pd.concat(lines, ignore_index=True)
    return points[points["x"].between(0, forest.size - 0.01) & points["y"].between(0, forest.size - 0.01)]


def _scan(
    forest: Forest, flight: Flight, line: int, track: float, swath: float, random: np.random.Generator
) -> pd.DataFrame:
    """One line, flown north or south along x = `track`."""
    per_sweep = int(swath * np.sqrt(flight.density))
    pulses = np.arange(int(flight.density * swath * forest.size))
    flown = pulses / (flight.density * swath)
    angle = np.radians(flight.half_angle) * (2 * np.abs(pulses / per_sweep % 2 - 1) - 1)
    lean, y = np.tan(angle), flown if line % 2 else forest.size - flown
    altitude, x = MEAN_ELEVATION + flight.height, track + flight.height * lean
    for _ in range(3):
        ground = forest.elevation(x, y)
        x = track + (altitude - ground) * lean

    pulse, z, reflectance = _crown_hits(forest, x, y, ground, lean, random)
    is_ground = np.append(np.zeros(len(pulse), bool), np.ones(len(pulses), bool))
    pulse, z = np.append(pulse, pulses), np.append(z, ground)
    reflectance = np.append(reflectance, np.full(len(pulses), _GROUND_REFLECTANCE))
    hits, number, energy = _detected(pulse, z, is_ground, random)
    pulse, z = pulse[hits], z[hits]
    east = x[pulse] - (z - ground[pulse]) * lean[pulse]
    brightness = energy * reflectance[hits] * (flight.height * np.cos(angle[pulse]) / (altitude - z)) ** 2
    return pd.DataFrame(
        {
            "x": east,
            "y": y[pulse],
            "z": z + random.normal(0, _RANGING_NOISE, len(z)),
            "intensity": np.clip(4000 * brightness * random.lognormal(0, 0.1, len(z)), 1, 65535).astype(np.uint16),
            "return_number": number,
            "number_of_returns": np.bincount(pulse)[pulse],
            "classification": np.where(is_ground[hits], GROUND, _VEGETATION),
            "scan_angle": np.degrees(angle[pulse]),
            "point_source_id": line,
            "gps_time": 1000.0 * line + flown[pulse] / flight.speed,
            "true_height": z - forest.elevation(east, y[pulse]),
        }
    )


def _crown_hits(
    forest: Forest, x: np.ndarray, y: np.ndarray, ground: np.ndarray, lean: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Where pulses that would reach the ground at x, y meet foliage: the pulse, the elevation and the reflectance."""
    trees = {name: column.to_numpy() for name, column in forest.trees.items()}
    tops = forest.elevation(trees["x"], trees["y"]) + trees["height"]
    middles = tops - trees["crown_length"] / 2
    pulses = KDTree(np.column_stack([x, y]))
    nearest = pulses.query(np.column_stack([trees["x"], trees["y"]]))[1]
    shadows = np.column_stack([trees["x"] + (middles - ground[nearest]) * lean[nearest], trees["y"]])
    near = pulses.query_ball_point(shadows, 1.2 * trees["crown_radius"], return_sorted=True)
    tree = np.repeat(np.arange(len(near)), [len(found) for found in near])
    pulse = np.fromiter((index for found in near for index in found), int, len(tree))

    # A slanted beam meets the crown where it is at that height, so find the two together.
    entry = middles[tree]
    for _ in range(3):
        beam_x = x[pulse] - (entry - ground[pulse]) * lean[pulse]
        outward = np.hypot(beam_x - trees["x"][tree], y[pulse] - trees["y"][tree]) / trees["crown_radius"][tree]
        entry = (entry + tops[tree] - trees["crown_length"][tree] * np.minimum(outward, 1) ** trees["taper"][tree]) / 2
    entry = tops[tree] - trees["crown_length"][tree] * outward ** trees["taper"][tree]
    z = entry - random.exponential(1 / trees["opacity"][tree])
    hit = (z > tops[tree] - trees["crown_length"][tree]) & (z > ground[pulse] + 0.1)
    return pulse[hit], z[hit], trees["reflectance"][tree[hit]]


def _detected(
    pulse: np.ndarray, z: np.ndarray, is_ground: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Follow each pulse down until its energy is spent: the hits that give a return, their numbers and energies."""
    order = np.lexsort([-z, pulse])
    rank = np.arange(len(order)) - np.searchsorted(pulse[order], pulse[order])
    left, last, count = np.ones(pulse.max() + 1), np.full(pulse.max() + 1, np.inf), np.zeros(pulse.max() + 1, int)
    number, energy = np.zeros(len(z), int), np.zeros(len(z))
    for depth in range(rank.max() + 1):
        hits = order[rank == depth]
        hits = hits[(left[pulse[hits]] > 0.25) & (z[hits] < last[pulse[hits]] - _DEAD_ZONE)]
        hits = hits[count[pulse[hits]] < _MOST_RETURNS]
        beams = pulse[hits]
        energy[hits] = left[beams] * np.where(is_ground[hits], 1, random.uniform(0.3, 1, len(hits)))
        left[beams] -= energy[hits]
        count[beams] += 1
        last[beams], number[hits] = z[hits], count[beams]
    seen = order[number[order] > 0]
    return seen, number[seen], energy[seen]
