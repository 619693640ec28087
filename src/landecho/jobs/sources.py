"""Telling what kind of data a SOURCE is."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

import numpy as np

from landecho.errors import LandechoError
from landecho.formats.paths import CLOUD_SUFFIXES, IMAGE_SUFFIXES, find_files, split_layer, split_remote_layer
from landecho.formats.remote import Remote, is_url

Kind = Literal["table", "rasters", "clouds"]
_NEVER_RASTERS = (".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods", ".parquet", ".shp", ".geojson")
FOR_RASTERS = ("texture", "measures", "band", "band_names", "nodata")
FOR_CLOUDS = (
    *("cell", "channels", "set", "floor", "ceiling", "returns"),
    *("dtm", "normalized", "ground_classes", "drop_overlap", "calibrate"),
)


def kind_of(source: Any, *, frame_is_table: bool = True) -> Kind:
    """A frame with x, y and z could be a table or a cloud."""
    if isinstance(source, list | tuple):
        kinds = {kind_of(item, frame_is_table=frame_is_table) for item in source}
        if len(source) > 1 and "table" in kinds:
            kinds = kinds - {"table"} | {"clouds"}  # points as text
        if len(kinds) != 1:
            raise LandechoError("The source must be one table, or rasters, or clouds, and not a mix of these.")
        return kinds.pop()
    if isinstance(source, dict) or hasattr(source, "columns"):
        has_points = {"x", "y", "z"} <= {str(name).lower() for name in source}
        return "clouds" if has_points and not frame_is_table else "table"
    if isinstance(source, np.ndarray):
        return "clouds" if source.ndim == 2 and source.shape[1] in (3, 4) else "rasters"
    if not isinstance(source, str | os.PathLike):
        return "rasters" if hasattr(source, "transform") and hasattr(source, "shape") else "clouds"
    if is_url(source):
        return _remote_kind(split_remote_layer(str(source))[0])
    path = Path(source).expanduser()
    if path.is_dir() or (not path.exists() and any(sign in str(path) for sign in "*?[")):
        if path.suffix.lower() in (".csv", ".txt", ".asc"):
            return "clouds"
        found = find_files([path], (*CLOUD_SUFFIXES, *IMAGE_SUFFIXES))
        return "clouds" if any(file.suffix.lower() in CLOUD_SUFFIXES for file in found) else "rasters"
    if path.suffix.lower() in CLOUD_SUFFIXES:
        return "clouds"
    return "rasters" if _is_raster(split_layer(source)[0]) else "table"


def _remote_kind(source: Remote) -> Kind:
    if source.suffix.lower() in (*_NEVER_RASTERS, ".gpkg", ".fgb") and "*" not in source.name:
        return "table"
    found = find_files([source.url], (*CLOUD_SUFFIXES, *IMAGE_SUFFIXES))
    return "clouds" if any(file.suffix.lower() in CLOUD_SUFFIXES for file in found) else "rasters"


def kind_with_samples(source: Any, samples: Any) -> Kind:
    kind = kind_of(source, frame_is_table=samples is None)
    if kind != "table" and samples is None:
        raise LandechoError(f"Training on {kind} needs field plots or samples. Give them with --samples.")
    if kind == "table" and samples is not None:
        raise LandechoError("--samples goes with clouds or rasters. A table must hold the classes or targets itself.")
    return kind


def refuse_unused(options: Mapping[str, Any], names: Iterable[str], what: str) -> None:
    """An option that was passed over in silence would be believed to have had its effect."""
    for name in names:
        if options.get(name) is not None and options[name] is not False:
            raise LandechoError(f"--{name.replace('_', '-')} has no use for {what}. Leave it out.")


def is_label_raster(samples: Any) -> bool:
    return samples.ndim > 1 if isinstance(samples, np.ndarray) else kind_of(samples) == "rasters"


def one_table(source: Any) -> Any:
    return source[0] if isinstance(source, list | tuple) else source


def _is_raster(path: Path) -> bool:
    if path.suffix.lower() in (*IMAGE_SUFFIXES, *_NEVER_RASTERS):
        return path.suffix.lower() in IMAGE_SUFFIXES
    from landecho.formats.raster_files import open_raster

    try:
        with open_raster(path, "") as raster:
            return raster.driver != "XYZ"  # which takes any columns of numbers for a grid
    except LandechoError:
        return False


def is_label_list(given: Any) -> bool:
    """A class for each row, as a list, a series or an array."""
    return isinstance(given, list | tuple) or getattr(given, "ndim", None) == 1


def the_map_in(given: Any) -> Any:
    """The map of a result of `landcover`, or of its folder. Anything else is returned as it is."""
    if hasattr(given, "held_out"):
        return Path(given.summary["output"]) / "map.tif" if given.map is None else given.map
    return in_job_folder(given, "map.tif")


def in_job_folder(given: Any, name: str) -> Any:
    """This file, where `given` is the output folder of a job that wrote one. Anything else is returned as it is."""
    folder = given[0] if isinstance(given, list | tuple) and len(given) == 1 else given
    if not isinstance(folder, str | os.PathLike) or is_url(folder):
        return given
    path = Path(folder).expanduser() / name
    return path if path.is_file() and path.with_name("summary.json").is_file() else given
