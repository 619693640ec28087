import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely
from channel_scenes import BY_FIELD, three_channels
from scenes import SOUTH, WEST, write_tiles

import landecho
from landecho.engine.run import Run
from landecho.features.recipe import Recipe
from landecho.geo.grid import Grid
from landecho.geo.lattice import TICKS, Box
from landecho.geo.rows import Rows
from landecho.geo.segments import Segments
from landecho.jobs.inputs import Inputs


def segments_of(ids, cell, west, south):
    """`ids` has its rows upward, and starts at this column and row of the grid."""

    def read(column, row, across, up):
        return np.pad(ids, 600)[600 + row - south :, 600 + column - west :][:up, :across]

    corners = np.array([west, south, west + ids.shape[1], south + len(ids)]) * cell * TICKS
    return Segments.of(Grid(cell), read, [Box(*corners)])


@pytest.mark.parametrize("cell", [2, 3])
def test_segments_get_the_metrics_of_their_polygons(cell, tmp_path):
    """The raster lies on the corner of four blocks, which cells of 3 m straddle. It ends short of the points."""
    tiles = write_tiles(tmp_path, three_channels(density=3), size=20)
    ids = np.random.default_rng(0).choice([0, 1, 7, 8, 50, 2**40], (4, 5)).repeat(3, axis=0).repeat(3, axis=1)
    ids[-1, -1] = 3
    column, row = int(WEST // cell) - 7, int(SOUTH // cell) - 7
    segments = segments_of(ids, cell, column, row)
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


def test_a_raster_without_segments_has_no_ids():
    assert len(segments_of(np.zeros((3, 3), int), 1, 0, 0).ids) == 0
