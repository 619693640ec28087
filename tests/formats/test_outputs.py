from pathlib import Path, PureWindowsPath

import numpy as np
import pytest
import rasterio
from scenes import scene, write

import landecho
from landecho import LandechoError
from landecho.formats.outputs import Output
from landecho.formats.paths import split_common


def test_a_failed_run_leaves_the_earlier_output_and_nothing_else(tmp_path):
    def failing(points):
        raise KeyboardInterrupt

    (tmp_path / "out.tif").write_text("earlier")
    with pytest.raises(KeyboardInterrupt):
        landecho.metrics(scene(), cell=16, custom=failing, output=tmp_path / "out.tif", overwrite=True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_an_output_is_replaced_only_when_asked(tmp_path):
    (tmp_path / "out.tif").write_text("earlier")
    with pytest.raises(LandechoError, match="--overwrite"):
        landecho.metrics(scene(), cell=16, output=tmp_path / "out.tif")


def test_an_input_is_never_replaced(tmp_path):
    path = write(tmp_path / "a.laz", scene())
    before = path.read_bytes()
    with pytest.raises(LandechoError, match="is an input"):
        landecho.normalize(path, output=tmp_path, overwrite=True)
    assert path.read_bytes() == before


def test_a_folder_is_not_given_the_name_of_a_file(tmp_path):
    with pytest.raises(LandechoError, match="not a file such as"):
        Output.folder(tmp_path / "density.tif", [], overwrite=False, inputs=())


def test_an_input_is_known_under_any_name(tmp_path):
    """A hard link stands in for another letter case on macOS."""
    (tmp_path / "a.tif").touch()
    (tmp_path / "b.tif").hardlink_to(tmp_path / "a.tif")
    with pytest.raises(LandechoError, match="is an input"):
        Output.file(tmp_path / "b.tif", [".tif"], overwrite=True, inputs=[tmp_path / "a.tif"])


def test_a_mounted_folder_is_built_from_within(tmp_path, monkeypatch):
    monkeypatch.setattr("os.path.ismount", lambda path: path == tmp_path)
    with Output.folder(tmp_path, ["new"], overwrite=False, inputs=()).staged() as (draft, _):
        assert draft.is_relative_to(tmp_path)
        assert Output.folder(tmp_path, ["new"], overwrite=False, inputs=())  # as a run that resumes would
        (draft / "new").touch()
    assert [path.name for path in tmp_path.iterdir()] == ["new"]


def test_inputs_on_two_drives_stay_inside_the_output():
    shared, rests = split_common([PureWindowsPath(r"C:\2023\a.laz"), PureWindowsPath(r"\\server\lidar\a.laz")])
    assert (shared, rests) == (Path(), [Path("C/2023/a.laz"), Path("server/lidar/a.laz")])


def test_overwriting_a_folder_spares_the_users_files_and_drops_stale_results(tmp_path):
    for name in ("mine.txt", "stale", "fresh"):
        (tmp_path / name).write_text("old")
    with Output.folder(tmp_path, ["stale", "fresh"], overwrite=True, inputs=()).staged() as (draft, _):
        (draft / "fresh").write_text("new")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"mine.txt": "old", "fresh": "new"}


def test_a_partial_folder_that_is_not_ours_is_left_alone(tmp_path):
    (tmp_path / "out.tif.partial").mkdir()
    (tmp_path / "out.tif.partial/mine").touch()
    with pytest.raises(LandechoError, match="in the way"):
        landecho.metrics(scene(), cell=16, output=tmp_path / "out.tif")
    assert (tmp_path / "out.tif.partial/mine").exists()


def test_the_geotiff_holds_what_the_function_returns(tmp_path):
    points = scene(-300, -300, 100, 100, density=0.3)
    raster = landecho.metrics(points, cell=1.5, crs=25832)
    landecho.metrics(points, cell=1.5, crs=25832, output=tmp_path / "out.tif")
    with rasterio.open(tmp_path / "out.tif") as file:
        assert (file.descriptions, file.transform, file.crs.to_epsg()) == (raster.names, raster.transform, 25832)
        assert file.profile["tiled"]
        assert file.profile["compress"]
        assert np.isnan(file.nodata)
        np.testing.assert_array_equal(file.read(), [raster[name] for name in raster.names])
    assert np.array_equal(raster["n"] == 0, np.isnan(raster["hmax"]))


def test_a_run_that_is_overtaken_by_another_harms_nothing(tmp_path):
    output = Output.file(tmp_path / "out.csv", [".csv"], overwrite=True, inputs=())
    with pytest.raises(LandechoError, match="Another run"), output.staged() as (first, _):
        first.write_text("first")
        with output.staged() as (second, _):
            second.write_text("second")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out.csv", "out.csv.provenance.json"]
    assert (tmp_path / "out.csv").read_text() == "second"
