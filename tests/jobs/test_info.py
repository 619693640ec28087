import struct

import laspy
import numpy as np
import pytest
from scenes import SOUTH, US_FOOT, WEST, scene, state_bounds, write, write_tiles

import landecho
from landecho import LandechoError
from landecho.cli.description import description_lines


def test_a_sound_survey(tmp_path):
    points = scene()
    found = landecho.info(write_tiles(tmp_path, points))
    assert (found["points"], found["files"], found["crs"], found["problems"]) == (35_200, 16, "EPSG:25832", [])
    assert found["bounds"] == pytest.approx([*points[["x", "y", "z"]].min(), *points[["x", "y", "z"]].max()], abs=1e-6)
    assert found["classes"] == points["classification"].astype(str).value_counts().to_dict()
    assert found["returns"] == points["return_number"].astype(str).value_counts().to_dict()
    assert found["density"] == pytest.approx(2, rel=0.03)


def test_density_is_per_square_metre_of_scanned_ground(tmp_path):
    for name, west in {"a.laz": 0, "b.laz": 90_000}.items():
        write(tmp_path / name, scene(west, 0, west + 200, 200), "EPSG:2263", unit=US_FOOT)
    found = landecho.info(tmp_path)
    assert found["density"] == pytest.approx(2, rel=0.05)
    assert "Units     US survey feet" in description_lines(found)


def test_faults_are_listed_with_their_files(tmp_path):
    points = scene(0, 0, 40, 40)
    write(tmp_path / "raw.laz", points.assign(classification=0, return_number=0))
    write(tmp_path / "bird.laz", points.assign(z=points["z"] + 800 * (points.index == 5)), None)
    write(tmp_path / "empty.laz", points[:0])
    state_bounds(write(tmp_path / "bounds.laz", points[1:]), WEST - 500, SOUTH, WEST + 40, SOUTH + 40)
    (tmp_path / "cut.laz").write_bytes((tmp_path / "raw.laz").read_bytes()[:9000])
    problems = landecho.info(tmp_path)["problems"]
    expected = {
        "No ground": "raw",
        "Return numbers": "raw",
        "over 100 m": "bird",
        "No CRS": "bird",
        "no points": "empty",
    }
    for words, name in (expected | {"header's bounds": "bounds", "damaged": "cut"}).items():
        assert any(words in problem and f"{name}.laz" in problem for problem in problems), words


def test_rasters_and_models(tmp_path, simulated):
    landecho.rasterize(simulated / "tiles", cell=4, layers="dtm,chm", output=tmp_path / "a.tif")
    landecho.train(simulated / "plots.csv", target="volume", use="height", output=tmp_path / "a.landecho")
    found = landecho.info([tmp_path / "a.tif", tmp_path / "a.landecho"])
    assert (found["rasters"][0]["bands"], found["rasters"][0]["shape"]) == (["dtm", "chm"], [100, 150])
    assert "volume: held-out RMSE" in "\n".join(description_lines(found))


@pytest.mark.parametrize("declared", [3, 10, 99])
def test_wrongly_declared_extra_bytes_leave_the_standard_fields_readable(tmp_path, declared):
    points = scene(0, 0, 20, 20)
    las = laspy.read(write(tmp_path / "a.las", points))
    las.add_extra_dim(laspy.ExtraBytesParams("width", "f4"))
    las.write(tmp_path / "a.las")
    content = bytearray((tmp_path / "a.las").read_bytes())
    struct.pack_into("B", content, content.index(b"width\0") - 2, declared)  # 2 bytes, 8 bytes, or no known type
    (tmp_path / "a.las").write_bytes(content)
    landecho.normalize(tmp_path / "a.las", output=tmp_path / "out")
    np.testing.assert_allclose(laspy.read(tmp_path / "out/a.las").z, landecho.normalize(points)["z"], atol=1e-9)


def test_every_real_file_is_described_or_refused_with_its_cause(data):
    paths = [path for path in [*data.glob("formats/*/*"), *data.glob("terrestrial/*")] if path.suffix != ".wdz"]
    for path in paths:
        if "clipped" in path.name:
            with pytest.raises(LandechoError, match=r"1,064.*1,065"):
                landecho.info(path)
            continue
        found = landecho.info(path)
        assert description_lines(found)
        if path.suffix in (".las", ".laz") and found["points"]:
            expected = laspy.read(path, laz_backend=laspy.LazBackend.Laszip).xyz
            assert found["points"] == len(expected)
            assert found["bounds"] == pytest.approx([*expected.min(axis=0), *expected.max(axis=0)], abs=1e-6)


def test_a_folder_or_pattern_of_rasters(tmp_path):
    landecho.metrics(scene(0, 0, 40, 40), cell=16, output=tmp_path / "a.tif")
    for given in (tmp_path, tmp_path / "*.tif"):
        assert [each["path"] for each in landecho.info(given)["rasters"]] == [str(tmp_path / "a.tif")]


def test_a_plot_table_is_not_taken_for_a_cloud(tmp_path):
    (tmp_path / "plots.csv").write_text("plot,stems,height,volume\n1,900,12.5,140\n2,700,15.5,180\n")
    with pytest.raises(LandechoError, match="has the columns plot, stems, height, volume"):
        landecho.info(tmp_path / "plots.csv")
