import numpy as np
import pandas as pd
import pytest
import rasterio
from scenes import SOUTH, US_FOOT, WEST, centres, cloud, hills, scene, scipy_heights, write

import landecho
from landecho import LandechoError


def heights(points, **options):
    return landecho.normalize(points, **options)["z"]


def slope(x, y):
    return 100 + 0.5 * (x - WEST) + 0.2 * (y - SOUTH)


def inner(points, border=5):
    return np.all([points[axis].between(points[axis].min() + border, points[axis].max() - border) for axis in "xy"], 0)


@pytest.mark.parametrize("density", [0.05, 2])
def test_heights_are_those_of_one_tin_across_blocks(density):
    points = scene(-300, -100, 300, 100, density=density)
    assert (heights(points) - scipy_heights(points))[inner(points, 25)].abs().max() <= 0.00501


@pytest.mark.parametrize("width", [30, 100, 200])
def test_a_void_across_a_block_edge_leaves_no_step(width):
    points = scene(-200, -200, 200, 200, density=0.5)
    void = (points[["x", "y"]] - [WEST + 5, SOUTH - 9]).abs().max(axis=1) < width / 2
    points.loc[void, "classification"] = 1
    errors = (heights(points) - scipy_heights(points))[inner(points, 15)]
    assert errors.abs().max(skipna=False) <= 0.00501


def test_a_strip_without_ground_through_a_slope_is_bridged():
    points = scene(-150, -60, 150, 60, density=1, ground=slope)
    points.loc[(points["x"] - WEST).abs() < 50, "classification"] = 1
    errors = heights(points) - (points["z"] - slope(points["x"], points["y"]))
    assert errors[inner(points)].abs().max(skipna=False) < 0.02


def test_ground_on_the_plane_z_equals_x():
    ground = [(x, y, x, 2) for x in range(-20, 21, 2) for y in range(-20, 21, 2)]
    canopy = [(x, y, x + 7, 1) for x in np.arange(-20, 20.1, 0.5) for y in (-20, -3.3, 0, 20)]
    assert heights(cloud(ground + canopy)).tolist() == [0] * len(ground) + [7] * len(canopy)


@pytest.mark.parametrize(
    "ground",
    [[(0, 0)], [(0, 0), (5, 5)], [(k, 2 * k) for k in range(-5, 6)], [(0, 0)] * 4 + [(9, 0), (0, 9)] * 2],
    ids=["one", "two", "collinear", "repeated"],
)
def test_degenerate_ground_gives_finite_heights(ground):
    assert heights(cloud([(x, y, 50, 2) for x, y in ground] + [(3, 1, 62, 1)])).iloc[-1] == 12


def test_outside_the_hull_the_nearest_ground_serves_and_far_away_none():
    points = cloud([(0, 0, 10, 2), (1, 0, 19, 2), (0, 1, 10, 2), (11, 0, 30, 1), (0, -24, 30, 1), (0, -26, 30, 1)])
    assert heights(points).tolist()[3:] == pytest.approx([11, 20, np.nan], nan_ok=True)


def test_slivers_along_the_edge_do_not_cut_through_hills():
    points = scene(0, 0, 250, 60, density=10)
    assert (heights(points) - (points["z"] - hills(points["x"], points["y"]))).abs().max() < 1
    assert (scipy_heights(points) - (points["z"] - hills(points["x"], points["y"]))).abs().max() > 2


def test_water_serves_as_ground_and_what_has_no_height_is_counted(tmp_path):
    write(tmp_path / "in/land.laz", scene(0, 0, 100, 100, ground=lambda x, y: 50))
    write(tmp_path / "in/lake.laz", scene(-100, 0, 0, 100).assign(z=50, classification=9))
    bare = scene(100, 0, 200, 100, ground=lambda x, y: 50).assign(classification=1)
    write(tmp_path / "in/no-ground.laz", bare)
    summary = landecho.metrics(tmp_path / "in", cell=20, returns="all", output=tmp_path / "out.tif")
    assert (bare["x"] > WEST + 125).sum() <= summary["left_out"]["no_height"] <= (bare["x"] > WEST + 123).sum()
    assert any("No height for" in note for note in summary["notes"])
    with rasterio.open(tmp_path / "out.tif") as raster:
        assert (raster.read(1)[:, :11] > 0).all()
        assert (raster.read(2)[:, :5] == 0).all()


