"""Reading and writing tables of every kind: text, spreadsheets, Parquet and vector files."""

import codecs
import io
import os
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely

from landecho.errors import LandechoError, choices, listing
from landecho.formats.paths import on_disk, split_layer, split_remote_layer
from landecho.formats.remote import is_url
from landecho.formats.sheets import FORMULA_STARTS, SPREADSHEET_SUFFIXES, read_spreadsheet, read_text_table
from landecho.formats.survey import Note
from landecho.formats.table import Table, unused_name
from landecho.formats.workbooks import write_workbook

SUBPLOTS = "subplots"  # a layer that only accompanies that of the plots
TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".tab", ".dat")
VECTOR_SUFFIXES = (".gpkg", ".geojson")
TABLE_SUFFIXES = (".csv", ".xlsx", ".parquet", *VECTOR_SUFFIXES)


def read_table(source: Any, *, encoding: str | None, note: Note) -> Table:
    """From a path, a data frame, a dict of columns, or Shapely geometries."""
    if not isinstance(source, str | os.PathLike | pd.DataFrame | pd.Series | dict):
        shapes = np.atleast_1d(np.asarray(source))
        if shapes.dtype == object and shapely.is_geometry(shapes).all():
            return Table(pd.DataFrame(index=range(len(shapes))), None, np.arange(1, len(shapes) + 1), ".", shapes)
        source = shapes
    if isinstance(source, pd.DataFrame | pd.Series | dict | np.ndarray):
        frame = source.to_frame("geometry") if isinstance(source, pd.Series) else source
        return _from_frame(frame if isinstance(frame, pd.DataFrame) else _plain_frame(frame), None)
    file, layer = split_remote_layer(str(source)) if is_url(source) else split_layer(source)
    with on_disk(file) as path:
        table = _read_file(path, layer, encoding, lambda text: note(text.replace(str(path), str(file))))
    return replace(table, path=file)


def _read_file(path: Path, layer: str | None, encoding: str | None, note: Note) -> Table:
    if path.suffix.lower() in TEXT_SUFFIXES:
        return read_text_table(path, encoding, note)
    if path.suffix.lower() in SPREADSHEET_SUFFIXES:
        return read_spreadsheet(path, layer, note)
    try:
        frame = _read_parquet(path) if path.suffix.lower() == ".parquet" else _read_vector(path, layer, encoding)
    except (RuntimeError, ValueError) as error:
        raise LandechoError(
            f"{path} cannot be read as a table or vector file ({str(error).split(';')[0]}). "
            "Save it as GeoPackage, CSV or Excel."
        ) from None
    return _from_frame(frame, path)


def _plain_frame(columns: dict[str, Any] | np.ndarray) -> pd.DataFrame:
    pairs = isinstance(columns, np.ndarray) and columns.shape[1:] == (2,)
    return pd.DataFrame(columns, columns=["x", "y"] if pairs else None)


def _read_parquet(path: Path) -> pd.DataFrame:
    import geopandas
    import pyarrow.parquet

    has_geometry = b"geo" in (pyarrow.parquet.read_schema(path).metadata or {})
    return geopandas.read_parquet(path) if has_geometry else pd.read_parquet(path)


def _read_vector(path: Path, layer: str | None, encoding: str | None) -> pd.DataFrame:
    import pyogrio

    layers = dict(pyogrio.list_layers(path).tolist())
    spatial = [name for name, kind in layers.items() if kind and name != SUBPLOTS] or list(layers)
    if layer is not None and layer not in layers:
        raise LandechoError(f"{path} has no layer {layer!r}. {choices(layer, layers)}")
    if layer is None and len(spatial) != 1:
        raise LandechoError(f"{path} has the layers {listing(spatial)}. Choose one by writing {path.name}:LAYER.")
    with warnings.catch_warnings(action="ignore"):
        return pyogrio.read_dataframe(
            path, layer=layer or spatial[0], encoding=encoding, force_2d=True, on_invalid="fix"
        )


def _from_frame(frame: pd.DataFrame, path: Path | None) -> Table:
    geometries = crs = None
    if name := getattr(frame, "active_geometry_name", None):
        geometries, crs, frame = np.asarray(frame[name].array), frame.crs, pd.DataFrame(frame.drop(columns=name))
    table = Table(frame.rename(columns=str), path, np.arange(1, len(frame) + 1), ".", geometries, crs)
    if len(table) == 0:
        raise LandechoError(f"There are no rows in {table.name}. Check that it is the right one.")
    if table.frame.columns.has_duplicates:
        raise LandechoError(f"Two columns of {table.name} have the same name. Rename one.")
    return table


def write_table(frame: pd.DataFrame, path: Path, layer: str | None = None) -> None:
    suffix, geometry = path.suffix.lower(), getattr(frame, "active_geometry_name", None)
    if suffix == ".parquet":
        frame.to_parquet(path, index=False)
    elif suffix in VECTOR_SUFFIXES:
        _write_vector(frame, path, layer)
    elif geometry is None:
        _write_plain(frame, path)
    else:
        shapes, frame = np.asarray(frame[geometry].array), pd.DataFrame(frame.drop(columns=geometry))
        if (shapely.get_type_id(shapes) <= 0).all() and {"x", "y"}.isdisjoint(map(str.lower, frame.columns)):
            frame = frame.assign(x=shapely.bounds(shapes)[:, 0], y=shapely.bounds(shapes)[:, 1])
        _write_plain(frame, path)


def _write_plain(frame: pd.DataFrame, path: Path) -> None:
    (write_workbook if path.suffix.lower() == ".xlsx" else _write_csv)(frame, path)


def _write_csv(frame: pd.DataFrame, path: Path) -> None:
    import pyarrow.csv

    columns = {
        _as_text(name): column if pd.api.types.is_numeric_dtype(column) else column.astype("string").map(_as_text)
        for name, column in frame.items()
    }
    table = pyarrow.table({name: pyarrow.array(column, from_pandas=True) for name, column in columns.items()})
    pyarrow.csv.write_csv(table, stream := io.BytesIO())
    # Excel takes a CSV for UTF-8 only after a byte-order mark, which other programs can trip over.
    content = stream.getvalue()
    path.write_bytes(content if content.isascii() else codecs.BOM_UTF8 + content)


def _as_text(cell: Any) -> Any:
    """A leading apostrophe stops a spreadsheet from running text as a formula."""
    is_formula = isinstance(cell, str) and cell.startswith(FORMULA_STARTS) and cell[1:].strip("0123456789.,")
    return f"'{cell}" if is_formula else cell


def _write_vector(frame: pd.DataFrame, path: Path, layer: str | None) -> None:
    import pyogrio

    # Column names ignore letter case here, and ours come last and keep theirs.
    names: list[str] = []
    for name in reversed(frame.columns):
        clashes = name.lower() in map(str.lower, names)
        names.insert(0, unused_name(f"{name}_input", [*names, *frame.columns]) if clashes else name)
    frame = frame.rename(columns=dict(zip(frame.columns, names, strict=True))).reset_index(drop=True)
    if path.suffix.lower() == ".gpkg":
        options = {"FID": unused_name("fid", names), "GEOMETRY_NAME": unused_name("geom", names), "VERSION": "1.2"}
    else:
        options = {}
    with warnings.catch_warnings(action="ignore"):
        pyogrio.write_dataframe(frame, path, layer=layer, **options)
