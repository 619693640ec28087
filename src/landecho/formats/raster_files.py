"""Looking at existing raster files."""

import json
import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import rasterio
from pyproj import CRS

from landecho.errors import DamagedError, LandechoError
from landecho.formats.holes import Bounds
from landecho.formats.paths import PathLike, located
from landecho.formats.remote import Remote
from landecho.geo.crs import crs_name
from landecho.geo.planes import Plane

RASTER_SUFFIXES = (".tif", ".tiff")
PLANE_TAG, CLASS_TAG = "LANDECHO_PLANE", "CLASS_"
_FILTERS = threading.Lock()  # warning filters belong to the whole process


class RasterGrid(NamedTuple):
    transform: rasterio.Affine
    shape: tuple[int, int]
    crs: CRS | None
    plane: Plane | None = None


def gdal_settings(**more: Any) -> rasterio.Env:
    """GDAL's cache would otherwise take 5 % of the machine's memory."""
    return rasterio.Env(GDAL_CACHEMAX=32 * 2**20, **more)


@contextmanager
def unwarned() -> Iterator[None]:
    """rasterio warns of any raster that has no place on the map."""
    with _FILTERS, warnings.catch_warnings(action="ignore"):
        yield


def opened(path: PathLike, mode: str = "r", **profile: Any) -> Any:
    with unwarned():
        return rasterio.open(path, mode, **profile)


@contextmanager
def open_raster(path: PathLike | Remote, remedy: str, **options: Any) -> Iterator[rasterio.DatasetReader]:
    if not isinstance(path, str | os.PathLike | Remote):
        raise LandechoError(f"Expected the path of one raster, not a {type(path).__name__}. {remedy}")
    file = located(path)
    try:
        with ExitStack() as files:
            if isinstance(file, Remote) and file.status:
                from landecho.formats.remote_rasters import served

                container = files.enter_context(served(file))
                raster = files.enter_context(opened(container.path, opener=container))
                if raster.transform.is_identity:
                    container.refuse_world_file()
                yield raster
            else:
                yield files.enter_context(opened(path, **options))  # type: ignore[arg-type]
    except rasterio.RasterioIOError:
        if isinstance(file, Path) and not os.path.lexists(file):
            raise LandechoError(f"{file} does not exist. {remedy}") from None
        raise DamagedError(f"{file} cannot be read as a raster. {remedy}") from None


def raster_bounds(path: PathLike | Remote) -> Bounds | None:
    with suppress(DamagedError), open_raster(path, "") as raster:
        return tuple(raster.bounds)
    return None


def grid_of(raster: rasterio.DatasetReader) -> RasterGrid:
    stored = raster.tags().get(PLANE_TAG)
    fields = json.loads(stored).values() if stored else ()
    plane = Plane._make(tuple(field) if isinstance(field, list) else field for field in fields) if stored else None
    return RasterGrid(raster.transform, raster.shape, CRS.from_wkt(raster.crs.to_wkt()) if raster.crs else None, plane)


def read_grid(like: Any) -> RasterGrid:
    """Of a file, or of a raster in memory."""
    if isinstance(grid := getattr(like, "grid", None), RasterGrid):
        return grid
    with open_raster(like, "Give --like a GeoTIFF.") as raster:
        return grid_of(raster)


def describe_raster(path: PathLike | Remote, remedy: str) -> dict[str, Any]:
    with open_raster(path, remedy) as raster:
        grid = grid_of(raster)
        return {
            "shape": list(grid.shape),
            "resolution": list(raster.res),
            "bands": [name or f"band {number}" for number, name in enumerate(raster.descriptions, 1)],
            "type": raster.dtypes[0] if raster.count else None,
            "nodata": None if raster.nodata is None else f"{raster.nodata:g}",
            "crs": crs_name(grid.crs),
            "bounds": list(raster.bounds),
            "plane": grid.plane and grid.plane._asdict(),
            "problems": [] if grid.crs or grid.plane else [f"{path} has no CRS."],
        }