@pytest.mark.parametrize("code", [1, 8])
def test_ground_in_another_class_is_honoured(code):
    points = scene()
    recoded = points.assign(classification=np.where(points["classification"] == 2, code, 5))
    pd.testing.assert_series_equal(heights(recoded, ground_classes=[code]), heights(points))


def test_a_plot_in_a_void_reads_the_far_files_that_it_needs(tmp_path):
    points = scene(-150, -150, 150, 150, density=0.5)
    void = (points[["x", "y"]] - [WEST, SOUTH]).abs().max(axis=1) < 100
    points.loc[void, "classification"] = 1
    for name, part in {
        "void": void,
        "west": ~void & (points["x"] < WEST - 100),
        "rest": ~void & (points["x"] > WEST + 100),
    }.items():
        write(tmp_path / f"{name}.laz", points[part])
    used = points[void | ((points["x"] - WEST).abs() > 100)]
    options = {"zones": centres((2, 3), (20, 20)), "radius": 9}
    found = landecho.metrics(tmp_path, **options)
    assert (found["n"] > 50).all()
    pd.testing.assert_frame_equal(found, landecho.metrics(used, **options))


def write_dtm(path, *, unit=1.0, crs="EPSG:25832", nodata=None, hole=None):
    x, y = np.meshgrid(np.arange(-99, 100, 2) + WEST, np.arange(99, -100, -2) + SOUTH)
    values = slope(x, y) / unit
    if hole is not None:
        values[(abs(x - WEST) < 10) & (abs(y - SOUTH) < 10)] = hole
    transform = rasterio.Affine(2 / unit, 0, (WEST - 100) / unit, 0, -2 / unit, (SOUTH + 100) / unit)
    with rasterio.open(path, "w", "GTiff", 100, 100, 1, crs, transform, "float64", nodata) as raster:
        raster.write(values, 1)
    return path


@pytest.mark.parametrize(
    ("crs", "unit"), [("EPSG:25832", 1), ("+proj=utm +zone=32 +ellps=GRS80 +units=us-ft", US_FOOT)]
)
def test_heights_from_a_dtm_are_bilinear(tmp_path, crs, unit):
    points = scene(ground=slope).assign(classification=1)
    found = heights(write(tmp_path / "a.laz", points), dtm=write_dtm(tmp_path / "dtm.tif", crs=crs, unit=unit))
    assert (found - (points["z"] - slope(points["x"], points["y"]))).abs().max(skipna=False) < 0.0051


@pytest.mark.parametrize(("nodata", "hole"), [(-9999, -9999), (None, -9999), (None, -3.4e38), (None, np.nan)])
def test_nodata_in_a_dtm_gives_no_height(tmp_path, capsys, nodata, hole):
    points = scene(ground=slope)
    found = heights(points, dtm=write_dtm(tmp_path / "dtm.tif", nodata=nodata, hole=hole))
    distance = (points[["x", "y"]] - [WEST, SOUTH]).abs().max(axis=1)
    assert found[distance < 10].isna().all()
    assert found[distance > 10].between(-1, 120).all()
    assert f"No height for {found.isna().sum():,} points" in capsys.readouterr().err


def test_a_dtm_elsewhere_is_refused_with_both_extents(tmp_path):
    with pytest.raises(LandechoError, match=r"x 511900 to 512100.*misses the clouds \(x 513000"):
        heights(scene(1000, 0, 1020, 20), dtm=write_dtm(tmp_path / "dtm.tif"))


def test_a_dtm_on_another_datum_is_noticed(tmp_path):
    points, options = (
        scene(ground=slope),
        {"zones": centres((0, 0)), "radius": 9, "dtm": write_dtm(tmp_path / "dtm.tif")},
    )
    for lift, noticed in [(0, False), (40, True)]:
        notes = landecho.metrics(points.assign(z=points["z"] + lift), **options).attrs["notes"]
        assert any("vertical datum" in note for note in notes) == noticed
