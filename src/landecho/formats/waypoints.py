"""Plots and their subplots, as files to take into the field."""

from pathlib import Path
from typing import Any

import geopandas
import pandas as pd
import pyogrio

from landecho.formats.tables import SUBPLOTS, write_table

GPX = ".gpx"


def write_plots(plots: geopandas.GeoDataFrame, subplots: geopandas.GeoDataFrame, path: Path) -> None:
    """A GeoPackage gets a layer of each, and GPX a waypoint for each. Other files hold `with_subplot_columns`."""
    if path.suffix.lower() == GPX:
        both = pd.concat([plots.assign(subplot=""), subplots]).sort_values("plot", kind="stable").to_crs(4326)
        names = (both["plot"].astype(str) + "-" + both["subplot"]).str.rstrip("-")
        pyogrio.write_dataframe(both[["geometry"]].assign(name=names), path, driver="GPX", layer="waypoints")
    elif path.suffix.lower() == ".gpkg":
        for layer, frame in {"plots": plots, SUBPLOTS: subplots}.items():
            write_table(frame, path, layer)
    else:
        write_table(with_subplot_columns(plots, subplots), path)


def with_subplot_columns(plots: pd.DataFrame, subplots: pd.DataFrame) -> Any:
    by_name = subplots.groupby("subplot", sort=False)
    return plots.assign(**{f"{axis}_{name}": own[axis].to_numpy() for name, own in by_name for axis in "xy"})
