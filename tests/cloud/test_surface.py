import geopandas
import numpy as np
import pandas as pd
import pytest
from channel_scenes import BY_FIELD, NAMES, three_channels
from scenes import SOUTH, WEST, centres, cloud, write_tiles
from scipy import stats
from scipy.spatial import KDTree

import landecho
from landecho.cloud.coverage import local_spacing
from landecho.cloud.roughness import NO_PLANE, roughness
from landecho.engine.run import Run
from landecho.features.recipe import Recipe
from landecho.geo.grid import Grid
from landecho.geo.lattice import TICKS
from landecho.geo.rows import Rows
from landecho.jobs.inputs import Inputs


@pytest.fixture(scope="module")
def points():
    return three_channels(ground=lambda x, y: 0 * x)


def surface(points, **options):
    return landecho.metrics(points, set="surface", normalized=True, quiet=True, **options)


def distribution(values, prefix=""):
    moments = [values.mean(), (values**2).mean(), values.std(ddof=1), stats.skew(values), stats.kurtosis(values) + 3]
    found = dict(
        zip(["min", "max", "avg", "qav", "std", "ske", "kur"], [min(values), max(values), *moments], strict=True)
    )
    found |= {f"p{k:02}": np.percentile(values, k) for k in (1, 5, 10, 25, 50, 75, 90, 95, 99)}
    return {prefix + name: value for name, value in found.items()}


def plain_surface(points, floor):
    single = points.eval("return_number == 1 and number_of_returns == 1")
    found = {"all": len(points), "multiple_share": 1 - single.mean()}
    above = points["z"] > (-np.inf if floor is None else floor)
    heights, intensity = points["z"][above].to_numpy(), points["intensity"].astype(float)
    for k in range(10, 100, 10):
        found[f"b{k}"] = 100 * np.mean(heights <= (floor or 0) + k / 100 * (heights.max() - (floor or 0)) + 1e-9)
    singles = distribution(intensity[above & single].to_numpy(), "single_int_")
    found |= {f"single_int_{name}": singles[f"single_int_{name}"] for name in ("avg", "p05", "p50", "p95")}
    return found | distribution(heights) | distribution(intensity[above].to_numpy(), "int_")


@pytest.mark.parametrize(("radius", "floor"), [(4, None), (15, None), (15, 1.37)])
def test_surface_agrees_with_numpy_and_scipy(points, radius, floor):
    row = surface(points, zones=centres((0.5, -1)), radius=radius, floor=floor, channels=BY_FIELD).iloc[0]
    inside = points[np.hypot(points["x"] - WEST - 0.5, points["y"] - SOUTH + 1) <= radius]
    expected = {"strongest_channel": 2, "weakest_channel": 3}
    for value, name in enumerate(NAMES, 1):
        own = plain_surface(inside[inside["user_data"] == value], floor)
        expected |= {f"{metric}_{name}": number for metric, number in own.items()}
    for one, other in [("nir", "swir"), ("green", "swir"), ("green", "nir")]:
        for prefix in ("", "single_"):
            for statistic in ("avg", "p05", "p50", "p95"):
                a, b = (expected[f"{prefix}int_{statistic}_{name}"] for name in (one, other))
                expected[f"{prefix}ndfi_{one}_{other}_{statistic}"] = (a - b) / (a + b)
    assert {name for name in row.index if "roughness" not in name} == {*expected, "x", "y", "covered"}
    assert row[list(expected)].to_dict() == pytest.approx(expected, rel=1e-9)


def test_without_channels_names_have_no_suffix_and_one_channel_has_no_indices(points):
    pooled = surface(points, zones=centres((0, 0)), radius=9)
    one = surface(points.assign(user_data=4), zones=centres((0, 0)), radius=9, channels="user_data")
    assert "int_p50_c4" in one
    pd.testing.assert_frame_equal(one.rename(columns=lambda name: name.removesuffix("_c4")), pooled)


