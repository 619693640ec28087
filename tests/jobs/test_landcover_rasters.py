import json
import subprocess
import sys
import zipfile
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import pytest
import rasterio
from classes import COVERS, box, chequer, notes
from pictures import NORTH, WEST, read_tif, write_tif
from scipy.ndimage import gaussian_filter

import landecho
from landecho.errors import LandechoError
from landecho.formats.stack import Stack

IMAGE, TRUTH, SAMPLES = chequer()
BANDS = ("red", "nir", "swir")


@pytest.fixture
def scene(tmp_path):
    return write_tif(tmp_path / "scene.tif", IMAGE, names=BANDS)


def mapped(source, samples=SAMPLES, **options):
    return landecho.landcover(source, samples=samples, **{"label": "cover", "method": "likelihood"} | options)


def with_sample(cover, *shapes):
    added = geopandas.GeoDataFrame({"cover": cover}, index=range(len(shapes)), geometry=list(shapes), crs=SAMPLES.crs)
    return pd.concat([SAMPLES[~SAMPLES.intersects(added.union_all())], added], ignore_index=True)


def test_the_map_is_the_truth_and_its_files_agree(scene, tmp_path):
    result = mapped(scene, SAMPLES.to_crs(4326), output=tmp_path / "out")
    np.testing.assert_array_equal(read_tif(tmp_path / "out/map.tif")[0], TRUTH + 1)
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert (summary["n"], summary["overall_accuracy"], summary["classes"]) == (36 * 36, 1, list(COVERS))
    assert summary["area"] == pytest.approx(dict.fromkeys(COVERS, 12 * 1.44))
    assert "area_ci95" not in summary
    assert (result.held_out.groupby("row")["fold"].nunique() == 1).all()
    with rasterio.open(tmp_path / "out/map.tif") as file:
        assert (file.nodata, file.crs.to_epsg()) == (0, 25832)
        assert len({file.colormap(1)[code] for code in (1, 2, 3)}) == 3
    np.testing.assert_array_equal(landecho.predict(tmp_path / "out/model.landecho", scene).values[0], TRUTH + 1)


def test_the_output_folder_stands_for_its_model_and_its_map(scene, tmp_path):
    mapped(scene, output=(folder := tmp_path / "out"))
    np.testing.assert_array_equal(landecho.predict(folder, scene).values[0], TRUTH + 1)
    assert landecho.sample([folder], n=9)["mapped"].value_counts().to_dict() == dict.fromkeys(COVERS, 3)
    assert landecho.assess(folder, reference=SAMPLES, label="cover")["overall_accuracy"] == 1


def test_windows_and_workers_do_not_matter(tmp_path, monkeypatch):
    image, _, samples = chequer(gap=1.5)
    path = write_tif(tmp_path / "scene.tif", image)
    options = {"method": "random-forest", "parameters": "trees=10", "max_samples": 500, "folds": 2}
    whole = mapped(path, samples, workers=1, **options)
    monkeypatch.setattr(Stack, "windows", lambda stack, _=0: stack.lattice(17, 29))
    parts = mapped(path, samples, workers=3, **options)
    np.testing.assert_array_equal(whole.map.values, parts.map.values)
    assert whole.summary == parts.summary


def test_points_and_a_label_raster_serve_as_samples(scene, tmp_path):
    points = pd.DataFrame({"x": SAMPLES.centroid.x + 5, "y": SAMPLES.centroid.y + 5, "cover": SAMPLES["cover"]})
    assert mapped(scene, points).summary["n"] == 36
    assert mapped(scene, points, radius=11).summary["n"] == 36 * 5
    is_inner = np.tile(np.pad(np.ones((4, 4), int), 4), (6, 6))
    labels = write_tif(tmp_path / "labels.tif", (np.array([7, 20, 300])[TRUTH] * is_inner).astype("u2"))
    result = mapped(scene, labels, label=None)
    np.testing.assert_array_equal(result.map.values[0], np.array([7, 20, 300])[TRUTH])
    assert "patch" in result.summary["validation"]


