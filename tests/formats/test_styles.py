import sqlite3
from contextlib import closing
from xml.etree import ElementTree

import numpy as np
import pytest
from pictures import write_tif
from skimage.color import deltaE_ciede2000, rgb2lab

import landecho
from landecho.formats.colours import class_colours
from landecho.formats.styles import write_raster_scale

COVERS = ["unclassified", "water", "forest", "building", "grass", "field", "road", "gravel", "soil", "shrub"]
# Another model of vision than the one that chose the colours: Viénot, Brettel and Mollon 1999.
VISIONS = {
    "full": np.eye(3),
    "no red": [[0.11238, 0.88762, 0], [0.11238, 0.88762, 0], [0.00401, -0.00401, 1]],
    "no green": [[0.29275, 0.70725, 0], [0.29275, 0.70725, 0], [-0.02234, 0.02234, 1]],
}


@pytest.mark.parametrize("vision", VISIONS)
@pytest.mark.parametrize("names", [COVERS, list("abcdefghijkl"), ["forest", "water", "grass", *"abcde"]])
def test_colour_blind_readers_can_tell_the_classes_apart(names, vision):
    linear = (np.array(list(class_colours(dict(enumerate(names, 1))).values())) / 255) ** 2.2
    seen = rgb2lab((linear @ np.transpose(VISIONS[vision])).clip(0, 1) ** (1 / 2.2))
    one, other = np.triu_indices(len(names), 1)
    assert deltaE_ciede2000(seen[one], seen[other]).min() > 7  # about 2 can just be seen


def test_each_of_many_classes_has_a_colour_of_its_own():
    assert len(set(class_colours(dict.fromkeys(range(1, 501), "")).values())) == 500
    assert len(class_colours(dict.fromkeys(range(1, 2000), ""))) == 1999


@pytest.mark.parametrize(
    ("values", "labels"),
    [([3, np.nan, 28], "0 5 10 15 20 25 30"), ([-0.11, 0.25], "-0.2 -0.1 0 0.1 0.2 0.3"), ([2000], "2000 2500")],
)
def test_a_scale_runs_in_round_steps_from_dark_to_light(tmp_path, values, labels):
    write_raster_scale(tmp_path / "map.tif", np.array(values))
    items = list(ElementTree.parse(tmp_path / "map.qml").iter("item"))
    assert [item.get("label") for item in items] == labels.split()
    colours = np.uint8([list(bytes.fromhex(item.get("color")[1:])) for item in items])
    assert (np.diff(rgb2lab(colours)[:, 0]) > 5).all()


def test_a_map_and_its_polygons_carry_the_same_names_and_colours(tmp_path):
    (table := tmp_path / "a.csv").write_text("from,to,name,colour\n1,3,<b> & æ,#010203\n2,700,water,\n", "utf-8")
    landecho.recode(write_tif(tmp_path / "a.tif", np.uint8([[1, 2]])), table=table, output=tmp_path / "map.tif")
    rows = [[field.text for field in row] for row in ElementTree.parse(tmp_path / "map.tif.aux.xml").iter("Row")]
    assert rows == [["3", "<b> & æ", "1", "2", "3"], ["700", "water", *map(str, class_colours({1: "water"})[1])]]

    landecho.vectorize(tmp_path / "map.tif", output=tmp_path / "cover.gpkg")
    with closing(sqlite3.connect(tmp_path / "cover.gpkg")) as database:
        ((layer, text),) = database.execute("SELECT f_table_name, styleQML FROM layer_styles WHERE useAsDefault")
        column = (style := ElementTree.fromstring(text)).find("renderer-v2").get("attr")
        values = {value for (value,) in database.execute(f'SELECT "{column}" FROM "{layer}"')}
    colours = [option.get("value") for option in style.iter("Option") if option.get("name") == "color"]
    found = dict(zip((each.get("value") for each in style.iter("category")), colours, strict=True))
    assert {name: found[name] for name in values} == {row[1]: ",".join([*row[2:], "255"]) for row in rows}
