"""How large pixels are on the ground, also where the map is in degrees."""

from typing import Any

import numpy as np
from pyproj import CRS, Geod

from landecho.geo.crs import horizontal, horizontal_unit, mercator_stretch


def metres_per_unit(crs: CRS | None, y: Any) -> tuple[Any, Any]:
    """Along x and along y, at these northings or latitudes. Without a CRS, units are metres."""
    if crs is None or not crs.is_geographic:
        unit = horizontal_unit(crs) / (mercator_stretch(crs, float(np.mean(y))) if crs else 1)
        return unit, unit
    ellipsoid, latitude = horizontal(crs).get_geod() or Geod(ellps="WGS84"), np.radians(np.clip(y, -90, 90))
    flatness = 1 - ellipsoid.es * np.sin(latitude) ** 2
    across = np.radians(ellipsoid.a) / np.sqrt(flatness)
    return across * np.cos(latitude), across * (1 - ellipsoid.es) / flatness


def pixel_hectares(transform: Any, crs: CRS | None, rows: range) -> np.ndarray:
    """The area of a pixel in each of these rows."""
    along_x, along_y = metres_per_unit(crs, transform.f + transform.e * (np.array(rows) + 0.5))
    return np.full(len(rows), abs(transform.determinant) / 10_000) * along_x * along_y


def pixel_side(grid: Any, *, along_rows: bool = False) -> float | None:
    """Metres, of a square as large as the middle pixel, or of its width. None for a picture with no coordinates."""
    a, _, _, d, e, f = tuple(transform := grid.transform)[:6]
    along_x, along_y = metres_per_unit(grid.crs, f + e * grid.shape[0] / 2)
    side = np.hypot(a * along_x, d * along_y) if along_rows else (abs(transform.determinant) * along_x * along_y) ** 0.5
    return None if transform.is_identity else float(side)
