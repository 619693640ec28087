"""Ground elevations from a raster."""

from dataclasses import dataclass

import numpy as np
import rasterio
from pyproj import Transformer
from rasterio.windows import Window

from landecho.cloud.terrain import bilinear
from landecho.errors import LandechoError
from landecho.formats.paths import Location, PathLike, located
from landecho.formats.raster_files import gdal_settings, grid_of, open_raster
from landecho.formats.survey import Survey
from landecho.geo.boxes import BoxIndex
from landecho.geo.crs import horizontal, horizontal_unit, same_map, vertical_unit
from landecho.geo.lattice import TICKS, Box

_BAND_UNITS = {"m": 1.0, "metre": 1.0, "meter": 1.0, "ft": 0.3048, "foot": 0.3048, "us survey foot": 1200 / 3937}
_EARTHLY = 9000  # metres; beyond this, a value is a nodata mark that the file did not declare


@dataclass(frozen=True)
class Dtm:
    path: Location
    unit: float  # of the survey's map
    z_unit: float
    to_raster: Transformer | None

    @classmethod
    def open(cls, path: PathLike, survey: Survey) -> "Dtm":
        with open_raster(path, "Give --dtm one GeoTIFF, or a VRT of several.") as raster:
            crs, bounds, band_unit = (
                grid_of(raster).crs,
                raster.bounds,
                _BAND_UNITS.get((raster.units[0] or "").lower()),
            )
        z_unit, to_raster = survey.files[0].z_unit, None
        if crs and survey.crs and not same_map(crs, survey.crs):
            z_unit, to_raster = horizontal_unit(crs), Transformer.from_crs(survey.crs, horizontal(crs), always_xy=True)
            bounds = Transformer.from_crs(horizontal(crs), survey.crs, always_xy=True).transform_bounds(*bounds)
        box = Box.around(np.reshape(bounds, (2, 2))[:, [0, 1, 0, 1]] * survey.unit * TICKS)
        if not BoxIndex([file.box for file in survey.files]).touches(box):
            raise LandechoError(
                f"The DTM {path} ({box.describe(survey.unit)}) misses the clouds ({survey.box.describe(survey.unit)}). "
                "Check that it is the right file, and the CRS of both."
            )
        return cls(located(path), survey.unit, band_unit or vertical_unit(crs) or z_unit, to_raster)

    def elevation(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Bilinear elevations at positions on the survey's map, all in ticks. NaN where the raster has none."""
        x, y = x / (TICKS * self.unit), y / (TICKS * self.unit)
        if self.to_raster:
            x, y = self.to_raster.transform(x, y)
        with gdal_settings(), open_raster(self.path, "Export or download it again.") as raster:
            a, b, c, d, e, f = tuple(~raster.transform)[:6]
            columns, rows = a * x + b * y + c, d * x + e * y + f
            left, right = np.clip([columns.min() - 1, columns.max() + 2], 0, raster.width).astype(int)
            top, bottom = np.clip([rows.min() - 1, rows.max() + 2], 0, raster.height).astype(int)
            if left == right or top == bottom:
                return np.full(len(x), np.nan)
            try:
                values = raster.read(1, window=Window(left, top, right - left, bottom - top), masked=True)
            except rasterio.RasterioIOError:
                raise LandechoError(f"The DTM {self.path} is damaged. Export or download it again.") from None
            values = values.astype(float).filled(np.nan) * raster.scales[0] + raster.offsets[0]
        values[(values <= -9999) | (np.abs(values) * self.z_unit > _EARTHLY)] = np.nan
        return bilinear(values, columns - left, rows - top) * (self.z_unit * TICKS)
