import laspy
import numpy as np
import pandas as pd
import pytest
from scenes import US_FOOT, cloud, scene, write

import landecho


def assert_only_z_differs(source, result):
    for name in source.points.array.dtype.names:
        if name != "Z":
            assert source.points.array[name].tobytes() == result.points.array[name].tobytes(), name


def test_only_z_changes(tmp_path):
    points = scene().assign(gps_time=lambda frame: frame.index * 0.5, user_data=7)
    points.loc[::50, "classification"] = 7
    parts = {"a/one.las": points[0::2], "b/one.laz": points[1::2], "empty.laz": points[:0]}
    for name, part in parts.items():
        las = laspy.read(write(tmp_path / "in" / name, part, offsets=[512_000, 6_656_000, 250]))
        las.add_extra_dim(laspy.ExtraBytesParams("reflectance", "f4"))
        las.reflectance = part.index.to_numpy()
        las.write(tmp_path / "in" / name)
    landecho.normalize(tmp_path / "in", output=tmp_path / "out")
    expected = landecho.normalize(points)["z"]
    for name, part in parts.items():
        source, result = laspy.read(tmp_path / "in" / name), laspy.read(tmp_path / "out" / name)
        assert_only_z_differs(source, result)
        assert result.header.parse_crs() == source.header.parse_crs()
        assert result.header.are_points_compressed == name.endswith("z")
        np.testing.assert_allclose(result.z, expected[part.index], atol=1e-9)


def test_metrics_of_normalised_clouds_equal_those_of_the_raw_ones(tmp_path):
    landecho.normalize(write(tmp_path / "a.laz", scene()), output=tmp_path / "out")
    expected = landecho.metrics(tmp_path / "a.laz", cell=16).to_frame()
    for options in ({}, {"normalized": True}):
        pd.testing.assert_frame_equal(landecho.metrics(tmp_path / "out", cell=16, **options).to_frame(), expected)


def test_heights_stay_in_the_files_unit(tmp_path):
    points = cloud([(0, 0, 100, 2), (9, 0, 100, 2), (0, 9, 100, 2), (1, 1, 112, 1)])
    landecho.normalize(write(tmp_path / "a.laz", points, "EPSG:2263", unit=US_FOOT), output=tmp_path / "out")
    assert laspy.read(tmp_path / "out/a.laz").z[3] == pytest.approx(12 / US_FOOT)


@pytest.mark.parametrize("point_format", [1, 6])
def test_a_point_without_height_is_kept_and_withheld(tmp_path, point_format):
    path = write(
        tmp_path / "a.laz", cloud([(0, 0, 100, 2), (1, 1, 112, 5), (90, 0, 130, 5)]), point_format=point_format
    )
    assert landecho.normalize(path, output=tmp_path / "out")["no_height"] == 1
    result = laspy.read(tmp_path / "out/a.laz")
    assert (list(result.z), list(result.withheld), list(result.classification)) == ([0, 12, 0], [0, 0, 1], [2, 5, 5])


@pytest.mark.parametrize("crs", ["EPSG:25832", "EPSG:25832+5941"])
@pytest.mark.parametrize("point_format", [1, 6])
def test_a_given_crs_is_written(tmp_path, crs, point_format):
    path = write(tmp_path / "a.laz", scene(0, 0, 9, 9), None, point_format=point_format)
    landecho.normalize(path, crs=crs, output=tmp_path / "out")
    assert laspy.read(tmp_path / "out/a.laz").header.parse_crs().equals(crs)


def test_points_in_memory_are_not_changed(tmp_path):
    las = laspy.read(write(tmp_path / "a.laz", scene()))
    before = las.points.array.copy()
    landecho.normalize(las, output=tmp_path / "out")
    assert (las.points.array == before).all()
    np.testing.assert_allclose(laspy.read(tmp_path / "out/points.laz").z, landecho.normalize(las)["z"], atol=1e-9)


def test_every_real_file_is_rewritten_or_refused_with_its_cause(data, tmp_path):
    refused = set()
    for number, path in enumerate(sorted(data.glob("formats/*/*.la[sz]"))):
        try:
            summary = landecho.normalize(path, ground_classes=[0, 1, 2, 11], output=tmp_path / str(number))
        except landecho.LandechoError as error:
            assert path.name in str(error)
            refused.add(path.name)
            continue
        source = laspy.read(path, laz_backend=laspy.LazBackend.Laszip)
        result = laspy.read(tmp_path / str(number) / path.name)
        assert len(result) == len(source)
        if not summary["no_height"]:
            assert_only_z_differs(source, result)
    assert refused == {"1.2-with-color-clipped.las", "epsg_4326.las", "no-points.las", "simple1_4.las"}


@pytest.mark.parametrize("level", [-81_460, 1_000_000])
def test_local_coordinates_may_lie_at_any_level(level):
    points = scene(0, 0, 30, 30)
    lifted = points.assign(z=points["z"] + level)
    pd.testing.assert_series_equal(landecho.normalize(lifted)["z"], landecho.normalize(points)["z"])
    lowest = landecho.metrics(lifted, cell=100, custom={"low": lambda zone: zone.z.min()})["low"]
    assert lowest == pytest.approx(lifted["z"].min())


def test_a_frames_columns_are_all_written(tmp_path):
    points = scene(0, 0, 9, 9).assign(red=1, green=2, blue=3, gps_time=4.5, point_source_id=6, reflectance=-7.25)
    landecho.normalize(points, output=tmp_path)
    result = laspy.read(tmp_path / "points.laz")
    for name in points.columns.drop(["x", "y", "z"]):
        np.testing.assert_array_equal(result[name], points[name])
