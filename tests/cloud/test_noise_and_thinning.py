import laspy
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import SOUTH, WEST, scene, wall, write, write_tiles
from scipy.spatial import KDTree

import landecho
from landecho import LandechoError
from landecho.cloud import noise as isolated
from landecho.cloud.coverage import local_spacing
from landecho.geo.lattice import TICKS
from landecho.simulate.flight import Flight, fly
from landecho.simulate.forest import grow_forest


@pytest.mark.parametrize("density", [0.3, 3, 20])
def test_birds_and_pits_are_found_and_the_forest_is_spared(density):
    forest = grow_forest(130, seed=2)
    points = fly(forest, Flight(density=density))[["x", "y", "z", "classification"]]
    x, y = np.random.default_rng(0).uniform(5, 125, (2, 20))
    offsets = np.concatenate([np.linspace(60, 800, 10), -np.linspace(10, 100, 10)])
    noise = pd.DataFrame({"x": x, "y": y, "z": forest.elevation(x, y) + offsets, "classification": 1})
    found = landecho.denoise(pd.concat([points, noise]))["classification"].to_numpy()
    assert found[-20:].tolist() == [18] * 10 + [7] * 10
    assert (found[:-20] != points["classification"]).mean() < 0.001


def plain_noise_code(points, point, radius):
    flat, up = np.hypot(*(points - point)[:, :2].T), points[:, 2] - point[2]
    column, ring = flat <= max(radius, 5 * TICKS), min(3 * radius, 16 * TICKS)
    near, low = (np.hypot(flat, up) <= radius).sum(), (column & (up <= max(radius / 4, TICKS))).sum()
    peers = ((ring / 3 < flat) & (flat <= ring) & (4 * np.abs(up) < flat)).sum()
    below, above = (min((column & side).sum(), 1000) for side in (up < 0, up > 0))
    if min(near, low) > 3 or 4 <= peers <= 40 or (near > 3 and below + above < 30):
        return 0
    return 18 if below >= above else 7


@pytest.mark.parametrize(("width", "depth"), [(12, 120), (16, 3000), (60, 150)])
def test_the_shortcuts_give_the_noise_of_a_plain_search(width, depth):
    random = np.random.default_rng(width)
    points = random.uniform(0, width, (3000, 3))
    points[:, 2] = depth * random.random(3000) ** 12 * random.choice([-1, 1], 3000)
    points[:600, :2] = 5 + points[:600, :2] / width / 2  # a tall, crowded column
    x, y, z = (points * TICKS).astype(np.int32).T.copy()
    points, radii = np.column_stack([x, y, z]).astype(float), np.minimum(10 * local_spacing(x, y), 16) * TICKS
    expected = [plain_noise_code(points, points[k], radii[k]) for k in range(2500)]
    assert set(expected) == {0, 7, 18}
    assert isolated.find_noise(x, y, z, 2500).tolist() == expected


def test_ghost_points_before_a_wall_are_found():
    points = wall(0.005).sample(frac=1, random_state=0)  # tall, crowded columns, in no helpful order
    ghosts = points.sample(15, random_state=0).assign(y=lambda frame: frame["y"] - np.linspace(0.6, 3, 15))
    found = landecho.denoise(pd.concat([points, ghosts]))["classification"].to_numpy()
    assert np.isin(found, (7, 18)).tolist() == [False] * len(points) + [True] * 15


def test_sparse_ground_beside_and_under_dense_points_is_spared():
    random = np.random.default_rng(0)
    canopy = np.column_stack([random.uniform(0, 50, (50_000, 2)), random.uniform(15, 17, 50_000)])
    ground = np.column_stack([np.indices((18, 18)).reshape(2, -1).T * 2.8 + 1, np.zeros(324)])
    found = landecho.denoise(np.vstack([canopy, ground]))["classification"]
    assert (found[50_000:] == 0).all()


def test_neighbours_in_other_files_and_blocks_count(tmp_path):
    points = scene(density=1)
    moved = points.assign(x=points["x"] + 128, y=points["y"] + 128)
    summary = landecho.denoise(write_tiles(tmp_path / "in", points, size=20), output=tmp_path / "out")
    expected = landecho.denoise(moved)["classification"]
    assert (summary["low_noise"], summary["high_noise"]) == ((expected == 7).sum(), (expected == 18).sum())
    np.testing.assert_array_equal(landecho.denoise(points)["classification"], expected)


