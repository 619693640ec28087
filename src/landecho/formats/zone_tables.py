"""Plots, stands and other zones: from a user's table to shapes on a survey's map."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import shapely
from pyproj import CRS, Transformer

from landecho.errors import LandechoError, counted, listing
from landecho.geo.boxes import BoxIndex
from landecho.geo.crs import crs_name, horizontal, same_map
from landecho.geo.lattice import Box
from landecho.geo.zones import Shapes

if TYPE_CHECKING:
    from landecho.formats.survey import Note, Survey
    from landecho.formats.table import Table

_DEGREE_NAMES = (("longitude", "latitude"), ("lon", "lat"), ("long", "lat"), ("lng", "lat"))
_MAP_NAMES = (
    *(("x", "y"), ("easting", "northing"), ("east", "north"), ("utm_x", "utm_y"), ("x_utm", "y_utm")),
    *(("x_coord", "y_coord"), ("xcoord", "ycoord"), ("point_x", "point_y"), ("pos_x", "pos_y")),
)
COORDINATE_NAMES = frozenset(name for pair in (*_MAP_NAMES, *_DEGREE_NAMES) for name in pair)
_LARGEST_RADIUS = 1000  # metres


@dataclass(frozen=True)
class PlacedZones:
    table: "Table"  # with geometries only if its file had them
    shapes: Shapes
    geometries: np.ndarray  # as given, or made from coordinate columns
    crs: CRS | None  # of the geometries

    @property
    def has_geometry(self) -> np.ndarray:
        return ~shapely.is_missing(self.shapes.geometries)

    @property
    def spatial_table(self) -> "Table":
        return replace(self.table, geometries=self.geometries, crs=self.crs)


def place_zones(
    table: "Table",
    survey: "Survey",
    *,
    note: "Note",
    radius: float | str | None = None,
    usual_radius: float | None = None,
    x: str | None = None,
    y: str | None = None,
    crs: CRS | None = None,
    force_crs: CRS | None = None,
    polygons_only: bool = False,
) -> PlacedZones:
    """Reproject a table's features to the survey, make circles of its points, and check that they meet the data."""
    given, own_crs = _geometries(table, x, y, crs or survey.crs)
    geometries = _repaired(given, table, note)
    points = shapely.get_type_id(geometries) == shapely.GeometryType.POINT
    if polygons_only and points.any():
        raise LandechoError(f"{table.name} holds points, and stands must be polygons. Give a file of their outlines.")
    radii = _radii(table, points, usual_radius if radius is None and points.any() else radius, note)

    files = BoxIndex([file.box for file in survey.files])
    attempts: list[Shapes] = []
    # --crs may have been meant for the clouds alone, and --force-crs for these zones too.
    for system in (own_crs, force_crs or (own_crs if table.crs else survey.crs)):
        shapes = Shapes.from_map(_reprojected(geometries, system, survey, table), radii, survey.unit)
        if any(shapes.index.touches(file.box) for file in survey.files):
            if attempts:
                note(f"{table.name} meets the clouds only in {crs_name(system)}, so it was taken to be in that.")
            return PlacedZones(table, shapes, given, system)
        attempts.append(shapes)
    boxes = attempts[0].index.boxes
    extent = Box.around(boxes).describe(survey.unit) if np.isfinite(boxes).any() else "nowhere on their map"
    swapped = any(files.touches(Box(*box)) for box in boxes[np.isfinite(boxes[:, 0])][:100, [1, 0, 3, 2]])
    remedy = "x and y seem to be swapped." if swapped else "Check x and y, and the CRS of both (--crs, --force-crs)."
    if table.crs is None and np.nanmax(np.abs(shapely.bounds(geometries))) <= 180:
        remedy += " If they are longitude and latitude, add --crs EPSG:4326."
    raise LandechoError(
        f"No zone of {table.name} ({extent}) meets the clouds ({survey.box.describe(survey.unit)}, "
        f"{crs_name(survey.crs) or 'no CRS'}). {remedy}"
    )


def _geometries(table: "Table", x: str | None, y: str | None, usual_crs: CRS | None) -> tuple[np.ndarray, CRS | None]:
    if x or y:
        columns = table.column(x or "x", "--x"), table.column(y or "y", "--y")
    elif table.geometries is not None:
        return table.geometries, table.crs or usual_crs
    else:
        pairs = [(table.find(east), table.find(north)) for east, north in (*_MAP_NAMES, *_DEGREE_NAMES)]
        named = [(east, north) for east, north in pairs if east and north]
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


def _repaired(given: np.ndarray, table: "Table", note: "Note") -> np.ndarray:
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


def _radii(table: "Table", points: np.ndarray, radius: float | str | None, note: "Note") -> np.ndarray:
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


def _reprojected(geometries: np.ndarray, crs: CRS | None, survey: "Survey", table: "Table") -> np.ndarray:
    if crs is not None and survey.crs is None and crs.is_geographic:
        raise LandechoError(f"{table.name} is in degrees, and the clouds have no CRS to convert it to. Give --crs.")
    if crs is not None and survey.crs is not None and not same_map(crs, survey.crs):
        transformer = Transformer.from_crs(horizontal(crs), survey.crs, always_xy=True)
        geometries = shapely.transform(
            geometries, lambda xy: np.clip(np.transpose(transformer.transform(*xy.T)), -1e9, 1e9)
        )
    return np.where((np.abs(shapely.bounds(geometries)) < 1e9).all(axis=1), geometries, np.array(None))
