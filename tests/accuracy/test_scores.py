import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn import metrics

from landecho.accuracy.areas import area_estimates
from landecho.accuracy.intervals import accuracy_interval, paired_difference
from landecho.accuracy.matrices import agreement, class_scores, error_matrix


def test_scores_equal_scikit_learns():
    random = np.random.default_rng(0)
    true = random.integers(0, 5, 400)
    mapped = np.where(random.random(400) < 0.6, true, random.integers(0, 5, 400))
    scores = class_scores(error_matrix(mapped, true, 5), list("abcde"))
    assert scores["matrix"] == metrics.confusion_matrix(true, mapped).T.tolist()
    assert scores["kappa"] == pytest.approx(metrics.cohen_kappa_score(true, mapped))
    assert scores["mean_class_accuracy"] == pytest.approx(metrics.balanced_accuracy_score(true, mapped))
    theirs = metrics.precision_recall_fscore_support(true, mapped, average=None)
    for name, values in zip(("users_accuracy", "producers_accuracy", "f1"), theirs, strict=False):
        assert list(scores[name].values()) == pytest.approx(values)


def test_the_unclassified_are_errors_of_omission():
    scores = class_scores(error_matrix(np.array([0, 0, 1, 2]), np.array([0, 0, 1, 1]), 2), ["a", "b"])
    assert scores["matrix"] == [[2, 0], [0, 1], [0, 1]]
    assert (scores["overall_accuracy"], scores["unclassified"]) == (0.75, 1)
    assert (scores["users_accuracy"]["b"], scores["producers_accuracy"]["b"]) == (1, 0.5)


def test_kappa_is_worded_at_steps_of_a_fifth():
    words = [agreement(kappa) for kappa in (-0.1, 0, 0.2, 0.21, 0.6, 0.61, 1)]
    assert words == ["none", "none", "slight", "fair", "moderate", "substantial", "almost perfect"]


def test_area_intervals_cover_the_true_area_19_times_in_20():
    random, areas = np.random.default_rng(0), np.array([100.0, 300, 2000])
    shares = np.array([[0.7, 0.2, 0.1], [0.1, 0.8, 0.1], [0.1, 0.1, 0.8]])
    estimates = [area_estimates(random.multinomial(150, shares), "abc", areas) for _ in range(600)]
    for name, true in zip("abc", areas @ shares, strict=True):
        assert 0.91 < np.mean([abs(each["area"][name] - true) < each["area_ci95"][name] for each in estimates]) < 0.98


def test_accuracy_intervals_cover_although_the_pixels_of_a_place_are_alike():
    random, places = np.random.default_rng(0), np.repeat(np.arange(40), 50)
    draws = (random.random(2000) < random.beta(0.8, 0.2, 40)[places] for _ in range(500))
    covered = [low < 0.8 < high for low, high in (accuracy_interval(right, places) for right in draws)]
    assert 0.92 < np.mean(covered) < 0.99


def test_mcnemar_is_the_exact_binomial_test_for_independent_samples():
    one, other = np.repeat([[True, True, False, False], [True, False, True, False]], [50, 14, 5, 9], axis=1)
    result = paired_difference(one, other, np.arange(78))
    assert result["difference"] == pytest.approx(9 / 78)
    assert result["mcnemar_p"] == pytest.approx(binomtest(5, 19).pvalue)


def test_one_lucky_polygon_is_no_significant_difference():
    places = np.repeat(np.arange(20), 100)
    result = paired_difference(np.ones(2000, bool), places > 0, places)
    assert result["mcnemar_p"] > 0.3
    assert result["difference_interval"][0] < 0
