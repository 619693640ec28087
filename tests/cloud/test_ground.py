import laspy
import numpy as np
import pandas as pd
import pytest
from scenes import SOUTH, WEST, centres, scene, write, write_tiles

import landecho
from landecho import LandechoError
from landecho.simulate.flight import Flight, fly
from landecho.simulate.forest import grow_forest


def scan(surface, density, size=240, seed=0):
    """`surface` gives the ground and the top of what stands on it. The scene is centred near a corner of blocks."""
    random = np.random.default_rng(seed)
    x, y = random.uniform(-size / 2, size / 2, (2, int(density * size**2)))
    ground, top = (np.broadcast_to(level, x.shape) for level in surface(x, y))
    z = np.maximum(ground, top) + random.normal(0, 0.03, len(x))
    return pd.DataFrame({"x": x + WEST + 3.3, "y": y + SOUTH - 7.7, "z": z}).round(2), top <= ground


def errors(points, truth):
    """The shares of the ground that is missed, and of the rest that is taken for ground."""
    found = landecho.ground(points)["classification"].to_numpy() == 2
    return (~found[truth]).mean(), found[~truth].mean() if (~truth).any() else 0


def houses(x, y, ground):
    near_x, near_y = (x + 20) // 40 * 40, (y + 20) // 40 * 40
    roof = ground(near_x, near_y) + 8 - 0.5 * abs(x - near_x)
    return np.where((abs(x - near_x) < 6) & (abs(y - near_y) < 8), roof, -np.inf)


def level(x, y):
    return 0.02 * x + 0 * y


def hillside(x, y):
    return 0.3 * x + 0.1 * y


