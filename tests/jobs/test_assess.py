import geopandas
import numpy as np
import pandas as pd
import pytest
from classes import blobs, box, chequer, notes
from pictures import NORTH, WEST, write_tif

import landecho
from landecho.accuracy.areas import area_estimates, crossed_estimates
from landecho.errors import LandechoError


def matrix_file(folder, rows, names="abcd"):
    counts = [[int(count) for count in row.split()] for row in rows.split("/")]
    names = list(names[: len(counts)])
    pd.DataFrame(counts, names, names).to_csv(folder / "matrix.csv")
    return folder / "matrix.csv"


@pytest.mark.parametrize(
    ("rows", "overall", "kappa", "by_class"),
    [
        (
            "10 5 0 0 / 0 10 5 5 / 0 5 45 5 / 0 0 0 10",
            0.75,
            0.615,
            {
                "producers_accuracy": [1, 0.5, 0.9, 0.5],
                "users_accuracy": [0.6667, 0.5, 0.8182, 1],
                "conditional_kappa": [0.6296, 0.375, 0.6364, 1],
            },
        ),
        (
            "2 0 0 0 / 0 2 0 1 / 0 3 13 0 / 0 1 0 0",
            0.77,
            0.565,
            {
                "producers_accuracy": [1, 0.3333, 1, 0],
                "users_accuracy": [1, 0.6667, 0.8125, 0],
                "conditional_kappa": [1, 0.5417, 0.5417, -0.0476],
            },
        ),
        ("16 12 / 8 46", 0.76, 0.44, {}),
        ("18 8 / 6 50", 0.83, 0.60, {}),
    ],
    ids=["Erener, bands", "Erener, texture", "Noordermeer, indirect", "Noordermeer, direct"],
)
def test_published_matrices(tmp_path, rows, overall, kappa, by_class):
    summary = landecho.assess(matrix=matrix_file(tmp_path, rows))
    assert round(summary["overall_accuracy"], 2) == overall
    assert round(summary["kappa"], 3 if by_class else 2) == kappa
    for name, values in by_class.items():
        assert list(summary[name].values()) == pytest.approx(values, abs=5e-5)


def test_olofssons_areas_and_intervals(tmp_path):
    matrix = matrix_file(tmp_path, "66 0 5 4 / 0 55 8 12 / 1 0 153 11 / 2 1 9 313")
    (tmp_path / "areas.csv").write_text("class,area\nd,580500\nA ,18000\nb,13500\nc,288000\n")
    summary = landecho.assess(matrix=matrix, areas=tmp_path / "areas.csv", output=tmp_path / "out")
    assert round(summary["overall_accuracy"], 3) == 0.947
    assert round(summary["area_adjusted"]["overall_accuracy_ci95"], 3) == 0.018
    assert list(summary["area"].values()) == pytest.approx([21158, 11686, 285770, 581386], abs=0.5)
    assert list(summary["area_ci95"].values()) == pytest.approx([6158, 3756, 15510, 16282], abs=1)
    assert "probability sample" in (tmp_path / "out/report.html").read_text()


def test_a_matrix_as_typed_in_a_spreadsheet(tmp_path):
    typed = "Error matrix;;;\n\nMap \\ Reference;Sjø;Åker;Total\nåker ;1;7;8\nSjø;9;3;12\nTotal;10;10;20\n"
    (tmp_path / "typed.csv").write_bytes(typed.encode("cp1252"))
    summary = landecho.assess(matrix=tmp_path / "typed.csv")
    assert (summary["n"], summary["overall_accuracy"]) == (20, 0.8)
    assert sorted(summary["users_accuracy"].values()) == [0.75, 0.875]


@pytest.mark.parametrize(("areas", "named"), [({"a": 1}, "b"), ({"a": 1, "b": -2}, "b")])
def test_bad_areas_are_named(tmp_path, areas, named):
    with pytest.raises(LandechoError, match=rf"\b{named}\b"):
        landecho.assess(matrix=matrix_file(tmp_path, "3 1 / 0 4"), areas=areas)


def test_tables_are_joined_by_their_ids():
    predicted = pd.DataFrame({"id": [1, 2, 3, 4], "cover_predicted": ["oak", "oak", "ash", "ash"]})
    reference = pd.DataFrame({"id": [4, 3, 2, 1], "cover": ["Ash ", "oak", "oak", "oak"]})
    summary = landecho.assess(predicted, reference=reference, label="cover")
    assert summary["matrix"] == [[1, 1], [0, 2]]


@pytest.fixture
def maps(tmp_path):
    """A map of 400 ha, and the truth, in which 40 of its 300 ha of class 2 are class 1."""
    mapped = np.full((200, 200), 2, "u1")
    mapped[:50] = 1
    true = mapped.copy()
    true[50:70] = 1
    return write_tif(tmp_path / "map.tif", mapped, nodata=0), true


