import os
import shutil
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from districts import content, spoil
from scenes import SOUTH, WEST, centres, scene, state_bounds, write
from servers import HOST, DaskCluster, free_port, manual_commands, wait_for

import landecho
from landecho import LandechoError
from landecho.cli.main import run
from landecho.engine import partition
from landecho.geo.lattice import BLOCK, TICKS

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    cluster = DaskCluster(tmp_path_factory.mktemp("dask"))
    try:
        with distributed.Client(cluster.address, set_as_default=False) as cluster.client:
            cluster.client.wait_for_workers(2, timeout=120)
            yield cluster
    finally:
        cluster.stop()


def assert_same_on(cluster, line, decoded=None):
    *words, output = line.split()
    assert run([*words, f"dask-{output}", "--scheduler", cluster.address]) == 0
    assert not any((decoded or {}).values())
    assert run([*words, output]) == 0
    assert content(f"dask-{output}") == content(output) != {}
    assert not list(Path().glob("*.partial"))


@pytest.mark.parametrize(
    "line",
    [
        "metrics tiles --cell 15 --denoise --workers 4 -o out.tif",
        "metrics tiles --zones plots.csv --radius 200 --workers 4 -o out.csv",
        "rasterize tiles --cell 3 --layers dtm,chm --channels user_data -o out.tif",
        "normalize tiles --workers 3 -o out",
        "ground tiles -o out",
    ],
)
def test_clouds_give_the_same_and_none_is_decoded_by_the_client(cluster, district, decoded, line):
    centres(*((x, 0) for x in range(0, 3600, 300))).to_csv("plots.csv", index=False)
    assert_same_on(cluster, line, decoded)


def test_rasters_give_the_same(cluster, district):
    landecho.rasterize("tiles", cell=2, layers="chm,intensity", output="in.tif")
    for line in (
        "texture in.tif --band chm --measures contrast -o texture.tif",
        "segment in.tif -o segments.tif",
        "cluster in.tif --method kmeans --clusters 3 -o map.tif",
        "sieve map.tif --size 4 -o sieved.tif",
        "vectorize sieved.tif -o polygons.gpkg",
    ):
        assert_same_on(cluster, line)


def test_the_examples_of_the_manual_run(cluster, district):
    shutil.copy(cluster.file, "dask.json")
    assert [run(words[1:]) for words in manual_commands("landecho")] == [0, 0, 0]


def test_a_client_serves_python_with_its_own_functions_and_stays_open(cluster, district):
    options = {"cell": 100, "custom": {"twice": lambda points: 2 * len(points.height)}}
    found = landecho.metrics("tiles", **options, scheduler=cluster.client).to_frame()
    pd.testing.assert_frame_equal(found, landecho.metrics("tiles", **options).to_frame(), check_exact=True)
    assert cluster.client.status == "running"


@pytest.mark.parametrize("job", [landecho.metrics, landecho.normalize])
def test_strays_wide_gaps_and_damage_across_regions(cluster, district, job):
    write(district / "wide.laz", scene(0, 0, 3600, 50, density=0.02, seed=3).sort_values("x"))
    state_bounds(district / "wide.laz", WEST, SOUTH, WEST + 100, SOUTH + 50)
    write(district / "3.laz", scene(900, 0, 1200, 50, density=0.5).assign(classification=1))
    spoil(district / "5.laz")
    options, name = ({"cell": 15}, "out.tif") if job is landecho.metrics else ({}, "out")
    there = job("tiles", **options, skip_damaged=True, output=f"dask-{name}", scheduler=cluster.file, workers=4)
    here = job("tiles", **options, skip_damaged=True, output=name)
    assert there | {"output": name} == here
    assert len(here["provenance"]["holes"]) == 1
    assert content(f"dask-{name}") == content(name)


