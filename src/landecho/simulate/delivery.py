"""A simulated survey as the files that a user would receive."""

from datetime import date
from pathlib import Path

import geopandas
import laspy
import numpy as np
import pandas as pd
import shapely
from pyproj import CRS

from landecho.formats.tables import write_table
from landecho.simulate.field import draw_samples, measure_plots, measure_trees, stand_truth
from landecho.simulate.field_sheets import clustered_plots, fill_sheet, young_stand_truth
from landecho.simulate.flight import THREE_BEAMS, Flight, fly
from landecho.simulate.forest import grow_forest
from landecho.simulate.landscape import lay_out
from landecho.simulate.young_forest import grow_young_forest

CRS_CODE = 25832
ORIGIN = np.array([600_000.0, 6_700_000.0])
CHANNELS = "user_data:swir=1,nir=2,green=3"
_SIZE, _OPEN_WIDTH, _TILE, _YOUNG_SIZE = 400, 200, 200, 450  # metres
SURVEY_FILES = (
    *("plots.csv", "stands.gpkg", "samples.gpkg", "true-stands.csv", "true-trees.csv", "true-cover.gpkg"),
    "field-trees.csv",
    *(f"tiles/tile_{column}_{row}.laz" for column, row in np.ndindex((_SIZE + _OPEN_WIDTH) // _TILE, _SIZE // _TILE)),
)
YOUNG_SURVEY_FILES = (
    *("positions.csv", "field-sheet.csv", "stands.gpkg", "true-stands.csv"),
    *(f"tiles/tile_{column}_{row}.laz" for column, row in np.ndindex(2, 2)),
)


def write_survey(
    folder: Path, *, size: float = _SIZE, open_width: float = _OPEN_WIDTH, density: float = 4.5, seed: int = 0
) -> None:
    """Write `tiles/`, `plots.csv`, `field-trees.csv`, `stands.gpkg`, `samples.gpkg`, and the truth.

    The forest is a square of `size` metres, with open land to its east. `density` counts the pulses of all three
    beams, which the tiles mark as `CHANNELS` says.
    """
    forest = grow_forest(size, seed)
    land = lay_out(forest, open_width, seed)
    _write_tiles(fly(land, Flight(density=density, beams=THREE_BEAMS), seed), folder, _TILE)
    for name, table in {"stands": forest.stands, "samples": draw_samples(land), "true-cover": land.patches}.items():
        write_polygons(table, folder / f"{name}.gpkg")
    write_table(_on_map(plots := measure_plots(forest, seed=seed)), folder / "plots.csv")
    write_table(_on_map(measure_trees(forest, plots[::4], seed)), folder / "field-trees.csv")
    write_table(stand_truth(forest).round(2), folder / "true-stands.csv")
    trees = forest.trees[["stand_id", "x", "y", "species", "height", "diameter", "volume", "crown_radius"]]
    write_table(_on_map(trees).round(3), folder / "true-trees.csv")


def write_young_survey(folder: Path, *, size: float = _YOUNG_SIZE, density: float = 2.0, seed: int = 0) -> None:
    """Write `tiles/`, `stands.gpkg`, the plots' `positions.csv`, their `field-sheet.csv`, and `true-stands.csv`."""
    plots = clustered_plots(forest := grow_young_forest(size, seed))
    _write_tiles(fly(forest, Flight(density=density), seed), folder, size / 2)
    write_polygons(forest.stands, folder / "stands.gpkg")
    write_table(_on_map(plots), folder / "positions.csv")
    write_table(fill_sheet(forest, plots, seed), folder / "field-sheet.csv")
    write_table(young_stand_truth(forest).round(2), folder / "true-stands.csv")


def write_polygons(table: pd.DataFrame, path: Path) -> None:
    outlines = shapely.transform(table["geometry"].to_numpy(), lambda corners: corners + ORIGIN)
    write_table(geopandas.GeoDataFrame(table.assign(geometry=outlines), crs=CRS_CODE), path)


def _write_tiles(points: pd.DataFrame, folder: Path, side: float) -> None:
    (folder / "tiles").mkdir(parents=True)
    for (column, row), tile in points.groupby([points["x"] // side, points["y"] // side]):
        _as_las(tile).write(folder / "tiles" / f"tile_{column:.0f}_{row:.0f}.laz")


def _on_map(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(x=(table["x"] + ORIGIN[0]).round(2), y=(table["y"] + ORIGIN[1]).round(2))


def _as_las(points: pd.DataFrame) -> laspy.LasData:
    header = laspy.LasHeader(point_format=6, version="1.4")
    header.scales, header.offsets = np.full(3, 0.01), np.append(ORIGIN, 0)
    header.system_identifier, header.creation_date = "simulated", date(2000, 1, 1)
    header.add_crs(CRS.from_epsg(CRS_CODE))
    cloud = laspy.LasData(header)
    # Format 6 counts the scan angle in steps of 0.006 degrees.
    points = _on_map(points).assign(scan_angle=np.round(points["scan_angle"] / 0.006).astype(np.int16))
    for name in points.columns.drop("true_height"):
        setattr(cloud, name, points[name].to_numpy())
    return cloud
