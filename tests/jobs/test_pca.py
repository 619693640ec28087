import numpy as np
import pytest
from sklearn.decomposition import PCA

import landecho
from landecho.formats.stack import Stack


@pytest.mark.parametrize("standardize", [False, True])
def test_components_equal_scikit_learns(monkeypatch, standardize):
    monkeypatch.setattr(Stack, "windows", lambda stack, _=0: stack.lattice(16, 23))
    random = np.random.default_rng(0)
    image = (
        np.einsum("ab,brc->arc", random.normal(size=(4, 4)) * [[1], [5], [20], [2]], random.normal(size=(4, 50, 61)))
        + 1e6
    )
    image[2, :20, :30] = np.nan
    pixels = image[:, valid := np.isfinite(image[2])].T
    pixels = (pixels - pixels.mean(axis=0)) / (pixels.std(axis=0, ddof=1) if standardize else 1)
    ours, theirs = landecho.pca(image, components=3, standardize=standardize), PCA(3).fit(pixels)
    assert np.allclose(ours.values[:, valid].T, theirs.transform(pixels), atol=1e-4)
    assert np.isnan(ours.values[:, ~valid]).all()
    assert ours.summary["explained"] == pytest.approx(theirs.explained_variance_ratio_)


def test_a_constant_band_gets_no_weight():
    image = np.stack([np.full((9, 9), 0.1), np.arange(81.0).reshape(9, 9)])
    assert landecho.pca(image, standardize=True).summary["explained"] == pytest.approx([1, 0])


def test_bands_can_be_named_and_then_chosen():
    values = np.random.default_rng(0).normal(size=(3, 20, 20))
    chosen = landecho.pca(values, band_names="red,green,nir", band="red,nir")
    np.testing.assert_allclose(chosen, landecho.pca(values[[0, 2]]), atol=1e-5)
