import json
import os
import shutil
import sys
from pathlib import Path

import laspy
import numpy as np
import pandas as pd
import pytest
import rasterio
import rasterio.shutil
from copc_files import write_copc
from districts import content, cut_short
from scenes import centres, scene, write
from servers import HOST, KEY, SECRET, free_port, s3_server, web_server

import landecho
from landecho import LandechoError
from landecho.cli.main import run
from landecho.errors import without_secrets
from landecho.formats import remote
from landecho.formats.copc import in_pieces
from landecho.formats.las import open_las

pytest.importorskip("s3fs")
PLOTS = centres((20, 20), (256, 20), (700, 20))


@pytest.fixture(autouse=True)
def only_our_settings(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("AWS_") or name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://{HOST}:{free_port()}")
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
        monkeypatch.setenv(name, str(tmp_path / "none"))
    monkeypatch.setattr(remote, "PAUSES", (0,) * len(remote.PAUSES))


@pytest.fixture
def files(district):
    """Three tiles, a terrain model and plots, with what they give from the disk."""
    for number in range(3, 12):
        (district / f"{number}.laz").unlink()
    PLOTS.to_csv("plots.csv", index=False)
    landecho.rasterize("tiles", cell=1, layers="dtm", output="dtm.tif")
    return landecho.metrics("tiles", zones="plots.csv", radius=9, dtm="dtm.tif")


@pytest.fixture
def web(tmp_path):
    with web_server(tmp_path) as server:
        yield server


def plots_from(root, folder="tiles/"):
    return landecho.metrics(f"{root}/{folder}", zones=f"{root}/plots.csv", radius=9, dtm=f"{root}/dtm.tif")


@pytest.mark.parametrize("ranges", [True, False])
def test_clouds_rasters_and_tables_over_http(files, web, ranges):
    web.ranges = ranges
    pd.testing.assert_frame_equal(plots_from(web.url), files, check_exact=True)
    assert landecho.info([f"{web.url}/tiles/*.laz", f"{web.url}/dtm.tif"])["files"] == 3


def test_dropped_connections_change_nothing(files, web):
    chance = iter(np.tile([True, True, False], 1000))
    web.drops = lambda name, start: next(chance)
    pd.testing.assert_frame_equal(plots_from(web.url), files, check_exact=True)
    for source, output in ((web.url, "remote"), (".", "local")):
        landecho.normalize(f"{source}/tiles/1.laz", output=output)
        landecho.pca(f"{source}/dtm.tif", output=f"{output}/pca.tif")
    assert content("remote") == content("local")
    assert web.dropped > 20


@pytest.mark.parametrize("job", ["metrics {0}/tiles/ --cell 16", "pca {0}/dtm.tif"])
def test_a_lost_connection_is_never_skipped_as_damage(files, web, capfd, monkeypatch, job):
    monkeypatch.setattr(remote, "_LEAST_READ", 4096)
    web.drops = lambda name, start: name in ("1.laz", "dtm.tif") and start > 0
    assert run([*job.format(web.url).split(), "--skip-damaged", "-o", "out.tif"]) == 2
    assert "could not be fetched" in capfd.readouterr().err
    assert not Path("out.tif").exists()


def test_a_world_file_is_not_overlooked(tmp_path, web):
    place = rasterio.Affine(2, 0, 500, 0, -2, 900)
    with rasterio.open(tmp_path / "a.png", "w", "PNG", 9, 9, 1, None, place, "uint8", worldfile="YES") as file:
        file.write(np.ones((1, 9, 9), np.uint8))
    with pytest.raises(LandechoError, match="placed by a world file"):
        landecho.majority(f"{web.url}/a.png")


def test_a_vrt_finds_its_sources(files, web):
    rasterio.shutil.copy("dtm.tif", "dtm.vrt", driver="VRT")
    np.testing.assert_array_equal(landecho.pca(f"{web.url}/dtm.vrt"), landecho.pca("dtm.tif"))


def test_no_password_or_signature_reaches_an_output_or_a_message(files, web, capfd):
    def signed(name):
        return f"{web.url.replace('//', '//user:hush-word@')}/{name}?X-Amz-Signature=hush%2Fsign&a=b"

    cut_short(Path("tiles/2.laz"))
    clouds = [signed(f"tiles/{number}.laz") for number in range(3)]
    options = ["--dtm", signed("dtm.tif"), "--skip-damaged", "--json"]
    assert run(["metrics", *clouds, "--zones", signed("plots.csv"), "--radius", "9", *options, "-o", "out.csv"]) == 0
    assert run(["normalize", *clouds, *options, "-o", "out"]) == 0
    assert run(["rasterize", *clouds, "--layers", "chm", "--like", signed("dtm.tif"), *options, "-o", "out.tif"]) == 0
    for words in (
        ["metrics", *clouds, "--cell", "9"],
        ["metrics", signed("none.laz"), "--cell", "9"],
        ["metrics", clouds[0], "--cell", signed("0.laz")],
        ["metrics", clouds[0], "--zones", signed("dtm.tif")],
        ["predict", signed("plots.csv"), clouds[0]],
        ["metrics", "s3://id:hush/key@bucket/a.laz", "--cell", "9"],
    ):
        assert run([*words, "-o", "other.tif"]) == 2
    assert "hush" not in (shown := "".join(capfd.readouterr()))
    assert f"{web.url}/tiles/0.laz" in shown
    assert not [path for path in Path().rglob("*") if path.is_file() and b"hush" in path.read_bytes()]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("See https://a:b@host:8/c.laz?sig=1&x=2 now", "See https://host:8/c.laz now"),
        ("https:/token@host/c.laz?sig=1", "https:/host/c.laz"),
        ("s3://bucket/tile_?.laz", "s3://bucket/tile_?.laz"),
        ("C:/a@b/c.laz and tcp://host:8786. Why?", "C:/a@b/c.laz and tcp://host:8786. Why?"),
    ],
)
def test_only_secrets_are_taken_out_of_messages(text, shown):
    assert without_secrets(text) == shown


