"""Small rasters whose content is known."""

import numpy as np
import rasterio

from landecho.formats.raster_files import opened

WEST, NORTH = 500_000, 6_600_000


def write_tif(path, values, *, west=WEST, north=NORTH, pixel=10, crs="EPSG:25832", names=None, **profile):
    values = np.asarray(values)
    values = values.reshape(-1, *values.shape[-2:])
    count, height, width = values.shape
    place = {"crs": crs, "transform": rasterio.Affine(pixel, 0, west, 0, -pixel, north)} if pixel else {}
    size = {"count": count, "height": height, "width": width, "dtype": values.dtype}
    with opened(path, "w", driver="GTiff", **size, **place, **profile) as file:
        file.write(values)
        if names:
            file.descriptions = names
    return path


def read_tif(path):
    with opened(path) as file:
        return file.read()
