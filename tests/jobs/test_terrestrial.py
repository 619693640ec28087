"""The terrestrial guide, on real scans. tests/test_image_docs.py scores it on the simulated wall."""

import numpy as np
import pytest
from pictures import read_tif

import landecho


@pytest.mark.parametrize(
    ("name", "crs", "cell", "plane"),
    [("pumpAVisualReferenceImage.e57", None, 0.02, "xz"), ("lone-star.copc.laz", "EPSG:26912", 0.1, "xy")],
)
def test_a_real_scan_becomes_clusters_from_dark_to_bright(data, tmp_path, name, crs, cell, plane):
    landecho.denoise(data / "terrestrial" / name, force_crs=crs, output=tmp_path / "clean")
    landecho.thin(tmp_path / "clean", spacing=cell / 2, output=tmp_path / "even")
    landecho.rasterize(tmp_path / "even", plane=plane, cell=cell, layers="intensity", output=tmp_path / "scan.tif")
    clusters, (intensity,) = landecho.cluster(tmp_path / "scan.tif", clusters=4), read_tif(tmp_path / "scan.tif")
    codes = np.asarray(clusters)
    assert np.array_equal(codes > 0, np.isfinite(intensity))
    assert (codes > 0).mean() > 0.25
    assert all(intensity[codes == code].max() <= intensity[codes == code + 1].min() for code in (1, 2, 3))
