import json

import laspy
import numpy as np
import pandas as pd
import pytest
import rasterio
from pyproj import Transformer
from scenes import SOUTH, US_FOOT, WEST, scene, wall, write, write_tiles

import landecho
from landecho import LandechoError


def cells_of(clouds, **options):
    return landecho.rasterize(clouds, **options).to_frame()


def tilted(x, y):
    return x - WEST + 0 * y


def template(path, crs, transform, shape):
    with rasterio.open(path, "w", "GTiff", shape[1], shape[0], 1, crs, transform, "uint8"):
        return path


@pytest.mark.parametrize("cell", [0.1, 1, 3.2808333333333337, 20])
def test_a_dtm_cell_holds_the_x_of_its_centre(cell):
    cells = cells_of(scene(-40, -40, 40, 40, ground=tilted), cell=cell, layers="dtm")
    inner = cells[(cells[["x", "y"]] - [WEST, SOUTH]).abs().max(axis=1) < 35]
    assert len(inner) >= (70 // cell - 1) ** 2
    np.testing.assert_allclose(inner["dtm"], inner["x"] - WEST, atol=1e-4)


@pytest.mark.parametrize("cell", [3, 0.25])
def test_statistics_are_those_of_each_cells_points(cell):
    points = scene(density=1)
    cells = cells_of(points, cell=cell, layers="density,dsm,min_z,intensity,max_intensity,intensity_min,mean:z")
    groups = points.groupby([np.floor(points["y"] / cell), np.floor(points["x"] / cell)])
    expected = groups.agg({"z": ["size", "max", "min", "mean"], "intensity": ["mean", "max", "min"]})
    found = cells[cells["density"] > 0].assign(density=lambda frame: frame["density"] * cell**2)
    names = ["density", "dsm", "min_z", "mean:z", "intensity", "max_intensity", "intensity_min"]
    np.testing.assert_allclose(found[names], expected, rtol=1e-6)


def test_files_order_workers_and_feet_make_no_difference(tmp_path):
    points, options = scene(), {"cell": 0.7, "layers": "dtm,dsm,chm,intensity,density"}
    expected = cells_of(points, workers=1, **options).drop(columns=["x", "y"])
    tiles = write_tiles(tmp_path / "tiles", points.sample(frac=1, random_state=0))
    for clouds in (tiles, write(tmp_path / "feet.laz", points, "EPSG:2263", unit=US_FOOT)):
        found = cells_of(clouds, workers=2, memory="1MB", **options).drop(columns=["x", "y"])
        pd.testing.assert_frame_equal(found, expected, check_exact=True)


@pytest.mark.parametrize(("density", "cell"), [(0.3, 1), (2, 0.25), (10, 1)])
def test_small_gaps_are_filled_and_a_lake_stays_nodata(density, cell):
    points = scene(-60, -60, 60, 60, density=density, ground=tilted)
    points = points[np.hypot(points["x"] - WEST, points["y"] - SOUTH) > 20].assign(intensity=7)
    raster = landecho.rasterize(points, cell=cell, layers="dtm,dsm,chm,intensity,density")
    rows, columns = np.indices(raster.shape)
    x, y = raster.transform.c + (columns + 0.5) * cell, raster.transform.f - (rows + 0.5) * cell
    from_lake = np.hypot(x - WEST, y - SOUTH)
    for name in ("dtm", "dsm", "chm", "intensity"):
        assert np.isnan(raster[name][from_lake < 17]).all()
        assert np.isfinite(raster[name][(from_lake > 26) & (from_lake < 55)]).all()
    assert np.nanmin(raster["intensity"]) == np.nanmax(raster["intensity"]) == 7
    assert (raster["density"][from_lake < 17] == 0).all()


@pytest.mark.parametrize("cell", [0.25, 0.5, 1])
def test_the_canopy_has_no_pits_and_keeps_its_tops_and_gaps(cell):
    random = np.random.default_rng(0)
    x, y = random.uniform(-20, 20, (2, 8000))

    def from_stem(x, y):
        return np.minimum(np.hypot(x - 8, y), np.hypot(x + 8, y))

    # One pulse in five slips through the crowns.
    z = np.where((from_stem(x, y) < 6) & (random.random(len(x)) > 0.2), 20 - from_stem(x, y), 0)
    points = pd.DataFrame({"x": x + WEST, "y": y + SOUTH, "z": z + 100, "classification": np.where(z, 1, 2)})
    cells = cells_of(points, cell=cell, layers="chm,density")
    distance = from_stem(cells["x"] - WEST, cells["y"] - SOUTH)
    pits = (20 - distance - cells["chm"] > 3)[distance < 4.5]
    assert pits.mean() < 0.005
    assert cells["chm"].max() == pytest.approx(z.max(), abs=1e-3)
    assert (cells["chm"][(distance > 7.2) & (cells["density"] > 0)] < 0.5).all()


def test_extra_bytes_and_colour(tmp_path):
    points = scene(0, 0, 10, 10).assign(red=1000, green=2000, blue=3000)
    las = laspy.read(write(tmp_path / "a.laz", points, point_format=7))
    las.add_extra_dim(
        laspy.ExtraBytesParams("Reflectance", "i2", scales=np.array([0.01]), offsets=np.array([-10.0]), no_data=[999])
    )
    las.Reflectance = np.resize([-12.5, -7.5, -0.01], len(points))  # the last is stored as 999
    las.write(tmp_path / "a.laz")
    cell = cells_of(tmp_path / "a.laz", cell=10, layers="min_reflectance,max_reflectance,reflectance,color").iloc[0, 2:]
    assert cell.to_dict() == pytest.approx(
        {
            "min_reflectance": -12.5,
            "max_reflectance": -7.5,
            "reflectance": -10,
            "red": 1000,
            "green": 2000,
            "blue": 3000,
        }
    )


@pytest.mark.parametrize(
    "transform",
    [
        rasterio.Affine(2.5, 0, WEST - 30.3, 0, -1.5, SOUTH + 20.7),
        rasterio.Affine(1.6, 1.2, WEST - 40, 1.2, -1.6, SOUTH),
        rasterio.Affine(2, 0, WEST + 50, 0, 2, SOUTH),
    ],
    ids=["shifted", "rotated", "south up and partly beyond"],
)
def test_like_gives_the_other_rasters_grid(tmp_path, transform):
    like, points = template(tmp_path / "like.tif", "EPSG:25832", transform, (20, 30)), scene(ground=tilted)
    landecho.rasterize(points, like=like, layers="density,dtm", output=tmp_path / "out.tif")
    with rasterio.open(tmp_path / "out.tif") as raster:
        assert (raster.shape, raster.crs.to_epsg()) == ((20, 30), 25832)
        assert raster.transform.almost_equals(transform, 1e-8)
        density, dtm = raster.read()
    a, b, c, d, e, f = tuple(~transform)[:6]
    x, y = points["x"] + 1e-6, points["y"] + 1e-6
    counts = np.histogram2d(d * x + e * y + f, a * x + b * y + c, [np.arange(21), np.arange(31)])[0]
    assert np.abs(density * abs(transform.determinant) - counts).sum() < 0.02 * counts.sum()
    assert dtm[5, 7] == pytest.approx(transform.c + 7.5 * transform.a + 5.5 * transform.b - WEST, abs=1e-3)


def test_like_in_another_crs(tmp_path):
    west, north = Transformer.from_crs(25832, 4326, always_xy=True).transform(WEST - 30, SOUTH + 30)
    like = template(tmp_path / "like.tif", "EPSG:4326", rasterio.Affine(1e-4, 0, west, 0, -5e-5, north), (10, 10))
    cells = cells_of(scene(ground=tilted), crs=25832, like=like, layers="dtm,density")
    x, _ = Transformer.from_crs(4326, 25832, always_xy=True).transform(cells["x"], cells["y"])
    np.testing.assert_allclose(cells["dtm"], x - WEST, atol=1e-3)
    assert (len(cells), cells["density"].mean()) == (100, pytest.approx(2, rel=0.05))


def test_its_own_dtm_serves_a_cloud_in_feet(tmp_path):
    path = write(tmp_path / "feet.laz", scene(ground=tilted), "EPSG:2263", unit=US_FOOT)
    landecho.rasterize(path, cell=1, layers="dtm", output=tmp_path / "dtm.tif")
    differences = landecho.normalize(path, dtm=tmp_path / "dtm.tif")["z"] - landecho.normalize(path)["z"]
    assert differences.abs().median() < 0.01


@pytest.mark.parametrize(("plane", "bearing"), [("xz", 0), ("yz", -90), ("fit", 0), ("fit", 37), ("fit", 200)])
def test_a_wall_is_seen_upright_and_from_the_scanner(tmp_path, plane, bearing):
    points = wall(0.01, bearing)
    if plane == "fit":
        floor = np.random.default_rng(0).uniform(-3, 3, (40_000, 2))
        points = pd.concat([points, pd.DataFrame({"x": floor[:, 0], "y": floor[:, 1], "z": -0.5, "intensity": 0})])
    landecho.rasterize(points, cell=0.02, plane=plane, layers="intensity,depth", output=tmp_path / "wall.tif")
    with rasterio.open(tmp_path / "wall.tif") as raster:
        (intensity, depth), stored = raster.read(), json.loads(raster.tags()["LANDECHO_PLANE"])
    assert stored["up"] == pytest.approx([0, 0, 1], abs=1e-3)
    rows, columns = np.nonzero(intensity >= 100)
    intensity, depth = (
        band[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1] for band in (intensity, depth)
    )
    assert intensity.shape == pytest.approx((150, 300), abs=2)
    assert (intensity[2:48, 2:98] == 900).all()
    assert (intensity[52:-2, 2:-2] == 100).all()
    assert depth[20, 20] - depth[100, 200] == pytest.approx(-0.2, abs=0.01)

    again = landecho.rasterize(points, like=tmp_path / "wall.tif", layers="intensity")
    with rasterio.open(tmp_path / "wall.tif") as raster:
        assert np.isclose(again["intensity"], raster.read(1), equal_nan=True).mean() > 0.999


def test_depth_keeps_its_millimetres_in_map_coordinates():
    points = wall()
    depth = landecho.rasterize(
        points.assign(x=points["x"] + WEST, y=points["y"] + SOUTH), cell=0.02, plane="xz", layers="depth"
    )
    np.testing.assert_allclose(depth["depth"][::-1].ravel(), points["y"], atol=1e-4)


def test_real_terrestrial_scans(data):
    pump = landecho.rasterize(
        data / "terrestrial/pumpAVisualReferenceImage.e57", cell=0.02, plane="fit", layers="depth,density"
    )
    assert pump["density"].sum() * 0.02**2 == pytest.approx(155_201)
    assert pump.plane.away[2] < -0.99  # the floor
    rock = cells_of(data / "terrestrial/lone-star.copc.laz", force_crs=26912, cell=0.02, plane="xz", layers="density")
    assert rock["density"].astype(float).sum() * 0.02**2 == pytest.approx(518_862)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layers": "dtm"}, "--cell"),
        ({"layers": "chm,dtm", "cell": 1, "normalized": True}, "the dtm would be 0"),
        ({"layers": "dtm", "cell": 0}, "Cells must be"),
        ({"layers": "intesity", "cell": 1}, "Did you mean 'intensity'"),
        ({"layers": "colour", "cell": 1}, "has no red"),
        ({"layers": "chm", "cell": 1, "plane": "xz"}, "Use depth"),
        ({"layers": "depth", "cell": 1}, "needs --plane"),
        ({"layers": "dsm", "like": "nowhere.tif"}, "does not exist"),
    ],
)
def test_impossible_rasters_are_explained(options, message):
    with pytest.raises(LandechoError, match=message):
        landecho.rasterize(scene(), **options)


def test_the_wall_behind_the_scanner_is_out_of_view():
    room = pd.concat([wall(0.02), wall(0.04, 180).assign(intensity=5000)])
    assert np.nanmax(landecho.rasterize(room, cell=0.05, plane="fit", layers="intensity")["intensity"]) == 900
    assert (
        np.nanmax(landecho.rasterize(room, cell=0.05, plane="fit", layers="intensity", max_depth=0.1)["intensity"])
        == 100
    )
