import geopandas
import laspy
import numpy as np
import pandas as pd
import pytest
import shapely
from classes import notes
from scenes import SOUTH, WEST, write, write_tiles

import landecho
from landecho.errors import LandechoError

CHANNELS = "user_data:swir=1,nir=2"
SIDE = 16
# Height and reflectances. Only the second channel tells grass from asphalt, and only height a roof from asphalt.
SURFACES = pd.DataFrame(
    {"height": [0, 0, 12, 6], "swir": [300, 300, 600, 300], "nir": [200, 900, 700, 200]},
    ["asphalt", "grass", "forest", "roof"],
)


def survey(seed):
    """Points with their true cover, in squares about the corner of four blocks, and a sample in each square."""
    random = np.random.default_rng(seed)
    layout = random.permutation(np.arange(36) % 4).reshape(6, 6)
    x, y = random.uniform(0, 6 * SIDE - 0.01, (2, 55_000)).round(2)
    surface, channel = (
        SURFACES.iloc[layout[(x // SIDE).astype(int), (y // SIDE).astype(int)]],
        random.integers(1, 3, len(x)),
    )
    is_forest = surface.index == "forest"
    height = surface["height"].to_numpy() * np.where(is_forest, random.uniform(-0.3, 1, len(x)).clip(0), 1)
    points = pd.DataFrame(
        {
            "x": WEST - 48 + x,
            "y": SOUTH - 48 + y,
            "z": (100 + height + random.normal(0, 0.02, len(x))).round(2),
            "classification": np.where(height == 0, 2, 1),
            "intensity": np.where(channel == 1, surface["swir"], surface["nir"]) * random.gamma(30, 1 / 30, len(x)),
            "user_data": channel,
            "return_number": 1,
            "number_of_returns": 1,
        }
    )
    west, south = np.indices((6, 6)).reshape(2, -1) * SIDE - 48 + np.array([[WEST], [SOUTH]])
    squares = shapely.box(west + 3, south + 3, west + 13, south + 13)
    samples = geopandas.GeoDataFrame({"cover": SURFACES.index[layout.ravel()]}, geometry=squares, crs="EPSG:25832")
    return points, surface.index.to_numpy(), samples


POINTS, TRUTH, SAMPLES = survey(0)
OPTIONS = {"samples": SAMPLES, "label": "cover", "channels": CHANNELS, "method": "logistic"}


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    folder = tmp_path_factory.mktemp("landcover")
    (folder / "codes.csv").write_text("Class;Code\nasphalt;11\ngrass;3\nForest ;5\nroof;6\n")
    cloud = write(folder / "tiles/all.laz", POINTS)
    return folder, landecho.landcover(cloud, codes=folder / "codes.csv", output=folder / "out", **OPTIONS)


def test_points_get_their_true_class_and_keep_all_else(job):
    folder, result = job
    before, after = laspy.read(folder / "tiles/all.laz"), laspy.read(folder / "out/points/all.laz")
    assert (after["cover"] == pd.Series(TRUTH).map(result.summary["codes"])).mean() > 0.96
    assert all((before[name] == after[name]).all() for name in ("X", "Y", "Z", "intensity", "user_data"))
    classes, is_ground = np.array(after.classification), POINTS["classification"] == 2
    assert (classes[is_ground] == 2).all()
    assert (classes[TRUTH == "roof"] == 6).mean() > 0.95
    assert (classes[(TRUTH == "forest") & (POINTS["z"] > 100.7)] == 5).mean() > 0.95
    assert not np.isin(classes[POINTS["z"] < 100.4], [3, 5, 6]).any()


def test_objects_cover_the_map(job):
    folder, result = job
    objects = geopandas.read_file(folder / "out/objects.gpkg", layer="objects")
    assert len(objects) == result.summary["objects"]
    assert (objects.area.groupby(objects["cover_predicted"]).sum() / 1e4).to_dict() == pytest.approx(
        result.summary["area"]
    )
    assert result.summary["overall_accuracy"] > 0.98


def test_another_survey_needs_only_the_model(job, tmp_path):
    points, _, samples = survey(1)
    model, tiles = job[0] / "out/model.landecho", write_tiles(tmp_path / "tiles", points)
    summary = landecho.predict(model, tiles, output=tmp_path / "map.tif")
    assert landecho.assess(tmp_path / "map.tif", reference=samples, label="cover")["overall_accuracy"] > 0.98
    assert "another scale" not in notes(summary)


def test_the_map_does_not_depend_on_the_files(job, tmp_path):
    folder, result = job
    whole = landecho.predict(result.model, folder / "tiles").values
    for number, name in ((1, "C1"), (2, "C2")):
        write_tiles(
            tmp_path / name, POINTS[POINTS["user_data"] == number].sample(frac=1, random_state=0).assign(user_data=0)
        )
    np.testing.assert_array_equal(landecho.predict(result.model, tmp_path, channels="nir=*C2*,swir=*C1*").values, whole)


@pytest.mark.parametrize("zones", [None, SAMPLES.buffer(5).to_frame("geometry")], ids=["segments", "zones"])
def test_points_kept_on_disk_give_what_a_second_reading_gives(job, monkeypatch, zones):
    def trained():
        return landecho.train(job[0] / "tiles", zones=zones, denoise=True, folds=2, **OPTIONS)

    kept = trained()
    monkeypatch.setattr("landecho.features.prepared._SHARE_OF_DISK", 0)
    assert kept.summary == trained().summary


def test_another_intensity_scale_and_a_missing_channel_are_named(job, tmp_path):
    brighter = write(tmp_path / "brighter.laz", POINTS.assign(intensity=POINTS["intensity"] * 16))
    assert "another scale" in notes(landecho.predict(job[1].model, brighter, output=tmp_path / "map.tif"))
    with pytest.raises(LandechoError, match="nir"):
        landecho.predict(job[1].model, write(tmp_path / "one.laz", POINTS.query("user_data == 1")))


def test_no_class_but_ground_feeds_a_feature(job, tmp_path):
    classed = POINTS.assign(classification=np.where(POINTS["classification"] == 2, 2, np.where(TRUTH == "roof", 6, 5)))
    model = landecho.train(write(tmp_path / "classed.laz", classed), denoise=True, **OPTIONS)
    assert model.summary["ranking"] == job[1].summary["ranking"]


@pytest.mark.parametrize("options", [{"unit": "pixel"}, {"zones": SAMPLES}], ids=["cells", "zones"])
def test_cells_and_zones(job, options):
    result = landecho.landcover(job[0] / "tiles", **OPTIONS, **options)
    assert result.summary["overall_accuracy"] > 0.97
    again = landecho.predict(result.model, job[0] / "tiles", zones=SAMPLES)
    assert "zones" not in options or again["cover_predicted"].tolist() == SAMPLES["cover"].tolist()


def test_compare_tells_what_each_channel_buys(job, tmp_path):
    options = OPTIONS | {"method": "logistic,knn", "preset": "study", "folds": 3}
    summary = landecho.compare(job[0] / "tiles", output=tmp_path / "out", **options)
    nothing, second = summary["steps"]
    assert nothing["difference_interval"][0] < 0.01
    assert second["overall_accuracy"] == 1 and second["difference_interval"][0] > 0
    assert not any(name.endswith("nir") and "int" in name for name in summary["set_features"][second["from"]])


def test_a_class_without_a_code_is_named_before_the_work(job, tmp_path):
    codes = pd.DataFrame({"class": ["asphalt", "gras"], "code": [11, 3]})
    with pytest.raises(LandechoError, match="gras"):
        landecho.landcover(job[0] / "tiles", codes=codes, output=tmp_path / "out", **OPTIONS)
    assert list(tmp_path.iterdir()) == []


def test_the_town_with_defaults(data, tmp_path):
    landecho.train(
        data / "town/tiles", samples=data / "town/samples.gpkg", label="cover", folds=2, output=tmp_path / "m.landecho"
    )
    landecho.predict(tmp_path / "m.landecho", data / "town/tiles", output=tmp_path / "map.tif")
    summary = landecho.assess(tmp_path / "map.tif", reference=data / "town/check.gpkg", label="cover")
    assert summary["overall_accuracy"] >= 0.98
