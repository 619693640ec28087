import laspy
import numpy as np
import pandas as pd
import pye57
import pytest
from scenes import scene, write
from scipy.spatial.transform import Rotation

import landecho
from landecho import LandechoError

XYZ = [[512000.25, 6656000.5, 10.125], [512001.0, 6656002.75, 11.5], [512003.5, 6656001.0, -2.25]]


def points_of(path):
    """Every point, as `ground` leaves positions and attributes alone."""
    return landecho.ground(path)


def text(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    return tmp_path / name


def lines(separator=" ", decimal=".", end="\n", extra=""):
    return "".join(separator.join(map(str, row)).replace(".", decimal) + extra + end for row in XYZ)


@pytest.mark.parametrize(
    "content",
    [
        lines(),
        "\ufeff" + lines("\t", end="\r\n") + "\r\n\r\n",
        "X,Y,Z\n" + lines(","),
        '"x", "y", "z"\n' + lines(", "),
        "//X Y Z\n" + lines("   ", end="\n\n"),
        "Survey of the yard\nEasting (m);Northing (m);Elevation (m)\n" + lines(";", ","),
        lines(" ", ","),
        "# a remark\n" + lines() + "# the end\n",
        lines() + "  # an indented remark\n",
        "3\n" + lines(),
        lines(",") + ",,\n",
        "//X Y Z\n3\n" + lines(),
        "x,y,z,code\n" + lines(",", extra=',"top, of kerb"'),
        "x;y;z;\n" + lines(";", extra=";"),
        "id z x y\n" + "".join(f"{k} {z} {x} {y}\n" for k, (x, y, z) in enumerate(XYZ)),
    ],
)
def test_xyz_as_people_save_it(tmp_path, content):
    np.testing.assert_allclose(points_of(text(tmp_path, "a.xyz", content))[["x", "y", "z"]], XYZ, rtol=0, atol=1e-6)


def test_named_columns_become_attributes(tmp_path):
    path = text(tmp_path, "a.csv", "x,y,z,Reflectance,R,G,B,Intensity\n" + lines(",", extra=",-7.5,1,2,255,300"))
    first = points_of(path).iloc[0]
    assert first[["reflectance", "red", "blue", "intensity", "return_number"]].tolist() == [-7.5, 257, 65535, 300, 1]


def test_text_gives_the_metrics_of_the_las_file(tmp_path):
    points = scene()
    points.to_csv(tmp_path / "a.xyz", sep=" ", index=False)
    found, expected = (
        landecho.metrics(path, cell=16, set="forest,lidr").to_frame()
        for path in (tmp_path / "a.xyz", write(tmp_path / "a.laz", points))
    )
    pd.testing.assert_frame_equal(found, expected, check_exact=True)


def test_pts_with_two_scans(tmp_path):
    found = points_of(text(tmp_path, "a.pts", "3\n" + lines(extra=" -2048 1 2 3") + "1\n512000 6656000 3 2047 4 5 6\n"))
    assert found["point_source_id"].tolist() == [1, 1, 1, 2]
    assert found["intensity"].tolist() == [0, 0, 0, 4095]
    assert found["raw_intensity"].tolist() == [-2048, -2048, -2048, 2047]


def test_ptx_scans_are_placed_by_their_poses_and_misses_are_dropped(tmp_path):
    beams = "1 0 0 0.5\n0 0 0 0.5\n0 2 0 0.25\n0 0 3 1\n"
    still = "2\n2\n0 0 0\n1 0 0\n0 1 0\n0 0 1\n1 0 0 0\n0 1 0 0\n0 0 1 0\n0 0 0 1\n"
    turned = "2\n2\n10 20 30\n0 1 0\n-1 0 0\n0 0 1\n0 1 0 0\n-1 0 0 0\n0 0 1 0\n10 20 30 1\n"
    found = points_of(text(tmp_path, "a.ptx", still + beams + turned + beams))
    expected = [[1, 0, 0], [0, 2, 0], [0, 0, 3], [10, 21, 30], [8, 20, 30], [10, 20, 33]]
    np.testing.assert_allclose(found[["x", "y", "z"]], expected, atol=1e-9)
    assert found["intensity"].tolist() == [32768, 16384, 65535] * 2


def test_e57_scans_are_placed_by_their_poses_and_written_as_laz(tmp_path):
    local = np.random.default_rng(0).uniform(-5, 5, (100, 3))
    invalid, turn, shift = (
        np.arange(100) % 10 == 0,
        Rotation.from_euler("zx", [40, 10], degrees=True),
        [512e3, 6656e3, 90],
    )
    scan = dict(zip(("cartesianX", "cartesianY", "cartesianZ"), local.T, strict=True))
    with pye57.E57(str(tmp_path / "two.e57"), "w") as file:
        file.write_scan_raw(scan, translation=np.array(shift))
        more = {"cartesianInvalidState": invalid.astype(np.int8), "intensity": np.linspace(0, 1, 100)}
        file.write_scan_raw(scan | more, rotation=turn.as_quat()[[3, 0, 1, 2]], translation=np.array(shift))
    landecho.ground(tmp_path, crs=25832, output=tmp_path / "out")
    result = laspy.read(tmp_path / "out/two.laz")
    np.testing.assert_allclose(result.xyz, np.vstack([local, turn.apply(local)[~invalid]]) + shift, rtol=0, atol=6e-5)
    assert (result.header.scales == 0.0001).all()
    assert result.header.parse_crs().to_epsg() == 25832
    np.testing.assert_allclose(result.intensity[100:], np.linspace(0, 65535, 100)[~invalid], atol=1)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.xyz", lines() + "\n1 2 x\n", r"line 5: expected 3 numbers, and found '1 2 x'"),
        ("a.xyz", lines() + "512000 66", "line 4: expected 3 numbers"),
        ("a.csv", "x,y,z\n1,n/a,3\n" + lines(","), "line 2: expected 3 numbers"),
        ("a.csv", 'x,y,z\n"512,000.125","6,400,000.25",101.5\n', "line 2: expected 3 numbers"),
        ("a.csv", "x,y,z\n512,000.125,6,400,000.25,101.5\n", "6 values for 3"),
        ("a.xyz", "10.75001 59.91001 12\n10.75002 59.91003 12.2\n", "look like degrees"),
        ("a.csv", "x,y,z\n#DIV/0!,2,3\n" + lines(","), "line 2: expected 3 numbers"),
        ("a.xyz", "1 2\n3 4\n", "needs x, y and z"),
        ("a.xyz", "some\nwords\n", "not a point cloud"),
        ("a.xyz", "", "no points"),
        ("a.xyz", lines() + "0 0 0\n", "over 200 km"),
        ("a.xyz", lines(extra=" 0.5 -0.5 0.7"), "name the columns"),
        ("a.xyz", "10.7501 59.9101 12\n10.7512 59.9112 31\n", "look like degrees"),
        ("a.pts", "5\n" + lines(), "holds 3 points where its header says 5"),
        ("a.ptx", "2\n2\n0 0 0\n", "a.ptx"),
        ("a.e57", "not a scan", "a.e57 is damaged"),
    ],
)
def test_unreadable_scans_are_explained(tmp_path, name, content, message):
    with pytest.raises(LandechoError, match=message):
        points_of(text(tmp_path, name, content))


