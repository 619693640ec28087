import geopandas
import numpy as np
import openpyxl
import pandas as pd
import pytest
import shapely

from landecho import LandechoError
from landecho.formats.tables import read_table, write_table

CLEAN = "plot,site,x,y,volume\n007,Bjørnå,512000.5,6656000.25,1234.5\n"
CLEAN += "8,Ærø,512010.0,6656010.0,\n9,Ås,512020.0,6656020.0,7.25\n"
NORDIC = CLEAN.replace(",", ";").replace(".", ",")


def read(tmp_path, text, encoding="utf-8", **options):
    (tmp_path / "plots.csv").write_bytes(text.encode(encoding))
    return read_table(tmp_path / "plots.csv", note=print, encoding=options.get("stated"))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8-sig"),
        (NORDIC.replace("\n", "\r\n"), "cp1252"),
        (CLEAN.replace(",", "\t"), "utf-16"),
        ("Feltskjema 2024;;;;\n;;;;\n" + NORDIC.replace("\n8", "\n;;;;\n8") + ";;;;\n", "cp1252"),
        (NORDIC.replace("\n", "\n-;-;;--;-\n", 1), "utf-8"),
        ("sep=;\n" + NORDIC, "utf-8"),
        (NORDIC.replace("1234,5", "1 234,5"), "utf-8"),
        (NORDIC.replace("1234,5", "1.234,5"), "utf-8"),
        (CLEAN.replace("1234.5", '"1,234.5"'), "utf-8"),
        (CLEAN.replace(",", " , ").replace(" , \n", ", NA\n"), "utf-8"),
        (CLEAN + "Total,,,,1241.75\n", "utf-8"),
        (CLEAN.replace("\n", ",,\n"), "utf-8"),
    ],
)
def test_a_file_as_people_save_it_equals_the_clean_one(tmp_path, text, encoding):
    pd.testing.assert_frame_equal(read(tmp_path, text, encoding).frame, read(tmp_path, CLEAN).frame)


def test_the_clean_file(tmp_path):
    table = read(tmp_path, CLEAN)
    assert table.frame["plot"].tolist() == ["007", "8", "9"]
    assert table.frame["site"].tolist() == ["Bjørnå", "Ærø", "Ås"]
    np.testing.assert_array_equal(table.numbers("volume"), [1234.5, np.nan, 7.25])


@pytest.mark.parametrize("name", ["±", "×", "m²", "€", "Ærø"])  # noqa: RUF001
def test_utf8_is_never_taken_for_a_code_page(tmp_path, name):
    rows = "".join(f"{k};{name};{k * 7919}.25\n" for k in range(30))
    assert set(read(tmp_path, f"plot;site;x\n{rows}").frame["site"]) == {name}


def test_encoding_serves_other_code_pages(tmp_path, capsys):
    read(tmp_path, "site,v\nŁódź,1\n", "cp1250")
    assert "as Windows-1252" in capsys.readouterr().out
    assert read(tmp_path, "site,v\nŁódź,1\n", "cp1250", stated="cp1250").frame["site"][0] == "Łódź"


def test_names_that_look_like_one_number_stay_apart(tmp_path):
    assert read(tmp_path, "stand,v\n1.1,2\n1.10,3\n").frame["stand"].tolist() == ["1.1", "1.10"]


def test_a_spreadsheet_with_a_title_and_typed_numbers(tmp_path):
    book = openpyxl.Workbook()
    for row in [["Plots"], [], ["plot", "x", "v"], [1, 1.234, "2,5"], [2, 512000.125, 3]]:
        book.active.append(row)
    book.save(tmp_path / "plots.xlsx")
    table = read_table(tmp_path / "plots.xlsx", encoding=None, note=print)
    assert table.frame.to_dict("list") == {"plot": [1, 2], "x": [1.234, 512000.125], "v": [2.5, 3]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("plot,v\na,1.5\n\nb,12 m\n", r"row 4, column v: '12 m' is not a number"),
        ('plot,v\na,"1,234"\nb,"2,500"\n', r"row 2, column v: '1,234' could have decimals or thousands"),
        ("plot,x,v\na,1,2\nb,1,2,5\nc,1,2\nd,1,2\n", "row 3, has 4 values for 3"),
        ("v,v\n1,2\n", "two columns named 'v'"),
        ("plot,v\n", "no rows"),
        ("", "no rows"),
    ],
)
def test_doubtful_files_are_refused_with_the_place(tmp_path, text, message):
    with pytest.raises(LandechoError, match=message):
        read(tmp_path, text).numbers("v")


def test_a_geopackage_with_several_layers_needs_one_named(tmp_path):
    for layer in ("plots", "stands"):
        geopandas.GeoDataFrame({"name": [layer]}, geometry=[shapely.Point(0, 0)], crs=25832).to_file(
            tmp_path / "a.gpkg", layer=layer
        )
    with pytest.raises(LandechoError, match="plots, stands"):
        read_table(tmp_path / "a.gpkg", encoding=None, note=print)
    assert read_table(tmp_path / "a.gpkg:stands", encoding=None, note=print).frame["name"][0] == "stands"


def test_formulas_stay_text_in_a_spreadsheet_and_come_back_unchanged(tmp_path):
    frame = pd.DataFrame({"=name": ["=1+1", "@x", "-a", "<b>"], "v": [-1.5, 2, 3, 4]})
    write_table(frame, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().splitlines()[:2] == ['"\'=name","v"', '"\'=1+1",-1.5']
    pd.testing.assert_frame_equal(read_table(tmp_path / "out.csv", encoding=None, note=print).frame, frame)


def test_names_that_a_geopackage_reserves_or_confuses_are_kept(tmp_path):
    frame = geopandas.GeoDataFrame(
        {"fid": ["a", "a"], "N": [1, 2], "n": [3, 4]}, geometry=shapely.points([[0, 0], [1, 1]])
    )
    write_table(frame, tmp_path / "out.gpkg")
    written = geopandas.read_file(tmp_path / "out.gpkg").drop(columns="geometry")
    assert written.to_dict("list") == {"fid": ["a", "a"], "N_input": [1, 2], "n": [3, 4]}
