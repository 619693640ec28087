import json
import zipfile

import numpy as np
import pandas as pd
import pytest

import landecho
from landecho import LandechoError, Model


@pytest.fixture(scope="module")
def plots():
    random = np.random.default_rng(0)
    a = random.uniform(1, 10, 80)
    b = a + random.uniform(0, 4, 80)
    return pd.DataFrame({"a": a, "b": b, "v": a**1.5 * b * random.lognormal(0, 0.02, 80)})


@pytest.fixture(scope="module")
def model(plots):
    return landecho.train(plots, target="v", transform="log-both", criterion="none")


def target_of(document):
    return document["quantities"]["targets"]["v"]


def rewritten(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    document = json.loads(members["model.json"])
    change(document)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (members | {"model.json": json.dumps(document)}).items():
            archive.writestr(name, content)


def test_a_saved_model_predicts_the_same_and_holds_only_json_and_arrays(tmp_path, plots, model):
    model.save(tmp_path / "v.landecho")
    pd.testing.assert_frame_equal(landecho.predict(tmp_path / "v.landecho", plots), landecho.predict(model, plots))
    assert Model.load(tmp_path / "v.landecho").summary["targets"] == model.summary["targets"]
    with zipfile.ZipFile(tmp_path / "v.landecho") as archive:
        assert {name.rpartition(".")[2] for name in archive.namelist()} == {"json", "npy"}


def test_the_printed_equation_is_the_one_applied(plots, model):
    formula = model.summary["targets"]["v"]["equation"].removeprefix("v = ")
    np.testing.assert_allclose(plots.eval(formula), landecho.predict(model, plots)["v_predicted"], rtol=1e-4)


def test_rows_unlike_the_plots_are_marked_and_bounded(plots, model):
    rows = pd.DataFrame([(5, 7), (1e9, 1e9), (0, -3), (9.5, 2.5), (5, np.nan), (np.nan, np.inf)], columns=["a", "b"])
    found = landecho.predict(model, rows)
    np.testing.assert_array_equal(found["extrapolated"], [0, 1, 1, 1, 1, np.nan])
    assert found["v_predicted"][:5].between(0, 1.5 * plots["v"].max()).all()
    assert np.isnan(found["v_predicted"][5])
    assert landecho.predict(model, plots)["extrapolated"].mean() < 0.03


def test_missing_columns_are_named(plots, model):
    with pytest.raises(LandechoError, match="needs: b"):
        landecho.predict(model, plots[["a"]])


def test_a_table_model_is_not_applied_to_clouds(model, simulated):
    with pytest.raises(LandechoError, match="trained on a table"):
        landecho.predict(model, simulated / "tiles")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda document: document.update(format=99), "newer Landecho"),
        (lambda document: document.update(landecho="99.0") or target_of(document)["rules"].update(new=1), "newer"),
        (lambda document: document.update(format=0), "damaged"),
        (lambda document: document["quantities"].pop("targets"), "damaged"),
        (lambda document: target_of(document)["equation"].update(scales=["log"]), "damaged"),
        (lambda document: target_of(document)["estimate"]["members"][0].update(response_scale="cube"), "damaged"),
    ],
)
def test_newer_and_damaged_files_are_explained(tmp_path, model, change, message):
    model.save(tmp_path / "v.landecho")
    rewritten(tmp_path / "v.landecho", change)
    with pytest.raises(LandechoError, match=message):
        Model.load(tmp_path / "v.landecho")


def test_a_broken_archive_or_a_folder_is_explained(tmp_path, model):
    model.save(path := tmp_path / "v.landecho")
    whole = path.read_bytes()
    method = whole.index(b"PK\x01\x02") + 10
    for content in (
        b"",
        whole[:-30],
        whole[:method] + b"\x0c" + whole[method + 1 :],
        whole[:-3] + b"\x7f" + whole[-2:],
    ):
        path.write_bytes(content)
        with pytest.raises(LandechoError, match="is damaged"):
            Model.load(path)
    with pytest.raises(LandechoError, match="is a folder"):
        Model.load(tmp_path)
