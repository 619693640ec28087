import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely

import landecho
from landecho.simulate.delivery import CHANNELS, SURVEY_FILES
from landecho.simulate.flight import THREE_BEAMS, Flight, fly
from landecho.simulate.forest import MEAN_ELEVATION, grow_forest
from landecho.simulate.landscape import lay_out
from landecho.simulate.surfaces import SUBCLASSES

FLIGHT = Flight(density=3, beams=THREE_BEAMS)


@pytest.fixture(scope="module")
def land():
    return lay_out(grow_forest(130, seed=2), 200, seed=2)


def flown(land, **changes):
    points = fly(land, FLIGHT._replace(**changes), seed=2)
    patch = land.patch_at(points["x"].to_numpy(), points["y"].to_numpy())
    return points.assign(patch=patch, cover=land.patches["cover"].to_numpy()[patch])


@pytest.fixture(scope="module")
def points(land):
    return flown(land)


def test_patches_fill_the_land_once(land):
    outlines = land.patches["geometry"].to_numpy()
    assert shapely.area(outlines).sum() == pytest.approx(330 * 130)
    assert shapely.union_all(outlines).area == pytest.approx(330 * 130)


def test_beams_point_forward_at_their_angles(points):
    below = points.query("point_source_id == 1 and abs(scan_angle) < 2")
    ahead = below["y"] - (below["gps_time"] - 1000) * FLIGHT.speed
    angles = np.degrees(np.arctan2(ahead, MEAN_ELEVATION + FLIGHT.height - below["z"]))
    assert angles.groupby(below["user_data"]).median().to_dict() == pytest.approx({1: 3.5, 2: 0, 3: 7}, abs=0.01)


def test_water_is_level_and_roofs_hide_the_ground(land, points):
    water = points[points["classification"] == 9]
    assert set(water["cover"]) == {"water"}
    assert len(water) == pytest.approx((points["cover"] == "water").sum(), rel=0.002)  # stalks lean over the shore
    assert water.groupby("patch")["z"].std().max() < 0.03
    assert land.buildings
    for building in land.buildings.values():
        inside = points[shapely.contains_xy(building.outline.buffer(-0.1), points["x"], points["y"])]
        across = (inside["y"] - building.y) * np.cos(building.bearing)
        across -= (inside["x"] - building.x) * np.sin(building.bearing)
        roof = building.eaves + building.pitch * (building.half_width - across.abs())
        assert len(inside) > 50
        np.testing.assert_allclose(inside["z"], roof, atol=0.1)


def test_intensity_falls_with_range_and_weak_returns_drop_out(land, points):
    low, high = (each.query("cover == 'grass'") for each in (points, flown(land, height=1000, half_angle=7.6)))
    ratios = high.groupby("user_data")["intensity"].mean() / low.groupby("user_data")["intensity"].mean()
    assert ratios[2] == pytest.approx(1 / 4, rel=0.1)
    counts_low, counts_high = low["user_data"].value_counts(), high["user_data"].value_counts()
    assert counts_low[3] / counts_low[2] > 0.95
    assert counts_high[3] / counts_high[2] < 0.7
    one_patch = low[(low["patch"] == low["patch"].mode()[0]) & (low["user_data"] == 2)]["intensity"]
    assert 0.15 < one_patch.std() / one_patch.mean() < 0.3


def test_returns_are_numbered_without_those_that_dropped_out(points):
    pulses = points.query("30 < x < 100 and 30 < y < 100").groupby("gps_time")
    whole = pulses.size() == pulses["number_of_returns"].first()
    assert whole.mean() > 0.95
    assert (pulses["return_number"].max() == pulses.size())[whole].all()


def test_the_delivery_has_samples_of_every_subclass_inside_the_true_cover(simulated):
    assert {path.relative_to(simulated).as_posix() for path in simulated.rglob("*.*")} == set(SURVEY_FILES)
    samples, truth = (geopandas.read_file(simulated / name) for name in ("samples.gpkg", "true-cover.gpkg"))
    assert set(samples["subclass"]) == set(SUBCLASSES)
    assert samples["cover"].nunique() == 8
    joined = samples.sjoin(truth, predicate="within")
    assert joined["subclass_right"].tolist() == samples["subclass"].tolist()


def test_three_channels_tell_apart_what_one_confuses(simulated):
    """Each sample of open ground takes the cover of the most similar other sample."""
    table = landecho.metrics(simulated / "tiles", zones=simulated / "samples.gpkg", set="surface", channels=CHANNELS)
    table = pd.DataFrame(table[~table["cover"].isin(["forest", "water", "roof"])])

    def accuracy(*channels):
        brightness = np.log(table[[f"int_avg_{name}" for name in channels]].to_numpy())
        distances = np.linalg.norm(brightness - brightness[:, None], axis=2) + 1e9 * np.eye(len(table))
        return np.mean(table["cover"].to_numpy()[distances.argmin(axis=1)] == table["cover"])

    assert max(map(accuracy, ["swir", "nir", "green"])) < 0.7 < 0.8 < accuracy("swir", "nir", "green")
