"""Made-up clouds whose answers are known, and slow, plain versions of what the kernels compute."""

import struct

import laspy
import numpy as np
import pandas as pd
from pyproj import CRS
from scipy.interpolate import LinearNDInterpolator

WEST, SOUTH = 512_000.0, 6_656_000.0  # a corner of four blocks
US_FOOT = 1200 / 3937


def hills(x, y):
    return 300 + 0.1 * (x - WEST) + 4 * np.sin((x - WEST) / 23) * np.cos((y - SOUTH) / 31)


def scene(west=-70, south=-60, east=90, north=50, density=2, ground=hills, seed=0):
    """Ground and canopy around the block corner, at centimetre steps."""
    random = np.random.default_rng(seed)
    count = int(density * (east - west) * (north - south))
    x = np.round(WEST + random.uniform(west, east - 0.01, count), 2)
    y = np.round(SOUTH + random.uniform(south, north - 0.01, count), 2)
    is_ground = random.random(count) < 0.35
    height = np.where(is_ground, 0, random.gamma(3, 3, count) * (1.2 + np.sin(x / 15)))
    number = random.choice([1, 1, 1, 2, 3], count)
    return pd.DataFrame(
        {
            "x": x,
            "y": y,
            "z": np.round(ground(x, y) + height, 2),
            "classification": np.where(is_ground, 2, 1),
            "return_number": number,
            "number_of_returns": number + random.integers(0, 2, count),
            "intensity": random.integers(0, 60_000, count),
        }
    )


def cloud(rows):
    """From rows of x, y, z and class, with x and y counted from the block corner."""
    points = pd.DataFrame(rows, columns=["x", "y", "z", "classification"])
    return points.assign(x=points["x"] + WEST, y=points["y"] + SOUTH)


def write(path, points, crs="EPSG:25832", *, point_format=6, unit=1.0, z_unit=None, offsets=None, scale=0.01):
    """`points` are in metres. In another unit they keep their centimetre steps, so no precision is lost."""
    units = np.array([unit, unit, z_unit or unit])
    header = laspy.LasHeader(point_format=point_format, version="1.4" if point_format >= 6 else "1.2")
    header.scales, header.offsets = scale / units, np.array([WEST, SOUTH, 0] if offsets is None else offsets) / units
    if crs:
        header.add_crs(CRS(crs))
    las = laspy.LasData(header)
    las.x, las.y, las.z = (points[["x", "y", "z"]].to_numpy() / units).T
    for name in points.columns.drop(["x", "y", "z"]):
        las[name] = points[name].to_numpy().astype(np.asarray(las[name]).dtype)
    path.parent.mkdir(parents=True, exist_ok=True)
    las.write(path)
    return path


def write_tiles(folder, points, size=50, **options):
    for (column, row), tile in points.groupby([(points["x"] + 7) // size, (points["y"] + 3) // size]):
        write(folder / f"{column:.0f}_{row:.0f}.laz", tile, offsets=[column * size, row * size, 100], **options)
    return folder


def state_bounds(path, west, south, east, north):
    with path.open("r+b") as file:
        file.seek(179)
        file.write(struct.pack("<4d", east, west, north, south))


def scipy_heights(points):
    ground = points[points["classification"] == 2].groupby(["x", "y"], as_index=False)["z"].min()
    surface = LinearNDInterpolator(ground[["x", "y"]] - [WEST, SOUTH], ground["z"])
    return points["z"] - surface(points[["x", "y"]] - [WEST, SOUTH])


def plain_forest(heights, floor=0.2, ceiling=120):
    heights = np.round(np.asarray(heights), 5)
    heights = heights[heights <= ceiling]
    above = heights[heights > floor]
    names = ["hmax", "hmean", "hsd", "hcv", *(f"h{p}" for p in range(10, 100, 10)), *(f"d{k}" for k in range(10))]
    if len(above) == 0:
        return {"n": len(heights)} | dict.fromkeys(names, 0.0 if len(heights) else np.nan)
    deviation = above.std(ddof=1) if len(above) > 1 else 0
    densities = [(heights > floor + k * (above.max() - floor) / 10).mean() for k in range(10)]
    values = [above.max(), above.mean(), deviation, deviation / above.mean(), *np.percentile(above, range(10, 100, 10))]
    return {"n": len(heights)} | dict(zip(names, values + densities, strict=True))


def centres(*pairs):
    return pd.DataFrame(np.array(pairs, float) + np.array([WEST, SOUTH]), columns=["x", "y"])


def wall(step=0.02, bearing=0):
    """6 m by 3 m, 5 m north of a scanner at the origin, or turned about it by `bearing` degrees.

    Its upper left corner is bright, and stands 0.2 m out.
    """
    along, up = (axis.ravel() for axis in np.meshgrid(np.arange(-3, 3, step), np.arange(0, 3, step)))
    along, up = along + step / 2, up + step / 2
    corner = (along < -1) & (up > 2)
    away = 5 - 0.2 * corner + np.random.default_rng(0).normal(0, 0.002, len(up))
    sine, cosine = np.sin(np.radians(bearing)), np.cos(np.radians(bearing))
    position = {"x": along * cosine + away * sine, "y": away * cosine - along * sine, "z": up}
    return pd.DataFrame(position | {"intensity": np.where(corner, 900, 100)}).round(4)
