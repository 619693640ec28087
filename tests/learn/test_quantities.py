import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import landecho
from landecho import LandechoError
from landecho.learn.design import Design, standardised
from landecho.learn.extra_trees import tree_mean
from landecho.learn.logistic import Logistic
from landecho.learn.ridge import ridge


def table(count=80, columns=6, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.uniform(1, 9, (count, columns)), columns=list("abcdefghijklmnopqrst"[:columns]))
    return frame, random.normal(size=count)


def train(frame, **options):
    return landecho.train(frame, **{"target": "v", "method": "regression", "folds": 4} | options)


def scores(frame, **options):
    return train(frame, **options).summary["targets"][options.get("target", "v")]


def test_the_mixed_model_agrees_with_lme4(data):
    options = {"method": "mixed", "criterion": "none", "target": "G_m2_ha", "transform": "log-both"}
    plots = pd.read_csv(data / "plot-tables/quatre-montagnes.csv")
    plots = plots[["G_m2_ha", "cluster_id", "p_1st_hmin", "Tree_density", "Tree_meanH"]]
    fit = scores(plots, group="cluster_id", **options)["fit"]
    found = [*fit["coefficients"], *(fit[key] for key in ("group_sd", "residual_sd", "marginal_r2", "conditional_r2"))]
    assert found == pytest.approx(
        [-1.492093, 0.548906, 0.421396, 0.953215, 0.140590, 0.147550, 0.722212, 0.8544], abs=1e-5
    )
    options |= {"target": "biomass.ha", "transform": "none"}
    fit = scores(data / "plot-tables/norway-biomass.csv", group="domain.ID", **options)["fit"]
    found = [*fit["coefficients"], fit["group_sd"], fit["residual_sd"]]
    assert found == pytest.approx([6.694678, 1.375782, 10.30361, 49.85829], rel=1e-5)


def test_the_logistic_model_agrees_with_r(data):
    plots = pd.read_csv(data / "plot-tables/quatre-montagnes.csv")
    plots = plots[["zq50", "p_1st_hmin", "Tree_density"]].assign(v=plots["G_m2_ha"], dense=plots["N_ha"] > 800)
    fit = train(plots, tending="dense", criterion="none", transform="none").summary["tending"]["fit"]
    assert [*fit["coefficients"], fit["aic"]] == pytest.approx(
        [-49.42247, -0.299176, 47.49352, 0.037732, 31.5201], rel=2e-5
    )


def test_the_two_phase_mean_of_grisons(data):
    options = {
        "use": "mean,stddev,max,q75",
        "criterion": "none",
        "transform": "none",
        "area_weights": "boundary_weights",
    }
    model = train(data / "plot-tables/grisons.csv", target="tvol", probability_sample=True, **options)
    assert model.summary["area_means"]["tvol"]["mean"] == pytest.approx(383.54, abs=0.005)


def test_weights_undo_a_sample_that_favours_tall_forest():
    frame, noise = table(2000, 2)
    truth, tall = frame["a"] ** 2 + noise, frame["a"] > 7
    chosen = np.random.default_rng(1).random(2000) < np.where(tall, 0.4, 0.04)
    frame = frame[["b"]].assign(v=truth[chosen], represents_ha=np.where(tall, 1, 10))
    mean = train(frame, use="b", probability_sample=True).summary["area_means"]["v"]
    assert mean["ci95"][0] < truth.mean() < mean["ci95"][1] < frame["v"].mean() - 15