def test_bands_on_different_grids_and_adjoining_photographs(tmp_path):
    fine = write_tif(tmp_path / "fine.tif", IMAGE[0])
    coarse = write_tif(tmp_path / "coarse.tif", IMAGE[1:, ::2, ::2], pixel=20)
    assert (mapped([fine, coarse]).map.values[0] == TRUTH + 1).mean() > 0.97
    halves = [write_tif(tmp_path / f"{k}.tif", IMAGE[:, :, k : k + 36], west=WEST + 10 * k) for k in (0, 36)]
    np.testing.assert_array_equal(mapped(halves).map.values[0], TRUTH + 1)


def test_neither_image_nor_samples_has_a_crs(tmp_path):
    result = mapped(write_tif(tmp_path / "scene.tif", IMAGE, crs=None), SAMPLES.set_crs(None, allow_override=True))
    np.testing.assert_array_equal(result.map.values[0], TRUTH + 1)


@pytest.mark.parametrize("method", ["likelihood", "random-forest"])
def test_random_labels_by_polygon_score_at_chance(tmp_path, method):
    random = np.random.default_rng(0)
    smooth = gaussian_filter(random.normal(size=(6, 144, 144)), (0, 3, 3)).astype("f4")
    samples = chequer(12)[2].assign(cover=random.permutation(np.arange(144) % 3 + 1))
    options = {"parameters": "trees=15"} if method == "random-forest" else {}
    summary = mapped(write_tif(tmp_path / "scene.tif", smooth), samples, method=method, **options).summary
    assert summary["overall_accuracy"] == pytest.approx(1 / 3, abs=0.08)  # about three standard errors


@pytest.mark.parametrize("unit", ["pixel", "object"])
def test_blocks_take_whole_polygons(scene, unit):
    """The polygons are 60 m wide, and lie in two by two blocks of 400 m, whose edges run through some."""
    small, large = (mapped(scene, unit=unit, blocks=side).held_out for side in (25, 400))
    assert (small.groupby("row")["fold"].nunique() == 1).all()
    assert (large.groupby("row")["fold"].nunique() == 1).all()
    assert large["fold"].nunique() <= 4


def test_five_pixels_in_nine_bands_with_a_constant_and_a_repeated_one(tmp_path):
    image = chequer(bands=9)[0]
    image[5, 0, :5] += 30
    names = [*"abcdefghi", "flat", "again"]
    path = write_tif(tmp_path / "scene.tif", np.concatenate([image, 0 * image[:1], image[:1]]), names=names)
    result = mapped(path, with_sample("rock", box(0, 0, 1, 5)))
    assert all(word in notes(result.summary) for word in ("shrunk: rock", "flat", "again (as a)"))
    assert np.argwhere(result.map.values[0] == result.summary["codes"]["rock"]).tolist() == [[0, k] for k in range(5)]


def test_a_class_in_one_polygon_is_mapped_and_not_scored(tmp_path):
    image = IMAGE.copy()
    image[:, :12, :12] -= 30
    summary = mapped(
        write_tif(tmp_path / "a.tif", image), with_sample("rock", box(2, 2, 8)), output=tmp_path / "out"
    ).summary
    assert (summary["unvalidated"], summary["producers_accuracy"]["rock"]) == (["rock"], None)
    assert (summary["area"]["rock"], summary["overall_accuracy"]) == (pytest.approx(1.44), 1)
    assert "could not be validated" in (tmp_path / "out/report.html").read_text()


@pytest.mark.parametrize(
    ("fill", "stated"), [(np.nan, None), (-3.4e38, -3.4e38), (-3.4028235e38, None), (-9999, -9999)]
)
def test_samples_on_nodata_are_counted_and_a_lost_class_is_named(tmp_path, fill, stated):
    image = IMAGE.copy()
    image[1, :12, :18] = fill
    result = mapped(write_tif(tmp_path / "scene.tif", image, nodata=stated), with_sample("rock", box(3, 3, 6)))
    assert result.summary["n"] == 36 * 36 - 54
    assert "54" in notes(result.summary) and "rock" in notes(result.summary)
    np.testing.assert_array_equal(result.map.values[0] == 0, np.pad(np.ones((12, 18)), [(0, 60), (0, 54)]))


