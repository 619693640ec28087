import json
import subprocess
import sys

import geopandas
import laspy
import numpy as np
import pandas as pd
import pytest
import shapely
from orchards import planted, scanned
from scenes import SOUTH, WEST, write, write_tiles

import landecho
from landecho.cli.main import run

TREES, FIELD = planted(8), planted(8).query(f"x < {WEST + 5}")
STANDS = geopandas.GeoDataFrame(
    {"name": ["<b>west", "half", "away"]},
    geometry=shapely.box(np.array([-40, 5, 900]) + WEST, SOUTH - 42, np.array([5, 79, 950]) + WEST, SOUTH + 42),
    crs=25832,
)


@pytest.fixture(scope="module")
def tiles(tmp_path_factory):
    points = scanned(TREES, reach=42)
    return write_tiles(tmp_path_factory.mktemp("tiles"), points.assign(user_data=np.arange(len(points)) % 2 + 1))


@pytest.fixture(scope="module")
def folder(tiles, tmp_path_factory):
    out = tmp_path_factory.mktemp("trees")
    options = {"label": "species", "target": "dbh", "stands": STANDS, "write_points": True, "method": "random-forest"}
    landecho.trees(tiles, samples=FIELD, output=out, quiet=True, **options)
    return out


def truth_of(tops):
    return TREES.iloc[shapely.STRtree(shapely.points(TREES[["x", "y"]])).nearest(tops.geometry.to_numpy())]


def test_all_trees_get_their_species_and_diameter(folder):
    tops, crowns = (geopandas.read_file(folder / "trees.gpkg", layer=name) for name in ("tops", "crowns"))
    assert len(tops) == 64
    assert tops.crs == crowns.crs == "EPSG:25832"
    assert tops["species_predicted"].tolist() == truth_of(tops)["species"].tolist()
    assert np.abs(tops["dbh_predicted"] - truth_of(tops)["dbh"].to_numpy()).mean() < 1
    pd.testing.assert_frame_equal(*(pd.DataFrame(each[tops.columns.drop("geometry")]) for each in (tops, crowns)))


def test_the_summary_and_the_field_table(folder):
    summary, field = json.loads((folder / "summary.json").read_text()), pd.read_csv(folder / "field-trees.csv")
    assert [summary["detection"][name] for name in ("field_trees", "tops", "f")] == [40, 40, 1]
    assert summary["overall_accuracy"] == 1
    assert summary["targets"]["dbh"]["r2"] > 0.9
    assert summary["validation"].startswith("Each block of")
    assert summary["stems"] == TREES["species"].value_counts().to_dict()
    assert summary["scanned_ha"] == pytest.approx(0.84**2, rel=0.01)
    assert field["matched_tree_id"].nunique() == 40
    assert field["species_predicted"].tolist() == FIELD["species"].tolist()
    page = (folder / "report.html").read_text("utf-8")
    assert "&lt;b&gt;west" in page
    assert "<b>west" not in page


def test_without_classes_qgis_colours_the_trees_by_height(tiles, tmp_path):
    landecho.trees(tiles, output=tmp_path, quiet=True)
    styles = geopandas.read_file(tmp_path / "trees.gpkg", layer="layer_styles")
    assert sorted(styles["f_table_name"]) == ["crowns", "tops"]
    assert all('type="graduatedSymbol" attr="height"' in style for style in styles["styleQML"])


def test_stands(folder):
    stands = geopandas.read_file(folder / "stands.gpkg")
    assert stands["name"].tolist() == STANDS["name"].tolist()
    assert stands["covered"].tolist() == pytest.approx([1, 0.5, 0], abs=0.01)
    assert stands["stems"].tolist() == pytest.approx([40, 24, np.nan], nan_ok=True)
    assert stands["stems_per_ha"][:2].tolist() == pytest.approx([40 / 0.45 / 0.84, 24 / 0.37 / 0.84], rel=0.01)
    assert stands["spruce_share"][0] == pytest.approx((FIELD["species"] == "spruce").mean())
    assert stands["mean_dbh_predicted"][0] == pytest.approx(FIELD["dbh"].mean(), abs=0.5)


def test_points_get_the_id_of_their_tree(folder, tiles):
    tops = geopandas.read_file(folder / "trees.gpkg", layer="tops")
    for path in tiles.iterdir():
        before, after = laspy.read(path), laspy.read(folder / "points" / path.name)
        assert all(
            (before.points.array[name] == after.points.array[name]).all() for name in before.points.array.dtype.names
        )
        ids, raised = after["tree_id"], after.classification != 2
        nearest = tops["tree_id"].to_numpy()[tops.sindex.nearest(shapely.points(after.x, after.y), False)[1]]
        assert not ids[~raised].any()
        assert (ids == nearest)[ids > 0].all()
        assert (ids > 0).sum() >= 0.99 * raised.sum()


