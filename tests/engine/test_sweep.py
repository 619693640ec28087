import pickle

import laspy
import numpy as np
import pandas as pd
import pytest
import rasterio
from scenes import SOUTH, US_FOOT, WEST, centres, cloud, scene, state_bounds, write, write_tiles

import landecho
from landecho.engine import store
from landecho.engine.memory import parse_memory
from landecho.engine.run import Run
from landecho.errors import LandechoError

PLOTS = centres((0, 0), (3, 40), (-50, 2), (88, 48), (30, -30))


def outputs(clouds, unit=1.0, **options):
    """Everything that could depend on the files: cells that fit the blocks and cells that do not, and plots."""
    options["set"] = "forest,variation,lidr"
    frames = [landecho.metrics(clouds, cell=cell, **options).to_frame() for cell in (16, 15)]
    frames.append(landecho.metrics(clouds, zones=PLOTS / unit, radius=9, **options))
    return pd.concat(frames).drop(columns=["x", "y"])


def assert_same(found, expected):
    pd.testing.assert_frame_equal(found, expected, check_exact=True)


@pytest.fixture(scope="module")
def points():
    points = scene()
    points.loc[(points[["x", "y"]] - [WEST + 20, SOUTH]).abs().max(axis=1) < 25, "classification"] = 1
    return points


@pytest.fixture(scope="module")
def expected(points, tmp_path_factory):
    return outputs(write(tmp_path_factory.mktemp("one") / "one.las", points), workers=1)


@pytest.mark.parametrize("workers", [1, 2])
def test_tiles_give_what_one_file_gives(tmp_path, points, expected, workers):
    assert_same(outputs(write_tiles(tmp_path, points), workers=workers), expected)


def test_overlapping_strips_of_different_formats(tmp_path, points, expected):
    strip = (points["y"] + np.random.default_rng(0).uniform(-20, 20, len(points))) // 40
    for number, (_, part) in enumerate(points.groupby(strip)):
        write(tmp_path / f"{number}.la{'sz'[number % 2]}", part, point_format=[0, 1, 3, 7][number % 4])
    assert_same(outputs(tmp_path), expected)


def test_shuffled_points_and_points_in_memory(tmp_path, points, expected):
    path = write(tmp_path / "shuffled.laz", points.sample(frac=1, random_state=1))
    for clouds in (path, laspy.read(path), points):
        assert_same(outputs(clouds), expected)


def test_two_files_with_one_extent_add_up(tmp_path, points, expected):
    for code, part in points.groupby("classification"):
        write(tmp_path / f"{code}.laz", part)
    assert_same(outputs(tmp_path), expected)


def test_a_file_reached_twice_is_read_once(tmp_path, points, expected):
    write_tiles(tmp_path, points)
    assert_same(outputs([tmp_path, tmp_path / "*.laz", tmp_path / ".." / tmp_path.name]), expected)


def test_feet_give_what_metres_give(tmp_path, points, expected):
    path = write(tmp_path / "feet.laz", points, "EPSG:2263", unit=US_FOOT)
    assert_same(outputs(path, unit=US_FOOT), expected)
    assert landecho.metrics(path, cell=16).transform.a == pytest.approx(16 / US_FOOT)


def test_feet_only_vertically_give_what_metres_give(tmp_path, points, expected):
    assert_same(outputs(write(tmp_path / "a.laz", points, "EPSG:26918+6360", z_unit=US_FOOT)), expected)


def test_spilling_to_disk_changes_nothing(tmp_path, points, expected, monkeypatch):
    spilled, dump = [], pickle.dump
    monkeypatch.setattr(store.pickle, "dump", lambda *args, **options: spilled.append(dump(*args, **options)))
    assert_same(outputs(write_tiles(tmp_path, points), memory="100kB"), expected)
    assert spilled


@pytest.mark.parametrize("bounds", ["first point", "elsewhere", "absurd", "nan"])
def test_wrong_header_bounds_lose_no_point(tmp_path, points, expected, bounds):
    for number, part in enumerate([points[0::3], points[1::3], points[2::3]]):
        write(tmp_path / f"in/{number}.laz", part)
    x, y = points.loc[1, ["x", "y"]]
    stated = {"first point": (x, y, x, y), "elsewhere": (0, 0, 9, 9), "absurd": (-1e300,) * 2 + (1e300,) * 2}
    state_bounds(tmp_path / "in/1.laz", *stated.get(bounds, [np.nan] * 4))
    assert_same(outputs(tmp_path / "in"), expected)
    landecho.normalize(tmp_path / "in", output=tmp_path / "out")
    whole = landecho.normalize(points)["z"]
    for number in range(3):
        np.testing.assert_allclose(laspy.read(tmp_path / f"out/{number}.laz").z, whole[number::3], atol=1e-9)


