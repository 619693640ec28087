"""A terrestrial scan of a wall whose materials are known.

Materials overlap in reflectance, and brick and rubble differ mainly in their pattern. Stains, range and the angle of
incidence all change the intensity, and the points thin out away from the scanner.
"""

from pathlib import Path

import laspy
import numpy as np
import pandas as pd
import shapely
from scipy import ndimage
from scipy.spatial import KDTree

from landecho.formats.tables import write_table

_WIDTH, _HEIGHT, _RANGE, _SCANNER_HEIGHT = 8.0, 4.0, 6.0, 1.5  # metres; the scanner is the origin, and faces north
_STEP = 0.002  # radians between beams
_STRAY_SHARE = 0.001
# West, bottom, east and top, in metres from the middle of the wall's foot. Later parts cover earlier ones.
_PARTS = (
    ("brick", -4.0, 0.0, 4.0, 4.0),
    ("rubble", -4.0, 0.0, 4.0, 1.1),
    ("rubble", 2.6, 0.0, 4.0, 2.6),
    ("plaster", -4.0, 2.8, -0.8, 4.0),
    ("plaster", 0.4, 1.6, 2.0, 3.4),
    ("plaster", -3.6, 1.3, -2.8, 2.2),
    ("wood", -2.2, 0.0, -1.2, 2.1),
    ("wood", 2.6, 2.9, 3.5, 3.7),
    ("wood", -0.5, 2.4, 0.1, 3.3),
)
_PATCH, _PATCHES = 0.24, 8  # the side of a training square in metres, and how many each material gets


def write_wall(folder: Path | str, *, seed: int = 0) -> None:
    """Write the scan `wall.laz`, training squares `samples.gpkg`, and `check.csv` with points away from those.

    Both tables have the column `material`. Their x and y are the scan's x and z, as in a raster of the xz plane.
    """
    import geopandas

    (folder := Path(folder)).mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(seed)
    _scan(random).write(folder / "wall.laz")
    squares, materials = _training_squares(random)
    write_table(geopandas.GeoDataFrame({"material": materials}, geometry=squares), folder / "samples.gpkg")
    x, up = random.uniform((-_WIDTH / 2, 0), (_WIDTH / 2, _HEIGHT), (3000, 2)).T
    check = pd.DataFrame({"x": x, "y": up - _SCANNER_HEIGHT, "material": _material_at(x, up)})
    apart = shapely.distance(shapely.union_all(squares), shapely.points(check[["x", "y"]])) > _PATCH
    write_table(check[apart].round(4), folder / "check.csv")


def _material_at(x: np.ndarray, up: np.ndarray) -> np.ndarray:
    materials = np.full(x.shape, _PARTS[0][0], object)
    for name, west, bottom, east, top in _PARTS[1:]:
        materials[(x >= west) & (x < east) & (up >= bottom) & (up < top)] = name
    return materials


def _scan(random: np.random.Generator) -> laspy.LasData:
    azimuth, elevation = (each.ravel() for each in np.mgrid[-0.6:0.6:_STEP, -0.3:0.45:_STEP])
    beams = np.array([np.tan(azimuth), np.ones_like(azimuth), np.tan(elevation) / np.cos(azimuth)])
    x, up = _RANGE * beams[0], _RANGE * beams[2] + _SCANNER_HEIGHT
    hit = (np.abs(x) < _WIDTH / 2) & (up >= 0) & (up < _HEIGHT)
    beams, (reflectance, relief) = beams[:, hit], _surface(x[hit], up[hit], random)
    count = len(relief)
    # A scanner corrects for range only in part, and for incidence not at all. Both go with the beam's length here.
    intensity = reflectance * np.linalg.norm(beams, axis=0) ** -1.5 * random.normal(1, 0.08, count)
    distance = _RANGE - relief + random.normal(0, 0.003, count)
    stray = random.random(count) < _STRAY_SHARE
    distance[stray] *= random.uniform(0.3, 0.9, stray.sum())
    intensity[stray] *= 0.2
    header = laspy.LasHeader(point_format=6, version="1.4")
    header.scales, header.system_identifier = np.full(3, 0.0001), "simulated"
    cloud = laspy.LasData(header)
    cloud.x, cloud.y, cloud.z = beams * distance
    cloud.intensity = (65535 * intensity.clip(0, 1)).astype(np.uint16)
    cloud.return_number = cloud.number_of_returns = np.ones(count, np.uint8)
    return cloud


def _surface(x: np.ndarray, up: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Reflectance, and metres in front of the wall's plane."""
    course, in_course = np.divmod(up, 0.075)
    brick, in_brick = np.divmod(x + 0.12 * course, 0.24)
    stones = random.uniform((-_WIDTH / 2, 0), (_WIDTH / 2, _HEIGHT), (600, 2))
    distances, nearest = KDTree(stones).query(np.column_stack([x, up]), 2)
    board, in_board = np.divmod(x, 0.14)

    def own(unit: np.ndarray) -> np.ndarray:
        """A standard normal number for each brick, stone or board."""
        found, places = np.unique(unit, return_inverse=True)
        return random.normal(size=len(found))[places]

    def stains(size: float) -> np.ndarray:
        field = random.normal(size=(int(_WIDTH / size) + 2, int(_HEIGHT / size) + 2))
        return ndimage.map_coordinates(field, [(x + _WIDTH / 2) / size, up / size], mode="nearest")

    in_mortar, in_joint = (in_course < 0.012) | (in_brick < 0.012), np.diff(distances)[:, 0] < 0.025
    surfaces = {
        "brick": np.where(in_mortar, [[0.58], [-0.005]], [0.42 + 0.05 * own(1000 * course + brick), 0 * x]),
        "rubble": np.where(in_joint, [[0.58], [-0.01]], [0.42 + 0.07 * own(nearest[:, 0]), 0.01 * own(nearest[:, 0])]),
        "plaster": np.array([0.56 + 0.015 * stains(0.2), 0.01 + 0 * x]),
        "wood": np.where(in_board < 0.01, [[0.15], [-0.02]], [0.33 + 0.04 * own(board), 0 * x - 0.01]),
    }
    materials = _material_at(x, up)
    reflectance, relief = np.select([materials == name for name in surfaces], list(surfaces.values()))
    damp = 1 - 0.2 * np.exp(-up / 0.5)
    return reflectance * damp * (1 + 0.06 * stains(0.8)), relief + 0.01 * stains(2.0)


def _training_squares(random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Squares of one material each, which do not touch."""
    step = 1.5 * _PATCH
    lattice = np.mgrid[-_WIDTH / 2 : _WIDTH / 2 - _PATCH : step, 0 : _HEIGHT - _PATCH : step]
    corners = random.permutation(lattice.reshape(2, -1).T)
    inside = corners[:, None] + np.mgrid[0:_PATCH:7j, 0:_PATCH:7j].reshape(2, -1).T
    materials = _material_at(inside[..., 0], inside[..., 1])
    pure = pd.Series(materials[:, 0])[(materials == materials[:, :1]).all(axis=1)]
    chosen = pure.groupby(pure).head(_PATCHES)
    west, bottom = (corners[chosen.index] - (0, _SCANNER_HEIGHT)).T
    return shapely.box(west, bottom, west + _PATCH, bottom + _PATCH), chosen.to_numpy()
