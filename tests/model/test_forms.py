"""Each method and its frozen form against an independent one."""

import numpy as np
import pytest
from classes import blobs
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
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

import landecho
from landecho.learn.classes.bins import Bins
from landecho.learn.classes.cuts import Rules
from landecho.learn.classes.growth import Pulls, grown
from landecho.learn.random_draws import first_state
from landecho.model.forms.products import BLOCK, add_product
from landecho.model.forms.tree_walk import add_leaves_by_walking


@pytest.fixture(params=[2, 5], ids="{} classes".format)
def split(request):
    """Overlapping classes of unequal sizes, to train on and to predict. 1,237 is no multiple of a block."""
    table = blobs(1500, request.param, features=6, gap=1.5).sample(frac=1, random_state=0)
    values, classes = table.iloc[:, :6].to_numpy("f4"), table["cover"].factorize()[0]
    kept = np.flatnonzero((classes > 0) | (np.arange(len(classes)) % 2 == 0))[:900]
    return values[kept], classes[kept], values[-1237:]


def fitted(method, values, classes, **parameters):
    balance = parameters.pop("balance", None)
    return landecho.Classifier(method, parameters=parameters, balance=balance).fit(values, classes)


def in_few_levels(values):
    """So that our bins lose nothing."""
    return np.round(values * 8).clip(-120, 120)


@pytest.mark.parametrize("leaf", [1, 40])
def test_a_tree_of_weighted_votes_is_scikit_learns(split, leaf):
    values, classes = in_few_levels(split[0]), split[1]
    votes = np.random.default_rng(0).uniform(0.5, 2, (1, len(classes))).astype("f4")
    bins = Bins.of(values.T, classes)
    grove = grown(bins, Pulls(classes.astype("u1")[None], votes, votes), Rules(6, 4, leaf, 0.0, False), first_state(0))
    sums, starts = np.zeros((classes.max() + 1, len(classes)), "f4"), np.cumsum([0, *grove.leaf_sizes], dtype="i4")
    add_leaves_by_walking(bins.codes, grove.roots, grove.nodes, starts, grove.outputs, grove.values, sums)
    theirs = DecisionTreeClassifier(max_depth=4, min_samples_leaf=leaf, random_state=0).fit(values, classes, votes[0])
    np.testing.assert_allclose(sums.T, theirs.predict_proba(values), atol=1e-5)


@pytest.mark.parametrize("extra", [False, True])
def test_forests_differ_from_scikit_learns_as_its_own_seeds_do(split, extra):
    values, classes, unseen = split
    kind = ExtraTreesClassifier if extra else RandomForestClassifier
    one, other = (kind(60, random_state=seed).fit(values, classes).predict_proba(unseen) for seed in (0, 1))
    ours = fitted("random-forest", values, classes, trees=60, extra=extra).predict_proba(unseen)
    assert np.abs(ours - one).mean() == pytest.approx(np.abs(other - one).mean(), rel=0.15)


@pytest.mark.parametrize(
    ("method", "parameters"),
    [("random-forest", {}), ("random-forest", {"extra": True, "leaf": 3}), ("boosting", {"trees": 10})],
)
def test_walking_reaches_the_same_leaves_as_sets(split, monkeypatch, method, parameters):
    values, classes, unseen = split
    model = fitted(method, values, classes, **parameters)
    by_sets = model.predict_proba(unseen)
    monkeypatch.setattr("landecho.model.forms.trees._SMALL_TREE", 0)
    np.testing.assert_allclose(model.predict_proba(unseen), by_sets, atol=1e-5)


def test_boosting_on_all_features_and_samples_is_scikit_learns(split):
    values, classes = in_few_levels(split[0]), split[1]
    theirs = HistGradientBoostingClassifier(max_iter=8, max_depth=3, l2_regularization=1.0)
    with threadpool_limits(1):
        expected = theirs.fit(values, classes).predict_proba(values)
    ours = fitted("boosting", values, classes, trees=8, depth=3, leaf=20, features=6)
    np.testing.assert_allclose(ours.predict_proba(values), expected, atol=1e-4)


def test_boosting_on_drawn_samples_finds_the_true_probabilities():
    random = np.random.default_rng(0)
    truth, kinds = random.dirichlet(np.ones(12), 4), random.integers(4, size=20_000)
    classes = (random.random(len(kinds))[:, None] > truth.cumsum(axis=1)[kinds]).sum(axis=1)
    model = fitted("boosting", kinds[:, None], classes, trees=60)
    np.testing.assert_allclose(model.predict_proba(np.arange(4)[:, None]), truth, atol=0.025)


def test_bins_are_finest_where_a_rare_class_lies():
    values, classes = np.arange(10_200, dtype="f4")[None], (np.arange(10_200) >= 10_000).astype(int)
    bins = Bins.of(values, classes)
    np.testing.assert_array_equal(bins.codes[0], np.searchsorted(bins.edges[0], values[0]))
    assert [len(np.unique(bins.codes[0, classes == code])) for code in (0, 1)] == [128, 128]


@pytest.mark.parametrize(("balance", "remembered"), [(False, 10**7), (True, 2000)])
def test_svm(split, monkeypatch, balance, remembered):
    values, classes, unseen = split
    monkeypatch.setattr("landecho.learn.classes.machines._REMEMBERED", remembered)
    machine = SVC(C=10, gamma=0.3, class_weight="balanced" if balance else None, decision_function_shape="ovo")
    theirs = make_pipeline(StandardScaler(), machine).fit(values, classes)
    decided = fitted("svm", values, classes, cost=10, gamma=0.3, balance=balance).predict(unseen)
    is_clear = np.abs(theirs.decision_function(unseen)).reshape(len(unseen), -1).min(axis=1) > 3e-3
    assert is_clear.mean() > 0.95
    np.testing.assert_array_equal(decided[is_clear], theirs.predict(unseen)[is_clear])


@pytest.mark.parametrize("balance", [False, True])
def test_logistic(split, balance):
    values, classes, unseen = split
    regression = LogisticRegression(alpha=5, class_weight="balanced" if balance else None, tol=1e-7)
    expected = make_pipeline(StandardScaler(), regression).fit(values.astype(float), classes).predict_proba(unseen)
    ours = fitted("logistic", values, classes, cost=0.2, balance=balance)
    np.testing.assert_allclose(ours.predict_proba(unseen), expected, atol=2e-3)


@pytest.mark.parametrize("height", [1, 6, 13])
def test_products_leave_spare_rows_alone(height):
    random = np.random.default_rng(0)
    weights, rows, totals = (random.random(shape, "f4") for shape in ((height, 9), (8, BLOCK), (20, BLOCK)))
    expected = totals + np.pad(weights[:, 2:] @ rows[:7], [(0, 20 - height), (0, 0)])
    add_product(weights[:, 2:], rows, totals)
    np.testing.assert_allclose(totals, expected, rtol=1e-5)


@pytest.mark.parametrize(
    ("method", "theirs"), [("knn", make_pipeline(StandardScaler(), KNeighborsClassifier(3))), ("bayes", GaussianNB())]
)
def test_neighbours_and_naive_bayes(split, method, theirs):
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
