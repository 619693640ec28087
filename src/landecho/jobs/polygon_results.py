"""Delivering polygons, batch by batch: as a file with a summary, or as one GeoDataFrame."""

import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from landecho.engine.run import Run
from landecho.errors import LandechoError
from landecho.formats.raster_files import RasterGrid
from landecho.geo.pixel_sizes import metres_per_unit
from landecho.jobs.results import Summary, closing

if TYPE_CHECKING:
    from landecho.features.polygons import Polygons

POLYGON_SUFFIXES = (".gpkg", ".geojson")
Batch = tuple["Polygons", dict[str, np.ndarray]]


def deliver_polygons(batches: Iterable[Batch], grid: RasterGrid, draft: Path | None, run: Run, facts: Summary) -> Any:
    """Adds `area` in square metres."""
    import geopandas
    import pandas as pd
    import pyogrio
    import shapely

    frames, count = [], 0
    for polygons, columns in (batch for batch in batches if len(batch[0].shapes)):
        middles = shapely.bounds(polygons.shapes)[:, 1::2].mean(axis=1)
        along_x, along_y = metres_per_unit(grid.crs, middles)
        areas = {"area": polygons.cells * abs(grid.transform.determinant) * along_x * along_y}
        frame = geopandas.GeoDataFrame(columns | areas, geometry=polygons.shapes, crs=grid.crs)
        count += len(frame)
        if draft is None:
            frames.append(frame)
        else:
            version = {"VERSION": "1.2"} if draft.suffix.lower() == ".gpkg" else {}
            with warnings.catch_warnings(action="ignore"):
                pyogrio.write_dataframe(
                    frame, draft, geometry_type="Polygon", append=draft.exists(), dataset_options=version
                )
    if not count:
        raise LandechoError("The raster holds only nodata, so there are no polygons. Check it and --nodata.")
    if draft:
        return facts | {"rows": count} | closing(run)
    whole = pd.concat(frames, ignore_index=True)
    whole.attrs["notes"] = run.messages.notes
    return whole
