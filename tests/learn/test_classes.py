import numpy as np
import pandas as pd
import pytest
from classes import blobs, notes
from sklearn.feature_selection import f_classif
from sklearn.utils.estimator_checks import check_estimator

import landecho
from landecho.errors import LandechoError
from landecho.learn.classes.gaussians import separability
from landecho.learn.classes.methods import METHODS
from landecho.learn.classes.ranking import RANKINGS

QUICK = {"random-forest": "trees=20", "boosting": "trees=10,rate=0.4"}


@pytest.mark.parametrize("method", METHODS)
def test_every_method_learns_with_gaps_and_survives_its_file(tmp_path, method):
    table, unseen = blobs(40, gap=5), blobs(gap=5, seed=1)
    table.loc[::17, "b4"], unseen.loc[::11, "b4"] = np.nan, np.nan
    path = tmp_path / "model.landecho"
    model = landecho.train(table, label="cover", method=method, parameters=QUICK.get(method), folds=2, output=path)
    assert model.summary["overall_accuracy"] > 0.9
    assert (model.predict(unseen) == unseen["cover"]).mean() > 0.9
    predicted = landecho.predict(path, unseen.iloc[:, ::-1], probabilities=True)
    np.testing.assert_allclose(predicted.filter(like="probability_"), model.predict_proba(unseen), atol=1e-6)
    np.testing.assert_allclose(predicted["confidence"], predicted.filter(like="probability_").max(axis=1))


def test_auto_finds_what_suits_a_slanting_border():
    """Trees must approach it in steps, and a line has it at once."""
    values = np.random.default_rng(0).normal(size=(1500, 12))
    classes = values.sum(axis=1) > 0

    def accuracy(method):
        return landecho.Classifier(method).fit(values[:500], classes[:500]).score(values[500:], classes[500:])

    assert accuracy("auto") > accuracy("random-forest") + 0.07


def test_a_missing_value_is_a_signal():
    table = blobs(classes=2, gap=0)
    table.loc[table["cover"] == "forest", "b1"] = np.nan
    assert landecho.train(table, label="cover", method="logistic").summary["overall_accuracy"] == 1


@pytest.mark.parametrize("method", ["random-forest", "svm", "logistic", "knn"])
def test_balancing_finds_more_of_a_rare_class(method):
    table, unseen = blobs(400, 2, gap=1.2), blobs(300, 2, gap=1.2, seed=1).query("cover == 'forest'")
    table = table[(table["cover"] == "field") | (table.index < 80)]
    plain, balanced = (
        landecho.Classifier(method, parameters=QUICK.get(method), balance=balance)
        .fit(table.iloc[:, :4], table["cover"])
        .score(unseen.iloc[:, :4], unseen["cover"])
        for balance in (False, True)
    )
    assert balanced > plain + 0.2


@pytest.mark.parametrize("ranking", RANKINGS)
def test_rankings_select_the_features_that_matter(ranking):
    table = blobs(features=9).rename(columns={"b1": "first"}).iloc[:, ::-1]
    model = landecho.train(table, label="cover", method="bayes", ranking=ranking, select=3, folds=2)
    assert set(model.features) == {"first", "b2", "b3"}


def test_ranking_scores_have_their_known_values():
    table = blobs()
    anova = landecho.train(table, label="cover", method="bayes", ranking="anova").summary["ranking"]
    assert [anova[name] for name in table.columns[:4]] == pytest.approx(
        f_classif(table.iloc[:, :4], table["cover"])[0], rel=1e-4
    )
    halves = pd.DataFrame({"quarter": np.arange(80) % 4 + 0.5, "cover": list("aabb" * 20)})
    for ranking, score in (("information-gain", 1), ("gain-ratio", 0.5), ("gini", 0.5)):
        model = landecho.train(halves, label="cover", use="quarter", method="bayes", ranking=ranking)
        assert model.summary["ranking"] == {"quarter": pytest.approx(score)}


@pytest.mark.parametrize("select", ["auto", "forward"])
def test_the_number_of_features_can_be_left_to_the_folds(select):
    model = landecho.train(blobs(features=12, gap=4), label="cover", method="likelihood", select=select, folds=2)
    assert 2 <= len(model.features) <= 4
    assert len({"b1", "b2", "b3"} & set(model.features)) >= 2


