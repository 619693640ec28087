import laspy
import numpy as np
import pandas as pd
import pytest
import shapely
from flights import reflectance, survey
from geopandas import GeoDataFrame
from scenes import SOUTH, US_FOOT, WEST, write, write_tiles

import landecho
from landecho import LandechoError
from landecho.simulate.delivery import CHANNELS
from landecho.simulate.trial import write_trial


def calibrate(clouds, **options):
    points = landecho.calibrate(clouds, quiet=True, **options)
    return points, points.attrs["summary"]


def notes(summary):
    return " ".join(summary["notes"])


def unevenness(points):
    """The brightest line and surface over the darkest, each relative to the true reflectance."""
    truth = reflectance(points)
    means = (points["intensity"] / truth).groupby([points["point_source_id"], truth]).mean()
    return means.max() / means.min() - 1


def direct_ranges(points, track):
    sensor = (np.interp(points["gps_time"], track["time"], track[axis]) for axis in "xyz")
    return np.linalg.norm([place - np.asarray(points[axis]) for place, axis in zip(sensor, "xyz", strict=True)], axis=0)


@pytest.fixture(scope="module")
def flown():
    points, track = survey()
    return points.drop(columns="range"), track


@pytest.mark.parametrize("exponent", [1.5, 2.6])
def test_the_exponent_and_the_gains_are_recovered(exponent):
    points, track = survey(exponent=exponent)
    found, summary = calibrate(points, trajectory=track)
    assert summary["channels"]["all"]["exponent"] == pytest.approx(exponent, abs=0.05)
    assert summary["reference_range"] == pytest.approx(points["range"].mean(), abs=0.1)
    gains = np.array([line["gain"] for line in summary["lines"]])
    assert gains / gains[0] == pytest.approx([1, 1 / 1.5, 1 / 0.7], rel=0.015)
    assert unevenness(points) > 0.4
    assert unevenness(found) < 0.005
    np.testing.assert_array_equal(found["raw_intensity"], points["intensity"])


def test_without_a_track_only_gains_are_applied():
    found, summary = calibrate(survey(exponent=0)[0])
    assert summary["channels"]["all"]["exponent_basis"] == "no ranges"
    assert unevenness(found) < 0.005


@pytest.mark.parametrize("case", ["one line", "lines that agree", "already corrected for range", "no intensity"])
def test_what_the_data_do_not_support_is_said_and_not_done(case):
    points, track = survey(gains=(1, 1, 1), exponent=0)
    points = points[points["point_source_id"] == 1] if case == "one line" else points
    points = points.assign(intensity=0) if case == "no intensity" else points
    found, summary = calibrate(points, trajectory=None if case in ("one line", "lines that agree") else track)
    assert not summary["changed"]
    assert summary["findings"][0].endswith("It is left unchanged.")
    np.testing.assert_array_equal(found["intensity"], points["intensity"])


