import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
from flights import pulses
from geopandas import GeoDataFrame
from scenes import SOUTH, US_FOOT, WEST, write, write_tiles

import landecho
from landecho import LandechoError

# Rostad's trial of an Optech Titan, in pulses per square metre.
HEIGHTS, PLANNED = (2000, 1600, 1200, 800, 400), (1.08, 1.62, 2.89, 2.71, 10.83)
MEASURED = {("grass", "green"): (0, 1.75, 3.16, 2.73, 11.33), ("forest", "swir"): (0.02, 0.28, 1.59, 2.67, 10)}
RATES = {("grass", "green"): [105, 101, 109, 108, 27, 0], ("forest", "swir"): [92, 98, 55, 17, 6, 2]}


def zones(*boxes, **columns):
    return GeoDataFrame(columns, geometry=[shapely.box(*np.add(box, [WEST, SOUTH] * 2)) for box in boxes])


def density(clouds, **options):
    return landecho.density(clouds, quiet=True, **options)


def test_the_published_return_rates_are_reproduced():
    boxes, parts, random = {"grass": (-20, 0, 0, 20), "forest": (0, 0, 20, 20)}, [], np.random.default_rng(0)
    for line in range(1, 6):
        parts.append(pulses(1, 1, (-25, -5, 25, 25), line).assign(user_data=2))
        for (surface, channel), values in MEASURED.items():
            own = parts[-1].sample(round(400 * values[line - 1]), replace=True, random_state=0)
            x, y = random.uniform(0.05, 19.95, (2, len(own)))
            own = own.assign(x=WEST + boxes[surface][0] + x, y=SOUTH + y, user_data={"swir": 1, "green": 3}[channel])
            parts.insert(0, own)
    plan = pd.DataFrame({"line": range(1, 6), "height": HEIGHTS, "density": PLANNED})
    # The planner's own figure wins over the formula.
    plan = plan.assign(pulse_rate_khz=[125, 150, 200, 125, 250], speed_kmh=250, fov=40)
    surfaces, channels = zones(*boxes.values(), cover=list(boxes)), "user_data:swir=1,nir=2,green=3"
    found = density(pd.concat(parts), zones=surfaces, label="cover", plan=plan, height=1900, channels=channels)
    for (surface, channel), expected in RATES.items():
        own = found.rates.groupby(["surface", "channel"]).get_group((surface, channel))
        assert own["height"].tolist() == [400, 800, 1200, 1600, 1900, 2000]
        assert (100 * own["rate"]).tolist() == pytest.approx(expected, abs=1)
    failures = {(each["surface"], each["channel"]): each["from_height"] for each in found.summary["failures"]}
    assert failures["grass", "green"] == pytest.approx(1600 + 400 * 28 / 108, abs=2)
    assert "grass from about 1,700 m" in found.summary["findings"][-1]


def test_planned_density_follows_from_the_settings_and_is_not_extrapolated():
    plan = pd.DataFrame({"Height (ft)": [500 / 0.3048], "PRF [kHz]": 200, "Speed km/h": 180, "FOV": 90})
    found = density(pulses(0.5, 0.5), plan=plan, height=900)
    assert found.lines["planned"].tolist() == pytest.approx([4])
    assert found.rates["rate"].tolist() == pytest.approx([1, np.nan], abs=0.03, nan_ok=True)
    assert any("not extrapolated" in note for note in found.summary["notes"])


def test_a_plan_for_one_of_several_channels_is_doubted():
    found = density(pulses(0.5, 0.5), plan=pd.DataFrame({"density": [2]}))
    assert any("times the planned density" in note for note in found.summary["notes"])


@pytest.fixture(scope="module")
def two_lines():
    """4 and 2 pulses per square metre, which overlap in the east. The first line's pulses come back twice."""
    first, second = pulses(0.5, 0.5), pulses(1, 0.5, (0, -30, 40, 30), line=2)
    return pd.concat([first, first.assign(return_number=2, z=90.0), second], ignore_index=True)