def test_faults_of_addresses_are_explained(web, district, monkeypatch):
    for clouds, message in [
        (f"{web.url}/none.laz", "none.laz does not exist"),
        (f"http://{HOST}:{free_port()}/a.laz", "could not be fetched"),
        (f"http://{HOST}:{free_port()}/tiles/", "could not be fetched"),
        (f"ftp://{HOST}/a.laz", "may be paths, or start with"),
        ("s3://bucket/a.laz", "no keys"),
    ]:
        with pytest.raises(LandechoError, match=message):
            landecho.metrics(clouds, cell=16)
    with pytest.raises(LandechoError, match="Outputs go to a disk"):
        landecho.metrics("tiles", cell=16, output="s3://bucket/a.tif")
    remote._file_system.cache_clear()
    monkeypatch.setitem(sys.modules, "fsspec", None)
    with pytest.raises(LandechoError, match=r"pip install 'landecho\[remote\]'"):
        landecho.metrics(f"{web.url}/tiles/0.laz", cell=16)


def test_an_s3_server(files, tmp_path, monkeypatch):
    import s3fs

    if not (program := shutil.which("minio")):
        pytest.skip("minio is not on the PATH; .ci/run installs it")
    with s3_server(program, tmp_path) as address:
        for name, value in {"ENDPOINT_URL": address, "ACCESS_KEY_ID": KEY, "SECRET_ACCESS_KEY": SECRET}.items():
            monkeypatch.setenv(f"AWS_{name}", value)
        (store := s3fs.S3FileSystem(skip_instance_cache=True)).mkdir("survey")
        for path in ("dtm.tif", "plots.csv", *Path("tiles").iterdir()):
            store.put_file(str(path), f"survey/{path}")
        for folder in ("tiles", "tiles/*.laz"):
            pd.testing.assert_frame_equal(plots_from("s3://survey", folder), files, check_exact=True)
        signed = store.url("survey/tiles/0.laz")
        summary = landecho.metrics(signed, cell=16, output="signed.tif")
        assert summary["points"] == laspy.read("tiles/0.laz").header.point_count
        assert "Signature" in signed
        assert "Signature" not in json.dumps(summary)
        with pytest.raises(LandechoError, match="does not exist"):
            landecho.metrics("s3://survey/none.laz", cell=16)
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong-secret")
        with pytest.raises(LandechoError, match="refuses access"):
            landecho.metrics("s3://survey/tiles", cell=16)


def test_copc_is_read_by_area(tmp_path, web):
    points = scene(0, 0, 2048, 2048, density=0.04)
    path, zones = write_copc(tmp_path / "a.copc.laz", points), {"zones": centres((400, 400)), "radius": 40}
    assert len(laspy.CopcReader.open(path).query(level=3)) > len(points) / 2
    found = landecho.metrics(f"{web.url}/a.copc.laz", **zones)
    pd.testing.assert_frame_equal(found, landecho.metrics(write(tmp_path / "plain.laz", points), **zones))
    assert web.sent < path.stat().st_size / 2


def test_the_pieces_of_a_real_copc_file_hold_its_points(data):
    path = next(data.rglob("lone-star.copc.laz"))
    pieces, whole = in_pieces(open_las(path, Path(path.name))), laspy.read(path)
    assert len(pieces) > 1
    records = [next(piece.batches(1, parallel=True)) for piece in pieces]
    assert np.array_equal(np.sort(np.concatenate(records)["X"]), np.sort(whole.X))
    for piece, own in zip(pieces, records, strict=True):
        position = np.column_stack([own["X"], own["Y"]]) * piece.scales[:2] + piece.offsets[:2]
        assert ((position >= piece.low[:2] - piece.scales[:2]) & (position <= piece.high[:2] + piece.scales[:2])).all()
