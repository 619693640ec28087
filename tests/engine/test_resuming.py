import gc
import json
import os
import pickle
import signal
import subprocess
import sys
import weakref
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import shapely
from districts import content, spoil
from scenes import SOUTH, WEST, centres, scene, state_bounds, write
from servers import wait_for

import landecho
from landecho import LandechoError
from landecho.cli.main import run
from landecho.engine import windows
from landecho.engine.codec import UnstorableError, decode, encode
from landecho.engine.journal import Journal
from landecho.formats.las import CloudFile
from landecho.geo.rows import Rows
from landecho.jobs import texture

PLOTS = centres(*((x, 20) for x in (20, 256, 700, 1024, 1500, 2048, 2300, 2800, 3400)))
JOBS = {
    "cells.tif": lambda **more: landecho.metrics("tiles", **{"cell": 15} | more),
    "plots.csv": lambda **more: landecho.metrics("tiles", zones=PLOTS, radius=12, denoise=True, **more),
    "layers.tif": lambda **more: landecho.rasterize("tiles", cell=3, layers="dtm,chm", **more),
    "heights": lambda **more: landecho.normalize("tiles", **more),
}


@contextmanager
def stopped_at(name):
    """Ctrl-C as this file is about to be decoded."""
    batches = CloudFile.batches

    def stopping(file, size, **options):
        if file.path.name == name and size > 5000:
            raise KeyboardInterrupt
        return batches(file, size, **options)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(CloudFile, "batches", stopping)
        # Each task then ends before the next begins, so the same work is finished every time.
        patch.setattr("landecho.engine.run.Run.map", lambda run, task, items: map(task, items))
        yield


def finish(job, name, **options):
    """Returns a check that the result is that of a run in one go."""
    summary = job(output=name, **options)
    assert not Path(f"{name}.partial").exists()
    return lambda: (
        (job(output=f"whole-{name}", **options) | {"output": name}, content(f"whole-{name}"))
        == (summary, content(name))
    )


@pytest.mark.parametrize("name", JOBS)
def test_the_same_command_does_only_what_is_left(district, decoded, name):
    with stopped_at("11.laz"):
        JOBS[name](output=name)
    assert {path.name for path in Path().iterdir()} == {"tiles", f"{name}.partial"}
    assert {path.name for path in Path(f"{name}.partial").iterdir()} == {"done", "landecho-work-folder"}
    decoded.clear()
    is_as_in_one_go = finish(JOBS[name], name, workers=1, memory="1GB")
    assert decoded["11.laz"] == 1
    assert decoded["0.laz"] == 0
    assert is_as_in_one_go()


@pytest.mark.parametrize(
    ("name", "change"),
    [("cells.tif", "replaced"), ("cells.tif", "added"), ("heights", "removed"), ("heights", "added")],
)
def test_a_changed_tile_is_noticed_and_far_work_is_kept(district, decoded, name, change):
    with stopped_at("11.laz"):
        JOBS[name](output=name)
    if change != "added":
        (district / "0.laz").unlink()
    if change != "removed":
        write(district / ("0.laz" if change == "replaced" else "00.laz"), scene(0, 0, 200, 50, density=0.4, seed=9))
    decoded.clear()
    is_as_in_one_go = finish(JOBS[name], name)
    assert (decoded["1.laz"], decoded["5.laz"]) == (1, 0)
    assert is_as_in_one_go()


@pytest.mark.parametrize("setting", [{"cell": 16}, {"floor": 2}, {"force_crs": 2263}, {"ground_classes": "1,2"}])
def test_changed_settings_are_noticed(district, decoded, setting):
    with stopped_at("11.laz"):
        JOBS["cells.tif"](output="out.tif")
    decoded.clear()
    is_as_in_one_go = finish(JOBS["cells.tif"], "out.tif", **setting)
    assert decoded["0.laz"] == 1
    assert is_as_in_one_go()


def test_a_job_with_geometries_and_a_report_keeps_its_work_too(district, decoded):
    job = landecho.trees
    with stopped_at("11.laz"):
        job("tiles", output="out", denoise=False)
    decoded.clear()
    job("tiles", output="out", denoise=False)
    assert (decoded["0.laz"], decoded["11.laz"]) == (0, 1)
    job("tiles", output="whole", denoise=False)
    assert content("out") == content("whole")


