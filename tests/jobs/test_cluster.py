import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely
from pictures import NORTH, WEST, read_tif, write_tif
from planted import fields, painted, purity, same_partition
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.cluster import KMeans
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis

import landecho
from landecho.formats.stack import Stack
from landecho.learn.clustering.groups import ward
from landecho.learn.clustering.hierarchies import kohonen_map
from landecho.model.file import read_model

COLOURS = np.array([[20, 30, 25], [40, 110, 50], [150, 60, 70], [90, 120, 170], [200, 190, 120]])
TRUTH = fields((80, 90), 15) % 5
COVER = np.array(["water", "forest", "town", "forest", "town"])


def scene(noise=4.0, seed=0):
    return painted(TRUTH, COLOURS, noise, seed)


def rows_of(image):
    return image.reshape(len(image), -1).T


def points(chosen):
    rows, columns = (each[::9] for each in np.nonzero(chosen))
    return pd.DataFrame(
        {"x": WEST + 10 * columns + 5, "y": NORTH - 10 * rows - 5, "cover": COVER[TRUTH[rows, columns]]}
    )


@pytest.mark.parametrize("start", ["centres", "diagonal"])
def test_kmeans_equals_scikit_learns_from_the_same_start(start):
    pixels = rows_of(image := scene(noise=40))
    centres = pixels[:7] if start == "centres" else pixels.mean(0) + np.linspace(-1, 1, 7)[:, None] * pixels.std(0)
    ours = landecho.cluster(
        image, movement=0, **({"centres": centres} if start == "centres" else {"start": start, "clusters": 7})
    )
    theirs = KMeans(7, init=centres, tol=0).fit(pixels)
    order = np.arange(7) if start == "centres" else np.argsort(theirs.cluster_centers_.sum(axis=1))
    np.testing.assert_allclose(ours.summary["centres"], theirs.cluster_centers_[order])
    assert np.array_equal(order[ours["cluster"].ravel() - 1], theirs.labels_)
    assert (ours.summary["iterations"], ours.summary["stopped"]) == (theirs.n_iter_, "changed")


@pytest.mark.parametrize(("rule", "value"), [("iterations", 3), ("changed", 0.05), ("movement", 2.0)])
def test_it_says_which_rule_stopped_it(rule, value):
    whole, early = (landecho.cluster(scene(40), start="diagonal", **options).summary for options in ({}, {rule: value}))
    assert early["stopped"] == rule
    assert early["iterations"] < whole["iterations"]


def test_a_run_goes_on_from_its_saved_centres(tmp_path):
    image, table = scene(40), tmp_path / "clusters.csv"
    first = landecho.cluster(image, centres=rows_of(image)[:6], iterations=2, statistics=table)
    np.savetxt(tmp_path / "bare.txt", first.summary["centres"])
    whole = landecho.cluster(image, centres=rows_of(image)[:6])
    for saved in (table, first, tmp_path / "bare.txt"):
        assert np.array_equal(landecho.cluster(image, centres=saved), whole)


@pytest.mark.parametrize("clusters", [1, 2, 12, 30])
@pytest.mark.parametrize("limits", [{}, {"max_sd": 8, "min_distance": 20}])
def test_isodata_finds_the_planted_count_from_too_few_and_too_many(clusters, limits):
    result = landecho.cluster(scene(), method="isodata", clusters=clusters, start="diagonal", **limits)
    assert same_partition(result["cluster"], TRUTH)


@pytest.mark.parametrize(("options", "count"), [({"max_clusters": 3}, 3), ({"min_clusters": 8, "clusters": 2}, 8)])
def test_isodata_keeps_the_count_in_its_range(options, count):
    assert landecho.cluster(scene(), method="isodata", **options).summary["clusters"] == count


def test_isodata_dissolves_small_clusters():
    (image := scene())[:, :3, :3] += 400
    assert [
        landecho.cluster(image, method="isodata", min_share=share).summary["clusters"] > 5 for share in (0, 0.01)
    ] == [True, False]


@pytest.mark.parametrize("method", ["kmeans", "peaks", "rgb", "amoeba", "agglomerative", "divisive", "som"])
def test_every_method_recovers_the_planted_clusters_from_dark_to_bright(method):
    (image := scene())[1, 10:20] = np.nan
    result = landecho.cluster(image, method=method, clusters=None if method == "peaks" else 5)
    assert np.array_equal(result, np.where(np.isnan(image[1]), 0, TRUTH + 1))
    assert np.allclose(result.summary["centres"], COLOURS, atol=0.5)


