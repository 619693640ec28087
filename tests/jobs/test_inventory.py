import json
import re
from xml.etree import ElementTree

import geopandas
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
from scenes import scene

import landecho
from landecho import LandechoError
from landecho.jobs.inventory_results import INVENTORY_FILES


def run(simulated, **options):
    usual = {"plots": simulated / "plots.csv", "radius": 9.03, "target": "height", "group": "stand_id"}
    usual["method"] = "regression"
    return landecho.inventory(simulated / "tiles", **usual | options)


@pytest.fixture(scope="module")
def stands(simulated):
    stands = geopandas.read_file(simulated / "stands.gpkg")
    west, south = stands.total_bounds[:2]
    odd = [shapely.box(west - 40, south + 20, west + 40, south + 60), shapely.box(0, 0, 100, 100), None]
    stands = pd.concat([stands, geopandas.GeoDataFrame(geometry=odd, crs=stands.crs)], ignore_index=True)
    return stands[["geometry"]].assign(name=["<b>bold</b>", "=1+1", "$x^$", *map(str, range(len(stands) - 3))])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("inventory")


@pytest.fixture(scope="module")
def result(simulated, stands, folder):
    return run(simulated, target="height,volume,stems", stands=stands, output=folder)


def test_all_outputs_are_written(result, folder):
    assert sorted(path.name for path in folder.iterdir()) == sorted([*INVENTORY_FILES, "stands.gpkg", "stands.xlsx"])
    assert json.loads((folder / "summary.json").read_text()) == result.summary
    with rasterio.open(folder / "map.tif") as raster:
        assert raster.descriptions == ("height", "volume", "stems", "extrapolated")
        assert raster.res == (16, 16)


def test_the_map_and_the_stands_have_a_scale_that_spans_the_first_target(result, folder):
    breaks = [float(item.get("value")) for item in ElementTree.parse(folder / "map.qml").iter("item")]
    assert breaks[0] <= np.nanmin(result.map["height"]) < breaks[1] < np.nanmax(result.map["height"]) < breaks[-1]
    (style,) = geopandas.read_file(folder / "stands.gpkg", layer="layer_styles")["styleQML"]
    assert ElementTree.fromstring(style).find("renderer-v2").get("attr") == "height"


def test_the_scores_are_those_of_the_held_out_predictions(result, folder):
    plots = pd.read_csv(folder / "plots.csv")
    for name, scores in result.summary["targets"].items():
        errors = plots[f"{name}_predicted"] - plots[name]
        rmse = np.sqrt((errors**2).mean())
        expected = [
            len(plots),
            rmse,
            100 * rmse / plots[name].mean(),
            errors.mean(),
            1 - rmse**2 / plots[name].var(ddof=0),
        ]
        assert [scores[key] for key in ("n", "rmse", "rmse_percent", "bias", "r2")] == pytest.approx(expected)


def test_a_held_out_prediction_comes_from_a_model_that_never_saw_its_group(result):
    plots = result.plots.drop(columns=["height_predicted", "volume_predicted", "stems_predicted"])
    held = plots["stand_id"] == 3
    model = landecho.train(plots[~held], target="volume", method="regression")
    expected = landecho.predict(model, plots[held])["volume_predicted"]
    np.testing.assert_allclose(result.plots["volume_predicted"][held], expected)


def test_simulated_stands_come_out_near_the_truth(result, simulated):
    truth = pd.read_csv(simulated / "true-stands.csv")
    for name, tolerance in {"height": 0.12, "volume": 0.25, "stems": 0.25}.items():
        errors = result.stands[name][: len(truth)] - truth[name]
        assert np.sqrt((errors**2).mean()) < tolerance * truth[name].mean()
        assert (result.stands[f"{name}_se"][: len(truth)] > 0).all()


def test_stands_are_area_weighted_means_of_the_map(result, folder):
    cells = result.map.to_frame()
    squares = shapely.box(cells["x"] - 8, cells["y"] - 8, cells["x"] + 8, cells["y"] + 8)
    for stand in geopandas.read_file(folder / "stands.gpkg", layer="stands")[:-2].itertuples():
        areas = shapely.area(shapely.intersection(squares, stand.geometry))
        assert stand.volume == pytest.approx(np.average(cells["volume"], weights=areas))
        assert stand.area_ha == pytest.approx(stand.geometry.area / 10_000)
        assert stand.extrapolated == pytest.approx(areas @ cells["extrapolated"] / stand.geometry.area, abs=0.01)


def test_stands_beyond_the_scan_are_kept_and_marked(result):
    assert result.stands["covered"].tolist() == pytest.approx([1] * 16 + [0.5, 0, 0], abs=0.02)
    assert result.stands["height"].isna().tolist() == [False] * 17 + [True, True]
    assert any("misses part of 2 stands" in note for note in result.summary["notes"])


def test_the_report_stands_alone_and_keeps_text_as_text(result, folder):
    page = (folder / "report.html").read_text()
    assert "&lt;b&gt;bold&lt;/b&gt;" in page
    assert "<b>bold" not in page
    assert result.summary["targets"]["volume"]["equation"] in page
    assert page.count("<img") == 9
    assert set(re.findall(r'(?:src|href)="(\w+):', page)) == {"data"}


def test_predict_needs_only_the_model_and_the_clouds(result, folder, simulated):
    again = landecho.predict(folder / "model.landecho", simulated / "tiles")
    in_stands = result.map.to_frame()
    pd.testing.assert_frame_equal(in_stands[["x", "y"]].merge(again.to_frame()), in_stands)
    from_clouds = landecho.predict(result.model, simulated / "tiles", zones=simulated / "plots.csv")
    from_table = landecho.predict(result.model, folder / "plots.csv")
    np.testing.assert_allclose(from_clouds["volume_predicted"], from_table["volume_predicted"])