def terraces(x, y):
    return 2.5 * ((x + 0.2 * y) // 22)


def river(x, y):
    return np.clip(abs(x) - 25, 0, 14) * 0.5 + 0 * y


def square(x, y, half):
    return np.maximum(abs(x), abs(y)) < half


SURFACES = {
    "town": lambda x, y: (level(x, y), houses(x, y, level)),
    "town on a hillside": lambda x, y: (hillside(x, y), houses(x, y, hillside)),
    "hall of 130 m": lambda x, y: (level(x, y), np.where((abs(x) < 65) & (abs(y) < 45), 7, -np.inf)),
    "low hall": lambda x, y: (0 * x, np.where((abs(x) < 23) & (abs(y) < 40), 3, -np.inf)),
    "bridge": lambda x, y: (river(x, y), np.where((abs(y) < 6) & (abs(x) < 36), 7, -np.inf)),
    "podium with a tower": lambda x, y: (0 * x, np.select([square(x, y, 20), square(x, y, 60)], [30, 6], -np.inf)),
    "two halls": lambda x, y: (0 * x, np.where(square(x, y, 60), 5 + 4 * (x > 0), -np.inf)),
    "barrel roof": lambda x, y: (0 * x, np.where(square(x / 1.5, y, 40), 16 - 12 * (y / 40) ** 2, -np.inf)),
    "hall at the edge": lambda x, y: (0 * x, np.where(square(x - 90, y, 50), 9, -np.inf)),
    "sharp ridge": lambda x, y: (-abs(x + 0.2 * y), -np.inf),
    "mound with banks": lambda x, y: (np.clip(45 - np.hypot(x, y), 0, 6) * 0.7, -np.inf),
    "terraces": lambda x, y: (terraces(x, y), -np.inf),
    "cliff": lambda x, y: (12.0 * (x > 10), -np.inf),
    "peak": lambda x, y: (-0.8 * np.hypot(x, y), -np.inf),
    "ridges": lambda x, y: (15 * np.sin(x / 18) * np.cos(y / 25) + 0.5 * y, -np.inf),
    "embankment": lambda x, y: (np.clip(10 - abs(x + 0.3 * y), 0, 6) * 0.7, -np.inf),
}


@pytest.mark.parametrize("density", [0.2, 4])
@pytest.mark.parametrize("name", SURFACES)
def test_made_up_landscapes(name, density):
    missed, wrong = errors(*scan(SURFACES[name], density))
    assert missed < 0.03
    assert wrong < (0.1 if name == "bridge" else 0.02)


def test_fifty_points_per_square_metre():
    assert max(errors(*scan(SURFACES["town on a hillside"], 50, size=100))) < 0.01


@pytest.mark.parametrize("density", [0.3, 10])
def test_low_outliers_alone_and_in_clusters_are_not_ground(density):
    points, truth = scan(SURFACES["town"], density, size=160)
    alone = np.random.default_rng(1).choice(np.flatnonzero(truth), 30)
    cluster = np.argsort(np.hypot(points["x"] - WEST - 22, points["y"] - SOUTH - 12))[:4].to_numpy()
    points.loc[alone, "z"] -= np.linspace(3, 40, 30).round(2)
    points.loc[cluster, "z"] -= 15
    found = landecho.ground(points)["classification"] == 2
    assert not found[[*alone, *cluster]].any()
    assert found[truth].mean() > 0.98


@pytest.mark.parametrize("density", [0.5, 8])
def test_the_terrain_under_a_simulated_forest(density):
    forest = grow_forest(200, seed=3)
    cells = landecho.rasterize(
        fly(forest, Flight(density=density)).assign(classification=1), cell=2, layers="dtm"
    ).to_frame()
    assert np.sqrt(np.mean((cells["dtm"] - forest.elevation(cells["x"], cells["y"])) ** 2)) < 0.15


@pytest.mark.parametrize(("density", "reaching"), [(10, 0.003), (1, 0.03), (0.3, 0.08)])
def test_the_few_returns_under_a_closed_canopy_are_the_ground(density, reaching):
    random = np.random.default_rng(1)

    def forest(x, y):
        crowns = 22 + 4 * np.sin(x / 1.5) * np.sin(y / 1.5) - random.exponential(1.5, len(x))
        return 0.2 * x, np.where(random.random(len(x)) < reaching, -np.inf, 0.2 * x + np.maximum(crowns, 5))

    missed, wrong = errors(*scan(forest, density, size=160))
    assert (missed < 0.1, wrong < 0.01) == (True, True)


def test_one_low_outlier_in_a_hundred_leaves_no_pits():
    points, truth = scan(SURFACES["town"], 2, size=160)
    low = np.flatnonzero(truth)[::100]
    points.loc[low, "z"] -= np.random.default_rng(0).uniform(2, 20, len(low)).round(2)
    found = landecho.ground(points)["classification"] == 2
    assert (found[low].mean() < 0.01, found[truth].mean() > 0.98) == (True, True)


def test_a_plot_on_a_wide_roof_does_not_depend_on_the_tiling(tmp_path):
    points, _ = scan(lambda x, y: (0 * x, np.where(square(x, y, 130), 7, -np.inf)), 0.5, size=400)
    options = {"zones": centres((0, 0)), "radius": 9}
    pd.testing.assert_frame_equal(
        landecho.metrics(write_tiles(tmp_path, points), **options), landecho.metrics(points, **options)
    )


def test_block_edges_leave_no_seam():
    points, _ = scan(SURFACES["town on a hillside"], 2, size=200)
    inside_one = points.assign(x=points["x"] + 128, y=points["y"] + 128)
    across_four, whole = (landecho.ground(each)["classification"] for each in (points, inside_one))
    assert (across_four != whole).mean() < 0.0005


def test_files_order_workers_and_the_given_ground_class_make_no_difference(tmp_path):
    points = scene()
    expected = landecho.ground(points, workers=1).set_index(["x", "y", "z"])["classification"].sort_index()
    other = points.sample(frac=1, random_state=0).assign(classification=3 - points["classification"])
    found = landecho.ground(write_tiles(tmp_path, other), workers=2).round(2).set_index(["x", "y", "z"])
    np.testing.assert_array_equal(found["classification"].sort_index(), expected)


def test_other_classes_and_attributes_are_kept(tmp_path):
    points, truth = scan(SURFACES["town"], 2, size=100)
    points["classification"] = np.where(truth, np.resize([0, 5, 9, 7], len(truth)), np.resize([6, 2], len(truth)))
    path = write(tmp_path / "a.laz", points.assign(intensity=points.index), point_format=1)
    summary = landecho.ground(path, output=tmp_path / "out")
    result = laspy.read(tmp_path / "out/a.laz")
    changes = set(zip(points["classification"], np.asarray(result.classification), strict=True))
    assert changes - {(0, 0), (5, 5)} == {(0, 2), (5, 2), (9, 9), (7, 7), (6, 6), (2, 1)}
    assert summary["ground"] == (result.classification == 2).sum()
    np.testing.assert_array_equal(np.array([result.z, result.intensity]).round(2), [points["z"], points.index])


@pytest.mark.parametrize("rows", [[(0, 0, 0)], [(0, 0, 0), (5, 5, 0)], [(k, k, 0) for k in range(20)]])
def test_a_few_points_or_a_line_do_no_harm(rows):
    assert len(landecho.ground(np.array(rows, float))) == len(rows)


def test_jobs_find_the_ground_themselves_and_say_so(tmp_path):
    raw = write(tmp_path / "raw.laz", scene().assign(classification=0))
    landecho.ground(raw, output=tmp_path / "out")
    options = {"zones": centres((0, 0), (40, 20)), "radius": 12}
    by_itself, by_hand = landecho.metrics(raw, **options), landecho.metrics(tmp_path / "out", **options)
    pd.testing.assert_frame_equal(by_itself, by_hand)
    assert any("ground filter was run" in note for note in by_itself.attrs["notes"])
    with pytest.raises(LandechoError, match="no points of class 8"):
        landecho.metrics(raw, ground_classes=8, **options)


def test_ground_that_comes_last_in_a_file_is_still_the_one_used():
    points = scene()
    sorted_by_class = landecho.metrics(points.sort_values("classification"), cell=16).to_frame()
    pd.testing.assert_frame_equal(sorted_by_class, landecho.metrics(points, cell=16).to_frame())


def test_accuracy_on_the_isprs_sites(data):
    scores = []
    for path in sorted((data / "isprs").glob("*.laz")):
        truth, found = laspy.read(path).classification == 2, landecho.ground(path)["classification"] == 2
        error, chance = (truth != found).mean(), truth.mean() * found.mean() + (1 - truth.mean()) * (1 - found.mean())
        scores.append((error, 1 - error / (1 - chance)))
    error, kappa = np.mean(scores, axis=0)
    assert (len(scores), error <= 0.038, kappa >= 0.87) == (7, True, True)


@pytest.mark.parametrize(("name", "limit"), [("town/tiles", 0.15), ("young-forest/tiles", 0.15), ("chablais", 0.25)])
def test_the_terrain_is_near_the_providers(data, tmp_path, name, limit):
    landecho.ground(data / name, output=tmp_path)
    ours, theirs = (
        landecho.rasterize(each, cell=1, layers="dtm").to_frame()["dtm"] for each in (tmp_path, data / name)
    )
    assert ours.notna().sum() > 0.999 * theirs.notna().sum()
    assert np.sqrt(((ours - theirs) ** 2).mean()) < limit
