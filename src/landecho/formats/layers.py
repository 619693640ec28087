"""Large GeoPackage layers, written in batches and read by area, without data frames."""

import warnings
from pathlib import Path

import numpy as np
import pyarrow
import pyogrio.raw
import shapely
from pyproj import CRS

from landecho.geo.crs import horizontal
from landecho.geo.rows import Columns

_GEOMETRY = "geom"


def add_rows(path: Path, layer: str, kind: str, shapes: np.ndarray, columns: Columns, crs: CRS | None) -> None:
    """`shapes` are WKB of one `kind`, such as Polygon. The file and the layer are made where they are missing."""
    arrays = {name: pyarrow.array(column, from_pandas=True) for name, column in columns.items()}
    table = pyarrow.table(arrays | {_GEOMETRY: pyarrow.array(shapes, pyarrow.binary())})
    with warnings.catch_warnings(action="ignore"):
        pyogrio.raw.write_arrow(
            table,
            path,
            layer,
            driver="GPKG",
            geometry_name=_GEOMETRY,
            geometry_type=kind,
            crs=crs and horizontal(crs).to_wkt(),
            append=path.exists() and layer in pyogrio.list_layers(path)[:, 0],
            dataset_options={"VERSION": "1.2"},
        )


def rows_in(path: Path, layer: str, column: str, box: tuple[float, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The shapes that touch a box, and their values."""
    _, _, shapes, (values,) = pyogrio.raw.read(path, layer, columns=[column], bbox=box)
    return shapely.from_wkb(shapes), values
