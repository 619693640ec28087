"""Texture, cleaning and clusterings as options of the jobs that learn."""

import numpy as np
import pandas as pd
import pytest
from pictures import NORTH, WEST, read_tif, write_tif
from planted import fields, painted
from scipy import ndimage

import landecho

TRUTH = fields((120, 120), 8, seed=1) % 2
QUICK = {"label": "cover", "method": "likelihood", "quiet": True}


def grainy(seed=0):
    """Two covers with one mean and spread, and grains of two sizes."""
    fine = np.random.default_rng(seed).normal(size=TRUTH.shape)
    coarse = ndimage.gaussian_filter(fine, 1.5)
    return np.where(TRUTH, fine, coarse / coarse.std()).astype("f4")


def points(truth=TRUTH, step=7):
    rows, columns = np.mgrid[3 : len(truth) : step, 3 : len(truth) : step].reshape(2, -1)
    place = {"x": WEST + 10 * columns + 5, "y": NORTH - 10 * rows - 5}
    return pd.DataFrame(place | {"cover": truth[rows, columns] + 1}), (rows, columns)


def test_a_model_makes_its_texture_as_the_texture_command_does_with_its_own_range(tmp_path):
    first, second = (write_tif(tmp_path / f"{k}.tif", grainy(k) * (1 + k / 20), names=["pan"]) for k in (0, 1))
    options = QUICK | {"samples": points()[0]}
    landecho.train(first, texture="9,5", measures="contrast", output=tmp_path / "a.landecho", **options)
    limits = landecho.texture(first).summary["ranges"]["pan"]

    def by_hand(path):
        bands = [landecho.texture(path, window=size, measures="contrast", range=limits).values for size in (5, 9)]
        return write_tif(path.with_suffix(".tiff"), np.concatenate([read_tif(path), *bands]))

    mapped = np.asarray(landecho.predict(tmp_path / "a.landecho", second))
    assert np.array_equal(mapped, landecho.predict(landecho.train(by_hand(first), **options), by_hand(second)))
    assert (mapped == TRUTH + 1).mean() > 0.9
    with pytest.raises(landecho.LandechoError, match="Resample"):
        landecho.predict(tmp_path / "a.landecho", write_tif(tmp_path / "fine.tif", grainy(), pixel=2, names=["pan"]))


def test_compare_sets_pan_and_texture_against_the_coarser_bands(tmp_path):
    pan = write_tif(tmp_path / "pan.tif", grainy(), names=["pan"])
    colours = write_tif(tmp_path / "colours.tif", painted(TRUTH[::2, ::2], [[0, 0], [1, 1]], 1), pixel=20)
    summary = landecho.compare([pan, colours], samples=points()[0], texture=5, **QUICK)
    scores = {title: each["likelihood"]["overall_accuracy"] for title, each in summary["sets"].items()}
    assert scores["pan"] < 0.62 < scores["other bands"] < 0.85 < scores["pan + best texture"]
    counts = {title: len(names) for title, names in summary["set_features"].items()}
    assert counts.pop("pan + best texture") < 6
    assert counts == {"all": 12, "other bands": 2, "pan + texture": 10, "pan": 1}


def test_clusterings_are_scored_beside_the_classifiers_and_do_not_see_the_labels(tmp_path):
    """One faint band parts the classes, and four strong ones that agree do not."""
    random = np.random.default_rng(0)
    shade = 10 * (random.random(TRUTH.shape) < 0.5) + random.normal(0, 0.1, (4, *TRUTH.shape))
    path = write_tif(tmp_path / "a.tif", [*shade, TRUTH + random.normal(0, 0.1, TRUTH.shape)])
    options = QUICK | {"samples": points()[0], "method": "kmeans,isodata,mahalanobis,likelihood,svm"}
    assert min(row["overall_accuracy"] for row in landecho.compare(path, **options)["methods"].values()) > 0.97
    few = landecho.compare(path, parameters="clusters=2", **options | {"method": "kmeans,likelihood"})["methods"]
    assert few["kmeans"]["overall_accuracy"] < 0.65 < 0.97 < few["likelihood"]["overall_accuracy"]