def test_the_recipe_travels_with_the_model(simulated, tmp_path):
    def tall(points):
        return np.mean(points.height > 5)

    recipe = {"floor": 2, "returns": "all", "set": "forest", "custom": tall, "cell": 20}
    fitting = {"target": "volume", "use": "h50,tall", "criterion": "none", "output": tmp_path / "v.landecho"}
    model = landecho.train(simulated / "tiles", samples=simulated / "plots.csv", radius=9.03, **recipe, **fitting)
    expected = landecho.predict(model, landecho.metrics(simulated / "tiles", **recipe).to_frame())["volume_predicted"]
    np.testing.assert_allclose(
        landecho.predict(tmp_path / "v.landecho", simulated / "tiles", custom=tall).to_frame()["volume"], expected
    )
    with pytest.raises(LandechoError, match="custom metric 'tall'"):
        landecho.predict(tmp_path / "v.landecho", simulated / "tiles")


def test_with_stands_only_they_are_mapped(simulated, stands):
    cells = run(simulated, stands=stands[4:5]).map.to_frame()
    squares = shapely.box(cells["x"] - 8, cells["y"] - 8, cells["x"] + 8, cells["y"] + 8)
    areas = shapely.area(shapely.intersection(squares, stands.geometry[4]))
    assert areas.min() > 0
    assert areas.sum() == pytest.approx(stands.geometry[4].area)


def test_tall_forest_is_extrapolated_for_plots_in_young_forest(simulated):
    plots = pd.read_csv(simulated / "plots.csv")
    found = run(simulated, plots=plots[plots["height"] < 15], stands=simulated / "stands.gpkg").stands
    truth = pd.read_csv(simulated / "true-stands.csv")["height"]
    assert found["extrapolated"][truth > 20].min() > 0.9
    assert found["height"].max() < 1.5 * 15


def test_noise_scores_near_zero_and_the_summary_says_so(simulated):
    plots = pd.read_csv(simulated / "plots.csv")
    summary = run(
        simulated, plots=plots.assign(noise=np.random.default_rng(0).uniform(5, 9, len(plots))), target="noise"
    ).summary
    assert summary["targets"]["noise"]["r2"] < 0
    assert any("no better than their mean" in note for note in summary["notes"])


def test_overlapping_plots_are_held_out_together_and_uncovered_ones_left_out(simulated):
    plots = pd.read_csv(simulated / "plots.csv")[::4]
    plots = pd.concat([plots, plots.assign(x=plots["x"] + 1), plots[:1].assign(x=599_995)], ignore_index=True)
    found = run(simulated, plots=plots, group=None)
    assert "overlap" in found.summary["validation"]
    assert "16 folds" in found.summary["validation"]
    assert found.plots["height_predicted"].isna().tolist() == [False] * 32 + [True]


def test_the_main_job_on_real_data(data, tmp_path):
    young = data / "young-forest"
    inputs = {"plots": young / "plots.gpkg", "survey": young / "tiles", "stands": young / "stands.gpkg"}
    options = {"crs": "EPSG:25832", "radius": 11.28, "target": "mean_height", "group": "site"}
    found = landecho.inventory(young / "plot-clouds", **inputs, **options, output=tmp_path)
    assert found.summary["targets"]["mean_height"]["n"] == 90
    assert found.summary["targets"]["mean_height"]["rmse_percent"] < 35  # the plots' mean scores 50.7
    assert found.map.cell == 20
    assert found.stands["mean_height"].between(0.2, 2.4).all()
    assert (found.stands["covered"] > 0.95).all()


def test_bare_ground_gets_no_stems(simulated):
    bare = scene(88_000, 44_000, 88_400, 44_400, density=0.5).assign(z=200, classification=2)
    options = {"survey": bare, "stands": simulated / "stands.gpkg", "target": "stems,height,volume"}
    found = run(simulated, per_hectare="stems", **options)
    assert (found.stands[["stems", "stems_total", "volume"]] == 0).all(axis=None)
    assert (found.stands["height"] <= found.plots["height"].min()).all()
    assert (found.stands["extrapolated"] > 0.99).all()


def test_totals_are_values_per_hectare_times_area(simulated):
    found = run(simulated, target="volume", per_hectare="volume", stands=simulated / "stands.gpkg").stands
    np.testing.assert_allclose(found["volume_total"], found["volume"] * found["area_ha"])


def test_the_whole_area_is_what_was_scanned_and_its_borders_count_as_in_stands(simulated):
    options = {"target": "stems", "per_hectare": "stems", "probability_sample": True}
    whole = run(simulated, cell=21, **options).summary["area_means"]["stems"]
    assert whole["area_ha"] == pytest.approx(600 * 400 / 10_000, rel=0.01)
    inner = run(simulated, stands=simulated / "stands.gpkg", borders="inner", **options)
    expected = inner.stands["stems_total"].sum() / inner.stands["area_ha"].sum()
    assert inner.summary["area_means"]["stems"]["predicted_mean"] == pytest.approx(expected, rel=0.002)


def test_overwriting_drops_earlier_stands_but_not_the_users_own(simulated, tmp_path):
    (tmp_path / "stands.gpkg").write_text("mine")
    run(simulated, output=tmp_path, overwrite=True)
    assert (tmp_path / "stands.gpkg").read_text() == "mine"
    run(simulated, stands=simulated / "stands.gpkg", output=tmp_path / "out")
    run(simulated, output=tmp_path / "out", overwrite=True)
    assert not (tmp_path / "out/stands.gpkg").exists()


def test_elevations_passed_off_as_heights_are_named(simulated):
    with pytest.raises(LandechoError, match="over 120 m above the ground"):
        run(simulated, normalized=True)