@pytest.mark.parametrize("name", ["autzen.pts", "bunny_8.pts", "site_56_8.pts", "test.pts", "1.2-with-color.ptx"])
def test_real_text_files(data, name):
    path = data / "formats/pdal" / name
    expected = np.loadtxt(path, skiprows=10 if name.endswith("x") else 1)[:, :3]
    np.testing.assert_allclose(points_of(path)[["x", "y", "z"]], expected, rtol=0, atol=5.1e-5)


@pytest.mark.parametrize("name", ["formats/e57/bunnyInt32.e57", "terrestrial/pumpAVisualReferenceImage.e57"])
def test_real_e57_files(data, name):
    with pye57.E57(str(data / name)) as file:
        expected = np.transpose(list(file.read_scan(0).values()))
    np.testing.assert_allclose(points_of(data / name)[["x", "y", "z"]], expected, rtol=0, atol=5.1e-5)


def test_intensity_in_decibels_has_one_scale_in_every_file(tmp_path):
    for name, other in {"a.xyz": -20.5, "b.xyz": -3.5}.items():
        text(tmp_path, name, f"0 0 0 -10.5\n1 0 0 {other}\n")
    assert points_of(tmp_path).groupby("raw_intensity")["intensity"].nunique().tolist() == [1, 1, 1]
