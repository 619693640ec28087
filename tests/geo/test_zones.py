import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely
from scenes import SOUTH, WEST, centres, cloud, plain_forest, scene, write
from shapely.affinity import translate

import landecho
from landecho import LandechoError
from landecho.geo.grid import Grid
from landecho.geo.lattice import TICKS
from landecho.geo.overlap import overlaps

SHAPES = {
    "across four blocks": shapely.Polygon([(-30.005, -20.005), (41.005, -33.005), (12.005, 37.005)]),
    "with a hole": shapely.Point(3, 4).buffer(30).difference(shapely.Point(-2, 1).buffer(11)),
    "multipart": shapely.MultiPolygon([shapely.Point(-50, 30).buffer(8), shapely.Point(60, -40).buffer(9)]),
    "self-touching": shapely.Polygon([(0.003, 0.001), (30.003, 30.001), (30.003, 0.001), (0.003, 30.001)]),
    "tiny": shapely.Point(20, 20).buffer(0.9),
}


def frame(shapes, crs=None):
    return geopandas.GeoDataFrame(geometry=[shape and translate(shape, WEST, SOUTH) for shape in shapes], crs=crs)


@pytest.fixture(scope="module")
def points():
    return scene(ground=lambda x, y: 0)


def test_polygons_hold_the_points_that_shapely_finds(points):
    zones = frame(SHAPES.values())
    table = landecho.metrics(points, zones=zones, normalized=True, returns="all")
    for (_, row), shape in zip(table.iterrows(), shapely.make_valid(zones.geometry), strict=True):
        expected = plain_forest(points["z"][shapely.contains_xy(shape, points["x"], points["y"])])
        assert row[list(expected)].to_dict() == pytest.approx(expected)
    assert (table["covered"] > 0.98).all()


def test_a_polygon_and_a_cell_with_the_same_points_get_the_same_numbers(points):
    on_edges = pd.concat([points, points.assign(x=points["x"].round(-1), y=points["y"].round(-1))[:2000]])
    cells = landecho.metrics(on_edges, cell=30, set="forest,variation,lidr").to_frame()
    squares = geopandas.GeoSeries(shapely.box(cells["x"] - 15, cells["y"] - 15, cells["x"] + 15, cells["y"] + 15))
    zones = landecho.metrics(on_edges, zones=squares, set="forest,variation,lidr")
    pd.testing.assert_frame_equal(
        pd.DataFrame(zones[cells.columns[2:]]), cells[cells.columns[2:]], check_dtype=False, check_exact=True
    )


def test_neighbouring_polygons_share_no_point_and_lose_none():
    grid = cloud([(x, y, 1, 1) for x in range(-10, 10) for y in range(-10, 10)])
    corners = [(-10, -10), (10, -10), (10, 10), (-10, 10)]
    fan = [shapely.Polygon([(0, 0), corners[k - 1], corners[k]]) for k in range(4)]
    assert landecho.metrics(grid, zones=frame(fan), normalized=True)["n"].sum() == len(grid)


def test_overlapping_plots_each_equal_their_run_alone():
    points, plots = scene(), centres((0, 0), (4, 3), (4, 3), (88, 0))
    together = landecho.metrics(points, zones=plots, radius=9, set="forest,variation")
    alone = [landecho.metrics(points, zones=plots[k : k + 1], radius=9, set="forest,variation") for k in range(4)]
    pd.testing.assert_frame_equal(together, pd.concat(alone), check_exact=True)


def test_ten_thousand_plots_get_a_row_each_in_order(points):
    random = np.random.default_rng(0)
    plots = centres(*random.uniform(-90, 90, (10_000, 2))).assign(
        name=random.permutation(10_000), r=random.uniform(1, 4, 10_000)
    )
    table = landecho.metrics(points, zones=plots, radius="r", normalized=True, returns="all", ceiling=999)
    pd.testing.assert_frame_equal(table[plots.columns], plots)
    for plot in table[::97].itertuples():
        assert plot.n == (np.hypot(points["x"] - plot.x, points["y"] - plot.y) <= plot.r).sum()


def test_empty_plots_and_missing_geometries_keep_their_rows_and_are_named(points):
    zones = frame([shapely.Point(0, 0), None, shapely.Point(5000, 0), shapely.Polygon()]).assign(name=list("abcd"))
    table = landecho.metrics(points, zones=zones, radius=5)
    assert (table["n"] > 0).tolist() == table["hmax"].notna().tolist() == [True, False, False, False]
    assert "No geometry in 2 rows of the given table: b, d." in table.attrs["notes"]
    assert "No returns in 1 zone of the given table: c." in table.attrs["notes"]


