"""Reading a raster of segment ids as zones."""

from functools import partial
from pathlib import Path

import numpy as np
import rasterio
from rasterio.windows import Window

from landecho.errors import LandechoError
from landecho.formats.raster_files import gdal_settings, read_grid
from landecho.formats.survey import Survey
from landecho.geo.crs import crs_name, same_map
from landecho.geo.grid import Grid
from landecho.geo.segments import Segments, padded_window


def read_segments(path: Path, survey: Survey) -> Segments:
    """The first band's positive values are ids. Its cells must be those of a grid on the survey's map."""
    stated = read_grid(path)
    crs = stated.crs
    if crs and survey.crs and not same_map(crs, survey.crs):
        raise LandechoError(f"{path} is in {crs_name(crs)}, and the clouds in {crs_name(survey.crs)}. Reproject it.")
    width, skew, west, tilt, height, north = tuple(stated.transform)[:6]
    corner = np.array([west, north]) / width
    if skew or tilt or not np.isclose(width, -height) or np.abs(corner - np.round(corner)).max() > 1e-4:
        raise LandechoError(
            f"{path} needs square cells with north up, and edges at multiples of their size, as `landecho rasterize` "
            "makes them. Resample it, or give its segments as polygons."
        )
    read = partial(_read, path, round(corner[0]), round(corner[1]) - stated.shape[0])
    return Segments.of(Grid(round(width * survey.unit, 9)), read, [file.box for file in survey.files])


def _read(path: Path, first_column: int, first_row: int, column: int, row: int, across: int, up: int) -> np.ndarray:
    """The file is opened for each window, as threads cannot share it."""
    with gdal_settings(), rasterio.open(path) as file:

        def cut(rows: slice, columns: slice) -> np.ndarray:
            window = Window.from_slices((file.height - rows.stop, file.height - rows.start), columns)
            ids = np.nan_to_num(file.read(1, window=window, masked=True).filled(0))
            if ids.dtype.kind == "f" and (ids != np.floor(ids)).any():
                raise LandechoError(f"{path} has values that are not whole numbers. Give a raster of segment ids.")
            return ids[::-1]

        return padded_window(cut, file.shape, column - first_column, row - first_row, across, up)