def test_check_points_recover_the_true_areas(maps):
    path, true = maps
    points = landecho.sample(path, n=600, design="equal")
    assert points["mapped"].value_counts().tolist() == [300, 300]
    points["reference"] = true[((NORTH - points["y"]) // 10).astype(int), ((points["x"] - WEST) // 10).astype(int)]
    summary = landecho.assess(path, reference=points, label="reference")
    assert summary["mapped_area"] == pytest.approx({"1": 100, "2": 300})
    assert abs(summary["area"]["1"] - 140) < summary["area_ci95"]["1"] < 15
    low, high = summary["overall_accuracy_interval"]
    assert low < 0.9 < high < summary["unweighted"]["overall_accuracy"] + 0.01


def test_points_follow_the_areas_but_keep_the_minimum(maps):
    def counts(**options):
        return landecho.sample(maps[0], n=100, **options)["mapped"].value_counts().sort_index().tolist()

    assert (counts(), counts(minimum=40)) == ([25, 75], [40, 60])
    first, again, other = (landecho.sample(maps[0], n=500, seed=seed) for seed in (1, 1, 2))
    assert first.equals(again) and not first.equals(other)
    assert not first.duplicated(["x", "y"]).any()


def test_a_label_raster_is_counted_pixel_by_pixel_and_gives_no_area_interval(maps, tmp_path):
    summary = landecho.assess(maps[0], reference=write_tif(tmp_path / "true.tif", maps[1]))
    assert summary["matrix"] == [[10_000, 0], [4000, 26_000]]
    assert summary["area_ci95"] == {"1": None, "2": None}


def test_a_class_in_the_map_and_not_in_the_reference(maps, tmp_path):
    reference = geopandas.GeoDataFrame({"cover": [1]}, geometry=[box(45, 0, 10)], crs="EPSG:25832")
    summary = landecho.assess(maps[0], reference=reference.to_crs(4326), label="cover", output=tmp_path / "out")
    assert summary["matrix"] == [[50, 0], [50, 0]]
    assert summary["producers_accuracy"] == {"1": 0.5, "2": None}


def test_points_on_nodata_are_counted(tmp_path):
    path = write_tif(tmp_path / "map.tif", np.array([[1, 2, 0]], "u1"), nodata=0)
    points = pd.DataFrame({"x": WEST + np.array([5, 15, 25]), "y": NORTH - 5, "cover": [1, 2, 2]})
    summary = landecho.assess(path, reference=points, label="cover")
    assert summary["n"] == 2
    assert "nodata" in notes(summary) or "no data" in notes(summary)


def test_points_drawn_on_another_map_keep_that_ones_weights(maps, tmp_path):
    path, true = maps
    points = landecho.sample(path, n=2000, design="equal")
    points["reference"] = true[((NORTH - points["y"]) // 10).astype(int), ((points["x"] - WEST) // 10).astype(int)]
    other = np.where(np.arange(200) < 100, 1, 2).astype("u1") * np.ones((200, 1), "u1")  # west and east
    summary = landecho.assess(write_tif(tmp_path / "other.tif", other), reference=points, label="reference")
    assert abs(summary["area"]["1"] - 140) < summary["area_ci95"]["1"] < 8  # unweighted, it would be 227
    assert summary["users_accuracy"] == pytest.approx({"1": 0.35, "2": 0.65}, abs=0.04)


def test_crossed_strata_give_olofssons_figures_where_they_are_the_maps():
    matrix, areas = np.array([[66, 0, 9], [1, 55, 19], [3, 11, 300]]), np.array([18.0, 13, 580])
    usual = area_estimates(matrix, "abc", areas)
    crossed = crossed_estimates(
        np.eye(3, dtype=int)[:, :, None] * matrix, "abc", matrix.sum(axis=1), areas, areas.sum()
    )
    assert crossed["area_ci95"] == pytest.approx(usual["area_ci95"])
    for key in ("overall_accuracy", "overall_accuracy_ci95", "users_accuracy_ci95", "producers_accuracy_ci95"):
        assert crossed["area_adjusted"][key] == pytest.approx(usual["area_adjusted"][key])


def test_no_error_among_the_points_still_leaves_an_interval(maps):
    summary = landecho.assess(maps[0], reference=landecho.sample(maps[0], n=100), label="mapped")
    assert summary["overall_accuracy_interval"] == pytest.approx([0.963, 1], abs=0.001)


@pytest.mark.parametrize("rare", [[0, 1], [1, 19]])
def test_a_rare_class_does_not_narrow_the_interval_of_a_faultless_common_one(rare):
    """Wilson's interval for 20 right of 20 starts at 0.839."""
    summary = landecho.assess(matrix=[[20, 0], rare], areas={1: 999, 2: 1})
    assert summary["overall_accuracy_interval"] == pytest.approx([0.839, 1], abs=0.001)


def test_a_reference_numbered_in_another_order_than_the_map(tmp_path):
    image, truth, samples = chequer()
    result = landecho.landcover(write_tif(tmp_path / "a.tif", image), samples=samples, label="cover", method="distance")
    summary = landecho.assess(result, reference=write_tif(tmp_path / "same.tif", (truth + 1).astype("u1")))
    assert summary["overall_accuracy"] > 0.99
    assert "1 field, 2 forest, 3 water" in notes(summary)
    with pytest.raises(LandechoError, match="do not seem to be the codes"):
        landecho.assess(result, reference=write_tif(tmp_path / "other.tif", ((truth + 1) % 3 + 1).astype("u1")))
    assert len(landecho.sample(result, n=9)) == 9


def test_a_resorted_reference_is_joined_by_its_features():
    reference = blobs()
    predicted = reference.rename(columns={"cover": "cover_predicted"}).sort_values("b1")
    assert landecho.assess(predicted, reference=reference, label="cover")["overall_accuracy"] == 1


@pytest.mark.parametrize("kind", [list, np.array, pd.Series])
def test_two_lists_of_classes(kind):
    assert landecho.assess(kind(list("abba")), reference=kind(list("abaa")))["matrix"] == [[2, 0], [1, 1]]


def test_held_out_pixels_get_no_interval_as_if_they_were_independent(tmp_path):
    image, _, samples = chequer()
    result = landecho.landcover(write_tif(tmp_path / "a.tif", image), samples=samples, label="cover", method="distance")
    summary = landecho.assess(result.held_out, label="cover")
    assert (summary["matrix"], summary["overall_accuracy_interval"]) == (result.summary["matrix"], None)
