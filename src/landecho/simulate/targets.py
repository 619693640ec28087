"""What pulses meet in a made-up landscape: foliage, buildings, the ground and water."""

from itertools import chain

import numpy as np
from scipy.spatial import KDTree

from landecho.cloud.points import GROUND, UNCLASSIFIED, WATER
from landecho.simulate.landscape import Landscape
from landecho.simulate.pulses import Hits, Pulses
from landecho.simulate.surfaces import WAVELENGTHS

_GROUND_BAND = 0.15  # metres: stalks lower than this are classed as ground, as a filter would
_MOTTLING = 0.1
_GLINT, _GLINT_ANGLE = 0.5, np.radians(3)


def hits_of(land: Landscape, pulses: Pulses, wavelength: int, random: np.random.Generator) -> Hits:
    band = WAVELENGTHS.index(wavelength)
    both = _crown_hits(land, pulses, band, random), _surface_hits(land, pulses, band, random)
    return Hits(*map(np.concatenate, zip(*both, strict=True)))


def _surface_hits(land: Landscape, pulses: Pulses, band: int, random: np.random.Generator) -> Hits:
    """Where each pulse ends, if foliage does not spend it first."""
    patch, z = land.patch_at(pulses.x, pulses.y), pulses.ground.copy()
    z += random.exponential(land.patch_relief[patch])
    classification = np.where(z - pulses.ground < _GROUND_BAND, GROUND, UNCLASSIFIED)
    for number, building in land.buildings.items():
        stopped, elevation = building.hits(pulses)
        patch[stopped], z[stopped], classification[stopped] = number, elevation, UNCLASSIFIED
    mottles = np.sin(pulses.x / 2.3 + 2 * np.sin(pulses.y / 5.1)) * np.sin(pulses.y / 2.9 + 2 * np.sin(pulses.x / 6.7))
    reflectance = land.patch_reflectance[patch, band] * (1 + 2 * _MOTTLING * mottles)
    # Water is a mirror: it sends a beam back only from nearly straight above.
    wet = np.flatnonzero((land.patches["cover"] == "water").to_numpy()[patch])
    reflectance[wet] += _GLINT * np.exp(-((np.hypot(pulses.east[wet], pulses.north[wet]) / _GLINT_ANGLE) ** 2))
    classification[wet] = WATER
    return Hits(np.arange(len(z)), z, reflectance, classification, np.ones(len(z), bool))


def _crown_hits(land: Landscape, pulses: Pulses, band: int, random: np.random.Generator) -> Hits:
    trees = {name: column.to_numpy() for name, column in land.forest.trees.items()}
    tops = land.elevation(trees["x"], trees["y"]) + trees["height"]
    middles, stems = tops - trees["crown_length"] / 2, np.column_stack([trees["x"], trees["y"]])
    spots = KDTree(np.column_stack([pulses.x, pulses.y]), balanced_tree=False, compact_nodes=False)
    distance, nearest = spots.query(stems, distance_upper_bound=20)
    swept = np.flatnonzero(np.isfinite(distance))
    nearest = nearest[swept]
    shadows = stems[swept] + spots.data[nearest] - np.column_stack(pulses.at(nearest, middles[swept]))
    near = spots.query_ball_point(shadows, 1.2 * trees["crown_radius"][swept], return_sorted=True)
    tree = np.repeat(swept, [len(found) for found in near])
    pulse = np.fromiter(chain.from_iterable(near), int, len(tree))

    # A slanted beam meets the crown where it is at that height, so find the two together.
    entry, length, taper = middles[tree], trees["crown_length"][tree], trees["taper"][tree]
    for _ in range(3):
        x, y = pulses.at(pulse, entry)
        outward = np.hypot(x - trees["x"][tree], y - trees["y"][tree]) / trees["crown_radius"][tree]
        entry = (entry + tops[tree] - length * np.minimum(outward, 1) ** taper) / 2
    z = tops[tree] - length * outward**taper - random.exponential(1 / trees["opacity"][tree])
    hit = (z > tops[tree] - length) & (z > pulses.ground[pulse] + 0.1)
    reflectance = land.tree_reflectance[tree[hit], band]
    return Hits(pulse[hit], z[hit], reflectance, np.full(hit.sum(), UNCLASSIFIED), np.zeros(hit.sum(), bool))
