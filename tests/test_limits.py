"""Input past a stated limit is refused before any file is decoded."""

import zipfile

import numpy as np
import pandas as pd
import pytest
from scenes import scene, write

import landecho
from landecho import LandechoError
from landecho.engine import limits


def test_a_grid_too_large_for_a_raster(tmp_path, decoded):
    near = scene(1, 1, 40, 40)
    write(tmp_path / "in/near.laz", near)
    write(tmp_path / "in/far.laz", near.assign(x=near["x"] + 256_000, y=near["y"] + 256_000))
    for job, options in ((landecho.metrics, {}), (landecho.rasterize, {"layers": "dsm"})):
        with pytest.raises(LandechoError, match="too many for one raster"):
            job(tmp_path / "in", cell=0.25, output=tmp_path / "out.tif", **options)
    assert not +decoded


def test_cells_far_finer_than_the_points(district, decoded):
    with pytest.raises(LandechoError, match="limit of 100 for each point"):
        landecho.rasterize("tiles", cell=0.0035, layers="dsm")
    assert not +decoded


def test_a_block_too_full_for_the_memory(district, decoded, monkeypatch):
    assert limits.machine_memory() > 2**28
    monkeypatch.setattr(limits, "machine_memory", lambda: 1000 * limits.BYTES_A_POINT)
    with pytest.raises(LandechoError, match=r"one square of 256 m has over 1,000 points"):
        landecho.metrics("tiles", cell=16)
    assert not +decoded
    assert landecho.metrics("tiles/0.laz", cell=16, memory="1GB")["n"].sum() > 1000


def test_points_that_crowd_in_one_block_are_refused_as_they_are_read(monkeypatch):
    monkeypatch.setattr(limits, "machine_memory", lambda: 1000 * limits.BYTES_A_POINT)
    scan = pd.concat([scene(1, 1, 40, 40), scene(2000, 2000, 2005, 2005)])
    with pytest.raises(LandechoError, match="over 1,000 points"):
        landecho.metrics(scan, cell=16)


@pytest.mark.parametrize(
    ("job", "options", "limit"),
    [
        ("texture", {"window": 503}, "501"),
        ("texture", {"levels": 1025}, "1,?024"),
        ("majority", {"window": 257}, "255"),
        ("sieve", {"size": 10**7 + 1}, "10,?000,?000"),
        ("cluster", {"method": "kmeans", "clusters": 251}, "250"),
    ],
)
def test_windows_and_counts(job, options, limit):
    with pytest.raises(LandechoError, match=limit):
        getattr(landecho, job)(np.ones((9, 9), np.uint8), **options)


def test_too_many_classes():
    table = pd.DataFrame({"a": np.arange(1004.0), "kind": [f"kind {k % 251}" for k in range(1004)]})
    with pytest.raises(LandechoError, match="250"):
        landecho.train(table, label="kind")


def test_a_model_that_unpacks_to_too_much(tmp_path, monkeypatch):
    monkeypatch.setattr("landecho.model.file._LARGEST", 10**6)
    with zipfile.ZipFile(path := tmp_path / "a.landecho", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("model.json", bytes(10**6 + 1))
    with pytest.raises(LandechoError, match="unpacks to more than"):
        landecho.Model.load(path)
