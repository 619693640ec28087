"""Delivering polygons, batch by batch: as a file with a summary, or as one GeoDataFrame."""

import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from landecho.engine.run import Run
from landecho.formats.raster_files import RasterGrid
from landecho.geo.crs import horizontal_unit
from landecho.jobs.results import Summary, closing

if TYPE_CHECKING:
    from landecho.features.polygons import Polygons

POLYGON_SUFFIXES = (".gpkg", ".geojson")
Batch = tuple["Polygons", dict[str, np.ndarray]]
_METRES_PER_DEGREE = 111_195


def pixel_area(grid: RasterGrid) -> float:
    """Square metres. For a raster in degrees, roughly those of its middle pixel."""
    area = abs(grid.transform.determinant) * horizontal_unit(grid.crs) ** 2
    if grid.crs and grid.crs.is_geographic:
        _, latitude = grid.transform @ (grid.shape[1] / 2, grid.shape[0] / 2)
        return area * _METRES_PER_DEGREE**2 * np.cos(np.radians(latitude))
    return area


def deliver_polygons(batches: Iterable[Batch], grid: RasterGrid, draft: Path | None, run: Run, facts: Summary) -> Any:
    """Adds `area` in square metres, unless the raster is in degrees."""
    import geopandas
    import pandas as pd
    import pyogrio

    frames, count = [], 0
    for polygons, columns in batches:
        areas = {} if grid.crs and grid.crs.is_geographic else {"area": polygons.cells * pixel_area(grid)}
        frame = geopandas.GeoDataFrame(columns | areas, geometry=polygons.shapes, crs=grid.crs)
        count += len(frame)
        if draft is None:
            frames.append(frame)
        elif len(frame) or not draft.exists():
            version = {"VERSION": "1.2"} if draft.suffix.lower() == ".gpkg" else {}
            with warnings.catch_warnings(action="ignore"):
                pyogrio.write_dataframe(
                    frame, draft, geometry_type="Polygon", append=draft.exists(), dataset_options=version
                )
    if draft:
        return facts | {"rows": count} | closing(run)
    whole = pd.concat(frames, ignore_index=True)
    whole.attrs["notes"] = run.messages.notes
    return whole
