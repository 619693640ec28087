import geopandas
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
from channel_scenes import BY_FIELD, three_channels
from scenes import SOUTH, WEST, write_tiles

import landecho
from landecho.engine.run import Run
from landecho.features.recipe import Recipe
from landecho.formats.segment_ids import read_segments
from landecho.geo.grid import Grid
from landecho.geo.rows import Rows
from landecho.geo.segments import Segments
from landecho.jobs.inputs import Inputs


@pytest.mark.parametrize("cell", [2, 3])
def test_segments_get_the_metrics_of_their_polygons(cell, tmp_path):
    """The raster lies on the corner of four blocks, which cells of 3 m straddle. It ends short of the points."""
    tiles = write_tiles(tmp_path, three_channels(density=3), size=20)
    ids = np.random.default_rng(0).choice([0, 1, 7, 8, 50, 2**40], (4, 5)).repeat(3, axis=0).repeat(3, axis=1)
    ids[-1, -1] = 3
    column, row = int(WEST // cell) - 7, int(SOUTH // cell) - 7
    segments = Segments.from_array(Grid(cell), ids, column, row)
    with Run(quiet=True) as run:
        inputs, recipe = Inputs(run, None, None), Recipe(("surface", "variation")).with_channels(BY_FIELD)
        found = Rows.join(list(inputs.source(inputs.survey(tiles), recipe, {}, None, False).segments(segments)))

    y, x = (np.indices(ids.shape) + np.reshape([row, column], (2, 1, 1))) * cell
    squares = shapely.box(x, y, x + cell, y + cell)
    outlines = [shapely.union_all(squares[ids == each]) for each in np.unique(ids[ids > 0])]
    zones = geopandas.GeoDataFrame(geometry=outlines, crs=25832)
    expected = landecho.metrics(tiles, zones=zones, set=recipe.sets, channels=BY_FIELD, quiet=True)
    np.testing.assert_array_equal(found.ids, np.unique(ids[ids > 0]))
    np.testing.assert_array_equal(segments.areas(found.ids), zones.area)
    pd.testing.assert_frame_equal(pd.DataFrame(found.columns), expected[list(recipe.features)], check_dtype=False)


def test_a_file_gives_the_segments_of_its_array_if_it_is_on_a_grid(tmp_path):
    def segments_from(west):
        place = {"transform": rasterio.Affine(2, 0, west, 0, -2, SOUTH + 6), "crs": "EPSG:25832", "nodata": 9}
        with rasterio.open(tmp_path / "ids.tif", "w", "GTiff", 11, 8, 1, dtype="int32", **place) as file:
            file.write(ids[::-1], 1)
        with Run(quiet=True) as run:
            return read_segments(tmp_path / "ids.tif", Inputs(run, None, None).survey(three_channels(density=0.1)))

    ids = np.random.default_rng(0).integers(0, 10, (8, 11))
    found = segments_from(WEST - 8)
    expected = Segments.from_array(Grid(2), ids * (ids != 9), int(WEST // 2) - 4, int(SOUTH // 2) - 5)
    for name in ("ids", "corners", "sums"):
        np.testing.assert_array_equal(getattr(found, name), getattr(expected, name))
    with pytest.raises(landecho.LandechoError, match="edges at multiples of their size"):
        segments_from(WEST - 7)


def test_a_raster_without_segments_has_no_ids():
    assert len(Segments.from_array(Grid(1), np.zeros((3, 3), int), 0, 0).ids) == 0
