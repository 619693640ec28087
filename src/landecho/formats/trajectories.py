"""Reading a flight's trajectory: the sensor's position over time."""

import numpy as np
import shapely
from pyproj import CRS

from landecho.errors import LandechoError, counted
from landecho.formats.geometries import geometries_of, reprojected
from landecho.formats.headings import LENGTH_UNITS, find_heading, missing_columns
from landecho.formats.survey import Note, Survey
from landecho.formats.table import Table

_TIMES = ("gpstime", "time", "t", "timestamp", "gpsseconds", "sow", "seconds")
_HEIGHTS = ("z", "elevation", "height", "altitude", "alt", "h", "ellipsoidheight", "orthometricheight")
_EASTINGS, _NORTHINGS = ("x", "easting", "east"), ("y", "northing", "north")
_DEGREES = {"deg": 1.0, "degrees": 1.0}
_NEEDED = "the columns time, x, y and z"


def trajectory_rows(table: Table, survey: Survey, note: Note) -> np.ndarray:
    """Time, x, y and z, in metres on the survey's map. Without a stated unit or CRS, those of the clouds are meant."""
    time, z = find_heading(table, _TIMES, {"s": 1, "sec": 1, "seconds": 1}), find_heading(table, _HEIGHTS, LENGTH_UNITS)
    if time is None or z is None:
        raise missing_columns(table, _NEEDED)
    file = survey.files[0]
    elevation = table.numbers(z.column) * (z.factor or file.z_unit) - file.level
    rows = np.column_stack([table.numbers(time.column), _places(table, survey), elevation])
    whole = np.isfinite(rows).all(axis=1)
    if whole.sum() < 2:
        raise LandechoError(f"{table.name} has fewer than two rows with a time and a position. Check that it is whole.")
    if not whole.all():
        note(f"Left out {counted(int((~whole).sum()), 'row')} of {table.name} without a time or a position.")
    return rows[whole]


def _places(table: Table, survey: Survey) -> np.ndarray:
    x, y = find_heading(table, _EASTINGS, LENGTH_UNITS), find_heading(table, _NORTHINGS, LENGTH_UNITS)
    if table.geometries is not None:
        points, crs = geometries_of(table, None, None, survey.crs)
    elif x and y:
        return np.column_stack([table.numbers(each.column) * (each.factor or survey.unit) for each in (x, y)])
    else:
        x, y = (find_heading(table, names, _DEGREES) for names in (("longitude", "lon", "long"), ("latitude", "lat")))
        if x is None or y is None:
            raise missing_columns(table, _NEEDED)
        points, crs = geometries_of(table, x.column, y.column, None)[0], CRS.from_epsg(4326)
    return shapely.bounds(reprojected(points, crs, survey.crs, table, "the clouds"))[:, :2] * survey.unit
