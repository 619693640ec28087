import numpy as np
import pandas as pd
import pytest
import shapely
from orchards import planted, scanned, with_house, with_wires
from scenes import SOUTH, US_FOOT, WEST, write, write_tiles

import landecho
from landecho.simulate.canopy_trees import canopy_scores
from landecho.simulate.flight import Flight, fly
from landecho.simulate.forest import grow_forest


def found(clouds, **options):
    return landecho.trees(clouds, quiet=True, **options)


def beside(trees, tops):
    """The tops in the order of the trees nearest to them."""
    assert len(tops) == len(trees)
    return tops.iloc[shapely.STRtree(tops.geometry).nearest(shapely.points(trees[["x", "y"]]))].reset_index(drop=True)


@pytest.fixture(scope="module")
def stand():
    """Closed forest with the corner of four blocks in its middle."""
    points = fly(grow_forest(80, 3), Flight(density=5), 3).drop(columns=["true_height", "scan_angle"])
    return points.assign(x=points["x"] + WEST - 40, y=points["y"] + SOUTH - 40).round({"x": 2, "y": 2, "z": 2})


@pytest.mark.parametrize("slope", [0, 0.7])
def test_planted_trees_get_their_place_and_sizes(slope):
    trees = planted()
    result = found(scanned(trees, density=20, slope=slope))
    tops, crowns = beside(trees, result.tops), result.crowns.set_index("tree_id")
    assert shapely.distance(tops.geometry.to_numpy(), shapely.points(trees[["x", "y"]])).max() < 0.6
    assert (tops["height"] - trees["height"]).between(-1.3, 0.4).all()
    assert np.abs(tops["crown_diameter"] - 2 * trees["radius"]).max() < 0.8
    assert np.abs(tops["crown_base"] - trees["base"]).max() < (2 if slope else 1.5)
    crowns = crowns.loc[tops["tree_id"]].reset_index()
    assert crowns.contains(tops.translate(0.001, 0.001)).all()
    assert crowns.area.tolist() == pytest.approx(tops["crown_area"].tolist())
    cones = trees["species"] == "spruce"
    assert crowns["upper_int_avg"].tolist() == pytest.approx(np.where(cones, 200, 900), abs=8)
    assert crowns["crown_fullness"][cones].max() < crowns["crown_fullness"][~cones].min()
    assert not tops["at_edge"].any()


def test_the_tips_that_a_sparse_scan_misses_are_allowed_for():
    trees = planted().assign(species="spruce")
    points = scanned(trees, density=1.5)
    tops = found(points).tops
    tips = [tops["height"][tops.distance(stem) < 4].max() for stem in shapely.points(trees[["x", "y"]])]
    returns = [
        points["z"][np.hypot(points["x"] - x, points["y"] - y) < 4].max() - 100 for x, y in trees[["x", "y"]].values
    ]
    assert 0 < (trees["height"] - tips).mean() < 2 / 3 * (trees["height"] - returns).mean()


def test_a_tree_that_the_scan_cuts_is_marked():
    points = scanned(planted(1))
    assert found(points[points["x"] < WEST + 1]).tops["at_edge"].tolist() == [True]


def test_block_edges_leave_no_trace(stand):
    across, within = found(stand).crowns, found(stand.assign(x=stand["x"] + 128, y=stand["y"] + 128)).crowns
    assert across.intersects(shapely.LineString([(WEST, SOUTH - 40), (WEST, SOUTH + 40)])).sum() > 10
    assert across["tree_id"].tolist() == list(range(1, len(across) + 1))
    assert across.is_valid.all()
    assert across.union_all().area == pytest.approx(across.area.sum())
    assert set(across.translate(128, 128).to_wkt()) == set(within.geometry.to_wkt())
    assert sorted(across["crown_base"]) == sorted(within["crown_base"])


def test_files_order_and_units_change_nothing(stand, tmp_path):
    whole = found(write(tmp_path / "whole.laz", stand)).crowns
    tiled = found(write_tiles(tmp_path / "tiles", stand.sample(frac=1, random_state=0), 30), workers=1).crowns
    pd.testing.assert_frame_equal(whole, tiled)
    in_feet = found(write(tmp_path / "feet.laz", stand, "EPSG:2264", unit=US_FOOT)).crowns
    pd.testing.assert_frame_equal(*(pd.DataFrame(each.drop(columns="geometry")) for each in (whole, in_feet)))
    assert (in_feet.area * US_FOOT**2).tolist() == pytest.approx(whole.area.tolist())


def test_a_crown_has_the_metrics_of_its_polygon(stand):
    points = stand.assign(user_data=np.arange(len(stand)) % 2 + 1)
    options = {"set": "surface,forest,variation", "channels": "user_data:a=1,b=2", "denoise": False}
    crowns = found(points, **options).crowns
    expected = landecho.metrics(points, zones=crowns[["geometry"]], quiet=True, **options)
    names = expected.columns.drop(["geometry", "covered"])
    assert {"int_p50_a", "ndfi_b_a_avg", "roughness_avg", "sd_hmax"} < set(names)
    assert {"upper_int_avg_b", "upper_ndfi_b_a_avg"} < set(crowns)
    np.testing.assert_allclose(crowns[names].to_numpy(float), expected[names].to_numpy(float))


@pytest.mark.parametrize("density", [2, 6, 20])
def test_roofs_and_wires_are_not_trees(density):
    trees = planted(2, 26).iloc[[0, 3]]
    points = with_house(scanned(trees, density), 11, 4)
    points = with_house(with_house(points, -20, 20, 20, 14, pitch=0), 20, 26, pitch=1, bearing=2)
    points = with_wires(points, [-8, -10, -12, -10], [9, 9, 9, 13])
    tops = found(points).tops
    assert (beside(trees, tops)["height"] - trees["height"].to_numpy()).abs().max() < 2


def test_a_smooth_dome_is_a_tree_unless_it_is_classed_as_a_building():
    points = scanned(planted(1).assign(species="beech", radius=5, height=12, base=8))
    points = points[points["return_number"] == 1].assign(number_of_returns=1)
    assert len(found(points).tops) == 1
    with pytest.raises(landecho.LandechoError, match="No tree of 2 m or more"):
        found(points.replace({"classification": {1: 6}}))


def test_a_stray_point_changes_nothing_and_low_trees_can_be_left_out():
    trees = planted(3)
    points = scanned(trees)
    stray = points.iloc[:1].assign(x=trees["x"][4], y=trees["y"][4], z=160, classification=1)
    assert found(pd.concat([points, stray])).tops["height"].tolist() == found(points).tops["height"].tolist()
    assert len(found(points, min_height=17.5).tops) == (trees["height"] > 18).sum() < len(trees)


@pytest.mark.parametrize(("density", "least"), [(2, 0.86), (20, 0.93)])
def test_the_canopy_trees_of_simulated_stands(density, least):
    forest = grow_forest(100, 7)
    tops = found(fly(forest, Flight(density=density), 7).drop(columns=["true_height", "scan_angle"])).tops
    scores = canopy_scores(forest.trees, tops, shapely.union_all(forest.stands.query("age > 25")["geometry"]))
    assert scores["field_trees"] > 300
    assert scores["f"] >= least


def test_chablais_beats_the_best_fixed_window(data):
    scores = found(data / "chablais/cloud.laz", samples=data / "chablais/trees.gpkg").summary["detection"]
    assert scores["field_trees"] == 110
    assert scores["f"] >= 0.7
    assert scores["height_rmse"] < 1.5
