import numpy as np
import pandas as pd
import pytest
from scipy.spatial import KDTree

import landecho
from landecho.simulate.field import measure_plots, stand_truth
from landecho.simulate.flight import Flight, fly
from landecho.simulate.forest import SPECIES, grow_forest


@pytest.fixture(scope="module")
def forest():
    return grow_forest(220, seed=1)


@pytest.fixture(scope="module")
def points(forest):
    return fly(forest, Flight(density=4), seed=1)


def test_the_seed_decides_everything(forest, points):
    pd.testing.assert_frame_equal(fly(grow_forest(220, seed=1), Flight(density=4), seed=1), points)
    assert not grow_forest(220, seed=2).trees.equals(forest.trees)


def test_the_forest_has_three_species_and_many_ages(forest):
    assert set(forest.trees["species"]) == set(SPECIES)
    assert stand_truth(forest)["height"].max() > 4 * stand_truth(forest)["height"].min()
    assert forest.stands["geometry"].map(lambda outline: outline.area).sum() == pytest.approx(220**2)


def test_lines_overlap_and_pulses_have_ordered_returns(points):
    assert points.query("100 < x < 120")["point_source_id"].nunique() == 2
    assert len(points.query("return_number == 1 and point_source_id == 1 and x < 100")) / 22_000 == pytest.approx(
        4, rel=0.1
    )
    pulses = points.query("20 < x < 200").groupby("gps_time")
    assert points["number_of_returns"].max() >= 3
    assert (pulses["z"].diff().dropna() < 0).all()
    assert (points.query("classification == 2").eval("return_number == number_of_returns")).all()


def test_heights_are_recovered_and_tall_trees_are_hit_near_their_tops(forest, points):
    errors = landecho.normalize(points)["z"] - points["true_height"]
    assert np.sqrt((errors**2).mean()) < 0.05
    tallest = forest.trees.nlargest(30, "height").query("5 < x < 215 and 5 < y < 215")
    near = KDTree(points[["x", "y"]]).query_ball_point(tallest[["x", "y"]], 1.5)
    shortfall = tallest["height"] - [points["true_height"].iloc[found].max() for found in near]
    assert 0 < shortfall.median() < 3


def test_plots_sample_their_stands(forest):
    means = measure_plots(forest, per_stand=12).groupby("stand_id")[["height", "volume"]].mean()
    np.testing.assert_allclose(means, stand_truth(forest)[["height", "volume"]], rtol=0.25)