def test_ids_recorded_together_are_not_matched_to_each_other():
    points = survey(exponent=0)[0]
    dark = points.assign(point_source_id=10 * points["point_source_id"] + 2, intensity=points["intensity"] // 4)
    both = pd.concat([points.assign(point_source_id=10 * points["point_source_id"] + 1), dark], ignore_index=True)
    found, summary = calibrate(both)
    assert found["intensity"][: len(points)].mean() / found["intensity"][len(points) :].mean() == pytest.approx(4, 0.01)
    assert "name those with --channels" in notes(summary)
    found, summary = calibrate(both, channels="source_id_digit")
    assert [line["line"] for line in summary["lines"]] == ["1", "2", "3"]
    assert unevenness(found[: len(points)]) < 0.005
    assert unevenness(found[len(points) :]) < 0.005


def test_nothing_overflows():
    points, track = survey(gains=(1, 1, 1))
    found, summary = calibrate(points, trajectory=track, exponent=2, reference_range=45)
    bright = reflectance(points) == 0.5
    assert (found["intensity"][bright] == 65_535).all()
    assert summary["too_bright"] == bright.sum()
    assert "cut to 65,535" in notes(summary)


def test_reference_surfaces_give_reflectance(flown):
    squares = [shapely.box(WEST + west, SOUTH + 4, WEST + west + 20, SOUTH + 24) for west in (4, 36)]
    reference = GeoDataFrame({"reflectance": [0.5, 0.2]}, geometry=squares)
    found, summary = calibrate(flown[0], trajectory=flown[1], reference=reference)
    assert (found["intensity"] / reflectance(found)).mean() == pytest.approx(10_000, rel=0.005)
    assert summary["channels"]["all"]["reflectance_error"] < 0.01
    with pytest.raises(LandechoError, match=r"0\.25 for 25 %"):
        calibrate(flown[0], reference=reference.assign(reflectance=[50, 20]))


def test_files_keep_all_else_and_neither_tiling_nor_a_second_run_changes_the_result(flown, tmp_path):
    points, track = flown
    expected = calibrate(points, trajectory=track)[0].sort_values(["gps_time", "x"])["intensity"]
    tiles = write_tiles(tmp_path / "tiles", points.sample(frac=1, random_state=0), 100)
    landecho.calibrate(tiles, trajectory=track, output=tmp_path / "out", quiet=True)
    for path in tiles.iterdir():
        old, new = laspy.read(path), laspy.read(tmp_path / "out" / path.name)
        assert new.header.are_points_compressed
        assert new.header.parse_crs().to_epsg() == 25832
        for name in old.points.array.dtype.names:
            np.testing.assert_array_equal(
                new.points.array[name.replace("intensity", "raw_intensity")], old.points.array[name]
            )
    written = pd.concat(
        pd.DataFrame({name: np.array(las[name]) for name in ("x", "gps_time", "intensity")})
        for las in map(laspy.read, (tmp_path / "out").glob("*.laz"))
    )
    again, summary = calibrate(tmp_path / "out", trajectory=tmp_path / "out/track.csv")
    for found in (written, again):
        np.testing.assert_array_equal(found.sort_values(["gps_time", "x"])["intensity"], expected)
    assert "calibrated before" in notes(summary)


def test_feet_and_another_time_origin_give_the_same_intensity(flown, tmp_path):
    points, track = flown
    expected = calibrate(points, trajectory=track)[0]["intensity"]
    later = points.assign(gps_time=points["gps_time"] + 2000 * 604_800 - 1e9)
    path = write(tmp_path / "feet.laz", later, "EPSG:2264", unit=US_FOOT)
    found, summary = calibrate(path, trajectory=track / [1, US_FOOT, US_FOOT, US_FOOT])
    np.testing.assert_allclose(found["intensity"], expected, atol=1)
    assert "time of week" in notes(summary)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda track: track.assign(time=track["time"] + 50_000), "covers no flight line"),
        (lambda track: track.assign(x=track["y"], y=track["x"]), "cannot be right"),
        (lambda track: track.drop(columns="z"), "needs the columns time, x, y and z"),
    ],
)
def test_a_wrong_trajectory_is_refused(flown, change, message):
    with pytest.raises(LandechoError, match=message):
        calibrate(flown[0], trajectory=change(flown[1]))


def test_a_simulated_trial_is_calibrated_from_its_multiple_returns(tmp_path):
    write_trial(tmp_path, heights=(400, 700), size=128, open_width=64, density=4.5, seed=3)
    options = {"channels": CHANNELS, "reference": tmp_path / "reference.gpkg", "quiet": True}
    summary = landecho.calibrate(tmp_path / "flights", output=tmp_path / "out", **options)
    rebuilt, true = pd.read_csv(tmp_path / "out/track.csv"), pd.read_csv(tmp_path / "trajectory.csv")
    paths = list((tmp_path / "flights").rglob("*.laz"))
    assert len(paths) == rebuilt["line"].nunique() == 3
    for las in map(laspy.read, paths):
        np.testing.assert_allclose(direct_ranges(las, rebuilt), direct_ranges(las, true), rtol=0.01)
    for facts in summary["channels"].values():
        assert facts["overlap_after"] < 0.2 * facts["overlap_before"]
    assert (tmp_path / "out/report.html").read_text("utf-8").count("<img") == 6


def test_real_ranges_agree_with_a_direct_calculation(data):
    cloud, path = data / "trajectory/112-one-scan-cycle.laz", data / "trajectory/112-trajectory.txt"
    found, summary = calibrate(cloud, trajectory=path, reference_range=300)
    ranges = direct_ranges(found, pd.read_csv(path).rename(columns=str.lower).rename(columns={"gpstime": "time"}))
    expected = np.minimum(found["raw_intensity"] * (ranges / 300) ** 2, 65_535)
    assert (expected < 65_535).mean() > 0.9
    np.testing.assert_allclose(found["intensity"], expected, atol=0.501)
    assert calibrate(cloud)[1]["reference_range"] == pytest.approx(summary["lines"][0]["range"], rel=0.01)