def test_selection_among_noise_scores_at_chance():
    """The best 10 of 500, were they chosen on all rows, would seem to tell the classes."""
    table = blobs(30, 2, features=500, gap=0)
    assert landecho.train(table, label="cover", method="bayes", select=10).summary["overall_accuracy"] < 0.66


def test_groups_keep_near_copies_out_of_the_test():
    table = blobs(20, gap=0).assign(site=lambda rows: "site " + rows.index.astype(str))
    table = table.loc[table.index.repeat(8)].reset_index(drop=True)
    table.iloc[:, :4] += np.random.default_rng(0).normal(0, 0.01, (len(table), 4))
    table = table.sample(frac=1, random_state=0)
    assert landecho.train(table.drop(columns="site"), label="cover", method="knn").summary["overall_accuracy"] > 0.95
    summary = landecho.train(table, label="cover", method="knn", group="site").summary
    assert summary["overall_accuracy"] < 0.5
    assert "site" in summary["validation"]


def test_crowded_samples_are_held_out_by_blocks():
    """Each cluster has a random class and its own random look, so nothing carries over to a new place."""
    random, cluster = np.random.default_rng(0), np.repeat(np.arange(48), 10)
    table = blobs(16, gap=0).iloc[cluster].reset_index(drop=True)
    table.iloc[:, :4] += random.normal(0, 0.01, (480, 4))
    table[["x", "y"]] = random.uniform(0, 10_000, (48, 2))[cluster] + random.normal(0, 20, (480, 2))
    summary = landecho.train(table, label="cover", method="knn").summary
    assert "block" in summary["validation"]
    assert summary["overall_accuracy"] < 0.55


def test_ids_coordinates_and_codes_of_the_class_are_no_features():
    table = blobs().sort_values("cover", ignore_index=True)
    extras = {"id": table.index, "class_code": table["cover"].factorize()[0], "easting": 5e5 + table.index * 7.3}
    model = landecho.train(table.assign(**extras, northing=6.6e6 - table.index * 3.1), label="cover", method="bayes")
    assert model.features == ("b1", "b2", "b3", "b4")
    assert all(name in notes(model.summary) for name in extras)


def test_labels_with_stray_spaces_and_stops_are_one_class():
    table = blobs()
    table.loc[::2, "cover"] += " "
    table.loc[[1, 3, 5], "cover"] = ["Forest.", "\uff46ield", "water\0"]
    assert landecho.train(table, label="cover", method="bayes").summary["classes"] == ["field", "forest", "water"]


def test_missing_columns_are_named():
    model = landecho.train(blobs(), label="cover", method="bayes")
    with pytest.raises(LandechoError, match=r"lacks columns that the model needs: b2, b4\."):
        landecho.predict(model, blobs().drop(columns=["b2", "b4"]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "forest"}, "random-forest"),
        ({"method": "svm", "parameters": "trees=5"}, "trees is not a parameter of svm"),
        ({"method": "knn", "parameters": "neighbours=2.5"}, "whole number"),
        ({"label": "b1"}, "--target"),
        ({"blocks": 100}, "positions"),
    ],
)
def test_bad_options_get_the_remedy(options, message):
    with pytest.raises(LandechoError, match=message):
        landecho.train(blobs(), **{"label": "cover"} | options)


def test_separability_of_two_unit_gaussians():
    table = blobs(20_000, 2, features=2, gap=2)
    distances = separability(table.iloc[:, :2].to_numpy().T, table["cover"].factorize()[0])
    assert distances[0, 1] == pytest.approx(2 * (1 - np.exp(-8 / 8)), abs=0.02)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_the_estimator_passes_scikit_learns_checks():
    results = check_estimator(landecho.Classifier("logistic"), on_fail=None)
    assert [(each["check_name"], each["exception"]) for each in results if each["status"] == "failed"] == []
    assert len(results) > 40


@pytest.mark.parametrize(("method", "accuracy"), [("likelihood", 0.857), ("knn", 0.9035)])
def test_statlog_as_scikit_learn_classifies_it(data, method, accuracy):
    model = landecho.train(data / "class-tables/statlog-train.csv", label="classes", method=method, folds=2)
    predicted = landecho.predict(model, data / "class-tables/statlog-test.csv")
    assert landecho.assess(predicted, label="classes")["overall_accuracy"] == pytest.approx(accuracy, abs=0.004)
