"""The points and polygons of a user's table: found, repaired and reprojected."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import shapely
from pyproj import CRS, Transformer

from landecho.errors import LandechoError, counted, listing
from landecho.geo.crs import horizontal, same_map

if TYPE_CHECKING:
    from landecho.formats.table import Table

Note = Callable[[str], None]
_DEGREE_NAMES = (("longitude", "latitude"), ("lon", "lat"), ("long", "lat"), ("lng", "lat"))
_MAP_NAMES = (
    *(("x", "y"), ("easting", "northing"), ("east", "north"), ("utm_x", "utm_y"), ("x_utm", "y_utm")),
    *(("x_coord", "y_coord"), ("xcoord", "ycoord"), ("point_x", "point_y"), ("pos_x", "pos_y")),
)
COORDINATE_NAMES = frozenset(name for pair in (*_MAP_NAMES, *_DEGREE_NAMES) for name in pair)
_LARGEST_RADIUS = 1000  # metres


def coordinate_columns(table: "Table") -> list[tuple[str, str]]:
    pairs = [(table.find(east), table.find(north)) for east, north in (*_MAP_NAMES, *_DEGREE_NAMES)]
    return [(east, north) for east, north in pairs if east and north]


def geometries_of(table: "Table", x: str | None, y: str | None, usual_crs: CRS | None) -> tuple[np.ndarray, CRS | None]:
    if x or y:
        columns = table.column(x or "x", "--x"), table.column(y or "y", "--y")
    elif table.geometries is not None:
        return table.geometries, table.crs or usual_crs
    else:
        named = coordinate_columns(table)
        if not named:
            raise LandechoError(
                f"{table.name} has no geometry and no columns x and y. "
                f"Name its coordinates with --x and --y, from: {listing(table.frame.columns, 12)}."
            )
        columns = named[0]
    coordinates = np.column_stack([table.numbers(name) for name in columns])
    points = shapely.points(coordinates)
    points[np.isnan(coordinates).any(axis=1)] = None
    in_degrees = tuple(map(str.lower, columns)) in _DEGREE_NAMES and not (np.abs(coordinates) > 360).any()
    if in_degrees and not (usual_crs and usual_crs.is_geographic):
        return points, CRS.from_epsg(4326)
    return points, usual_crs


def repaired(given: np.ndarray, table: "Table", note: Note) -> np.ndarray:
    """Points and valid polygons, and None for the rest."""
    geometries, kinds = shapely.force_2d(given), shapely.GeometryType
    lone = (shapely.get_type_id(geometries) == kinds.MULTIPOINT) & (shapely.get_num_geometries(geometries) == 1)
    geometries[lone] = shapely.get_geometry(geometries[lone], 0)
    for row in np.flatnonzero(shapely.get_type_id(geometries) == kinds.GEOMETRYCOLLECTION):
        parts = shapely.get_parts(shapely.get_parts(geometries[row]))
        geometries[row] = shapely.multipolygons(parts[shapely.get_type_id(parts) == kinds.POLYGON])
    usable = np.isin(shapely.get_type_id(geometries), [kinds.MISSING, kinds.POINT, kinds.POLYGON, kinds.MULTIPOLYGON])
    if not usable.all():
        raise LandechoError(
            f"In {table.name}, {listing(table.labels(np.flatnonzero(~usable)))}: a zone must be a polygon or one "
            f"point, not a {geometries[~usable][0].geom_type}. Convert or remove these features."
        )
    invalid = (shapely.get_dimensions(geometries) == 2) & ~shapely.is_valid(geometries)
    geometries[invalid] = shapely.make_valid(geometries[invalid], method="structure", keep_collapsed=False)
    missing = np.flatnonzero(np.isnan(shapely.bounds(geometries)[:, 0]))
    geometries[missing] = None
    if len(missing) == len(table):
        raise LandechoError(f"No row of {table.name} has a geometry or coordinates. Check that it is the right file.")
    if len(missing):
        note(f"No geometry in {counted(len(missing), 'row')} of {table.name}: {listing(table.labels(missing))}.")
    return geometries


def radii_of(table: "Table", points: np.ndarray, radius: float | str | None, note: Note) -> np.ndarray:
    if not points.any():
        if radius is not None:
            note(f"{table.name} holds polygons, so --radius has no effect on it.")
        return np.zeros(len(table))
    if radius is None:
        raise LandechoError(
            f"{table.name} holds points. Give the plots' radius with --radius, in metres or as a column."
        )
    try:
        radii, column = np.full(len(table), float(str(radius).replace(",", "."))), None
    except ValueError:
        column = table.column(str(radius), "--radius")
        radii = table.numbers(column)
    if len(wrong := np.flatnonzero(points & ~((radii >= 0.01) & (radii <= _LARGEST_RADIUS)))):
        which = f"In {table.name}, the radius of {listing(table.labels(wrong))}" if column else "--radius"
        raise LandechoError(f"{which} must be from 0.01 to {_LARGEST_RADIUS:,} metres.")
    return np.where(points, radii, 0.0)


def reprojected(geometries: np.ndarray, crs: CRS | None, target: CRS | None, table: "Table", data: str) -> np.ndarray:
    """None for what has no place in `target`, the CRS of the `data`."""
    if crs is not None and target is None and crs.is_geographic:
        raise LandechoError(f"{table.name} is in degrees, and {data} have no CRS to convert it to. Give --crs.")
    if crs is not None and target is not None and not same_map(crs, target):
        transformer = Transformer.from_crs(horizontal(crs), target, always_xy=True)
        geometries = shapely.transform(
            geometries, lambda xy: np.clip(np.transpose(transformer.transform(*xy.T)), -1e9, 1e9)
        )
    return np.where((np.abs(shapely.bounds(geometries)) < 1e9).all(axis=1), geometries, np.array(None))


def remedy_for_missing(table: "Table", geometries: np.ndarray, *, swapped: bool) -> str:
    """For geometries that lie nowhere near the data."""
    remedy = "x and y seem to be swapped." if swapped else "Check x and y, and the CRS of both (--crs, --force-crs)."
    if table.crs is None and np.nanmax(np.abs(shapely.bounds(geometries))) <= 180:
        remedy += " If they are longitude and latitude, add --crs EPSG:4326."
    return remedy