def test_a_run_that_failed_on_the_cluster_is_finished_here(cluster, district, decoded, monkeypatch):
    good = (district / "11.laz").read_bytes()
    spoil(district / "11.laz")
    monkeypatch.setattr(type(cluster.client), "nthreads", lambda client: {"one at a time": 1})
    monkeypatch.setattr(partition, "REGION_POINTS", 10_000)
    monkeypatch.setattr(partition, "REGION_FILES", 1)
    with pytest.raises(LandechoError, match=r"11.laz is damaged"):
        landecho.metrics("tiles", cell=15, output="out.tif", scheduler=cluster.address)
    (district / "11.laz").write_bytes(good)
    landecho.metrics("tiles", cell=15, output="out.tif")
    assert len(+decoded) < 12
    landecho.metrics("tiles", cell=15, output="whole.tif")
    assert content("out.tif") == content("whole.tif")


def test_a_stopped_client_stops_its_regions(cluster, district, monkeypatch):
    seen = Path("seen").absolute()

    def slow(points):
        time.sleep(0.02)
        with seen.open("a") as log:
            return log.write("cell\n")

    class Interrupted:
        def put(self, news):
            pass

        def get(self):
            wait_for(seen.exists)
            raise KeyboardInterrupt

    monkeypatch.setattr("landecho.engine.regions.SimpleQueue", Interrupted)
    with pytest.raises(KeyboardInterrupt):
        landecho.metrics("tiles", cell=16, custom=slow, scheduler=cluster.client)
    wait_for(lambda: not any(cluster.client.run(lambda dask_worker: len(dask_worker.state.executing)).values()))
    assert len(seen.read_text().split()) < 225 * 4


def test_a_worker_killed_at_work_changes_nothing(cluster, district):
    victim, died = cluster.workers[0].pid, Path("died").absolute()

    def count(points):
        if os.getpid() == victim:
            died.touch()
            os.kill(victim, 9)
        return len(points.height)

    options = {"cell": 60, "custom": count, "workers": 4}
    landecho.metrics("tiles", **options, scheduler=cluster.address, output="dask.tif")
    landecho.metrics("tiles", **options, output="here.tif")
    assert died.exists()
    assert content("dask.tif") == content("here.tif")


def test_faults_of_the_set_up_are_explained(district, monkeypatch):
    from landecho.engine import cluster

    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.1)
    Path("b.json").write_text("{}")
    for scheduler, message in [
        (f"tcp://{HOST}:{free_port()}", "No Dask scheduler"),
        ("a.json", "not exist"),
        ("b.json", "names no address"),
        (4, "takes"),
    ]:
        with pytest.raises(LandechoError, match=message):
            landecho.metrics("tiles", cell=16, scheduler=scheduler)
    parcel = cluster.Parcel.of([district.absolute() / "0.laz"])
    with pytest.raises(LandechoError, match="another version"):
        parcel._replace(code="other").opened()
    (district / "0.laz").unlink()
    with pytest.raises(LandechoError, match=r"cannot see .*0.laz"):
        parcel.opened()
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, "landecho.engine.cluster")
    with pytest.raises(LandechoError, match=r"pip install 'landecho\[cluster\]'"):
        landecho.metrics("tiles", cell=16, scheduler="a.json")


@pytest.mark.parametrize(("side", "threads", "most_twice"), [(10, 2, 0.11), (40, 16, 0.3), (100, 4, 0.3)])
def test_regions_cover_each_block_once_and_decode_little_twice(side, threads, most_twice):
    corners = np.indices((side, side)).reshape(2, -1).T * 1000.0 * TICKS
    boxes, reach = np.hstack([corners, corners + 1000 * TICKS - 1]), 64 * TICKS
    regions = np.array(partition.partition(boxes, np.full(len(boxes), 5_000_000), reach, threads))
    assert len(regions) % threads == 0
    assert ((regions[:, 2:] + 1 - regions[:, :2]) / BLOCK).prod(axis=1).sum() == np.ceil(side * 1000 / 256) ** 2
    read = ((boxes[:, None, :2] - reach <= regions[:, 2:]) & (boxes[:, None, 2:] + reach >= regions[:, :2])).all(axis=2)
    assert read.any(axis=1).all()
    assert read.sum() / len(boxes) - 1 < most_twice
