"""A made-up landscape: a forest, and east of it parcels, roads, buildings and ponds."""

from dataclasses import dataclass, replace
from itertools import cycle
from typing import NamedTuple

import numpy as np
import pandas as pd
import shapely

from landecho.simulate.buildings import Building
from landecho.simulate.forest import MEAN_ELEVATION, Forest, tessellation
from landecho.simulate.surfaces import FOREST_FLOOR, SUBCLASSES, subclasses_of

_PARCEL, _BANK, _FOOTHILLS = 30.0, 8.0, 120.0  # metres
_ROAD_SPACING, _ROAD_WIDTH = 100.0, 7.0
_BRIGHTNESS, _HUE = 0.12, 0.07  # how much patches or trees of one kind differ: in all channels, and in each
_RELIEF = 0.9  # and how much in relief, as they are mown, grown or worn


class Pond(NamedTuple):
    x: float
    y: float
    radius: float
    level: float


@dataclass(frozen=True)
class Landscape:
    """Everything that a flight can see, so that several flights see the same."""

    forest: Forest
    width: float  # metres from west to east. From south to north it is the forest's size.
    patches: pd.DataFrame  # `cover`, `subclass` and `geometry` as seen from above, without gaps or overlaps
    patch_reflectance: np.ndarray  # a row for each patch and a column for each wavelength; in a stand, of its floor
    patch_relief: np.ndarray
    tree_reflectance: np.ndarray
    buildings: dict[int, Building]  # by their patches
    ponds: tuple[Pond, ...]

    def elevation(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The forest's hills die away in the open land, and banks lead to each pond's level."""
        calm = 0.85 * _eased((x - self.forest.size) / _FOOTHILLS)
        elevation = MEAN_ELEVATION + (self.forest.elevation(x, y) - MEAN_ELEVATION) * (1 - calm)
        for pond in self.ponds:
            near = (np.abs(x - pond.x) < pond.radius + _BANK) & (np.abs(y - pond.y) < pond.radius + _BANK)
            ashore = _eased((np.hypot(x[near] - pond.x, y[near] - pond.y) - pond.radius) / _BANK)
            elevation[near] = pond.level + (elevation[near] - pond.level) * ashore
        return elevation

    def patch_at(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Beyond the edges, the nearest patch goes on."""
        x, y = np.clip(x, 1e-6, self.width - 1e-6), np.clip(y, 1e-6, self.forest.size - 1e-6)
        found, order = np.zeros(len(x), int), np.argsort(y)
        ordered = y[order]
        for number, outline in enumerate(self.patches["geometry"]):
            west, south, east, north = outline.bounds
            near = order[slice(*np.searchsorted(ordered, [south, north]))]
            near = near[(west <= x[near]) & (x[near] <= east)]
            found[near[shapely.intersects_xy(outline, x[near], y[near])]] = number
        return found


def lay_out(forest: Forest, open_width: float = 0, seed: int = 0) -> Landscape:
    """With a strip of open land, `open_width` metres wide, along the forest's east side."""
    random, empty = np.random.default_rng([seed, 4]), np.empty((0, 3))
    land = Landscape(forest, forest.size + open_width, pd.DataFrame(), empty, empty, empty, {}, ())
    patches = list(zip(forest.stands["species"], forest.stands["geometry"], strict=True))
    if open_width:
        land, patches = _with_open_land(land, patches, random)
    table = pd.DataFrame([(SUBCLASSES[name].cover, name, outline) for name, outline in patches])
    usual = [FOREST_FLOOR if cover == "forest" else SUBCLASSES[name].reflectance for cover, name, _ in table.to_numpy()]
    return replace(
        land,
        patches=table.set_axis(["cover", "subclass", "geometry"], axis=1),
        patch_reflectance=_varied(np.array(usual), random),
        patch_relief=[SUBCLASSES[name].relief for name, _ in patches] * random.lognormal(0, _RELIEF, len(patches)),
        tree_reflectance=_varied(np.array([SUBCLASSES[name].reflectance for name in forest.trees["species"]]), random),
    )


Patches = list[tuple[str, shapely.Geometry]]


def _with_open_land(land: Landscape, patches: Patches, random: np.random.Generator) -> tuple[Landscape, Patches]:
    strip = shapely.box(land.forest.size, 0, land.width, land.forest.size)
    roads = _roads(strip, random)
    parcels = shapely.get_parts(shapely.difference(tessellation(strip, _PARCEL, random), shapely.union_all(roads)))
    parcels = random.permutation(parcels[~shapely.is_empty(parcels)])
    circles = shapely.maximum_inscribed_circle(parcels, 0.1)
    centres, radii = shapely.get_coordinates(shapely.get_point(circles, 0)), shapely.length(circles)
    roomy, elevations = np.flatnonzero(radii > 9).tolist(), land.elevation(*centres.T)

    ponds: dict[int, Pond] = {}
    for parcel in roomy:
        (x, y), radius = centres[parcel], radii[parcel] - 1
        apart = all(np.hypot(x - each.x, y - each.y) > radius + each.radius + _BANK for each in ponds.values())
        if apart and len(ponds) < len(roomy) / 9:
            ponds[parcel] = Pond(x, y, radius, elevations[parcel] - 0.7)
    land = replace(land, ponds=tuple(ponds.values()))
    for (parcel, pond), name in zip(ponds.items(), cycle(subclasses_of("water"))):
        patches.append((name, shapely.Point(pond.x, pond.y).buffer(pond.radius)))
        parcels[parcel] -= patches[-1][1]

    buildings, plots = {}, [parcel for parcel in roomy if parcel not in ponds][::4]
    for parcel, name in zip(plots, cycle(subclasses_of("roof"))):
        (x, y), bearing = centres[parcel], random.uniform(0, np.pi)
        length, width = min(radii[parcel], 12) * random.uniform([0.6, 0.4], [0.8, 0.5])
        eaves, pitch = elevations[parcel] + random.uniform(3, 8), random.uniform(0.3, 0.8) * (name != "felt roof")
        building = Building(x, y, bearing, length, width, eaves, pitch)
        buildings[len(patches)] = building
        patches.append((name, building.outline))
        parcels[parcel] -= building.outline

    # Roomy parcels come first, so that every surface gets some that are large enough to sample.
    by_room = parcels[np.argsort(radii <= 6, kind="stable")]
    patches += zip(cycle(subclasses_of("grass", "bare land", "gravel", "asphalt", "field")), by_room)
    patches += zip(cycle(subclasses_of("asphalt", "gravel")[::-1]), roads)
    return replace(land, buildings=buildings), patches


def _roads(strip: shapely.Polygon, random: np.random.Generator) -> list[shapely.Geometry]:
    """One from south to north, and side roads that cross it."""
    west, south, east, north = strip.bounds
    along = np.linspace(south - 10, north + 10, 30)
    bends = (east - west) * (0.5 + 0.1 * np.sin(along / 70 + random.uniform(0, 2 * np.pi)))
    main = shapely.LineString(np.column_stack([west + bends, along])).buffer(_ROAD_WIDTH / 2) & strip
    sides = (
        shapely.LineString([(west - 10, y + random.uniform(-15, 15)), (east + 10, y + random.uniform(-15, 15))])
        for y in np.arange(south + _ROAD_SPACING / 2, north - 20, _ROAD_SPACING)
    )
    return [main, *((side.buffer(_ROAD_WIDTH / 2) & strip) - main for side in sides)]


def _varied(reflectance: np.ndarray, random: np.random.Generator) -> np.ndarray:
    brightness = random.lognormal(0, _BRIGHTNESS, (len(reflectance), 1))
    return reflectance * brightness * random.lognormal(0, _HUE, reflectance.shape)


def _eased(progress: np.ndarray) -> np.ndarray:
    """From 0 to 1 without a kink at either end."""
    progress = np.clip(progress, 0, 1)
    return progress**2 * (3 - 2 * progress)