def test_plots_that_share_a_cluster_are_pointed_out():
    frame, noise = table(20, 2)
    frame = frame.assign(v=frame["a"] + noise, Cluster_ID=np.arange(20) // 4)
    assert "--group Cluster_ID" in " ".join(train(frame, method="regression").summary["notes"])
    assert "--group" not in " ".join(train(frame, method="regression", group="Cluster_ID").summary["notes"])


def test_separated_classes_get_firths_estimate():
    """With one two-valued predictor, that adds a half to each cell of the table."""
    fit = Logistic.fit(np.column_stack([np.ones(10), np.arange(10) < 4]), np.arange(10) < 4)
    assert fit.coefficients == pytest.approx([np.log(0.5 / 6.5), np.log(4.5 / 0.5 * 6.5 / 0.5)], abs=1e-3)


def test_p_values_and_the_paired_test_agree_with_scipy():
    frame, noise = table(30, 1)
    frame = frame.rename(columns={"a": "sd_hmax"}).assign(h50=noise**2, v=20 + frame["a"] + 3 * noise[::-1])
    found = scores(frame, criterion="none", transform="none", folds=30)

    def left_out_errors(names):
        design = np.column_stack([np.ones(30), frame[names]])
        hat = design @ np.linalg.pinv(design)
        return np.abs((frame["v"] - hat @ frame["v"]) / (1 - np.diag(hat)))

    test = stats.ttest_rel(left_out_errors(["h50"]), left_out_errors(["h50", "sd_hmax"]))
    assert [found["without_variation"][key] for key in "tp"] == pytest.approx([test.statistic, test.pvalue])
    slope = scores(frame, use="sd_hmax", criterion="none", transform="none")["fit"]["p_values"][1]
    assert slope == pytest.approx(stats.linregress(frame["sd_hmax"], frame["v"]).pvalue)


def test_ridge_and_trees_agree_with_scikit_learn():
    from sklearn.ensemble import ExtraTreesRegressor
    from sklearn.linear_model import RidgeCV

    frame, noise = table(200)
    values, observed = frame.to_numpy(), (30 + frame["a"] * frame["b"] + 9 * noise).to_numpy()
    design, scaled = Design(values[:100], tuple(frame), observed[:100]), standardised(values[:100])[0]
    theirs = RidgeCV(np.logspace(-4, 2, 19)).fit(scaled, observed[:100]).predict(scaled)
    np.testing.assert_allclose(ridge(design, ["none"]).predict(values[:100]), theirs)
    theirs = ExtraTreesRegressor(200, random_state=0).fit(values[:100], observed[:100]).predict(values[100:])
    assert np.std(tree_mean(design, "none", 400, 0).predict(values[100:]) - theirs) < 0.06 * observed.std()


def test_auto_follows_lines_with_equations_and_steps_with_trees():
    frame, noise = table(120)
    line = scores(frame.assign(v=5 + 3 * frame["a"] + frame["b"] + noise), method="auto")
    steps = scores(frame.assign(v=20 + 9 * ((frame["a"] > 5) ^ (frame["b"] > 5)) + noise), method="auto")
    assert line["weights"].get("decision trees", 0) < 0.2 < 0.8 < steps["weights"]["decision trees"]
    assert line["rmse"] < 1.15
    assert steps["rmse"] < 0.8 * steps["plain"]["rmse"]


def test_on_twenty_plots_auto_is_not_much_worse_than_regression_and_finds_nothing_in_noise():
    ratios, of_noise = [], []
    for seed in range(6):
        frame, noise = table(20, 20, seed)
        frame = frame.assign(v=frame["a"] ** 1.3 * frame["b"] ** 0.5 * np.exp(0.15 * noise), w=9 + noise[::-1])
        found = train(frame, target="v,w", method="auto").summary["targets"]
        ratios.append(found["v"]["rmse"] / found["v"]["plain"]["rmse"])
        of_noise.append(found["w"]["r2"])
    assert np.mean(ratios) < 1.15
    assert np.mean(of_noise) < 0


def test_a_saved_blend_predicts_the_same_without_scikit_learn(tmp_path):
    frame, noise = table()
    model = train(frame.assign(v=20 + 9 * (frame["a"] > 5) + noise), method="auto", output=tmp_path / "v.landecho")
    assert "decision trees" in model.summary["targets"]["v"]["weights"]
    frame.to_parquet(tmp_path / "rows.parquet")
    job = "import sys, landecho; landecho.predict('v.landecho', 'rows.parquet', output='a.csv'); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", job], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "sklearn" not in modules.stdout.split()
    np.testing.assert_allclose(pd.read_csv(tmp_path / "a.csv")["v_predicted"], model.predict(frame))