@pytest.mark.parametrize("density", [0.5, 3, 20])
def test_partly_covered_zones_are_marked(density):
    points = scene(0, 0, 70, 60, density=density)
    table = landecho.metrics(points, zones=centres((35, 30), (70, 30), (0, 30), (0, 0), (64, 30)), radius=12)
    assert table["covered"].tolist() == pytest.approx([1, 0.5, 0.5, 0.25, 0.805], abs=0.05)
    assert any("partly covers 4 zones" in note for note in table.attrs["notes"])


def test_plots_in_degrees_meet_a_cloud_with_a_compound_crs(tmp_path, points):
    path = write(tmp_path / "a.laz", points, "EPSG:25832+5941")
    plots = frame([shapely.Point(1.234, 5.678)], "EPSG:25832")
    degrees = plots.to_crs(4326)
    as_table = pd.DataFrame({"Lon": degrees.geometry.x, "Lat": degrees.geometry.y})
    expected = landecho.metrics(path, zones=plots, radius=9)["hmean"].tolist()
    for zones, options in [(degrees, {}), (as_table, {}), (as_table.set_axis(["x", "y"], axis=1), {"crs": 4326})]:
        assert landecho.metrics(path, zones=zones, radius=9, **options)["hmean"].tolist() == expected


def test_plots_that_miss_the_data_are_refused_with_both_extents(points):
    swapped = centres((0, 0)).rename(columns={"x": "y", "y": "x"})
    with pytest.raises(LandechoError, match=r"x 6655991 to 6656009.*x 511930 to 512090.*swapped"):
        landecho.metrics(points, zones=swapped, radius=9)
    with pytest.raises(LandechoError, match="the CRS of both"):
        landecho.metrics(points, crs=25832, zones=frame([shapely.Point(0, 0)], "EPSG:25833"), radius=9)


def test_force_crs_mends_plots_that_state_a_wrong_one(points):
    table = landecho.metrics(points, force_crs=25832, zones=frame([shapely.Point(0, 0)], "EPSG:25833"), radius=9)
    assert table["n"][0] > 0


@pytest.mark.parametrize(
    ("zones", "radius", "message"),
    [
        (centres((0, 0)), None, "--radius"),
        (centres((0, 0)), -1, "--radius must be"),
        (centres((0, 0)), "size", "no column 'size'"),
        (centres((0, 0)).assign(r=np.nan), "r", "radius of row 1"),
        (pd.DataFrame({"a": [1], "b": [2]}), 5, "--x and --y"),
        (frame([shapely.LineString([(0, 0), (5, 5)])]), None, "not a LineString"),
    ],
)
def test_unusable_zones_are_explained(points, zones, radius, message):
    with pytest.raises(LandechoError, match=message):
        landecho.metrics(points, zones=zones, radius=radius)


@pytest.mark.parametrize("cell", [16, 7.5, 100])
def test_overlaps_are_shapelys_intersections(cell):
    shapes = [*shapely.make_valid(list(SHAPES.values())), None, shapely.box(-16, 0, 32, 16)]
    grid, in_ticks = Grid(cell), shapely.transform(shapes, lambda corners: corners * TICKS)
    found = pd.DataFrame(overlaps(in_ticks, grid)._asdict()).groupby(["polygons", "cells"], as_index=False).sum()
    columns, rows = grid.columns_and_rows(found["cells"].to_numpy())
    squares = shapely.box(columns * cell, rows * cell, (columns + 1) * cell, (rows + 1) * cell)
    expected = shapely.area(shapely.intersection(np.array(shapes)[found["polygons"]], squares))
    np.testing.assert_allclose(found["areas"], expected, atol=1e-6)
    np.testing.assert_allclose(np.bincount(found["polygons"], found["areas"]), np.nan_to_num(shapely.area(shapes)))


def test_sparse_and_small_plots_beside_dense_data_are_still_whole():
    points = pd.concat([scene(0, 0, 60, 60, density=30), scene(120, 0, 256, 60, density=0.3)])
    plots = centres((180, 30), (30, 3.6), (3.6, 3.6)).assign(r=[9, 3.57, 3.57])
    assert (landecho.metrics(points, zones=plots, radius="r")["covered"] > 0.98).all()