@pytest.mark.parametrize("method", ["kmeans", "isodata", "peaks", "rgb", "amoeba", "agglomerative", "divisive", "som"])
@pytest.mark.parametrize("values", [1, 2])
def test_fewer_values_than_clusters(method, values):
    image = np.array(TRUTH % values * 50 + 7, "u1")
    assert np.array_equal(landecho.cluster(image, method=method), TRUTH % values + 1)


def test_peaks_part_at_the_valley_and_not_halfway():
    random = np.random.default_rng(0)
    values = np.append(random.normal(0, 1, 5000), random.normal(30, 8, 15_000))
    labels = landecho.cluster(values.reshape(100, -1), method="peaks")["cluster"].ravel()
    assert labels.max() == 2
    assert 2 < values[labels == 1].max() < 10


def test_peaks_find_a_shoulder_that_no_valley_parts_from_its_peak():
    # Two bells with 70 and 30 % of the pixels have a valley only from 2.7 SD apart.
    truth = np.arange(90_000).reshape(300, 300) % 10 < 3
    labels = landecho.cluster(np.random.default_rng(0).normal(2.6 * truth), method="peaks")["cluster"]
    assert labels.max() == 2
    assert purity(labels, truth.astype(int)) > 0.85


@pytest.mark.parametrize("spreads", [[6], [5, 3, 2]])
def test_peaks_find_one_bell_of_whole_numbers_to_be_one(spreads):
    image = np.random.default_rng(0).normal(100, np.reshape(spreads, (-1, 1, 1)), (len(spreads), 250, 250))
    assert landecho.cluster(image.astype("u1"), method="peaks").summary["clusters"] == 1


def test_wards_method_equals_scipys():
    pixels = np.random.default_rng(0).normal(size=(60, 3))
    assert same_partition(ward(pixels, np.ones(60), 6), fcluster(linkage(pixels, "ward"), 6, "maxclust"))


def test_the_self_organising_map_keeps_neighbours_together():
    nodes = kohonen_map(np.random.default_rng(0).random((2, 4000)) * [[2], [1]], 6).reshape(6, 6, 2)
    assert (
        abs(np.sign(np.diff(nodes[:, :, 0], axis=0)).mean())
        == abs(np.sign(np.diff(nodes[:, :, 1], axis=1)).mean())
        == 1
    )


@pytest.mark.parametrize("connectivity", [4, 8])
def test_amoeba_mends_noisy_pixels_within_its_variance_limit(monkeypatch, connectivity):
    options = {"centres": COLOURS, "connectivity": connectivity, "method": "amoeba"}
    plain, spatial = landecho.cluster(scene(28), centres=COLOURS), landecho.cluster(scene(28), **options)
    assert 1 - purity(spatial["cluster"], TRUTH) < (1 - purity(plain["cluster"], TRUTH)) / 3
    assert np.array_equal(landecho.cluster(scene(28), max_sd=1, **options), plain)
    monkeypatch.setattr(Stack, "windows", lambda stack, _=0: stack.lattice(16, 23))
    assert np.array_equal(landecho.cluster(scene(28), **options), spatial)


def test_a_sample_gives_the_same_map_in_any_windows_and_statistics_cover_all_pixels(monkeypatch):
    whole = landecho.cluster(image := scene(30), max_samples=500, seed=3)
    monkeypatch.setattr(Stack, "windows", lambda stack, _=0: stack.lattice(16, 23))
    assert np.array_equal(landecho.cluster(image, max_samples=500, seed=3, workers=1), whole)
    assert not np.array_equal(landecho.cluster(image, max_samples=500, seed=4), whole)
    for row in whole.summary["statistics"]:
        own = image[1, whole["cluster"] == row["cluster"]]
        assert (row["pixels"], row["band_2_mean"], row["band_2_sd"]) == pytest.approx((len(own), own.mean(), own.std()))


def test_standardizing_lets_a_narrow_band_count():
    image = np.stack([np.random.default_rng(0).normal(0, 1000, TRUTH.shape), TRUTH % 2])
    assert "--standardize" in landecho.cluster(image, clusters=2).summary["notes"][0]
    assert same_partition(landecho.cluster(image, clusters=2, standardize=True)["cluster"], TRUTH % 2)


