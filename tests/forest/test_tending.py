from types import SimpleNamespace

import geopandas
import numpy as np
import pandas as pd
import pytest

import landecho
from landecho.forest.stands import advice
from landecho.forest.tending import tuned_threshold
from landecho.model.tending_rule import median_height


def plots(count=200, seed=0):
    """The metrics `a` and `b` give Hd and Nt, and need follows a known logistic law below 7 m."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {"a": random.uniform(1, 9, count), "b": random.uniform(1, 9, count), "c": random.random(count)}
    )
    frame = frame.assign(Hd=frame["a"], Nt=1000 * frame["b"], site_index=random.choice([11, 14, 17, 20], count))
    chance = (frame["Hd"] < 7) / (1 + np.exp(-frame.eval("-14 + 0.8 * Hd + 0.0012 * Nt + 0.3 * site_index")))
    return frame.assign(need=np.where(random.random(count) < chance, "Yes", "no")), chance


def train(frame, **options):
    return landecho.train(frame, target="Hd,Nt", tending="need", method="regression", folds=2, use="[abcm]*", **options)


def test_both_models_recover_a_known_law():
    frame, chance = plots(1500)
    models = train(frame, transform="none").summary["tending"]["models"]
    assert models["indirect"]["fit"]["coefficients"] == pytest.approx([-14, 0.0012, 0.8, 0.3], rel=0.15)
    assert models["direct"]["predictors"] == ["a", "b", "site_index"]
    for scores in models.values():
        assert scores["overall_accuracy"] == pytest.approx(np.maximum(chance, 1 - chance).mean(), abs=0.02)


def test_random_verdicts_score_at_chance_even_with_a_tuned_threshold():
    frame, random = plots(60)[0].assign(Hd=lambda frame: frame["a"] / 2), np.random.default_rng(0)
    frame = frame.join(pd.DataFrame(random.random((60, 30))).add_prefix("m")).assign(need=random.integers(2, size=60))
    assert train(frame, threshold="accuracy", criterion="aic").summary["tending"]["kappa"] < 0.2


@pytest.mark.parametrize("model", ["direct", "indirect"])
def test_threshold_uncertain_band_and_height_rule(model, tmp_path):
    train(plots()[0], tending_model=model, threshold=0.7, uncertain="0.4,0.8", output=tmp_path / "a.landecho")
    found = landecho.predict(tmp_path / "a.landecho", plots(seed=1)[0].drop(columns=["Hd", "Nt"]))
    chance = found["tending_probability"]
    assert found["tending_need"].tolist() == np.select([chance >= 0.8, chance > 0.4], [1, 0.5]).tolist()
    assert ((chance == 0) == (found["a"] > 7)).all()


def test_thresholds_are_tuned_for_their_aim():
    chance, need = np.array([0.1, 0.2, 0.3, 0.4, 0.6, 0.8, 0.9]), np.array([0, 1, 0, 0, 0, 1, 1], bool)
    assert [tuned_threshold(chance, need, aim) for aim in ("accuracy", "few-missed")] == [0.61, 0.2]


@pytest.mark.parametrize("cover", [0.4, 0.6, 0.85, 1])
def test_the_median_of_all_returns_is_found_from_the_canopys_deciles(cover):
    canopy = np.linspace(0, 20, int(1000 * cover))
    found = median_height(np.array([[cover, *np.percentile(canopy, [10, 20, 30, 40, 50])]]))
    assert found[0] == pytest.approx(np.median([*canopy, *[0] * (1000 - len(canopy))]), abs=0.05)


def test_advice_needs_agreement_a_known_stand_and_a_modest_site():
    need, known, site = np.array([[0.8, 1, 14], [0.2, 1, 14], [0.7, 1, 14], [1, 0.4, 14], [0, 1, 20]]).T
    found = advice(SimpleNamespace(agreement=0.8, visit_above=17), need, 1 - need, known, site)
    assert found.tolist() == ["tend", "leave", "visit", "visit", "visit"]


@pytest.fixture(scope="module")
def inventory(young, tmp_path_factory):
    """Only the stands have a site index."""
    tallied = landecho.tally(young / "field-sheet.csv", plots=young / "positions.csv").drop(columns="site_index")
    options = {"target": "Hd,Nt", "tending": "tending", "covariates": "site_index", "strata": "species"}
    options |= {"radius": 9.03, "group": "cluster", "method": "mixed", "folds": 4, "probability_sample": True}
    options |= {"max_predictors": 2, "transform": "sqrt-both", "stands": young / "stands.gpkg"}
    folder = tmp_path_factory.mktemp("tending")
    return landecho.inventory(
        young / "tiles", plots=tallied[8:], test_plots=tallied[:8], output=folder, **options
    ), folder


def test_a_simulated_young_forest_from_sheet_to_advice(inventory, young):
    (result, folder), truth = inventory, pd.read_csv(young / "true-stands.csv")
    stands = geopandas.read_file(folder / "stands.gpkg", layer="stands")
    pd.testing.assert_frame_equal(
        pd.read_excel(folder / "stands.xlsx", engine="openpyxl"), stands.drop(columns="geometry"), check_dtype=False
    )
    advised = stands["advice"] != "visit"
    assert result.summary["tending"]["visits_saved"] == advised.mean() > 0.2
    assert ((stands["advice"] == "tend") == (truth["tending"] == "yes"))[advised].mean() >= 0.75
    assert {"tending_probability", "tending_need"} < set(result.map.names)
    low, high = result.summary["area_means"]["Hd"]["ci95"]
    assert low < np.average(truth["Hd"], weights=stands["area_ha"]) < high
    page = (folder / "report.html").read_text()
    for words in ("Swapped clusters", "marginal R²", "species=spruce", "The indirect model", "The whole area"):
        assert words in page


def test_the_model_file_gives_the_same_stands_and_leaves_tall_forest_alone(inventory, young, simulated):
    result, folder = inventory
    again = landecho.predict(folder / "model.landecho", young / "tiles", stands=young / "stands.gpkg")
    pd.testing.assert_frame_equal(again, result.stands)
    old = landecho.predict(result.model, simulated / "tiles", stands=simulated / "stands.gpkg")
    tall = old[pd.read_csv(simulated / "true-stands.csv")["height"] > 15]
    assert (tall["advice"] != "tend").all()
    assert tall["tending_share"].mean() < 0.1