def test_first_returns_are_counted_by_line_zone_and_cell(two_lines):
    found = density(two_lines, zones=zones((-20, -10, -10, 0), (10, -5, 20, 5), (30, 0, 50, 10), (900, 0, 910, 10)))
    assert found.lines["first_returns"].tolist() == [4 * 4800, 2 * 2400]
    assert found.lines["nominal_density"].tolist() == pytest.approx([4, 2], rel=0.005)
    assert found.lines["spacing_along"].tolist() == pytest.approx([0.5, 1], rel=0.03)
    assert found.zones["density"].tolist() == pytest.approx([4, 6, 6, np.nan], rel=0.03, nan_ok=True)
    assert found.zones["covered"].tolist() == pytest.approx([1, 1, 0.5, 0], abs=0.02)
    assert found.summary["channels"]["all"]["density"] == pytest.approx(5, rel=0.01)
    assert np.unique(found.map["density"][1:-1]).tolist() == [4, 6]


def test_tiles_order_workers_and_feet_change_nothing(two_lines, tmp_path):
    options = {"zones": zones((-20, -10, 12, 9)), "cell": 3}
    expected = density(two_lines, **options)
    tiled = density(write_tiles(tmp_path / "tiles", two_lines.sample(frac=1, random_state=1), 30), workers=1, **options)
    pd.testing.assert_frame_equal(tiled.lines, expected.lines)
    pd.testing.assert_frame_equal(tiled.zone_lines, expected.zone_lines)
    np.testing.assert_array_equal(tiled.map["density"], expected.map["density"])
    feet = density(write(tmp_path / "feet.laz", two_lines, "EPSG:2264", unit=US_FOOT))
    pd.testing.assert_frame_equal(feet.lines, expected.lines)


@pytest.mark.parametrize(
    ("lake", "cell"),
    [((12, 12, 36, 36), 4), ((-24, -24, 24, 24), 4), ((-30, -30, 290, 20), 5), ((-20, -20, 280, 280), 10)],
    ids=["within a block", "on a corner", "cells that span blocks", "wider than a block"],
)
def test_a_lake_is_a_void_wherever_it_lies(lake, cell):
    points = pulses(1.5, 1.5, np.add(lake, [-40, -40, 40, 40]))
    points = points[~shapely.intersects_xy(shapely.box(*lake), points["x"] - WEST, points["y"] - SOUTH)]
    found, sides = density(points, cell=cell), np.subtract(lake[2:], lake[:2])
    cells = found.map.to_frame()
    assert len(cells) == np.prod((sides + 80) / cell)
    assert cells["void"].sum() == np.prod(sides / cell)
    assert found.summary["channels"]["all"]["voids"] == pytest.approx(np.prod(sides / (sides + 80)))


def test_the_folder_has_a_map_tables_and_a_report_in_which_names_stay_text(two_lines, tmp_path):
    plan, surfaces = (
        pd.DataFrame({"line": [1, 2], "height": [400, 800], "density": 4}),
        zones((5, 0, 25, 20), s=["<b>"]),
    )
    density(write(tmp_path / "a.laz", two_lines), zones=surfaces, label="s", plan=plan, output=tmp_path / "out")
    with rasterio.open(tmp_path / "out/density.tif") as raster:
        assert (raster.descriptions, raster.crs.to_epsg()) == (("density", "void"), 25832)
    assert pd.read_csv(tmp_path / "out/rates.csv")["rate"].tolist() == pytest.approx([1, 0.5])
    assert "&lt;b&gt; from about 560 m" in (page := (tmp_path / "out/report.html").read_text("utf-8"))
    assert "<b>" not in page


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        ({"line": [1], "height": [400]}, "needs the column density"),
        ({"line": [9], "density": [4]}, "plans none of the survey's lines"),
        ({"line": [1, 1], "density": [4, 5]}, "same line as an earlier row"),
        ({"density": [0]}, "must be above 0"),
        ({"height": [400], "pulse_rate": [1e5], "speed": [250], "fov": [40]}, "speed_kmh"),
    ],
)
def test_a_bad_plan_is_refused(plan, message):
    with pytest.raises(LandechoError, match=message):
        density(pulses(2, 2), plan=pd.DataFrame(plan))