def test_a_changed_terrain_model_is_noticed(district, decoded):
    landecho.rasterize("tiles", cell=5, layers="dtm", output="dtm.tif")
    with stopped_at("11.laz"):
        JOBS["cells.tif"](output="out.tif", dtm="dtm.tif")
    landecho.rasterize("tiles", cell=5, layers="dsm", output="dtm.tif", overwrite=True)
    assert finish(JOBS["cells.tif"], "out.tif", dtm="dtm.tif")()


FACTOR = 1


def scaled_height(points):
    return FACTOR * len(points.height)


def test_a_users_function_is_never_taken_to_be_unchanged(district, monkeypatch):
    with stopped_at("11.laz"):
        JOBS["cells.tif"](output="out.tif", cell=100, custom=scaled_height)
    monkeypatch.setitem(globals(), "FACTOR", 2)
    assert finish(JOBS["cells.tif"], "out.tif", cell=100, custom=scaled_height)()


def test_strays_found_before_a_stop_are_not_lost(district):
    write(district / "wide.laz", scene(0, 0, 1500, 50, density=0.05, seed=3).sort_values("x", ascending=False))
    state_bounds(district / "wide.laz", WEST + 1400, SOUTH, WEST + 1500, SOUTH + 50)
    with stopped_at("11.laz"):
        JOBS["cells.tif"](output="out.tif")
    assert finish(JOBS["cells.tif"], "out.tif")()


def test_work_before_a_damaged_tile_serves_a_run_that_skips_it(district, decoded, monkeypatch):
    monkeypatch.setattr("landecho.engine.run.Run.map", lambda run, task, items: map(task, items))
    spoil(district / "11.laz")
    with pytest.raises(LandechoError, match=r"11.laz is damaged.*--skip-damaged"):
        JOBS["cells.tif"](output="out.tif")
    decoded.clear()
    is_as_in_one_go = finish(JOBS["cells.tif"], "out.tif", skip_damaged=True)
    assert decoded["0.laz"] == 0
    assert is_as_in_one_go()


