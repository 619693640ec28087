import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import rasterio
from districts import TILE, content, cut_short, spoil
from flights import pulses
from scenes import WEST, centres, scene, write

import landecho
from landecho import LandechoError
from landecho.formats.stamps import read_stamp


def test_all_bad_headers_are_named_before_any_decoding(district, decoded):
    cut_short(district / "3.laz")
    (district / "5.laz").write_bytes(b"")
    (district / "9.laz").write_text("<html>Not found</html>")
    with pytest.raises(LandechoError, match=r"3.laz is damaged.*2 more files.*5.laz.*9.laz.*--skip-damaged"):
        landecho.metrics("tiles", cell=16, output="out.tif")
    assert not +decoded
    assert list(Path().iterdir()) == [district]


@pytest.mark.parametrize("damage", [cut_short, spoil])
def test_a_skipped_tile_is_a_marked_hole(district, damage):
    shutil.copytree(district, "rest", ignore=lambda *_: ["4.laz"])
    landecho.normalize("tiles", output="heights")
    damage(district / "4.laz")
    summary = landecho.metrics("tiles", cell=10, skip_damaged=True, output="out.tif")
    rest = landecho.metrics("rest", cell=10)
    assert summary["points"] == landecho.info("rest")["points"]
    assert "4.laz is damaged" in summary["notes"][0]
    with rasterio.open("out.tif") as raster:
        values, hole = raster.read(), slice(4 * TILE // 10, 5 * TILE // 10)
    assert (rest["n"][:, hole] == 0).all()
    assert np.isnan(values[:, :, hole]).all()
    np.testing.assert_array_equal(np.delete(values, hole, 2), np.delete([rest[name] for name in rest.names], hole, 2))
    (recorded,) = read_stamp(Path("out.tif"))["holes"]
    assert recorded["name"] == "4.laz"
    assert recorded["bounds"][::2] == pytest.approx([WEST + 4 * TILE, WEST + 5 * TILE], abs=1)

    landecho.normalize("tiles", skip_damaged=True, output="heights", overwrite=True)
    landecho.normalize("rest", output="expected")
    assert json.loads(Path("heights/landecho-holes.json").read_text()) == [recorded]
    Path("heights/landecho-holes.json").unlink()
    assert content("heights") == content("expected")


def test_what_is_left_of_a_place_is_not_passed_off_as_whole(district):
    """A second strip lies over the first tile, and is damaged."""
    spoil(write(district / "strip.laz", scene(0, 0, 200, 50, density=0.6, seed=4)))
    table = landecho.metrics("tiles", zones=centres((100, 25), (200, 25), (700, 25)), radius=20, skip_damaged=True)
    assert table["covered"].tolist() == pytest.approx([0, 0.5, 1], abs=0.1)
    assert table["n"][0] == 0


def test_a_report_lists_its_holes(district):
    (district / "2.laz").write_bytes(b"")
    cut_short(district / "4.laz")
    plots = centres(*((x, 25) for x in range(1600, 3500, 90)))
    plots["volume"] = landecho.metrics(district / "[5-9]*.laz", zones=plots, radius=9)["hmean"].fillna(9) * 10
    landecho.inventory("tiles", plots=plots, radius=9, target="volume", skip_damaged=True, output="out")
    page = Path("out/report.html").read_text().partition("<h2>Holes</h2>")[2].partition("</table>")[0]
    assert ("2.laz" in page, "unknown" in page, "4.laz" in page) == (True, True, True)
    assert len(read_stamp(Path("out/map.tif"))["holes"]) == 2
    assert read_stamp(Path("out/model.landecho"))["skipped_files"] == 2


def test_a_hole_is_no_void_and_lowers_no_density(tmp_path):
    points = pulses(0.5, 0.5, (0, 0, 120, 40))
    paths = [write(tmp_path / f"{key:.0f}.laz", tile) for key, tile in points.groupby((points["x"] - WEST) // 40)]
    cut_short(paths[1])
    found = landecho.density(tmp_path, zones=centres((40, 20)), radius=15, skip_damaged=True)
    assert found.summary["channels"]["all"]["voids"] == 0
    assert found.zones[["density", "covered"]].iloc[0].tolist() == pytest.approx([4, 0.5], rel=0.03)


def test_calibrate_skips_damage_that_only_decoding_shows(district):
    spoil(district / "4.laz")
    with pytest.raises(LandechoError, match=r"4.laz is damaged.*--skip-damaged"):
        landecho.calibrate("tiles/[34].laz")
    points = landecho.calibrate("tiles/[34].laz", skip_damaged=True)
    assert len(points) == landecho.info("tiles/3.laz")["points"]


def test_nothing_but_damage_is_still_an_error(district):
    spoil(district / "0.laz")
    with pytest.raises(LandechoError, match=r"0.laz is damaged"):
        landecho.metrics("tiles/0.laz", cell=16, skip_damaged=True)


def write_tile(path, column):
    place = {"crs": "EPSG:25832", "transform": rasterio.Affine(1, 0, 100 * column, 0, -1, 100)}
    with rasterio.open(
        path, "w", "GTiff", 100, 100, 1, dtype="uint8", compress="deflate", blockysize=8, **place
    ) as file:
        file.write(np.random.default_rng(column).integers(1, 9, (1, 100, 100), np.uint8))
    return path


@pytest.mark.parametrize("damage", [cut_short, spoil])
def test_a_damaged_tile_of_a_mosaic(tmp_path, damage):
    damage([write_tile(tmp_path / f"{column}.tif", column) for column in range(3)][1])
    with pytest.raises(LandechoError, match=r"1.tif cannot be read"):
        landecho.majority(tmp_path)
    image = landecho.majority(tmp_path, skip_damaged=True)
    assert (np.asarray(image) > 0).mean(axis=0).tolist() == [1] * 100 + [0] * 100 + [1] * 100
    assert image.summary["provenance"]["holes"] == [{"name": "1.tif", "bounds": [100, 0, 200, 100]}]


def test_a_damaged_band_is_not_skipped(tmp_path):
    cut_short([write_tile(tmp_path / f"{name}.tif", 0) for name in ("red", "green")][1])
    with pytest.raises(LandechoError, match="It may be a band"):
        landecho.pca(tmp_path, skip_damaged=True)