def test_blocks_that_ran_before_stray_points_turned_up_are_redone(tmp_path, decoded):
    points = scene(-20, -20, 2000, 20, density=0.3)
    strays = (points["x"] < WEST + 30) & (points.index % 2 == 0)
    for tile, part in points[~strays].groupby((points["x"] - WEST) // 300):
        write(tmp_path / f"{tile:.0f}.laz", pd.concat([part, points[strays]]) if tile == 6 else part)
    state_bounds(tmp_path / "6.laz", WEST + 1800, SOUTH - 20, WEST + 2000, SOUTH + 20)
    found = landecho.metrics(tmp_path, cell=15).to_frame()
    assert decoded["4.laz"] == 1
    assert_same(found, landecho.metrics(points, cell=15).to_frame())


@pytest.mark.parametrize("job", ["cells", "normalize"])
def test_each_file_is_decoded_once(tmp_path, points, decoded, job):
    write_tiles(tmp_path, points)
    landecho.metrics(tmp_path, cell=15) if job == "cells" else landecho.normalize(tmp_path)
    assert decoded == dict.fromkeys((path.name for path in tmp_path.iterdir()), 1)


def test_files_far_from_all_plots_are_not_decoded(tmp_path, decoded):
    write(tmp_path / "near.laz", scene(0, 0, 200, 200, density=0.5))
    write(tmp_path / "next.laz", scene(200, 0, 300, 200, density=0.5))
    landecho.metrics(tmp_path, zones=centres((100, 100)), radius=9)
    assert +decoded == {"near.laz": 1}


def test_tiles_100_km_apart_make_a_sparse_raster(tmp_path):
    near = scene(0, 0, 40, 40)
    write(tmp_path / "in/near.laz", near)
    write(tmp_path / "in/far.laz", near.assign(x=near["x"] + 100_000, y=near["y"] + 100_000))
    landecho.metrics(tmp_path / "in", cell=4, output=tmp_path / "out.tif")
    assert (tmp_path / "out.tif").stat().st_size < 2_000_000
    with rasterio.open(tmp_path / "out.tif") as raster:
        assert raster.shape == (25_010, 25_010)
        south_west, north_east = (
            raster.read(window=((25_000, 25_010), (0, 10))),
            raster.read(window=((0, 10), (25_000, 25_010))),
        )
    np.testing.assert_array_equal(south_west, north_east)
    assert south_west[0].sum() == (near["return_number"] == 1).sum()


def test_one_far_point_costs_nothing(tmp_path):
    points = pd.concat([scene(), cloud([(-WEST, -SOUTH, 0, 1)]).assign(return_number=1)]).fillna(0)
    found = landecho.metrics(write(tmp_path / "a.laz", points), cell=1, returns="all")
    assert found.shape == (110, 160)
    assert found["n"].sum() == len(points) - 1


@pytest.mark.parametrize("cell", [16, 0.3, 3.2808333333333337, 300])
def test_points_on_edges_are_in_exactly_one_cell(tmp_path, cell):
    steps = np.arange(-40, 41) * 0.8
    points = cloud([(x, y, 5, 2) for x in steps for y in steps]).round(2)
    raster = landecho.metrics(write_tiles(tmp_path, points, size=16), cell=cell)
    # Whole centimetres, so that the expected cells have no rounding in them.
    columns, rows = (np.floor(np.round(points[axis] * 100) / round(cell * 100, 12)) for axis in "xy")
    counts = points.groupby([rows, columns]).size()
    assert raster.to_frame()["n"].tolist() == counts.tolist()
    assert raster.transform.c == pytest.approx(columns.min() * cell, abs=1e-6)


def test_tasks_survive_being_sent_to_another_process(tmp_path, points, expected, monkeypatch):
    def copied(value):
        return pickle.loads(pickle.dumps(value))

    monkeypatch.setattr(Run, "map", lambda run, task, items: (copied(copied(task)(copied(item))) for item in items))
    assert_same(outputs(write_tiles(tmp_path / "in", points, size=90)), expected)
    assert landecho.normalize(tmp_path / "in", output=tmp_path / "out")["points"] == len(points)


@pytest.mark.parametrize(
    ("text", "size"), [("4GB", 2**32), ("500 mb", 500 * 2**20), ("1.5GiB", 1.5 * 2**30), (2e9, 2e9)]
)
def test_memory_sizes(text, size):
    assert parse_memory(text) == size


@pytest.mark.parametrize("text", ["500", 4, "0GB", "much"])
def test_a_memory_size_needs_its_unit(text):
    with pytest.raises(LandechoError, match="like 4GB"):
        parse_memory(text)
