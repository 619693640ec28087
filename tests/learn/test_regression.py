from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import landecho
from landecho import LandechoError
from landecho.learn import subsets
from landecho.learn.design import Design
from landecho.learn.regression import Regression

CANDIDATES = "zmax,zmean,zsd,zq?0,p_1st_hmin,p_hmin,mCH,sdCH,Tree_density,Tree_meanH"


def table(count=60, columns=8, seed=0):
    random = np.random.default_rng(seed)
    shared = random.normal(size=(count, 1))
    values = np.exp(0.3 * shared + 0.4 * random.normal(size=(count, columns)))
    return pd.DataFrame(values, columns=[f"m{k}" for k in range(columns)]), random


def scores(frame, **options):
    return landecho.train(frame, target="v", **{"method": "regression"} | options).summary["targets"]["v"]


@pytest.mark.parametrize(
    ("target", "predictors", "r2"),
    [
        ("G_m2_ha", {"p_hmin"}, 0.411237),
        ("G_m2_ha", {"Tree_density", "Tree_meanH"}, 0.675101),
        ("G_m2_ha", {"p_1st_hmin", "Tree_density", "Tree_meanH"}, 0.688783),
        ("N_ha", {"Tree_density"}, 0.847566),
        ("N_ha", {"p_1st_hmin", "Tree_density"}, 0.889344),
        ("N_ha", {"zq90", "p_hmin", "Tree_density"}, 0.916183),
    ],
)
def test_best_subsets_agree_with_r(data, target, predictors, r2):
    options = {"use": CANDIDATES, "transform": "log-both", "criterion": "aic", "max_predictors": len(predictors)}
    model = landecho.train(data / "plot-tables/quatre-montagnes.csv", target=target, method="regression", **options)
    found = model.summary["targets"][target]
    assert set(found["predictors"]) == predictors
    assert found["fit"]["r2"] == pytest.approx(r2, abs=1e-6)


def test_least_squares_agrees_with_r(data):
    plots = pd.read_csv(data / "plot-tables/quatre-montagnes.csv")
    plots = plots[["p_1st_hmin", "Tree_density", "Tree_meanH"]].assign(v=plots["G_m2_ha"])
    found = scores(plots, transform="log-both", criterion="none")
    fit = found["fit"]
    assert fit["coefficients"] == pytest.approx([-1.209641, 0.344293, 0.434835, 0.824527], abs=1e-6)
    assert fit["standard_errors"] == pytest.approx([0.617467, 0.171193, 0.075047, 0.086027], abs=1e-6)
    assert [fit["aic"], fit["bic"], *fit["vif"]] == pytest.approx(
        [-35.4083, -22.5866, 2.9530, 3.5686, 1.4236], abs=1e-4
    )
    assert [fit["adjusted_r2"], fit["largest_cooks_distance"], fit["snowdon_ratio"], found["rmse"]] == pytest.approx(
        [0.678635, 0.076718, 1.020847, 8.643887], abs=1e-6
    )
    assert found["press"] == pytest.approx(7172.81, abs=0.01)


def test_grisons_agrees_with_its_vignette_and_the_copy_of_the_target_is_not_used(data):
    path = data / "plot-tables/grisons.csv"
    fixed = landecho.train(path, target="tvol", use="mean,stddev,max,q75", criterion="none", transform="none")
    assert fixed.summary["targets"]["tvol"]["n"] == 67
    assert fixed.summary["targets"]["tvol"]["fit"]["r2"] == pytest.approx(0.6429, abs=1e-4)
    assert "tvol.3p" not in landecho.train(path, target="tvol").predictors


def plain_best(correlations, size):
    def left(subset):
        block = correlations[np.ix_(subset, subset)]
        if np.diag(np.linalg.inv(block)).max() > 10:
            return np.inf
        return 1 - correlations[subset, -1] @ np.linalg.solve(block, correlations[subset, -1])

    return sorted(map(list, combinations(range(len(correlations) - 1), size)), key=left)


@pytest.mark.parametrize("seed", range(5))
def test_the_search_finds_what_trying_every_subset_finds(seed):
    random = np.random.default_rng(seed)
    values = random.normal(size=(40, 3)) @ random.normal(size=(3, 11)) + 0.45 * random.normal(size=(40, 11))
    correlations = np.corrcoef(values.T)
    expected = [subset for size in (1, 2, 3, 4) for subset in plain_best(correlations, size)[:3]]
    assert [subset.tolist() for subset in subsets.best_subsets(correlations, 4, keep=3)] == expected


def test_steps_take_over_where_subsets_are_too_many():
    frame, random = table(200, 150)
    frame["v"] = frame[["m3", "m20", "m77", "m101", "m149"]].sum(axis=1) + random.normal(0, 0.05, 200)
    correlations = np.corrcoef(frame.to_numpy().T)
    assert subsets.best_subsets(correlations, 5)[-1].tolist() == [3, 20, 77, 101, 149]


def test_collinear_predictors_are_never_used_together():
    frame, random = table()
    frame["twin"] = frame["m0"] + random.normal(0, 0.02, 60)
    frame["copy"], frame["constant"] = frame["m1"], 4.0
    frame["v"] = 10 + 50 * (frame["m0"] - frame["twin"]) + frame["m1"]
    found = scores(frame)
    assert not {"m0", "twin"} <= set(found["predictors"])
    assert max(found["fit"]["vif"]) <= 10


