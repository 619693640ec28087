import json
from dataclasses import asdict

import numpy as np
import pytest
from pictures import read_tif, write_tif
from skimage.feature import graycomatrix, graycoprops

import landecho
from landecho.features.texture import Texture
from landecho.formats.stack import Stack
from landecho.image.cooccurrence import MEASURES


def by_scikit_image(grey, levels, window, distance, angles):
    """Nodata is one more level, whose row and column are cut from the matrices."""
    result, reach = np.full((9, *grey.shape), np.nan), window // 2
    gaps = np.abs(np.subtract.outer(range(levels), range(levels)))[:, :, None, None]
    for row, column in zip(*np.nonzero(grey < levels), strict=True):
        patch = grey[max(row - reach, 0) : row + reach + 1, max(column - reach, 0) : column + reach + 1]
        counts = graycomatrix(patch, [distance], np.radians(angles), levels + 1, symmetric=True)[:-1, :-1]
        counts = counts[..., counts.any(axis=(0, 1, 2))]
        if counts.size:
            result[:8, row, column] = [graycoprops(counts, name.replace("asm", "ASM")).mean() for name in MEASURES[:8]]
            result[8, row, column] = ((counts / (1 + gaps)).sum(axis=(0, 1)) / counts.sum(axis=(0, 1))).mean()
    return result


@pytest.mark.parametrize(
    ("window", "distance", "angles"), [(3, 1, [0]), (5, 2, [45]), (11, 1, [0, 45, 90, 135]), (7, 3, [30, 135, 270])]
)
def test_every_window_equals_scikit_image(window, distance, angles):
    grey = np.random.default_rng(0).integers(0, 8, (15, 18), dtype="u1")
    grey[:7, :7], grey[9:12, 5:12], grey[10, 8] = 3, 8, 1
    ours = landecho.texture(grey, window=window, levels=8, range=(0, 8), distance=distance, angles=angles, nodata=8)
    assert ours.names == MEASURES
    np.testing.assert_allclose(ours.values, by_scikit_image(grey, 8, window, distance, angles), rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "window", "shift"), [("3x3_1x1", 3, None), ("5x7_2x3", "5x7", "2,3"), ("5x3_n1xn2", (5, 3), (-1, -2))]
)
def test_envis_convention_equals_its_output(data, name, window, shift):
    folder = data / "envi-texture"
    ours = landecho.texture(folder / "test_raster.tif", window=window, shift=shift, levels=32, convention="envi").values
    theirs = read_tif(folder / f"expected_textures_{name}.tif")
    np.testing.assert_allclose(ours[:, theirs[0] != 0], theirs[:, theirs[0] != 0], rtol=1e-5, atol=1e-6)


def test_envis_pairs_reach_outside_the_window_and_count_one_way():
    ramp = np.tile(np.arange(12), (8, 1))
    ours = landecho.texture(ramp, window=3, shift=(0, 4), levels=12, range=(0, 12), convention="envi")
    assert [ours[name][3, 2] for name in ("mean", "contrast", "asm")] == pytest.approx([2, 16, 1 / 3])


@pytest.mark.parametrize(("dtype", "factor", "offset"), [("u2", 256, 0), ("i2", 128, -20_000), ("f4", 1 / 256, -0.5)])
def test_wider_types_are_quantised_and_never_wrapped(dtype, factor, offset):
    image = np.random.default_rng(1).integers(0, 256, (30, 30))
    wide = landecho.texture((image * factor + offset).astype(dtype))
    assert np.array_equal(wide.values, landecho.texture(image.astype("u1")).values)
    assert wide.summary["ranges"]["band_1"] == pytest.approx(np.percentile(image, [1, 99]) * factor + offset)


def test_results_do_not_depend_on_the_windows(tmp_path, monkeypatch):
    path = write_tif(tmp_path / "a.tif", np.random.default_rng(2).gamma(2, size=(2, 70, 90)), names=["red", "nir"])
    whole = landecho.texture(path, measures="entropy,correlation,homogeneity")
    monkeypatch.setattr(Stack, "windows", lambda stack, _=0: stack.lattice(16, 23))
    landecho.texture(path, measures="entropy,correlation,homogeneity", band=2, output=tmp_path / "nir.tif")
    assert whole.names[3] == "nir_entropy"
    assert np.array_equal(read_tif(tmp_path / "nir.tif"), whole.values[3:])


def test_settings_survive_json_and_measure_only_what_is_wanted():
    settings, band = Texture(0, 1, (5, 5)), np.random.default_rng(3).random((20, 20))
    assert Texture.from_json(json.loads(json.dumps(asdict(settings)))) == settings
    assert np.array_equal(
        settings.measure(band, band > 0.1, ["mean"])[0], settings.measure(band, band > 0.1)[3], equal_nan=True
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"window": 4}, "must be odd"),
        ({"window": 3, "distance": 5}, "No pair"),
        ({"measures": "entrophy"}, "Did you mean 'entropy'"),
        ({"range": "5,1"}, "low value and then"),
        ({"band": "nir"}, "no band 'nir'"),
        ({}, "does not vary"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(landecho.LandechoError, match=message):
        landecho.texture(np.ones((8, 8)), **options)
