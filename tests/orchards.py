"""Scans of trees, roofs and wires whose sizes are known exactly. Positions count from the corner of four blocks."""

import numpy as np
import pandas as pd
from scenes import SOUTH, WEST


def planted(across=6, spacing=9.0, seed=0):
    """Cones, which are dark spruces, and domes, which are bright beeches. None touches another."""
    random = np.random.default_rng(seed)
    x, y = (np.indices((across, across)).reshape(2, -1) - across // 2) * spacing + random.uniform(
        -0.4, 0.4, (2, across**2)
    )
    height = random.uniform(12, 24, len(x)).round(1)
    species = random.choice(["spruce", "beech"], len(x))
    sizes = {"height": height, "radius": 0.15 * height, "base": 0.5 * height, "dbh": 1.5 * height}
    return pd.DataFrame({"x": x + WEST, "y": y + SOUTH, "species": species} | sizes)


def scanned(trees, density=8, slope=0.0, reach=36, seed=0):
    """Each pulse gives one return from the surface that it meets, and under a crown one more from the ground."""
    random = np.random.default_rng(seed)
    x, y = (random.uniform(-reach, reach - 0.01, (2, int(density * 4 * reach**2))) + np.c_[[WEST, SOUTH]]).round(2)
    ground = 100 + slope * (x - WEST)
    z, intensity = ground.copy(), np.full(len(x), 500.0)
    for tree in trees.itertuples():
        outward = np.hypot(x - tree.x, y - tree.y) / tree.radius
        hit, is_cone = outward < 1, tree.species == "spruce"
        drop = (tree.height - tree.base) * outward[hit] ** (1 if is_cone else 2.5)
        z[hit], intensity[hit] = 100 + slope * (tree.x - WEST) + tree.height - drop, 200 if is_cone else 900
    hit = z > ground
    first = {"z": z, "classification": np.where(hit, 1, 2), "return_number": 1, "number_of_returns": 1 + hit}
    points = pd.DataFrame({"x": x, "y": y, "intensity": random.normal(intensity, 30).astype(int)} | first)
    below = points[hit].assign(z=ground[hit], classification=2, return_number=2, intensity=100)
    return pd.concat([points, below], ignore_index=True).round({"z": 2})


def with_house(points, x, y, length=12, width=9, pitch=0.7, bearing=0.5):
    """Gabled, with a chimney, and with the ranging noise of a real scan."""
    east, north = points["x"] - WEST - x, points["y"] - SOUTH - y
    along, across = east * np.cos(bearing) + north * np.sin(bearing), north * np.cos(bearing) - east * np.sin(bearing)
    under = (along.abs() < length / 2) & (across.abs() < width / 2)
    roof = 105 + pitch * (width / 2 - across.abs()) + 1.2 * (np.hypot(along - 2, across) < 0.5)
    roof += np.random.default_rng(1).normal(0, 0.03, len(roof))
    return points.assign(
        z=roof.where(under, points["z"]).round(2), classification=points["classification"].mask(under, 1)
    )


def with_wires(points, offsets, heights, bearing=0.3):
    """Sagging wires, each of which catches the pulses within 15 cm."""
    east, north = points["x"] - WEST, points["y"] - SOUTH
    along, across = east * np.cos(bearing) + north * np.sin(bearing), north * np.cos(bearing) - east * np.sin(bearing)
    hits = [
        points.assign(z=(100 + height + along**2 / 900).round(2), classification=1)[(across - offset).abs() < 0.15]
        for offset, height in zip(offsets, heights, strict=True)
    ]
    return pd.concat([points, *hits], ignore_index=True)