def test_bands_are_found_by_name_and_missing_ones_are_named(scene, tmp_path):
    model = mapped(scene).model
    reordered = write_tif(tmp_path / "reordered.tif", IMAGE[::-1], names=BANDS[::-1])
    np.testing.assert_array_equal(landecho.predict(model, reordered).values[0], TRUTH + 1)
    with pytest.raises(LandechoError, match="swir"):
        landecho.predict(model, write_tif(tmp_path / "other.tif", IMAGE, names=("red", "nir", "blue")))
    with pytest.raises(LandechoError, match="swir"):
        landecho.predict(model, write_tif(tmp_path / "fewer.tif", IMAGE[:2]))


def test_an_image_on_another_scale_is_called_so(scene, tmp_path):
    model, brighter = mapped(scene).model, write_tif(tmp_path / "brighter.tif", IMAGE * 257, names=BANDS)
    assert "another scale" in notes(landecho.predict(model, brighter, output=tmp_path / "a.tif"))
    assert "another scale" not in notes(landecho.predict(model, scene, output=tmp_path / "b.tif"))


def test_probabilities_are_bands_that_add_up(scene):
    shares = landecho.predict(mapped(scene).model, scene, probabilities=True).values
    np.testing.assert_allclose(shares.sum(axis=0), 1, atol=0.02)
    np.testing.assert_array_equal(shares.argmax(axis=0), TRUTH)


def test_objects_tell_classes_that_are_too_noisy_for_pixels(tmp_path):
    image, truth, samples = chequer(side=24, gap=2)
    path = write_tif(tmp_path / "scene.tif", image)
    result = mapped(path, samples, unit="object", method="logistic")
    assert (mapped(path, samples).map.values[0] == truth + 1).mean() < 0.88
    assert (result.map.values[0] == truth + 1).mean() > 0.95
    assert result.objects.area.sum() == pytest.approx(100 * truth.size)
    np.testing.assert_array_equal(landecho.predict(result.model, path).values, result.map.values)
    objects = landecho.predict(result.model, path, probabilities=True, output=tmp_path / "objects.gpkg")
    assert (
        len(geopandas.read_file(tmp_path / "objects.gpkg", layer="objects").filter(like="probability").T)
        == 3
        < objects["objects"]
    )


def test_the_users_zones_keep_their_rows(scene):
    zones = geopandas.GeoDataFrame({"parcel": range(37)}, geometry=[*SAMPLES.buffer(20), box(900, 900, 5)])
    result = mapped(scene, SAMPLES[:24], zones=zones, method="logistic", use="*_mean")
    assert result.objects["cover_predicted"][:36].tolist() == SAMPLES["cover"].tolist()
    assert pd.isna(result.objects["cover_predicted"][36])
    assert result.summary["n"] == 24
    assert landecho.predict(result.model, scene, zones=zones).equals(result.objects)
    with pytest.raises(LandechoError, match="--zones"):
        landecho.predict(result.model, scene)


def test_subclasses_that_look_alike_still_make_their_main_class(scene, tmp_path):
    samples = SAMPLES.assign(kind=np.where(SAMPLES["cover"] == "forest", np.array(["oak", "ash"] * 18), None))
    summary = mapped(scene, samples, label="cover,kind", output=tmp_path / "out").summary
    assert summary["overall_accuracy"] < 0.9 < summary["main_classes"]["overall_accuracy"] == 1
    np.testing.assert_array_equal(read_tif(tmp_path / "out/main-classes.tif")[0], TRUTH + 1)


def test_class_names_stay_text(scene, tmp_path):
    samples = SAMPLES.replace({"field": "<b>bold", "forest": "=1+1", "water": r"$\frac$"})
    mapped(scene, samples, output=tmp_path / "map")
    landecho.compare(scene, samples=samples, label="cover", method="bayes,distance", output=tmp_path / "compare")
    landecho.assess(tmp_path / "map/map.tif", reference=samples, label="cover", output=tmp_path / "assess")
    for folder in ("map", "compare", "assess"):
        page = (tmp_path / folder / "report.html").read_text()
        assert "<b>bold" not in page and "&lt;b&gt;bold" in page
    cells = (tmp_path / "map/held-out.csv").read_text().replace('"', "").split(",")
    assert any("1+1" in cell for cell in cells) and not any(cell.startswith("=") for cell in cells)