@pytest.mark.parametrize("cleaning", [{"majority": 5}, {"sieve": 30}, {"majority": 3, "sieve": 30}])
def test_the_accuracy_of_a_cleaned_map_is_that_of_the_map_delivered(tmp_path, cleaning):
    path, (samples, places) = write_tif(tmp_path / "a.tif", painted(TRUTH, [[0], [2]], 1)), points(step=4)
    raw, cleaned = (landecho.landcover(path, samples=samples, **QUICK, **each) for each in ({}, cleaning))
    expected = landecho.majority(raw.map, window=cleaning["majority"]) if "majority" in cleaning else raw.map
    assert np.array_equal(cleaned.map, landecho.sieve(expected, size=30) if "sieve" in cleaning else expected)
    assert cleaned.summary["accuracy_before_cleaning"] == raw.summary["overall_accuracy"] < 0.88
    right = (np.asarray(cleaned.map) == TRUTH + 1)[places].mean()
    assert cleaned.summary["overall_accuracy"] == pytest.approx(right, abs=0.01)
    assert right > 0.94


def test_cleaning_cannot_bring_back_what_a_fold_has_not_seen(tmp_path):
    noise = np.random.default_rng(0).normal(size=(2, *TRUTH.shape))
    labels = fields(TRUTH.shape, 60)
    samples = points(labels % 2, step=3)[0].assign(field=points(labels, step=3)[0]["cover"])
    options = QUICK | {"samples": samples, "group": "field", "method": "knn", "majority": 7}
    assert abs(landecho.landcover(write_tif(tmp_path / "a.tif", noise), **options).summary["kappa"]) < 0.15


@pytest.mark.parametrize(
    ("options", "message"),
    [({"texture": 8}, "--texture must be odd"), ({"measures": "asm"}, "Add --texture")],
)
def test_bad_texture_options_are_named(tmp_path, options, message):
    with pytest.raises(landecho.LandechoError, match=message):
        landecho.train(write_tif(tmp_path / "a.tif", grainy()), samples=points()[0], **QUICK, **options)
    with pytest.raises(landecho.LandechoError, match="no use for a table"):
        landecho.train(points()[0], texture=5, **QUICK)


def test_texture_tells_brick_grass_and_gravel_of_one_histogram_apart(data, tmp_path):
    photos = [read_tif(data / "textures" / f"{name}.tif")[0] for name in ("brick", "grass", "gravel")]
    ties = np.random.default_rng(0).random(512 * 512)
    ranks = [(photo.ravel() + ties).argsort().argsort().reshape(512, 512) for photo in photos]
    mosaic = write_tif(tmp_path / "mosaic.tif", (np.hstack(ranks) // 1024).astype("u1"))
    truth = np.tile(np.repeat(np.uint8([1, 2, 3]), 512), (512, 1))
    # No window of a training pixel, above row 224, shares a pixel with one below row 288.
    samples = write_tif(tmp_path / "samples.tif", truth * (np.arange(512) < 224)[:, None])

    def accuracy(texture):
        model = landecho.train(mosaic, samples=samples, texture=texture, method="svm", max_samples=3000)
        return (np.asarray(landecho.predict(model, mosaic)) == truth)[288:].mean()

    assert accuracy(None) < 0.4
    assert accuracy("15,45") >= 0.95


def test_texture_adds_to_a_real_panchromatic_image(data):
    images = sorted((data / "pan-paris").glob("*_Paris_*.tif"), reverse=True)
    samples = data / "pan-paris" / "labels_img197.tif"
    sets = landecho.compare(images, samples=samples, texture="15,45", method="svm", max_samples=3000)["sets"]
    assert sets["PAN + texture"]["svm"]["kappa"] > sets["PAN"]["svm"]["kappa"] + 0.1