def test_windows_of_a_raster_are_not_computed_again(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(windows, "KEPT_AFTER", 0)
    monkeypatch.setattr(windows, "_BYTES_A_SECOND", np.inf)
    pixels, tops, read = np.random.default_rng(0).integers(0, 255, (1000, 40), np.uint8), [], texture.Stack.read

    def watched(stack, window):
        if stop and window.top == 768 - 5:
            raise KeyboardInterrupt
        tops.append(window.top)
        return read(stack, window)

    def job(output):
        return landecho.texture(pixels, range=(0, 255), measures="contrast", output=output, workers=1)

    monkeypatch.setattr(texture.Stack, "read", watched)
    stop = True
    with pytest.raises(KeyboardInterrupt):
        job("out.tif")
    stop, tops[:] = False, []
    is_as_in_one_go = finish(job, "out.tif")
    assert [top for top in tops if (top + 5) % 256 == 0] == [768 - 5]  # those with a halo
    assert is_as_in_one_go()


@pytest.mark.parametrize(
    "line",
    [
        "rasterize tiles --cell 3 --layers intensity -o out.tif",
        "pca in.tif -o out.tif",
        "normalize tiles -o out",
        "metrics tiles --zones plots.csv --radius 9 -o out.gpkg",
        "metrics tiles --zones plots.csv --radius 9 -o out.geojson",
    ],
)
def test_a_full_disk_leaves_no_output(district, capsys, line):
    """A limit on the size of files makes writing fail as a full disk does."""
    resource, output = pytest.importorskip("resource"), Path(line.split()[-1])
    PLOTS.to_csv("plots.csv", index=False)
    if "in.tif" in line:
        landecho.rasterize("tiles", cell=3, layers="intensity,dsm", output="in.tif")
    assert run(line.split()) == 0
    expected, size = content(output), max(path.stat().st_size for path in [*output.glob("*"), output])
    output.rename(f"whole-{output}")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    for room in (size // 2, size - 2):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            status = run(line.split())
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert (status, output.exists()) == (2, False)
        assert "free space" in capsys.readouterr().err
    assert run(line.split()) == 0
    assert content(output) == expected


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_kill_at_any_moment_leaves_nothing_that_passes_for_finished(district):
    script = Path(__file__).parent.parent / "killing.py"
    states = json.loads(subprocess.run([sys.executable, script], capture_output=True, check=True, timeout=600).stdout)
    assert len(states["killed"]) == 20
    assert {"absent"} <= set(states["killed"]) <= {"absent", "new"}
    assert states["publishing"] == ["marked"] * 5
    assert states["finished"] == [["new", False]] * 11


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_stop_waits_for_no_task_and_leaves_only_finished_work(district, stop):
    """The task of one block would never end."""
    code = """if True:
        import signal, threading
        from landecho.cli.main import main
        from landecho.features.measure import Measure
        signal.signal(signal.SIGINT, signal.default_int_handler)
        usual = Measure.run
        Measure.run = lambda task, block: threading.Event().wait() if block.key[0] == 2012 else usual(task, block)
        main()"""
    words = [sys.executable, "-c", code, "metrics", "tiles", "--cell", "15", "-o", "out.tif"]
    process = subprocess.Popen(words, stderr=subprocess.PIPE, text=True, start_new_session=True)
    try:
        wait_for(lambda: any(path.stat().st_size > 20_000 for path in Path().glob("out.tif.partial/done/*/*.log")))
        process.send_signal(stop)
        assert "The same command goes on from there.\nStopped." in process.communicate(timeout=60)[1]
    finally:
        process.kill()
    assert process.returncode == 130
    with pytest.raises(ProcessLookupError):
        os.killpg(process.pid, 0)
    assert {path.name for path in Path().iterdir()} == {"tiles", "out.tif.partial"}
    assert {path.name for path in Path("out.tif.partial").iterdir()} == {"done", "landecho-work-folder"}


class _Planted:
    def __reduce__(self):
        return Path("planted").touch, ()


def test_nothing_in_a_strangers_folder_is_run_or_followed(district):
    with stopped_at("11.laz"):
        JOBS["heights"](output="out")
    Path("mine").write_text("mine")
    for path in [*Path("out.partial/done").glob("*/*"), Path("out.partial/waiting")]:
        path.write_bytes(pickle.dumps(_Planted()))
    Path("out.partial/landecho-work-folder").unlink()
    Path("out.partial/landecho-work-folder").symlink_to(Path("mine").absolute())
    assert finish(JOBS["heights"], "out")()
    assert (Path("planted").exists(), Path("mine").read_text()) == (False, "mine")


def test_a_journal_cut_or_spoilt_anywhere_gives_only_whole_entries(tmp_path):
    journal = Journal(tmp_path)
    for number in range(3):
        journal.add(number, np.full(4, number))
    journal.close()
    whole, lengths = (log := next(tmp_path.iterdir())).read_bytes(), set()
    for place in range(0, len(whole), 3):
        for damaged in (whole[:place], whole[:place] + bytes([whole[place] ^ 64]) + whole[place + 1 :]):
            log.write_bytes(damaged)
            found = [(entry, result.load().tolist()) for entry, result in Journal(tmp_path).earlier()]
            assert found == [(number, [number] * 4) for number in range(len(found))]
            lengths.add(len(found))
    assert lengths == {0, 1, 2}


def stored(value):
    return np.frombuffer(bytearray(b"".join(encode(value))), np.uint8)


def test_results_come_back_as_they_went_in():
    rows = Rows(np.arange(3), {"h": np.float32([1, np.nan, 3]), "none": np.empty((0, 2), bool)})
    value = [
        rows,
        {("a", 1): Counter(b=2)},
        np.arange(6).reshape(2, 3).T,
        np.uint8(7),
        np.inf,
        np.array([b"a\0", b""], object),
        shapely.points([[1, 2]]),
    ]
    assert repr(decode(stored(value))) == repr(value)


@pytest.mark.parametrize("tree", [["record", "subprocess", "Popen", ["tuple"]], ["array", "O", [1], 0], ["eval", "1"]])
def test_only_plain_data_is_read_back(tree):
    text = json.dumps(tree).encode()
    with pytest.raises(UnstorableError):
        decode(np.frombuffer(len(text).to_bytes(16, "little") + text + bytes(16), np.uint8))


def test_arrays_are_let_go_without_a_garbage_collection():
    """The command seldom collects garbage, so a cycle would hold every block of a survey."""
    gc.disable()
    try:
        values = np.arange(5)
        content = np.frombuffer(b"".join(encode({"x": values})), np.uint8).copy()
        assert decode(content)["x"].tolist() == [0, 1, 2, 3, 4]
        watched = [weakref.ref(values), weakref.ref(content)]
        del values, content
        assert [each() for each in watched] == [None, None]
    finally:
        gc.enable()
