import geopandas
import numpy as np
import pytest
import rasterio
import shapely
from scipy.spatial.distance import pdist

import landecho
from landecho import LandechoError

WEST, NORTH = 600_000, 6_700_640
HEIGHT, COVER = np.random.default_rng(0).lognormal(1, 0.5, (40, 300)), np.random.default_rng(1).random((40, 300))


def write(path, bands, crs=25832, cell=16):
    layout = {
        "height": 40,
        "width": 300,
        "count": len(bands),
        "dtype": "float32",
        "nodata": np.nan,
        "crs": f"EPSG:{crs}",
    }
    with rasterio.open(path, "w", transform=rasterio.Affine(cell, 0, WEST, 0, -cell, NORTH), **layout) as raster:
        raster.write(np.array(list(bands.values())))
        raster.descriptions = tuple(bands)
    return path


@pytest.fixture(scope="module")
def raster(tmp_path_factory):
    return write(tmp_path_factory.mktemp("metrics") / "metrics.tif", {"h90": HEIGHT, "d0": COVER})


def heights(plots):
    return HEIGHT[((NORTH - plots["y"]) // 16).astype(int), ((plots["x"] - WEST) // 16).astype(int)]


@pytest.mark.parametrize("clustered", [False, True])
@pytest.mark.parametrize("design", ["spread", "stratified", "systematic"])
def test_plots_are_whole_cells_well_inside_their_stands(raster, design, clustered):
    outlines = [shapely.Point(WEST + east, NORTH - 300).buffer(250) for east in (300, 800)]
    stands = geopandas.GeoDataFrame({"name": ["a", "b"]}, geometry=outlines, crs=25832)
    options = {"n": 48, "design": design, "clustered": clustered, "stands": stands.to_crs(4326)}
    plots = landecho.sample(raster, **options)
    assert len(plots.drop_duplicates(["x", "y"])) == 48
    assert (plots[["x", "y"]] % 16 == [8, 8]).all(axis=None)
    homes = stands.set_index("name").geometry[plots["stand"]].to_numpy()
    assert shapely.contains(shapely.buffer(homes, -9.99), plots.buffer(8, cap_style="square").to_numpy()).all()
    assert plots.equals(landecho.sample(raster, **options))
    assert not plots.equals(landecho.sample(raster, **options, seed=1))
    if clustered:
        assert (plots.groupby("cluster")[["x", "y"]].agg(np.ptp) == 16).all(axis=None)


def test_each_design_does_what_it_is_for_and_weights_undo_it(raster):
    plots = {design: landecho.sample(raster, n=100, design=design) for design in ("spread", "stratified", "systematic")}
    assert pdist(plots["systematic"][["x", "y"]]).min() > 0.7 * 16 * (38 * 298 / 100) ** 0.5
    assert plots["stratified"]["stratum"].value_counts().tolist() == [20] * 5
    assert np.mean(heights(plots["spread"]) > np.percentile(HEIGHT, 95)) > 0.1
    for each in plots.values():
        assert each["represents_ha"].sum() == pytest.approx(38 * 298 * 0.0256)
        assert np.average(heights(each), weights=each["represents_ha"]) == pytest.approx(HEIGHT.mean(), rel=0.12)


def test_cells_beside_a_gap_in_the_scan_are_not_used(tmp_path):
    height = np.full(HEIGHT.shape, np.nan)
    height[10:14, 254:258] = HEIGHT[:4, :4]
    path = write(tmp_path / "a.tif", {"h90": height})
    assert sorted(landecho.sample(path, n=4)["x"] - WEST) == [4088, 4088, 4104, 4104]
    with pytest.raises(LandechoError, match="only 4 plots"):
        landecho.sample(path, n=5)


@pytest.mark.parametrize(("crs", "unit"), [(25832, 1), (2927, 1200 / 3937)])
def test_geopackage_and_gpx_hold_the_same_plots_and_subplots(tmp_path, crs, unit):
    path = write(tmp_path / "a.tif", {"h90": HEIGHT}, crs, 16 / unit)
    for name in ("a.gpkg", "a.gpx"):
        landecho.sample(path, n=3, output=tmp_path / name)
    plots, subplots = (geopandas.read_file(tmp_path / "a.gpkg", layer=layer) for layer in ("plots", "subplots"))
    offsets = subplots.get_coordinates()[:4] - plots.get_coordinates().to_numpy()[0]
    np.testing.assert_allclose(offsets * unit, [[0, 5.1], [5.1, 0], [0, -5.1], [-5.1, 0]], atol=0.01)
    waypoints = geopandas.read_file(tmp_path / "a.gpx", layer="waypoints").to_crs(crs).set_index("name").geometry
    assert waypoints.index[:6].tolist() == ["1", "1-N", "1-E", "1-S", "1-W", "2"]
    assert waypoints["3-W"].distance(subplots.geometry[11]) < 0.05
    assert len(landecho.tally(blank=True, plots=tmp_path / "a.gpkg")) == 48


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n": 6, "clustered": True}, "multiple of 4"),
        ({"n": 4, "minimum": 2}, "--minimum does not go with --design spread"),
        ({"n": 4, "design": "stratified", "band": "top"}, "no band 'top'"),
        ({"n": 4, "stands": [shapely.box(0, 0, 99, 99)]}, "only 0 plots, 10 m inside"),
    ],
)
def test_impossible_designs_are_explained(raster, options, message):
    with pytest.raises(LandechoError, match=message):
        landecho.sample(raster, **options)
