from dataclasses import dataclass

import laspy
import numpy as np
import pandas as pd
import pytest
from channel_scenes import BY_FIELD, BY_PATH, NAMES, three_channels, write_by_channel
from scenes import SOUTH, WEST, write, write_tiles
from scipy.ndimage import map_coordinates
from scipy.spatial import KDTree

import landecho
from landecho import LandechoError
from landecho.engine.run import Run
from landecho.features.recipe import Recipe
from landecho.formats.extra_bytes import ExtraField
from landecho.jobs.inputs import Inputs
from landecho.jobs.rewriting import rewrite

INDICES = ["ndfi_nir_swir", "ndfi_green_swir", "ndfi_green_nir"]
INTENSITIES = [f"intensity_{name}" for name in NAMES]


@pytest.fixture(scope="module")
def points():
    return three_channels()


def test_each_channel_is_thinned_as_if_it_were_alone(points):
    kept = landecho.thin(points, spacing=1.5, channels="user_data")
    for _, own in points.groupby("user_data"):
        pd.testing.assert_frame_equal(kept[kept.index.isin(own.index)], landecho.thin(own, spacing=1.5))


def test_channel_layers_and_indices_are_means_of_each_cell(points):
    raster = landecho.rasterize(points, cell=5, layers="intensity,ndfi,density,dsm", channels=BY_FIELD)
    assert raster.names == (*INTENSITIES, *INDICES, *(f"density_{name}" for name in NAMES), "dsm")
    cells = points.groupby([-(points["y"] // 5), points["x"] // 5, "user_data"])["intensity"]
    swir, _, green = cells.mean().unstack().to_numpy().T
    np.testing.assert_allclose(raster["intensity_green"].ravel(), green, rtol=1e-6)
    np.testing.assert_allclose(raster["ndfi_green_swir"].ravel(), (green - swir) / (green + swir), rtol=1e-5)
    np.testing.assert_allclose(raster["density_nir"].ravel(), cells.size().unstack()[2] / 25, rtol=1e-6)


def test_a_layer_can_name_one_channel_or_all(points):
    layers = "max_z_green,intensity_all,ndfi_swir_nir,ndfi_nir_swir"
    raster = landecho.rasterize(points, cell=5, layers=layers, channels=BY_FIELD)
    green = landecho.rasterize(points[points["user_data"] == 3], cell=5, layers="dsm")
    np.testing.assert_array_equal(raster["max_z_green"], green["dsm"])
    np.testing.assert_array_equal(
        raster["intensity_all"], landecho.rasterize(points, cell=5, layers="intensity")["intensity"]
    )
    np.testing.assert_array_equal(raster["ndfi_swir_nir"], -raster["ndfi_nir_swir"])
    with pytest.raises(LandechoError, match="ndfi needs at least 2 channels"):
        landecho.rasterize(points, cell=5, layers="ndfi")


def test_a_weak_channel_has_its_gaps_filled_but_not_its_voids(points):
    lake = (points["user_data"] == 3) & (points["x"] > WEST + 10)
    raster = landecho.rasterize(points[~lake], cell=0.25, layers="intensity", channels=BY_FIELD)
    assert np.isfinite(raster["intensity_green"][20:-20, 20:140]).all()
    assert np.isnan(raster["intensity_green"][:, 170:]).all()


def test_false_colours_stretch_each_channel(points):
    raster = landecho.rasterize(points, cell=2, layers="false_colour,intensity_green", channels=BY_FIELD)
    low, high = np.nanpercentile(raster["intensity_green"], [2, 98])
    expected = np.clip(255 * (raster["intensity_green"] - low) / (high - low), 0, 255)
    np.testing.assert_allclose(raster["false_blue"], expected, atol=2)


def test_points_take_the_intensity_of_the_nearest_in_each_channel(points):
    points = points.assign(classification=points["classification"].where(points.index % 50 > 0, 7))
    found, places = landecho.normalize(points, channels=BY_FIELD, within=1.505), points[["x", "y", "z"]]
    for value, name in enumerate(INTENSITIES, 1):
        own = points[(points["user_data"] == value) & (points["classification"] != 7)]
        distances, nearest = KDTree(own[["x", "y", "z"]]).query(places, 2)
        expected = np.where(distances[:, 0] <= 1.505, own["intensity"].to_numpy()[nearest[:, 0]], np.nan)
        expected = np.where(points["user_data"] == value, points["intensity"], expected)
        untied = distances[:, 1] - distances[:, 0] > 1e-6
        np.testing.assert_array_equal(found[name][untied], expected[untied])
    nir, green = found["intensity_nir"], found["intensity_green"]
    np.testing.assert_allclose(found["ndfi_green_nir"], (green - nir) / (green + nir), rtol=1e-6)
    shuffled = landecho.normalize(points.sample(frac=1, random_state=0), channels=BY_FIELD, within=1.505)
    pd.testing.assert_frame_equal(shuffled.sort_index(), found)


def test_points_take_intensities_bilinearly_from_the_rasters(points):
    found = landecho.normalize(points, channels=BY_FIELD, fuse="bilinear", cell=5)
    raster = landecho.rasterize(points, cell=5, layers="intensity", channels=BY_FIELD)
    places = [(SOUTH + 20 - points["y"]) / 5 - 0.5, (points["x"] - WEST + 30) / 5 - 0.5]
    for name in INTENSITIES:
        np.testing.assert_allclose(found[name], map_coordinates(raster[name], places, order=1, mode="nearest"), 1e-5)


def test_written_clouds_gain_extra_bytes_and_keep_the_rest(points, tmp_path):
    files = write_by_channel(tmp_path / "in", points)
    source = laspy.read(files / "strip_c2.laz")
    source.add_extra_dim(laspy.ExtraBytesParams("width", "u2", scales=[0.1], offsets=[0], no_data=[9]))
    source.width = np.arange(len(source)) % 70 / 10
    source.write(files / "strip_c2.laz")
    landecho.normalize(files, channels=BY_PATH, output=tmp_path / "once")
    landecho.normalize(tmp_path / "once", channels=BY_PATH, fuse="bilinear", output=tmp_path / "twice")

    once, twice = (laspy.read(tmp_path / name / "strip_c2.laz") for name in ("once", "twice"))
    assert list(once.point_format.extra_dimension_names) == ["width", *INTENSITIES, *INDICES]
    assert once.header.vlrs.get("ExtraBytesVlr")[0].extra_bytes_structs[0].no_data == [9]
    assert twice.point_format == once.point_format
    for name in set(source.point_format.dimension_names) - {"Z"}:
        np.testing.assert_array_equal(once[name], source[name])
    for cloud, options in ((once, {}), (twice, {"fuse": "bilinear"})):
        expected = landecho.normalize(points, channels=BY_FIELD, **options).query("user_data == 2")
        np.testing.assert_array_equal(cloud["ndfi_green_swir"], expected["ndfi_green_swir"])


def test_undescribed_extra_bytes_are_carried_along(points, tmp_path):
    cloud = laspy.read(write(tmp_path / "a.las", points))
    cloud.add_extra_dim(laspy.ExtraBytesParams("secret", "u2"))
    cloud.secret = points["intensity"]
    cloud.header.vlrs.extract("ExtraBytesVlr")
    cloud.write(tmp_path / "a.las")
    landecho.normalize(tmp_path / "a.las", channels=BY_FIELD, output=tmp_path / "out")
    written = laspy.read(tmp_path / "out" / "a.las")
    np.testing.assert_array_equal(written["ExtraBytes"] @ [1, 256], points["intensity"])
    np.testing.assert_array_equal(
        written["intensity_nir"][written.user_data == 2], points.query("user_data == 2")["intensity"]
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fuse": "nearest"}, "Add --channels"),
        ({"channels": BY_FIELD, "cell": 2}, "--cell goes with --fuse bilinear"),
        ({"channels": BY_FIELD, "within": 0}, "--within must be from"),
        ({"channels": "user_data:a_very_long_name=1,another_long_name=2"}, "at most 32 letters"),
    ],
)
def test_wrong_options_are_explained(points, options, message, tmp_path):
    with pytest.raises(LandechoError, match=message):
        landecho.normalize(points, output=tmp_path / "out", **options)


def test_an_inventory_model_remembers_its_channels(simulated, tmp_path):
    plots = {"plots": simulated / "plots.csv", "radius": 9.03, "target": "height", "max_predictors": 1}
    result = landecho.inventory(simulated / "tiles", **plots, set="surface", channels="user_data", output=tmp_path)
    assert result.model.recipe.channels == ("c1", "c2", "c3")
    assert result.summary["targets"]["height"]["r2"] > 0.9
    again = landecho.predict(tmp_path / "model.landecho", simulated / "tiles")
    pd.testing.assert_frame_equal(again.to_frame(), result.map.to_frame())


@dataclass(frozen=True)
class Sides:
    extra = (ExtraField("side", "u1", "1 is west and 2 east"),)
    attributes, margin = ("classification",), 0

    def values(self, block, points):
        side = np.full(len(points["x"]), 1 + (block.key[0] * 256 >= WEST), np.uint8)
        return {"side": side, "classification": points["classification"] + side}, {}


def test_any_field_can_be_added_and_the_class_replaced(points, tmp_path):
    tiles = write_tiles(tmp_path / "in", points)
    with Run(quiet=True) as run:
        inputs = Inputs(run, None, None)
        source = inputs.source(inputs.survey(tiles), Recipe(), {}, None, normalized=True)
        rewrite(tiles, inputs, source, None, [], tmp_path / "out", False, Sides())
    for path in tiles.iterdir():
        before, after = laspy.read(path), laspy.read(tmp_path / "out" / path.name)
        np.testing.assert_array_equal(after["side"], 1 + (before.x >= WEST))
        np.testing.assert_array_equal(after.classification, before.classification + after["side"])
        np.testing.assert_array_equal(after.xyz, before.xyz)