def test_a_point_800_m_up_does_not_change_a_map(data, tmp_path):
    for path in (data / "three-channel").glob("*.laz"):
        las = laspy.read(path)
        las[np.asarray(las.z) < 500].write(tmp_path / path.name)
    for job, options in [
        (landecho.metrics, {"cell": 16}),
        (landecho.rasterize, {"cell": 1, "layers": "dtm,chm"}),
        (landecho.rasterize, {"cell": 1, "layers": "dsm", "denoise": True}),
    ]:
        pd.testing.assert_frame_equal(
            job(data / "three-channel", **options).to_frame(), job(tmp_path, **options).to_frame()
        )


def test_inventory_denoises_by_default_and_its_model_remembers(simulated, tmp_path):
    plots = pd.read_csv(simulated / "plots.csv")
    ground = landecho.metrics(simulated / "tiles", zones=plots[:1], radius=2, custom={"z": lambda zone: zone.z.min()})[
        "z"
    ]
    bird = write(tmp_path / "bird.laz", plots[:1][["x", "y"]].assign(z=ground + 90), offsets=[600_000, 6_700_000, 0])
    options = {"plots": plots, "radius": 9.03, "target": "height", "group": "stand_id"}
    result = landecho.inventory([simulated / "tiles", bird], **options)
    assert (
        result.plots["hmax"][0]
        < 50
        < landecho.inventory([simulated / "tiles", bird], denoise=False, **options).plots["hmax"][0]
    )
    assert result.model.recipe.denoise


def assert_even(points, kept, spacing, axes):
    tree = KDTree(kept[axes])
    assert len(kept) == 1 or tree.query(kept[axes], 2)[0][:, 1].min() >= spacing - 1e-7
    assert tree.query(points[axes])[0].max() < spacing + 1e-7


@given(st.lists(st.tuples(*[st.integers(-15, 15)] * 3), min_size=1, max_size=300), st.sampled_from([2, 3]))
def test_thinning_is_even_for_ties_and_repeats_around_a_block_corner(rows, dimensions):
    points = pd.DataFrame(np.array(rows) / 10 + [WEST, SOUTH, 0], columns=list("xyz"))
    kept = landecho.thin(points, spacing=0.5, dimensions=dimensions)
    assert_even(points, kept, 0.5, list("xyz")[:dimensions])
    reverse = landecho.thin(points[::-1], spacing=0.5, dimensions=dimensions)
    assert set(kept.itertuples(index=False)) == set(reverse.itertuples(index=False))


@pytest.mark.parametrize("spacing", [0.7, 3, 25])
def test_thinning_across_tiles_keeps_order_and_attributes(tmp_path, spacing):
    points = scene().assign(gps_time=lambda frame: frame.index)
    summary = landecho.thin(write_tiles(tmp_path / "in", points), spacing=spacing, output=tmp_path / "out")
    times = [np.asarray(laspy.read(path).gps_time) for path in (tmp_path / "out").iterdir()]
    assert all((np.diff(each) > 0).all() for each in times)
    kept = points.loc[np.sort(np.concatenate(times))]
    assert summary["kept"] == len(kept)
    assert_even(points, kept, spacing, list("xyz"))
    pd.testing.assert_frame_equal(kept, landecho.thin(points, spacing=spacing), check_index_type=False)


def test_a_wall_is_thinned_in_space_and_noise_is_dropped():
    points = wall(step=0.01).assign(classification=lambda frame: np.where(frame.index % 10, 0, 7))
    kept = landecho.thin(points, spacing=0.05)
    assert 0.55 < len(kept) * 0.05**2 / (6 * 3) < 1.05
    assert (kept["classification"] == 0).all()


@pytest.mark.parametrize("options", [{"spacing": 0}, {"spacing": 99}, {"spacing": 1, "dimensions": 1}])
def test_impossible_thinning_is_refused(options):
    with pytest.raises(LandechoError, match="must be"):
        landecho.thin(scene(), **options)
