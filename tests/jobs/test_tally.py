from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import pytest

import landecho
from landecho import LandechoError
from landecho.formats.field_sheets import COUNTS


@pytest.fixture
def sheet():
    """Plot Å1 has trees in two quadrants, 7 has the same three in all, and 8 has none."""
    sheet = landecho.tally(blank=True, plots=pd.DataFrame({"plot": ["Å1", "7", "8"]})).drop(columns="growth_dm")
    sheet[list(COUNTS)] = 0
    sheet.loc[0, ["total_spruce", "total_broadleaf", "crop_spruce", "height_dm", "crop_height_dm"]] = 2, 4, 2, 10, 30
    sheet.loc[5, ["total_pine", "total_broadleaf", "crop_pine", "height_dm", "crop_height_dm"]] = 1, 1, 1, 30, 60
    sheet.loc[16:31, ["total_spruce", "crop_spruce", "height_dm", "crop_height_dm"]] = 3, 2, 25, 28
    return sheet.assign(tending=pd.Series({3: "yes", 16: "No", 17: "no "})).convert_dtypes()


EXPECTED = [[4, 1.5, 500, 187.5], [2.8, 2.5, 3000, 2000], [np.nan, np.nan, 0, 0]]


def values(sheet, **options):
    return landecho.tally(sheet, **options)[["Hd", "Ht", "Nt", "Nd"]].to_numpy()


def test_values_worked_by_hand(sheet):
    np.testing.assert_allclose(values(sheet), EXPECTED)
    found = landecho.tally(sheet)
    assert found.loc[0, ["share_spruce", "share_pine", "share_broadleaf", "Nd_pine"]].tolist() == [
        0.25,
        0.125,
        0.625,
        62.5,
    ]
    assert found["tending"].fillna("").tolist() == ["yes", "No", ""]


def lazily_typed(sheet):
    """Names only where they change, and nothing for 0 but once on the bare plot."""
    sheet = sheet.astype(object).replace(0, None).assign(crop_broadleaf=pd.Series({32: 0}))
    return sheet.assign(**{name: sheet[name].mask(sheet[name] == sheet[name].shift()) for name in ("plot", "subplot")})


HEADINGS = {"plot": "Plot no.", "subplot": "Sub-plot", "total_spruce": "Spruce (total)", "crop_pine": "PineCrop"}


@pytest.mark.parametrize(
    "change",
    [
        lazily_typed,
        lambda sheet: sheet.rename(columns=HEADINGS | {"height_dm": "Ht", "crop_height_dm": "Crop tree height [dm]"}),
        lambda sheet: sheet.assign(height_dm=sheet["height_dm"] / 10).rename(columns={"height_dm": "Height, m"}),
        lambda sheet: sheet.sort_values(["subplot", "quadrant"], kind="stable"),
        lambda sheet: sheet.assign(plot=["å1 ", *sheet["plot"][1:]], height_dm=sheet["height_dm"].fillna(0)),
        lambda sheet: pd.concat([sheet[:16], pd.DataFrame({"plot": ["Sum"], "total_pine": 1}), sheet[16:]]),
    ],
)
def test_sheets_as_crews_type_them(sheet, change, tmp_path):
    text = change(sheet).to_csv(sep=";", decimal=",", index=False)
    (tmp_path / "a.csv").write_bytes(f"Ungskog, vår\n\n{text};;;\n".replace("\n", "\r\n").encode("cp1252"))
    change(sheet).to_excel(tmp_path / "a.xlsx", index=False, startrow=2)
    for name in ("a.csv", "a.xlsx"):
        np.testing.assert_allclose(values(tmp_path / name), EXPECTED)


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("total_pine", "l", "'l' is not a number"),
        ("total_pine", 1.5, "total_pine is no count"),
        ("total_pine", -1, "total_pine is no count"),
        ("total_pine", 999, "total_pine is no count"),
        ("total_spruce", 1, "crop_spruce is above total_spruce"),
        ("crop_spruce", 3, "there are more than 2 crop trees"),
        ("crop_spruce", 0, "crop_height_dm is given, but no such tree"),
        ("height_dm", 2.5, "height_dm is not from 0.5 to 50 m"),
        ("quadrant", 2, "are those of row 19"),
        ("quadrant", None, "quadrant is empty"),
    ],
)
def test_faults_are_named_by_row(sheet, column, value, message, tmp_path):
    sheet = sheet.astype(object)
    sheet.loc[18, column], sheet.loc[40, "total_pine"] = value, "x"
    sheet.to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(LandechoError, match=f"2 faults to correct. Row 20: .*{message}.* Row 42: "):
        landecho.tally(tmp_path / "a.csv")


def test_missing_rows_are_never_guessed(sheet):
    short = sheet.drop(range(20, 24))
    with pytest.raises(LandechoError, match=r"plot 7 \(12 from row 17\) has fewer than 16 rows"):
        landecho.tally(short)
    assert [values(short, missing=missing)[1, 2] for missing in ("empty", "skipped")] == [2250, 3000]


def test_growth_is_subtracted_and_a_missing_height_does_not_count(sheet):
    sheet = sheet.assign(growth_dm=pd.Series({0: 2, 5: 6, 16: 5}))
    sheet.loc[20, "height_dm"] = None
    np.testing.assert_allclose(values(sheet)[:2, :2], [[11 / 3, 1.2], [2.3, 2.0]])


def test_a_plot_that_nobody_filled_in_is_not_bare(sheet):
    sheet.loc[32:, list(COUNTS)] = None
    assert np.isnan(values(sheet)[2]).all()


def test_positions_are_joined_by_name(sheet, tmp_path):
    points = geopandas.points_from_xy([1, 2, 3, 4], [0] * 4, crs=25832)
    plots = geopandas.GeoDataFrame({"Plot": ["8", "9", "7", "å1"], "tending": "maybe"}, geometry=points)
    landecho.tally(sheet, plots=plots, output=tmp_path / "plots.gpkg")
    found = geopandas.read_file(tmp_path / "plots.gpkg")
    assert (found.geometry.x.tolist(), found["tending"].tolist()) == ([4, 3, 1], ["yes", "No", "maybe"])
    with pytest.raises(LandechoError, match=r"Plot 8 of .* is not in"):
        landecho.tally(sheet, plots=plots[1:])


def test_the_shipped_sheet_is_the_blank_one(tmp_path):
    landecho.tally(blank=True, output=tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text() == (Path(__file__).parents[2] / "docs/field-sheet.csv").read_text()
    with pytest.raises(LandechoError, match=r"Fill it in"):
        landecho.tally(tmp_path / "a.csv")


def test_a_simulated_crew_finds_the_stands_true_values(young):
    plots = landecho.tally(young / "field-sheet.csv", plots=young / "positions.csv")
    truth, names = pd.read_csv(young / "true-stands.csv"), ["Hd", "Ht", "Nt", "Nd"]
    ratios = plots.groupby("cluster")[names].mean().to_numpy() / truth[names].to_numpy()
    np.testing.assert_allclose(ratios.mean(axis=0), 1, atol=0.05)
    assert ratios.std(axis=0).max() < 0.2