@pytest.mark.parametrize(
    ("transform", "law"),
    [
        ("none", lambda a, b: 9 + 3 * a + b),
        ("log-both", lambda a, b: 2 * a**1.7 * b**-0.6),
        ("log-response", lambda a, b: np.exp(a - b)),
        ("log-predictors", lambda a, b: 9 + np.log(a) + 2 * np.log(b)),
        ("sqrt-both", lambda a, b: (1 + a**0.5 + 2 * b**0.5) ** 2),
        ("sqrt-response", lambda a, b: (1 + a + 2 * b) ** 2),
        ("sqrt-predictors", lambda a, b: 1 + a**0.5 + 2 * b**0.5),
    ],
)
def test_each_of_the_seven_transformations_is_recognised(transform, law):
    frame, _ = table(30)
    found = scores(frame.assign(v=law(frame["m2"], frame["m5"])))
    assert (found["transform"], found["predictors"]) == (transform, ["m2", "m5"])


def test_zeros_and_negatives_under_a_logarithm():
    frame, random = table(columns=2)
    frame.loc[:5, "m0"], frame["m1"] = 0, frame["m1"] - 1
    features, observed = frame.to_numpy(), random.uniform(1, 2, 60)
    equation = (
        Regression(criterion="none", transform="log-both").fits(Design(features, ("m0", "m1"), observed))[0].equation
    )
    assert equation.scales == ("log", "none")
    assert equation.shifts.tolist() == [frame["m0"][6:].min() / 2, 0]
    assert equation.predict(features).mean() == pytest.approx(observed.mean())
    observed[0] = 0
    assert (
        Regression(transform="log-both").fits(Design(features, ("m0", "m1"), observed))[0].equation.response_scale
        == "none"
    )


@pytest.mark.parametrize("criterion", ["bic", "aic", "cv"])
def test_pure_noise_scores_no_better_than_the_mean(criterion):
    found = []
    for seed in range(5):
        frame, random = table(40, 45, seed)
        found.append(scores(frame.assign(v=random.uniform(1, 9, 40)), criterion=criterion, transform="log-both")["r2"])
    assert np.mean(found) < 0
    assert max(found) < 0.25


def test_groups_stay_together_so_that_twins_cannot_leak():
    frame, random = table(12, 30)
    twins = pd.concat([frame.assign(v=random.uniform(1, 9, 12), site=list("abcdefghijkl"))] * 5, ignore_index=True)
    twins.loc[:11, "site"] = twins["site"][:12].str.upper() + " "
    model = landecho.train(twins, target="v", group="site")
    assert "12 folds" in model.summary["validation"]
    assert model.summary["targets"]["v"]["r2"] < 0.2 < 0.5 < scores(twins)["r2"]


def test_many_plots_are_validated_in_seeded_folds():
    frame, random = table(400)
    frame["v"] = frame["m1"] + random.normal(0, 0.3, 400)
    first, again, other = (landecho.train(frame, target="v", seed=seed).summary for seed in (1, 1, 2))
    assert "10 random folds" in first["validation"]
    assert first == again != other


def test_ids_positions_and_other_targets_are_not_features():
    frame, random = table()
    frame["v"] = np.sort(random.uniform(1, 9, 60))
    frame = frame.assign(
        plot_id=range(60), X=np.arange(60.0), w=frame["v"] * 2, v_predicted=frame["v"] + 1, n=frame["v"]
    )
    model = landecho.train(frame, target="v,w")
    assert set(model.predictors) <= {f"m{k}" for k in range(8)}
    assert "plot_id, X, v_predicted" in " ".join(model.summary["notes"])
    assert landecho.train(frame, target="v", use="X").predictors == ("X",)


def test_missing_values_are_counted_or_filled():
    frame, random = table()
    frame["v"] = 3 * frame["m0"] + random.normal(0, 0.1, 60)
    frame.loc[:1, "v"], frame.loc[5, "m0"] = np.nan, np.nan
    model = landecho.train(frame, target="v")
    assert model.summary["targets"]["v"]["n"] == 58
    assert "Left out 2 rows with no v: row 1, row 2." in model.summary["notes"]


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda frame: frame[:4], {}, "at least 5"),
        (lambda frame: frame.assign(v=2), {}, "is 2 in every plot"),
        (lambda frame: frame.assign(g="a"), {"group": "g"}, "cannot be validated"),
        (lambda frame: frame.assign(v=[-9999, *frame["v"][1:]]), {}, "row 1: v is -9999"),
        (lambda frame: frame.rename(columns={"v": "w"}), {}, "no column 'v' for --target"),
        (lambda frame: frame, {"use": "q*"}, "matches no feature"),
        (lambda frame: frame, {"method": "magic"}, "regression"),
    ],
)
def test_what_cannot_be_fitted_is_explained(change, options, message):
    frame, _ = table()
    with pytest.raises(LandechoError, match=message):
        scores(change(frame.assign(v=frame["m0"] + 1)), **options)
