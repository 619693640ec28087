"""Land cover that only intensity tells apart, on flight lines with different gains."""

import numpy as np
import pytest
import shapely
from flights import reflectance, survey
from geopandas import GeoDataFrame
from orchards import planted, scanned
from scenes import SOUTH, WEST

import landecho

OPTIONS = {"label": "cover", "unit": "pixel", "cell": 4, "method": "distance", "use": "int_avg", "quiet": True}


@pytest.fixture(scope="module")
def samples():
    """All in the west."""
    x, y = (
        axis.ravel() for axis in np.meshgrid(WEST + np.array([-112, -80]), SOUTH + np.array([-40, -24, -8, 8, 24, 40]))
    )
    cover = np.where(reflectance({"x": x, "y": y}) > 0.3, "bright", "dark")
    return GeoDataFrame({"cover": cover}, geometry=shapely.box(x - 4, y - 4, x + 4, y + 4))


def flight(*gains):
    return survey(gains, exponent=0)[0].drop(columns="range")


def mapped(model, points, path):
    summary = landecho.predict(model, points, output=path, overwrite=True, quiet=True)
    return summary["area_share"]["bright"], " ".join(summary["notes"])


def test_lines_that_disagree_are_named_in_the_report(samples, tmp_path):
    found = landecho.landcover(flight(1, 2.5, 2.5), samples=samples, output=tmp_path / "out", **OPTIONS)
    assert found.summary["area_share"]["bright"] > 0.7
    assert "disagree in intensity" in (tmp_path / "out/report.html").read_text("utf-8")
    assert "Add --calibrate" in " ".join(found.summary["notes"])


@pytest.mark.parametrize(("gains", "striped"), [((1, 1, 1), False), ((1, 1.5, 1), True)])
def test_a_large_survey_is_judged_by_a_quarter_of_each_block(samples, monkeypatch, gains, striped):
    monkeypatch.setattr("landecho.features.intensity_check._MOST_IN_FULL", 0)
    notes = " ".join(landecho.train(flight(*gains), samples=samples, **OPTIONS).summary["notes"])
    assert ("disagree in intensity" in notes) == striped


def test_a_saved_model_calibrates_the_next_survey(samples, tmp_path):
    found = landecho.landcover(flight(1, 2.5, 2.5), samples=samples, calibrate=True, **OPTIONS)
    assert found.summary["area_share"]["bright"] == pytest.approx(0.5, abs=0.01)
    found.model.save(tmp_path / "cover.landecho")
    share, notes = mapped(tmp_path / "cover.landecho", flight(2.5, 2.5, 1), tmp_path / "map.tif")
    assert share == pytest.approx(0.5, abs=0.01)
    assert "disagree" not in notes
    assert "another scale" not in notes


def test_predict_says_when_intensity_is_not_as_in_training(samples, tmp_path):
    landecho.train(flight(1, 1, 1), samples=samples, output=(model := tmp_path / "cover.landecho"), **OPTIONS)
    assert "intensity" not in mapped(model, flight(1.05, 1, 1.05), tmp_path / "map.tif")[1]
    assert (
        "not that of the model's survey, but about 0.7 times"
        in mapped(model, flight(0.7, 0.7, 0.7), tmp_path / "map.tif")[1]
    )
    assert "Train the model with --calibrate" in mapped(model, flight(1, 1.4, 1), tmp_path / "map.tif")[1]


def test_tree_species_are_checked_and_calibrated_too():
    field, options = planted(), {"label": "species", "use": "int_avg", "method": "distance", "quiet": True}
    points = scanned(field, density=12, reach=32)
    line = np.arange(len(points)) % 2 + 1
    striped = points.assign(point_source_id=line, intensity=points["intensity"] * line)
    assert "by 100 % where they overlap" in " ".join(landecho.trees(striped, samples=field, **options).summary["notes"])
    model = landecho.trees(striped, samples=field, calibrate=True, **options).model
    assert "another scale" not in (notes := " ".join(landecho.predict(model, striped, quiet=True).attrs["notes"]))
    assert "its own gain" in notes
    assert "about 0.71 times" in " ".join(landecho.predict(model, points, quiet=True).attrs["notes"])


def test_a_model_of_heights_alone_does_not_mind(samples):
    points = flight(1, 2.5, 2.5)
    points = points.assign(z=points["z"] + 10 * reflectance(points))
    found = landecho.landcover(points, samples=samples, normalized=True, **OPTIONS | {"use": "p90"})
    assert "disagree" not in " ".join(found.summary["notes"])
