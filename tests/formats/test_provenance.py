import json
import zipfile
from pathlib import Path

import laspy
import numpy as np
import pandas as pd
import pyogrio
import pytest
import rasterio
from scenes import centres

import landecho
from landecho.cli.main import run
from landecho.formats.stamps import read_stamp


@pytest.mark.parametrize("name", ["out.tif", "out.csv", "out.parquet", "out.gpkg", "out.geojson"])
def test_each_kind_of_file_records_what_made_it(district, capsys, name):
    centres((20, 20)).to_csv("plots.csv", index=False)
    where = ["--cell", "20"] if name == "out.tif" else ["--zones", "plots.csv", "--radius", "9"]
    assert run(["metrics", str(district.absolute()), *where, "--floor", "1.5", "-o", name, "--quiet"]) == 0
    record = landecho.info(name)["rasters" if name == "out.tif" else "outputs"][0]["provenance"]
    assert (record["landecho"], record["command"]) == (landecho.__version__, "metrics")
    assert (record["settings"]["floor"], record["settings"]["set"], record["sources"]["clouds"]) == (
        1.5,
        "forest",
        ["tiles"],
    )
    sizes = {each["name"]: each["bytes"] for each in record["inputs"]}
    assert sizes.items() >= {(path.name, path.stat().st_size) for path in district.iterdir()}
    assert ("plots.csv" in sizes) == (name != "out.tif")
    assert str(Path.cwd()) not in json.dumps(record)
    assert run(["info", name]) == 0
    assert f"Made by Landecho {landecho.__version__}, `metrics`" in capsys.readouterr().out


def test_other_programs_find_the_record(district):
    landecho.metrics("tiles", cell=20, output="out.tif")
    landecho.metrics("tiles", zones=centres((20, 20)), radius=9, output="out.gpkg")
    with rasterio.open("out.tif") as raster:
        assert json.loads(raster.tags()["LANDECHO_PROVENANCE"])["settings"]["cell"] == 20
    record = json.loads(pyogrio.read_info("out.gpkg")["dataset_metadata"]["LANDECHO_PROVENANCE"])
    assert record["sources"]["zones"] == "DataFrame in memory"


def test_a_cloud_names_its_source_and_only_its_last_step(district):
    landecho.denoise("tiles", output="clean")
    landecho.thin("clean", spacing=2, output="thin")
    record = landecho.info("thin/3.laz")["provenance"]
    assert (record["command"], record["settings"]["spacing"], record["input_count"]) == ("thin", 2, 12)
    assert [(each["name"], each["bytes"]) for each in record["inputs"]] == [
        ("3.laz", Path("clean/3.laz").stat().st_size)
    ]
    assert [each.user_id for each in laspy.read("thin/3.laz").vlrs].count("landecho") == 1


def test_a_model_records_its_settings_and_no_file(tmp_path):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"a": (a := random.normal(size=40)), "volume": 3 * a + random.normal(size=40)})
    table.to_csv(tmp_path / "secret-estate.csv", index=False)
    model = landecho.train(tmp_path / "secret-estate.csv", target="volume", seed=4, output=tmp_path / "a.landecho")
    model.save(tmp_path / "b.landecho")
    for path in tmp_path.glob("*.landecho"):
        record = read_stamp(path)
        assert (record["command"], record["settings"]["seed"], record["input_count"]) == ("train", 4, 1)
        with zipfile.ZipFile(path) as archive:
            assert not any(b"secret" in archive.read(name) for name in archive.namelist())


def test_a_result_saved_later_has_the_record_too(district):
    landecho.metrics("tiles", cell=20).save("raster.tif")
    landecho.pca("raster.tif").save("image.tif")
    assert [read_stamp(Path(name))["command"] for name in ("raster.tif", "image.tif")] == ["metrics", "pca"]


def test_the_same_run_writes_the_same_bytes(district):
    Path("test").mkdir()  # rasterio tries this name on any opener
    for name, workers in (("a.tif", 1), ("b.tif", 2)):
        landecho.metrics("tiles", cell=20, output=name, workers=workers)
    assert Path("a.tif").read_bytes() == Path("b.tif").read_bytes()