def test_samples_name_the_clusters_and_mixed_ones_are_reported(tmp_path):
    path, samples = write_tif(tmp_path / "scene.tif", scene()), points(TRUTH > 0)
    samples.loc[samples.index[samples["cover"] == "forest"][::3], "cover"] = "park"
    options = {"statistics": tmp_path / "clusters.csv", "figure": tmp_path / "clusters.png"}
    named = landecho.cluster(path, clusters=5, samples=samples, label="cover", **options)
    assert np.array_equal(
        np.vectorize(named.classes.get)(named["cover"]), np.where(TRUTH, COVER[TRUTH], "unclassified")
    )
    assert (named.summary["mixed"], named.summary["unnamed"]) == ([2, 4], [1])
    assert "No cluster is mostly park" in named.summary["findings"][-1]
    recoded = landecho.recode(landecho.cluster(path, clusters=5), table=options["statistics"])
    assert same_partition(recoded["cluster"], named["cover"])
    assert options["figure"].read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"standardize": True, "band": "3,1"},
        {"hybrid": "patches"},
        {"samples": points(TRUTH > 0), "label": "cover"},
        {"samples": points(TRUTH > 0), "label": "cover", "hybrid": "patches"},
    ],
)
def test_a_saved_model_maps_another_scene_in_the_same_way(tmp_path, options):
    first, second = (write_tif(tmp_path / f"{seed}.tif", scene(seed=seed)) for seed in (0, 1))
    landecho.cluster(first, clusters=5, save_model=tmp_path / "a.landecho", output=tmp_path / "map.tif", **options)
    assert np.array_equal(landecho.predict(tmp_path / "a.landecho", second).values, read_tif(tmp_path / "map.tif"))


def test_a_named_cluster_is_as_sure_as_it_is_pure(tmp_path):
    path, samples = write_tif(tmp_path / "scene.tif", scene()), points(TRUTH >= 0)
    samples.loc[(water := samples.index[samples["cover"] == "water"])[::4], "cover"] = "town"
    landecho.cluster(path, clusters=5, samples=samples, label="cover", save_model=tmp_path / "a.landecho")
    options = {"method": "kmeans", "parameters": "clusters=5", "balance": False}
    trained = landecho.train(path, samples=samples, label="cover", **options)
    for model in (read_model(tmp_path / "a.landecho"), trained):
        sureness = model.classifier.decide(COLOURS.T.astype(float)).confidence
        assert sureness == pytest.approx([1 - len(water[::4]) / len(water), 1, 1, 1, 1])


def test_a_black_border_is_noted_unless_it_is_nodata():
    image = scene()
    image[:, :10, :10] = 0
    assert "--nodata 0" in landecho.cluster(image, clusters=5).summary["notes"][0]
    assert not landecho.cluster(image, clusters=5, nodata=0).summary["notes"]


def test_patches_keep_fields_that_several_clusters_share_and_drop_the_borders():
    image = np.full((2, 60, 61), 20.0)
    image[:, :, 30], image[:, :, 31:] = 60, 100
    result = landecho.cluster(image + np.random.default_rng(0).normal(0, 2, image.shape), clusters=7, hybrid="patches")
    assert result.summary["clusters"] == 6
    assert np.abs(np.array(result.summary["centres"]) - 60).min() > 30


def narrow_beside_wide():
    """The nearest centre cuts the tails off the wide class, and maximum likelihood does not."""
    truth, random = fields((120, 120), 8) % 2, np.random.default_rng(0)
    image = np.where(truth, random.normal(50, 15, (2, 120, 120)), random.normal(20, 2, (2, 120, 120)))
    best = QuadraticDiscriminantAnalysis().fit(rows_of(image), truth.ravel()).score(rows_of(image), truth.ravel())
    return truth, image, best


@pytest.mark.parametrize("hybrid", ["patches", "areas"])
def test_hybrids_beat_the_nearest_centre_and_near_a_supervised_map(tmp_path, hybrid):
    truth, image, best = narrow_beside_wide()
    path = write_tif(tmp_path / "scene.tif", image)
    strips = [shapely.box(WEST, NORTH - top - 200, WEST + 1200, NORTH - top) for top in (200, 800)]
    areas = geopandas.GeoSeries(strips, crs="EPSG:25832") if hybrid == "areas" else None
    plain, ours = landecho.cluster(path, clusters=2), landecho.cluster(path, clusters=2, hybrid=hybrid, areas=areas)
    assert ours.summary["clusters"] == 2
    assert best - purity(ours["cluster"], truth) < 0.7 * (best - purity(plain["cluster"], truth))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "kmean"}, "Did you mean 'kmeans'"),
        ({"clusters": 999}, "from 1 to 250"),
        ({"centres": [[1, 2]]}, "with 3 numbers"),
        ({"centres": COLOURS, "clusters": 4}, "Leave out"),
        ({"hybrid": "areas"}, "goes with --areas"),
        ({"label": "cover"}, "--samples"),
        ({"method": "peaks", "save_model": "a.landecho"}, "cannot be saved"),
        ({"statistics": "a.csv", "output": "a.png"}, "cannot hold this result"),
    ],
)
def test_bad_options_are_named_and_leave_nothing(tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(landecho.LandechoError, match=message):
        landecho.cluster(scene(), **options)
    assert not list(tmp_path.iterdir())
