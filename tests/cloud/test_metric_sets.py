import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import SOUTH, WEST, centres, cloud, plain_forest, scene

import landecho
from landecho import LandechoError


def of_heights(heights, **options):
    points = cloud([(1, 1, height, 1) for height in heights] + [(50, 50, 0, 1), (-50, -50, 0, 1)])
    return landecho.metrics(points, zones=centres((1, 1)), radius=5, normalized=True, **options).iloc[0]


@given(st.lists(st.integers(-100, 13_000) | st.integers(15, 25), max_size=200))
def test_forest_equals_its_definition(centimetres):
    heights = np.array(centimetres) / 100
    expected = plain_forest(heights)
    assert of_heights(heights)[list(expected)].to_dict() == pytest.approx(expected, abs=1e-9, nan_ok=True)


def test_forest_by_hand():
    row = of_heights([0, 0.2, 10.2, 20.2, 500])
    assert row[["n", "hmax", "hmean", "h50", "h90", "d0", "d4", "d6"]].tolist() == pytest.approx(
        [4, 20.2, 15.2, 15.2, 19.2, 0.5, 0.5, 0.25]
    )


def test_floor_and_ceiling_can_be_set():
    assert of_heights([1, 3, 50], floor=2, ceiling=40)[["n", "hmean", "d0"]].tolist() == [2, 3, 0.5]
    assert of_heights([1, 3, 50], floor=2, ceiling=40, set="lidr")[["n", "zmean"]].tolist() == [1, 3]


@pytest.mark.parametrize(
    ("returns", "query"),
    [
        ("first", "return_number == 1"),
        ("last", "return_number == number_of_returns"),
        ("single", "number_of_returns == 1"),
        ("all", "return_number > 0"),
    ],
)
def test_returns_can_be_chosen(returns, query):
    points = scene(0, 0, 16, 16, ground=lambda x, y: 0)
    cell = landecho.metrics(points, cell=16, normalized=True, returns=returns).to_frame().iloc[0]
    expected = plain_forest(points.query(query)["z"])
    assert cell[list(expected)].to_dict() == pytest.approx(expected)


def test_variation_is_the_deviation_over_the_quarters_that_have_returns():
    points = scene(0, 0, 16, 16, ground=lambda x, y: 0).query("return_number == 1")
    points = points[(points["x"] < WEST + 8) | (points["y"] < SOUTH + 8)]
    quarters = points.groupby([points["x"] >= WEST + 8, points["y"] >= SOUTH + 8])["z"]
    expected = (
        pd.DataFrame([plain_forest(heights) for _, heights in quarters]).drop(columns="n").std().add_prefix("sd_")
    )
    cell = landecho.metrics(points, cell=16, set="variation", normalized=True).to_frame().iloc[0]
    assert cell[expected.index].to_dict() == pytest.approx(expected.to_dict())
    assert np.isnan(of_heights([3, 4], set="variation")["sd_hmax"])


def test_forest_and_variation_agree_with_lidr(data, reference):
    expected = pd.read_csv(reference / "chablais-forest-metrics.csv")
    found = landecho.metrics(
        data / "chablais/cloud.laz", zones=expected[["x", "y"]], radius=9.03, set="forest,variation"
    )
    differences = (found[expected.columns[3:]] - expected[expected.columns[3:]]).abs()
    assert not differences.isna().any(axis=None)
    # One return lies exactly half-way between two centimetres, and rounds the other way there.
    assert (differences > 0.001).sum(axis=None) <= 1
    assert differences.max(axis=None) < 0.005


def test_the_lidr_set_agrees_with_lidr(data, reference):
    expected = pd.read_csv(reference / "megaplot-lidr-metrics.csv").drop(columns="plot_id")
    found = landecho.metrics(data / "formats/lidR/Megaplot.laz", zones=expected[["x", "y"]], radius=11.28, set="lidr")
    pd.testing.assert_frame_equal(found.drop(columns="covered"), expected, check_dtype=False, atol=1e-6, rtol=1e-8)


def test_lidr_entropy_needs_two_metres_and_no_negative_height():
    assert of_heights([0.5, 1.5, 2.5, 3.5], set="lidr")["zentropy"] == pytest.approx(1)
    assert np.isnan(of_heights([0.5, 1.5], set="lidr")["zentropy"])
    assert np.isnan(of_heights([-0.1, 1.5, 7], set="lidr")["zentropy"])


def test_a_custom_metric_sees_whole_zones_across_blocks():
    def tall_share(points):
        return np.mean(points.height > 10)

    def others(points):
        return {"count": len(points), "east": points.x.max(), "echo": points.intensity.sum()}

    points = scene(ground=lambda x, y: 0)
    table = landecho.metrics(
        points, zones=centres((1, 2), (0, 900)), radius=9, custom=[tall_share, others], normalized=True
    )
    inside = points[np.hypot(points["x"] - WEST - 1, points["y"] - SOUTH - 2) <= 9]
    expected = [(inside["z"] > 10).mean(), len(inside), inside["x"].max(), inside["intensity"].sum()]
    assert table.loc[0, ["tall_share", "count", "east", "echo"]].tolist() == pytest.approx(expected, rel=1e-12)
    assert np.isnan(table.loc[1, "tall_share"])


def test_a_custom_metric_gets_its_points_in_one_order():
    points, custom = scene(), {"third": lambda zone: zone.intensity[2]}
    first, second = (landecho.metrics(each, cell=20, set=None, custom=custom) for each in (points, points[::-1]))
    assert first.names == ("third",)
    np.testing.assert_array_equal(first["third"], second["third"])


@pytest.mark.parametrize(
    ("custom", "message"),
    [(lambda zone: 1, "needs a name"), ({"hmax": len}, "built-in"), ({"a": lambda zone: [1, 2]}, "returned a list")],
)
def test_a_wrong_custom_metric_is_explained(custom, message):
    with pytest.raises(LandechoError, match=message):
        of_heights([1, 2], custom=custom)