def test_compare_finds_the_band_that_matters(tmp_path):
    image, _, samples = chequer(bands=4, gap=4)
    path = write_tif(tmp_path / "scene.tif", image[1:], names=("nir", "swir", "noise"))
    summary = landecho.compare(path, samples=samples, label="cover", method="likelihood,mahalanobis")
    assert summary["without"]["nir"]["difference_interval"][1] < -0.15
    assert summary["without"]["nir"]["mcnemar_p"] < 0.01
    assert abs(summary["without"]["noise"]["difference"]) < 0.01
    counts = [row["overall_accuracy"] for row in summary["feature_counts"].values()]
    assert counts[0] + 0.15 < counts[1] == pytest.approx(counts[2], abs=0.01)
    alone = mapped(path, samples).summary
    assert summary["methods"]["likelihood"]["overall_accuracy"] == alone["overall_accuracy"]
    assert list(alone["importance"])[-1] == "noise"


def test_a_quantity_is_learned_from_the_bands(scene):
    plots = pd.DataFrame({"x": WEST + 5 + 10 * np.arange(0, 72, 2), "y": NORTH - 5 - 10 * np.arange(0, 72, 2)})
    plots["biomass"] = 3 * np.diag(IMAGE[1])[::2] - 200
    model = landecho.train(scene, samples=plots, target="biomass", method="regression")
    np.testing.assert_allclose(landecho.predict(model, scene).values[0], 3 * IMAGE[1] - 200, rtol=0.03)


def test_predict_does_without_scikit_learn(scene, tmp_path):
    mapped(scene, method="svm", folds=2).model.save(tmp_path / "m.landecho")
    program = (
        "import sys, landecho; landecho.predict('m.landecho', 'scene.tif', output='map.tif');"
        "print(sorted({'sklearn', 'pandas', 'matplotlib'} & set(sys.modules)))"
    )
    result = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert result.stdout.strip() == "[]"


@pytest.mark.parametrize("method", ["random-forest", "svm", "knn", "likelihood", "logistic"])
def test_arrays_that_do_not_fit_together_are_damage(scene, tmp_path, method):
    """Kernels trust their arrays, so each in turn is swapped for every other."""
    parameters = "trees=3" if method == "random-forest" else None
    landecho.train(
        scene,
        samples=SAMPLES,
        label="cover",
        method=method,
        parameters=parameters,
        folds=2,
        output=tmp_path / "m.landecho",
    )
    with zipfile.ZipFile(tmp_path / "m.landecho") as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    arrays, refused = [name for name in members if name.endswith(".npy")], 0
    for name, other in ((name, other) for name in arrays for other in arrays if name != other):
        with zipfile.ZipFile(tmp_path / "swapped.landecho", "w") as archive:
            for member, content in (members | {name: members[other]}).items():
                archive.writestr(member, content)
        try:
            model = landecho.Model.load(tmp_path / "swapped.landecho")
        except LandechoError as error:
            refused += "is damaged" in str(error)
        else:
            assert len(model.predict(np.full((3, 3), 100))) == 3
    assert refused > len(arrays) ** 2 / 2


def test_landsat_with_nodata_under_its_samples(data):
    folder = data / "landsat-carolina"
    summary = mapped(folder / "lsat7_2000.tif", folder / "landsat96_polygons.shp", label="label").summary
    assert "agriculture" in notes(summary) and "agriculture" not in summary["classes"]
    assert summary["overall_accuracy"] > summary["commonest_class_share"] + 0.15


@pytest.mark.parametrize("typed", ["absolute", "relative"])
def test_a_report_names_no_folder(tmp_path, monkeypatch, typed):
    monkeypatch.chdir(tmp_path)
    folder = (tmp_path if typed == "absolute" else Path()) / "secret client (2)" / "job"
    folder.mkdir(parents=True)
    with_sample("rock", box(-50, 0, 5)).to_file(folder / "samples.gpkg")
    mapped(write_tif(folder / "scene.tif", IMAGE), folder / "samples.gpkg", output=folder / "out")
    page = (folder / "out/report.html").read_text()
    assert "under 1 sample of samples.gpkg" in page
    assert "secret client" not in page and tmp_path.name not in page
