import geopandas
import numpy as np
import pytest
import rasterio.features
import shapely
from pictures import read_tif, write_tif
from planted import speckled
from scipy import ndimage
from skimage.measure import label

import landecho
from landecho.features import patches
from landecho.formats.images import Image, Layout
from landecho.formats.raster_files import RasterGrid
from landecho.formats.raster_parts import Part
from landecho.formats.stack import Stack

NAMES, PINK = {1: "water", 2: "forest", 3: "field", 4: "town"}, (250, 100, 200)


@pytest.fixture
def small_windows(monkeypatch):
    monkeypatch.setattr(patches, "SIDE", 16)
    monkeypatch.setattr(Stack, "windows", lambda stack, _=0: stack.lattice(16, 23))


def named_map(smooth=0.8):
    codes = speckled((60, 75), 4, smooth)
    codes[20:30, 10:40] = 0
    grid = RasterGrid(rasterio.Affine(10, 0, 500_000, 0, -10, 6_600_000), codes.shape, None)
    return Image(codes[None], grid, Layout.of_classes("cover", NAMES, {4: PINK}))


def plain_sieve(codes, size, keep, connectivity):
    around = ndimage.generate_binary_structure(2, connectivity // 4)
    while True:
        labels = label(codes, connectivity=connectivity // 4)
        masks = {k: labels == k for k in range(1, labels.max() + 1)}
        code = {k: codes[mask][0] for k, mask in masks.items()}
        rank = {k: (max(mask.sum(), size * (code[k] in keep)), -mask.argmax()) for k, mask in masks.items()}
        near = {k: set(labels[ndimage.binary_dilation(masks[k], around)]) - {0} for k in masks if rank[k][0] < size}
        new = codes.copy()
        for k in sorted(near, key=rank.get, reverse=True):
            new[masks[k]] = code[k] = code[max(near[k], key=rank.get)]
        if np.array_equal(new, codes):
            return codes
        codes = new


@pytest.mark.parametrize("window", [3, 7])
def test_majority_counts_valid_pixels_and_a_tie_keeps_the_centre(small_windows, window):
    (codes,) = (source := named_map(0.5)).values
    votes = np.array([ndimage.convolve(1 * (codes == k), np.ones((window,) * 2, int), mode="constant") for k in NAMES])
    tied = (votes == votes.max(axis=0)).sum(axis=0) > 1
    expected = np.where(tied | (codes == 0), codes, votes.argmax(axis=0) + 1)
    assert np.array_equal(landecho.majority(source, window=window), expected)


@pytest.mark.parametrize(
    ("size", "keep", "connectivity"), [(2, [], 4), (9, [], 8), (40, [], 4), (12, [1], 4), (9000, [], 8)]
)
def test_the_sieve_equals_a_plain_one_in_any_windows(small_windows, size, keep, connectivity):
    source = named_map()
    ours = landecho.sieve(source, size=size, keep=[NAMES[code] for code in keep], connectivity=connectivity)["cover"]
    assert np.array_equal(ours, plain_sieve(source["cover"], size, keep, connectivity))
    sizes = np.bincount(label(np.where(np.isin(ours, keep), 0, ours), connectivity=connectivity // 4).ravel())
    assert sizes[1:].min() >= min(size, np.count_nonzero(ours))


def test_the_sieve_equals_gdals_on_specks():
    codes = speckled((80, 80), 3, 9)
    codes[2::5, 2::5] = np.random.default_rng(0).integers(1, 6, (16, 16))
    assert np.array_equal(landecho.sieve(codes, size=3), rasterio.features.sieve(codes, 3))


def test_tiles_that_meet_at_a_corner_share_a_patch(small_windows, tmp_path):
    tile = np.ones((16, 16), "u1")
    tile[0, 0] = tile[-1, -1] = 2
    tiles = [write_tif(tmp_path / f"{k}.tif", tile, west=160 * k, north=-160 * k) for k in (0, 1)]
    assert np.argwhere(np.array(landecho.sieve(tiles, size=2, connectivity=8)) == 2).tolist() == [[15, 15], [16, 16]]


@pytest.mark.parametrize(("job", "options"), [("majority", {}), ("sieve", {"size": 5}), ("recode", {"table": {1: 2}})])
def test_names_and_colours_carry_through(tmp_path, job, options):
    named_map().save(tmp_path / "in.tif")
    getattr(landecho, job)(tmp_path / "in.tif", **options, output=tmp_path / "out.tif")
    part = Part.of_file(tmp_path / "out.tif")
    assert (part.classes[2], part.classes[4], part.colours[4], part.nodata) == ("forest", "town", PINK, (0,))


@pytest.mark.parametrize(("job", "options"), [("majority", {}), ("sieve", {"size": 2})])
def test_zero_is_a_class_where_nodata_is_another_value(tmp_path, job, options):
    codes = np.repeat(np.array([[0, 0, 0, 1, 1, 1, -9]], "i2"), 5, axis=0)
    codes[2, 1], codes[2, 4] = 1, 0
    getattr(landecho, job)(write_tif(tmp_path / "in.tif", codes, nodata=-9), **options, output=tmp_path / "out.tif")
    assert (read_tif(tmp_path / "out.tif") == [0, 0, 0, 1, 1, 1, 255]).all()
    assert Part.of_file(tmp_path / "out.tif").nodata == (255,)


@pytest.mark.parametrize(
    ("text", "codes", "classes"),
    [
        ("from,to\n1,7\n2,300\n3,300\n4,\n", [0, 7, 300, 300, 0], {7: "water", 300: "300"}),
        ("old;new\nForest;green\nfield; Green\n", [0, 3, 1, 1, 2], {1: "green", 2: "town", 3: "water"}),
        ("a,b,name,colour\n1,2,wet,#0000ff\n2,1,,\n", [0, 2, 1, 3, 4], NAMES | {1: "forest", 2: "wet"}),
    ],
)
def test_recoding_by_codes_or_names(tmp_path, text, codes, classes):
    (tmp_path / "table.csv").write_text(text)
    result = landecho.recode(source := named_map(), table=tmp_path / "table.csv")
    assert np.array_equal(result, np.array(codes)[source["cover"]])
    assert result.classes == classes


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("from,to\nforrest,1\n", "Did you mean 'forest'"),
        ("from,to\n1,2\n1,3\n", "listed twice"),
        ("from,to\n1,2.5\n", "names or whole numbers"),
        ("from,to\n9,1\n", "none of the map's classes"),
        ("1,2\n3,4\n", "first row|column names"),
    ],
)
def test_bad_tables_are_named(tmp_path, text, message):
    (tmp_path / "table.csv").write_text(text)
    with pytest.raises(landecho.LandechoError, match=message):
        landecho.recode(named_map(), table=tmp_path / "table.csv")


@pytest.mark.parametrize("smooth", [0, 0.8, 3])
@pytest.mark.parametrize("simplify", [False, True, 100])
def test_polygons_cover_the_map_exactly(small_windows, smooth, simplify):
    (codes,) = (source := named_map(smooth)).values
    frame = landecho.vectorize(source, simplify=simplify)
    assert len(frame) == label(codes, connectivity=1).max()
    assert frame.is_valid.all()
    assert set(frame.geom_type) == {"Polygon"}
    assert shapely.coverage_is_valid(frame.geometry.values)
    assert frame["area"].sum() == frame.area.sum() == frame.union_all().area == 100 * np.count_nonzero(codes)
    burnt = rasterio.features.rasterize(
        zip(frame.geometry, frame["code"], strict=True), codes.shape, transform=source.transform
    )
    assert np.array_equal(burnt > 0, codes > 0)
    assert np.array_equal(burnt, codes) != bool(simplify)
    assert frame["class"].tolist() == [NAMES[code] for code in frame["code"]]


def test_polygons_do_not_depend_on_the_windows(tmp_path, monkeypatch):
    whole = landecho.vectorize(named_map(1.5))
    monkeypatch.setattr(patches, "SIDE", 16)
    landecho.vectorize(named_map(1.5), output=tmp_path / "map.gpkg")
    assert sorted(geopandas.read_file(tmp_path / "map.gpkg", layer="map").normalize().to_wkt()) == sorted(
        whole.normalize().to_wkt()
    )


def test_empty_windows_and_areas_in_degrees(small_windows, tmp_path):
    codes = np.zeros((40, 40), "u1")
    codes[20:, 20:] = 1
    path = write_tif(tmp_path / "in.tif", codes, west=10, north=60, pixel=0.001, crs="EPSG:4326", nodata=0)
    landecho.vectorize(path, output=tmp_path / "map.geojson")
    frame = geopandas.read_file(tmp_path / "map.geojson")
    assert frame["area"].tolist() == pytest.approx(frame.to_crs(3035).area.tolist(), rel=1e-3)


def test_simplifying_straightens_a_staircase():
    frame = landecho.vectorize((np.tri(40) + 1).astype("u1"), simplify=True)
    assert frame.count_coordinates().max() <= 7
    assert np.allclose(frame.area, 800, atol=40)
