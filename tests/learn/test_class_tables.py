import numpy as np
import pandas as pd
import pytest
from classes import blobs, chequer, notes
from pictures import write_tif

import landecho
from landecho.errors import LandechoError

POLYGON = np.repeat(np.arange(80), 12)


def exported_pixels():
    """Of polygons whose classes were drawn by lot, so that only a leak can score above chance."""
    random = np.random.default_rng(0)
    values = random.normal(size=(80, 4))[POLYGON] + random.normal(0, 0.05, (len(POLYGON), 4))
    return pd.DataFrame(values).add_prefix("b").assign(cover=random.choice(["oak", "ash"], 80)[POLYGON])


@pytest.mark.parametrize(
    ("columns", "shuffled"),
    [
        ({}, False),
        ({"row": POLYGON // 9 * 20 + np.arange(960) % 3, "col": POLYGON % 9 * 20 + np.arange(960) % 4}, False),
        ({"teig": POLYGON}, False),
        ({"site": POLYGON}, True),
        ({"drawn_as": [f"p{number}" for number in POLYGON]}, True),
    ],
    ids=["order alone", "row and col", "runs of a number", "site", "text"],
)
def test_exported_pixels_do_not_leak(columns, shuffled):
    table = exported_pixels().assign(**columns)
    model = landecho.train(table.sample(frac=1, random_state=0) if shuffled else table, label="cover", method="knn")
    assert model.summary["overall_accuracy"] < 0.65
    assert model.features == ("b0", "b1", "b2", "b3")


@pytest.mark.parametrize("order", ["cover", "b1"])
def test_sorted_rows_and_subclasses_are_no_places(order):
    table = blobs(200, features=1).sort_values(order)
    table["subclass"] = table["cover"] + (table.index % 4).astype(str)
    assert landecho.train(table, label="cover", method="knn").summary["validation"].startswith("Each row")


def test_nodata_codes_are_missing_values():
    table = blobs()
    blank, coded = (table.assign(b1=table["b1"].where(table.index > 3, gap)) for gap in (np.nan, -9999))
    clean, model = (landecho.train(each, label="cover", method="knn") for each in (blank, coded))
    assert "-9999" in notes(model.summary)
    np.testing.assert_array_equal(model.predict_proba(coded), clean.predict_proba(blank))


def test_features_and_classes_as_arrays():
    table = blobs(gap=8)
    features, is_water = table.drop(columns="cover").to_numpy(), (table["cover"] == "water").to_numpy()
    assert landecho.train(features, label=is_water, method="knn").predict(features).tolist() == is_water.tolist()
    with pytest.raises(LandechoError, match="a class for each row"):
        landecho.train(features, label=is_water[1:])


def test_the_label_raster_is_no_band(tmp_path):
    image, truth, _ = chequer()
    write_tif(tmp_path / "image.tif", image)
    labels = write_tif(tmp_path / "labels.tif", (truth + 1).astype("u1"))
    for options in ({}, {"skip": "image_1"}, {"use": "labels_mean*", "unit": "object"}):
        with pytest.raises(LandechoError, match="also among the images"):
            landecho.train(tmp_path, samples=labels, **options)
    model = landecho.train(tmp_path, samples=labels, skip="labels", method="distance", max_samples=500)
    assert len(model.features) == len(image)


@pytest.mark.parametrize("option", [{"nodata": 0}, {"channels": "user_data"}, {"normalized": True}])
def test_options_for_rasters_and_clouds_are_refused_for_a_table(option):
    table = pd.DataFrame({"cover": ["a", "b"] * 5, "nir": np.arange(10.0) % 2 + np.arange(10) / 100})
    model = landecho.train(table, label="cover", method="distance")
    with pytest.raises(LandechoError, match="has no use for a table"):
        landecho.train(table, label="cover", **option)
    with pytest.raises(LandechoError, match="has no use for a table"):
        landecho.predict(model, table, **option)