def test_a_channel_without_returns_has_a_count_of_0_and_nothing_else(points):
    lacking = points[(points["user_data"] != 1) | (points["x"] < WEST)]
    table = surface(lacking, zones=centres((20, 0), (90, 0)), radius=5, channels=BY_FIELD)
    assert table["all_swir"].tolist() == [0, 0]
    assert table.filter(like="swir").drop(columns="all_swir").isna().all(axis=None)
    assert table["weakest_channel"][0] == 1
    assert table[["all_nir", "weakest_channel"]].iloc[1].fillna(-1).tolist() == [0, -1]


@pytest.mark.parametrize("wall", [False, True])
def test_roughness_is_the_distance_from_the_plane_through_the_neighbours(wall):
    random = np.random.default_rng(0)
    x, y = random.uniform(0, 40, (2, 4000)) ** [[1], [0.9]]
    z = np.where(x < 20, 0.5 * y + random.normal(0, 0.03, len(x)), random.uniform(0, 9, len(x)))
    if wall:
        x, y, z = x / 100, random.normal(1, 0.02, len(x)), 300 * random.random(len(x))
    rows = np.round(np.column_stack([x, y, z]) * TICKS).astype(np.int32)
    columns = np.ascontiguousarray(rows.T)
    radii = 3 * TICKS * local_spacing(*columns[:2]).astype(float)
    expected = np.full(len(rows), float(NO_PLANE))
    for point, near in enumerate(KDTree(rows).query_ball_point(rows, radii)):
        others = rows[[other for other in near if other != point]]
        if len(others) >= 3:
            normal = np.linalg.svd(others - others.mean(axis=0))[2][-1]
            expected[point] = abs(normal @ (rows[point] - others.mean(axis=0)))
    assert 0.01 < (expected == NO_PLANE).mean() < 0.3
    np.testing.assert_allclose(roughness(*columns, np.ones(len(rows), bool)), expected, atol=0.001 * TICKS)


def test_a_pitched_roof_is_smooth_and_a_line_of_points_has_no_plane():
    x, y = np.mgrid[-6:6:0.25, -6:6:0.25].reshape(2, -1)
    roof = surface(cloud(np.column_stack([x, y, 9 - 0.8 * abs(x), np.ones(len(x))])), cell=10).to_frame()
    assert (roof["std"] > 1).all()
    assert (roof["roughness_p50"] == 0).all()
    wire = cloud([(step, 2 * step, 5, 1) for step in np.arange(0, 9, 0.1)])
    assert surface(wire, cell=50).to_frame()["roughness_avg"].isna().all()


def test_features_depend_on_neither_tiling_nor_order_nor_the_kind_of_zone(points, tmp_path):
    cells = surface(points, cell=10, channels=BY_FIELD).to_frame()
    tiles = write_tiles(tmp_path, points.sample(frac=1, random_state=0), size=17)
    again = surface(tiles, cell=10, channels=BY_FIELD, workers=1, memory="100kB").to_frame()
    pd.testing.assert_frame_equal(again, cells, check_exact=True)

    # Away from the block corner, nothing crosses an edge. Tiles of 8 m and cells of 10 m fall as before.
    moved = surface(points.assign(x=points["x"] + 120, y=points["y"] + 120), cell=10, channels=BY_FIELD).to_frame()
    pd.testing.assert_frame_equal(moved.iloc[:, 2:], cells.iloc[:, 2:], check_exact=True)

    squares = geopandas.GeoDataFrame(geometry=geopandas.points_from_xy(cells["x"], cells["y"]).buffer(5, cap_style=3))
    zones = surface(tiles, zones=squares[17:18].set_crs(25832), channels=BY_FIELD)
    np.testing.assert_array_equal(zones[cells.columns[2:]], cells.iloc[17:18, 2:])


@pytest.mark.parametrize("only", [("p90_green",), ("roughness_p50", "ndfi_green_nir_p05"), ("weakest_channel", "h50")])
def test_a_few_features_equal_those_of_the_whole_set(points, only):
    with Run(quiet=True) as run:
        inputs, recipe = Inputs(run, None, None), Recipe(("surface", "forest")).with_channels(BY_FIELD)
        source = inputs.source(inputs.survey(points), recipe, {}, None, False)
        few, whole = (Rows.join(list(source.cells(Grid(5), only=names))) for names in (only, None))
    assert set(few.columns) == set(only)
    for name in only:
        np.testing.assert_array_equal(few.columns[name], whole.columns[name])