def test_strata_and_covariates():
    frame, _ = table(columns=2)
    frame["kind"] = ["pine", "Spruce ", "spruce."] * 25 + ["oak"] * 5
    frame["v"] = 20 + np.where(frame["kind"] == "pine", 3, -1) * frame["a"]
    rows = pd.DataFrame({"a": 4, "b": 5, "kind": ["PINE", "spruce", "larch"]})
    found = landecho.predict(model := train(frame, strata="kind"), rows)
    assert found["v_predicted"][:2].tolist() == pytest.approx([32, 16])
    assert found["extrapolated"].tolist() == [0, 0, 1]
    assert model.summary["targets"]["v"]["strata"]["kind=oak"]["model"] == "the pooled model"
    assert "for kind=oak, the pooled model" in model.summary["targets"]["v"]["model"]
    shifted = frame.assign(v=frame["a"] + 7 * (frame["kind"] == "pine"))
    for criterion in ("bic", "none"):
        assert train(shifted, covariates="kind", criterion=criterion).predict(rows[:2]) == pytest.approx([11, 4])


def test_caps_and_parts_hold_on_test_plots_and_in_the_folds():
    frame, noise = table()
    frame = frame.assign(v1=frame["a"] ** 2 + noise**2, v2=9 + frame["b"] * frame["c"]).eval("v = v1 + v2")
    model = train(frame, parts="v=v1,v2", cap="v=60")
    total, *parts = model.predict(frame).T
    np.testing.assert_allclose(sum(parts), total)
    assert total.max() == 60
    biases = [each["bias"] for each in model.summary["targets"].values()]
    assert biases[0] == pytest.approx(biases[1] + biases[2])


def test_test_plots_are_scored_by_plot_and_cluster_and_swapped():
    frame, _ = table(columns=1)
    frame = frame.assign(v=10 + frame["a"], site=np.arange(80) // 4)
    offset = frame[40:].assign(v=frame["v"] + 1 + np.tile([0.75, -0.75], 40))
    found = scores(frame[:40], test_plots=offset, group="site")
    assert [found["test"]["rmse"], found["test"]["bias"], found["test"]["clusters"]["rmse"]] == pytest.approx(
        [1.25, -1, 1]
    )
    assert (found["test"]["clusters"]["n"], found["swapped"]["bias"]) == (10, pytest.approx(1, abs=0.15))
    assert "not independent for 4 plots" in " ".join(
        train(frame[:42], test_plots=frame[40:], group="site").summary["notes"]
    )


@pytest.mark.parametrize("options", [{"search": "stepwise"}, {"criterion": "cv"}, {"method": "mixed", "group": "site"}])
def test_each_way_of_choosing_finds_the_true_predictors(options):
    frame, noise = table()
    frame = frame.assign(v=9 + 2 * frame["b"] + frame["e"] + noise[np.arange(80) // 4], site=np.arange(80) // 4)
    frame["v"] += 0.3 * noise
    assert scores(frame, max_predictors=2, use="?", **options)["predictors"] == ["b", "e"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "mixed"}, "needs plots in clusters"),
        ({"cap": "2000"}, "Write it like Nd=2000"),
        ({"cap": "a=5"}, "--cap a is not among the targets"),
        ({"parts": "v=a"}, "two or more parts"),
        ({"covariates": "v"}, "cannot be predicted and also help"),
        ({"strata": "a"}, "has 80 different values"),
        ({"threshold": 0.6}, "goes with --tending"),
        ({"tending": "a"}, "Write yes or no"),
    ],
)
def test_wrong_options_are_explained(options, message):
    frame, noise = table()
    with pytest.raises(LandechoError, match=message):
        train(frame.assign(v=9 + noise), **options)