def test_the_model_serves_another_survey(folder, tmp_path):
    others = planted(4, seed=9)
    cloud, model = write(tmp_path / "other.laz", scanned(others, seed=9)), folder / "model.landecho"
    assert run(["predict", str(model), str(cloud), "--probabilities", "-o", str(tmp_path / "new.gpkg"), "--quiet"]) == 0
    tops = geopandas.read_file(tmp_path / "new.gpkg", layer="tops")
    tops = tops.iloc[tops.sindex.nearest(shapely.points(others[["x", "y"]]))[1]]
    assert tops["species_predicted"].tolist() == others["species"].tolist()
    assert ((tops["probability_spruce"] > 0.5) == (tops["species_predicted"] == "spruce")).all()
    assert np.abs(tops["dbh_predicted"] - others["dbh"].to_numpy()).mean() < 1.5
    with pytest.raises(landecho.LandechoError, match="finds single trees"):
        landecho.predict(model, cloud, zones=STANDS)


def test_predict_repeats_the_job(folder, tiles):
    crowns = geopandas.read_file(folder / "trees.gpkg", layer="crowns")
    names = ["tree_id", "species_predicted", "confidence", "dbh_predicted"]
    for source in (tiles, crowns.drop(columns=names[1:])):
        again = landecho.predict(folder / "model.landecho", source, quiet=True)
        assert again[names].to_numpy().tolist() == crowns[names].to_numpy().tolist()


def test_labels_that_mean_nothing_are_called_that(tiles):
    field = TREES.assign(kind=np.random.default_rng(0).choice(["a", "b"], 64), plot=np.arange(64) // 8)
    summary = landecho.trees(tiles, samples=field, label="kind", group="plot", method="logistic", quiet=True).summary
    assert summary["validation"].startswith("Each group (plot)")
    assert "not clearly better than guessing" in summary["findings"][-1]


def test_drawn_crowns_missed_trees_and_false_tops(tiles):
    listed = TREES.drop(index=[18, 27])
    hidden, away = TREES.iloc[[20]].assign(x=WEST + 4.5, height=3), TREES.iloc[[0]].assign(x=WEST + 70)
    stems = pd.concat([listed, hidden, away], ignore_index=True)
    circles = shapely.buffer(shapely.points(stems[["x", "y"]]), np.minimum(stems["radius"], stems["height"] / 6))
    for samples in (stems, geopandas.GeoDataFrame(geometry=circles, crs=25832).to_crs(4326)):
        result = landecho.trees(tiles, samples=samples, quiet=True)
        scores = result.summary["detection"]
        assert (scores["recall"], scores["precision"]) == (62 / 63, 62 / 64)
        assert result.field_trees["matched_tree_id"].isna().tolist() == [False] * 62 + [True] * 2
        assert any("Left out 1 tree" in note for note in result.summary["notes"])


def test_scattered_field_trees_give_no_precision(tiles, tmp_path):
    scores = landecho.trees(tiles, samples=TREES[::21], output=tmp_path, quiet=True).summary["detection"]
    assert (scores["recall"], scores["precision"], scores["f"]) == (1, None, None)


def test_compare_by_channel_set(tiles, tmp_path):
    options = {"channels": "user_data:a=1,b=2", "use": "upper_int*,height", "method": "logistic", "output": tmp_path}
    summary = landecho.compare(tiles, samples=TREES, label="species", unit="tree", quiet=True, **options)
    assert summary["set_features"]["height"] == ["height"]
    assert summary["set_features"]["a"] == ["height", "upper_int_avg_a", "upper_int_p50_a"]
    accuracies = {title: each["logistic"]["overall_accuracy"] for title, each in summary["sets"].items()}
    assert accuracies["a+b"] == accuracies["a"] == 1
    assert accuracies["height"] < 0.75


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": "species"}, "Give those with --samples"),
        ({"height_column": "h"}, "--height-column names a column of field trees"),
        ({"output": "trees.gpkg"}, "-o names the folder"),
        ({"write_points": True}, "needs an output folder"),
        ({"min_height": 0}, "from 0.5 to 100"),
        ({"min_height": 50}, "No tree of 50 m"),
        ({"samples": FIELD, "label": "specie"}, "no column 'specie'"),
        ({"samples": FIELD, "target": "species"}, "row 1, column species"),
        ({"samples": FIELD, "target": "dbh", "method": "svm"}, "--method svm is not known"),
        ({"samples": FIELD[:3], "target": "dbh"}, "3 matched trees with dbh"),
        ({"samples": FIELD.assign(height=FIELD["height"] * 10)}, "Give heights in metres"),
        ({"samples": FIELD.assign(height=1), "label": "species"}, "too few to learn from"),
        ({"samples": FIELD.rename(columns={"x": "y", "y": "x"})}, "swapped"),
    ],
)
def test_bad_input_is_named(tiles, options, message):
    with pytest.raises(landecho.LandechoError, match=message):
        landecho.trees(tiles, quiet=True, **options)


def test_one_channel_barely_tells_broadleaves_apart(data, tmp_path):
    options = {"samples": data / "crowns/crowns.gpkg", "label": "species", "group": "plot", "method": "logistic"}
    landecho.trees(data / "crowns/plot-clouds", output=tmp_path, quiet=True, **options)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "only a little better than guessing" in page or "not clearly better than guessing" in page


def test_no_heavy_library_is_imported_before_the_points_are_read_nor_matplotlib_for_the_map():
    heavy = "print(*{'pandas', 'rasterio', 'matplotlib'} & set(sys.modules))"
    code = f"import sys, landecho.jobs.trees, landecho.report.trees; {heavy}"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout.split() == []
