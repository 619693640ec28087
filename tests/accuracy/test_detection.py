import numpy as np
import pytest
import shapely

from landecho.accuracy.detection import crown_pairs, detection_scores, field_plots, one_to_one, plot_hulls, stem_pairs


@pytest.mark.parametrize("seed", range(5))
def test_matching_is_the_plain_rule(seed):
    field, tops = (np.random.default_rng([seed, count]).uniform(0, 25, (count, 3)) for count in (60, 45))
    apart, expected = np.linalg.norm(field[:, None] - tops, axis=2), np.full(60, -1)
    apart[apart > 2.1 + 0.14 * field[:, 2:]] = np.inf
    while np.isfinite(apart).any():
        tree, top = np.unravel_index(apart.argmin(), apart.shape)
        expected[tree], apart[tree], apart[:, top] = top, np.inf, np.inf
    pairs = stem_pairs(shapely.points(field[:, :2]), field[:, 2], shapely.points(tops[:, :2]), tops[:, 2])
    assert (expected >= 0).sum() > 5
    assert one_to_one(pairs, 60).tolist() == expected.tolist()


def test_a_stem_without_a_height_is_matched_on_the_map():
    stems, tops = shapely.points([[0, 0], [10, 0]]), shapely.points([[2, 0], [12.2, 0]])
    assert one_to_one(stem_pairs(stems, np.full(2, np.nan), tops, np.array([30.0, 30])), 2).tolist() == [0, -1]


def test_a_drawn_crown_gets_the_tree_that_overlaps_it_best():
    drawn, tops = shapely.box([0, 20], 0, [6, 26], 6), shapely.points([[1, 1], [5, 5], [19, 3]])
    crowns = shapely.box([0, 2, 18], 0, [2, 6, 26], 6)
    assert one_to_one(crown_pairs(drawn, tops, crowns), 2).tolist() == [1, -1]


def test_scores():
    heights, top_heights = np.array([10, 12, 4, np.nan]), np.array([9.0, 15, 20, 20, 20, 20])
    scores = detection_scores(np.array([0, 1, -1, 2]), heights, top_heights, np.arange(6) < 5)
    assert (scores["recall"], scores["precision"], scores["f"]) == pytest.approx((0.75, 0.6, 2 / 3))
    assert (scores["height_bias"], scores["height_rmse"]) == pytest.approx((1, 5**0.5))
    assert [(row["from"], row["field_trees"], row["recall"]) for row in scores["by_height"]] == [(0, 1, 0), (10, 2, 1)]


def test_plots_far_apart_have_a_hull_each_and_lone_trees_none():
    square = np.array([[0, 0], [10, 0], [0, 10], [10, 10], [5, 5]])
    stems = shapely.points(np.vstack([square, [[500, 500]], square + 100]))
    hulls, lone = plot_hulls(stems, field_plots(stems))
    assert shapely.area(hulls).tolist() == [100, 100]
    assert np.flatnonzero(lone).tolist() == [5]
