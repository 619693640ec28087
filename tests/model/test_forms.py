"""Each frozen form against the estimator that it came from, or an independent one."""

import numpy as np
import pytest
from classes import blobs
from landecho.learn.classes.freezing import Bins, frozen_boosting, frozen_forest, frozen_logistic, frozen_machine
from scipy.special import softmax
from scipy.stats import multivariate_normal
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

import landecho


@pytest.fixture(params=[2, 5], ids="{} classes".format)
def split(request):
    """Overlapping classes of unequal sizes, to train on and to predict. 1,237 is no multiple of a block."""
    table = blobs(1500, request.param, features=6, gap=1.5).sample(frac=1, random_state=0)
    values, classes = table.iloc[:, :6].to_numpy("f4"), table["cover"].factorize()[0]
    kept = np.flatnonzero((classes > 0) | (np.arange(len(classes)) % 2 == 0))[:900]
    return values[kept], classes[kept], values[-1237:]


def probabilities(form, values):
    return form.probabilities(np.ascontiguousarray(values.T)).T


@pytest.mark.parametrize(
    "forest",
    [RandomForestClassifier(30), RandomForestClassifier(20, max_depth=4), ExtraTreesClassifier(70, min_samples_leaf=2)],
    ids=["whole votes", "shallow", "extra"],
)
def test_forests(split, forest):
    values, classes, unseen = split
    bins = Bins.of(values.T, classes)
    forest.set_params(random_state=0).fit(bins.rounded(values.T), classes)
    expected = forest.predict_proba(bins.rounded(unseen.T))
    np.testing.assert_allclose(probabilities(frozen_forest(forest, bins), unseen), expected, atol=1e-5)


def test_boosting(split):
    values, classes, unseen = split
    bins = Bins.of(values.T, classes)
    with threadpool_limits(1):
        booster = HistGradientBoostingClassifier(max_iter=8, random_state=0).fit(bins.rounded(values.T), classes)
        expected = booster.predict_proba(bins.rounded(unseen.T))
    np.testing.assert_allclose(probabilities(frozen_boosting(booster, bins), unseen), expected, atol=1e-4)


def test_svm(split):
    values, classes, unseen = split
    machine = SVC(C=10, gamma=0.3, decision_function_shape="ovo").fit(values, classes)
    decided = probabilities(frozen_machine(machine), unseen).argmax(axis=1)
    is_clear = np.abs(machine.decision_function(unseen)).reshape(len(unseen), -1).min(axis=1) > 1e-3
    assert is_clear.mean() > 0.98
    np.testing.assert_array_equal(decided[is_clear], machine.predict(unseen)[is_clear])


def test_logistic(split):
    values, classes, unseen = split
    regression = LogisticRegression().fit(values, classes)
    expected = regression.predict_proba(unseen)
    np.testing.assert_allclose(probabilities(frozen_logistic(regression), unseen), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("method", "theirs"), [("knn", make_pipeline(StandardScaler(), KNeighborsClassifier(3))), ("bayes", GaussianNB())]
)
def test_probabilities_of_the_methods_that_we_fit_ourselves(split, method, theirs):
    values, classes, unseen = split
    ours = landecho.Classifier(method).fit(values, classes).predict_proba(unseen)
    np.testing.assert_allclose(ours, theirs.fit(values, classes).predict_proba(unseen), atol=1e-3)


def test_likelihood(split):
    values, classes, unseen = split
    parts = [values[classes == code] for code in np.unique(classes)]
    logs = np.transpose([multivariate_normal(part.mean(axis=0), np.cov(part.T)).logpdf(unseen) for part in parts])
    for balance, priors in ((None, 1), (False, np.bincount(classes))):
        ours = landecho.Classifier("likelihood", balance=balance).fit(values, classes).predict_proba(unseen)
        np.testing.assert_allclose(ours, softmax(logs + np.log(priors), axis=1), atol=1e-4)


def test_least_distances(split):
    values, classes, unseen = split[0] * [1, 2, 3, 4, 5, 6], split[1], split[2] * [1, 2, 3, 4, 5, 6]
    equal = np.full(classes.max() + 1, 1 / (classes.max() + 1))
    for method, theirs in (("distance", NearestCentroid()), ("mahalanobis", LinearDiscriminantAnalysis(priors=equal))):
        ours = landecho.Classifier(method).fit(values, classes).predict(unseen)
        np.testing.assert_array_equal(ours, theirs.fit(values, classes).predict(unseen))


def test_a_box_holds_what_lies_within_its_sides(split):
    values, classes, unseen = split
    parts = [values[classes == code] for code in np.unique(classes)]
    inside = np.array([(abs(unseen - part.mean(axis=0)) <= 2 * part.std(axis=0, ddof=1)).all(axis=1) for part in parts])
    ours = landecho.Classifier("box", parameters="sd=2").fit(values, classes).predict(unseen)
    assert [label is not None for label in ours] == inside.any(axis=0).tolist()
    assert all(inside[label, row] for row, label in enumerate(ours) if label is not None)


def test_likelihood_rejects_the_share_that_it_is_told_to():
    table = blobs(4000, gap=20)
    values = table.iloc[:, :4]
    ours = landecho.Classifier("likelihood", parameters="reject=0.05").fit(values, table["cover"]).predict(values)
    assert np.mean([label is None for label in ours]) == pytest.approx(0.05, abs=0.006)
