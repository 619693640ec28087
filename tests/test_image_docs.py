"""The examples on images run as written, on a planted scene."""

import re
import shlex
from pathlib import Path

import geopandas
import numpy as np
import pytest
import shapely
from pictures import NORTH, WEST, write_tif
from planted import fields, painted

import landecho
from landecho.cli.main import run

COLOURS = {
    "water": [20, 30, 25, 10],
    "forest": [30, 60, 30, 150],
    "field": [70, 110, 90, 190],
    "town": [160, 150, 150, 110],
}


def examples_in(page):
    return re.findall(r"```(\w+)\n(.*?)```", (Path(__file__).parent.parent / "docs" / page).read_text("utf-8"), re.S)


def run_all(examples):
    assert {"sh", "python"} <= {language for language, _ in examples}
    for language, code in examples:
        if language == "python":
            exec(code, {})
        for line in code.splitlines() if language == "sh" else ():
            assert run(shlex.split(line)[1:]) == 0, line


def test_the_terrestrial_guide_finds_the_materials_of_a_simulated_wall(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_all(examples_in("terrestrial.md"))
    landecho.cluster(
        "wall.tif", band="intensity", clusters=12, samples="samples.gpkg", label="material", output="a.tif"
    )
    tone, texture, learnt = (
        landecho.assess(path, reference="check.csv", label="material")["overall_accuracy"]
        for path in ("a.tif", "clusters.tif", "materials/map.tif")
    )
    assert tone < 0.55 < 0.7 < texture < 0.85 < learnt


@pytest.mark.parametrize("page", ["images.md", "clustering.md"])
def test_examples_run(page, tmp_path, monkeypatch):
    examples = examples_in(page)
    monkeypatch.chdir(tmp_path)
    truth = fields((90, 100), 16) % 4
    image = painted(truth, list(COLOURS.values()), 6).clip(0, 255).astype("u1")
    write_tif("scene.tif", image, names=["blue", "green", "red", "nir"])
    write_tif("photo.tif", image[1])
    landecho.recode(write_tif("truth.tif", truth + 1), table=dict(enumerate(COLOURS, 1)), output="cover.tif")
    landecho.vectorize("cover.tif").rename(columns={"class": "cover"}).to_file("samples.gpkg")
    tops = NORTH - np.array([100, 500])
    geopandas.GeoSeries(shapely.box(WEST, tops - 300, WEST + 1000, tops), crs=25832).to_file("areas.gpkg")
    Path("classes.csv").write_text("".join(code for language, code in examples if language == "csv"))
    run_all(examples)
