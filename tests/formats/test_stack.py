import numpy as np
import pytest
import rasterio.shutil
from pictures import NORTH, WEST, write_tif

from landecho import LandechoError
from landecho.formats.class_maps import ClassMap
from landecho.formats.images import Image, Layout, geotiff
from landecho.formats.stacking import open_stack
from landecho.geo.windows import Window

VALUES = np.random.default_rng(0).integers(1, 250, (3, 40, 60), dtype=np.uint8)


def stack_of(rasters, **options):
    return open_stack(rasters, note=lambda text: None, **options)


def whole(stack):
    return stack.read(Window.whole(stack.grid.shape))


def test_files_with_one_footprint_are_bands_on_the_finest_grid(tmp_path):
    coarse = write_tif(tmp_path / "scene_7_ms.tif", VALUES[:2, :10, :15], pixel=40)
    fine = write_tif(tmp_path / "scene_7_pan.tif", VALUES[2].astype("u2"))
    stack = stack_of([coarse, fine])
    expected = [*VALUES[:2, :10, :15].repeat(4, 1).repeat(4, 2), VALUES[2]]
    assert stack.names == ("ms_1", "ms_2", "pan")
    assert (whole(stack).values == expected).all()
    assert (
        stack.only(["pan", "ms_2"]).read(Window(3, 5, 22, 31)).values == np.array(expected)[:0:-1, 3:22, 5:31]
    ).all()


def test_two_adjoining_photographs_are_a_mosaic(tmp_path):
    write_tif(tmp_path / "a.tif", VALUES[0, :, 25:], west=WEST + 250)
    write_tif(tmp_path / "b.tif", VALUES[0, :30, :28])
    stack = stack_of(tmp_path)
    values, valid = whole(stack)
    assert (stack.names, stack.grid.transform.c, stack.grid.transform.f) == (("band_1",), WEST, NORTH)
    assert valid.sum() == 40 * 60 - 10 * 25
    assert (values[0] == VALUES[0])[valid].all()


def test_the_space_between_distant_tiles_gets_no_windows(tmp_path):
    write_tif(tmp_path / "a.tif", VALUES)
    write_tif(tmp_path / "b.tif", VALUES, west=WEST + 1_000_000, north=NORTH - 1_000_000)
    stack = stack_of(tmp_path)
    assert len(stack.windows()) == 2
    assert sum(stack.read(window).valid.sum() for window in stack.windows()) == 2 * 40 * 60


def test_a_halo_outside_the_raster_is_not_valid():
    values, valid = stack_of(VALUES).read(Window.whole(VALUES.shape).grown(2))
    assert (values[:, 2:-2, 2:-2] == VALUES).all()
    assert (valid == np.pad(np.ones((40, 60), bool), 2)).all()


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ({"values": VALUES[:2], "west": WEST + 600}, "needs the same bands"),
        ({"values": VALUES, "west": WEST + 600, "pixel": 20}, "needs the same bands"),
        ({"values": VALUES, "west": WEST + 50}, "neither bands of one image nor a mosaic"),
        ({"values": VALUES, "crs": "EPSG:25833"}, "EPSG:25833"),
    ],
)
def test_other_sets_of_files_are_refused(tmp_path, second, message):
    with pytest.raises(LandechoError, match=message):
        stack_of([write_tif(tmp_path / "a.tif", VALUES), write_tif(tmp_path / "b.tif", **second)])


@pytest.mark.parametrize(
    ("marker", "stated", "given"),
    [(np.nan, None, None), (-3.4e38, None, None), (-3.4e38, -3.4028234e38, None), (-9999, -9999, None), (0, None, 0)],
)
def test_nodata_in_any_band(tmp_path, marker, stated, given):
    values = VALUES.astype("f4")
    values[1, 4, 5] = marker
    stack = stack_of(write_tif(tmp_path / "a.tif", values, nodata=stated), nodata=given)
    assert np.argwhere(~whole(stack).valid).tolist() == [[4, 5]]
    assert whole(stack.only(["band_1"])).valid.all()


def test_alpha_is_a_mask_unless_it_holds_an_image(tmp_path):
    alpha = np.where(np.arange(60) < 10, 0, 255).astype("u1") + 0 * VALUES[0]
    masked = stack_of(write_tif(tmp_path / "a.tif", [*VALUES, alpha], photometric="rgb", alpha="yes"))
    infrared = stack_of(write_tif(tmp_path / "b.tif", [*VALUES, VALUES[0] - 1], photometric="rgb", alpha="yes"))
    assert (len(masked.names), whole(masked).valid.sum()) == (3, 40 * 50)
    assert (len(infrared.names), whole(infrared).valid.sum()) == (4, 40 * 60)


def test_a_cut_file_is_named(tmp_path):
    path = write_tif(tmp_path / "cut.tif", np.tile(VALUES, (1, 9, 9)), compress="deflate")
    path.write_bytes(path.read_bytes()[:-4000])
    with pytest.raises(LandechoError, match=r"cut\.tif cannot be read"):
        whole(stack_of(path))


def test_a_class_map_keeps_its_names_and_colours(tmp_path):
    classes = {2: "water", 7: "<b>æøå & =1+1"}
    codes = np.where(VALUES[:1] > 100, 7, 2).astype("u1")
    Image(codes, stack_of(VALUES).grid, Layout.of_classes("cover", classes)).save(tmp_path / "map.tif")
    read = ClassMap.of(stack_of(tmp_path / "map.tif"))
    assert (read.names, read.colours[2]) == (classes, (29, 129, 194))
    assert (read.read(Window(0, 0, 40, 60))[0] == codes[0]).all()
    rasterio.shutil.copy(tmp_path / "map.tif", tmp_path / "map.vrt", driver="VRT")
    assert "<Category>water</Category>" in (tmp_path / "map.vrt").read_text("utf-8")


@pytest.mark.parametrize("interleave", ["pixel", "band"])
@pytest.mark.parametrize("storage", [{}, {"tiled": True, "blockxsize": 16, "blockysize": 16}, {"compress": "deflate"}])
def test_any_storage_gives_the_same_pixels(tmp_path, interleave, storage):
    values = VALUES.astype("i2")
    values[:, :16] = -9
    options = {"nodata": -9, "sparse_ok": True, "endianness": "big", "interleave": interleave, "blockysize": 8}
    stack = stack_of(path := write_tif(tmp_path / "a.tif", values, **options | storage))
    pixels = stack.only(["band_3", "band_1"]).read(Window(5, 7, 37, 59))
    assert np.array_equal(pixels.values, values[[2, 0], 5:37, 7:59])
    assert np.array_equal(pixels.valid, values[0, 5:37, 7:59] > 0)
    path.write_bytes(path.read_bytes()[:-1500])
    with pytest.raises(LandechoError, match=r"a\.tif cannot be read"):
        whole(stack)


def test_low_windows_over_wide_strips_are_written_as_whole_tiles(tmp_path, monkeypatch):
    monkeypatch.setattr("landecho.formats.stack._WINDOW_BYTES", 2**18)
    stack = stack_of(write_tif(tmp_path / "a.tif", values := np.tile(VALUES, (1, 8, 10))))
    assert {window.shape[1] for window in stack.windows()} == {600}
    layout = Layout(stack.names, "uint8", 0)
    with geotiff(tmp_path / "b.tif", stack.grid, layout) as write:
        for window in stack.windows():
            write(window, stack.read(window).values)
    with geotiff(tmp_path / "c.tif", stack.grid, layout) as write:
        write(Window.whole(values.shape), values)
    assert (tmp_path / "b.tif").read_bytes() == (tmp_path / "c.tif").read_bytes()


@pytest.mark.parametrize("shape", [(40, 60, 3), (40, 60, 1), (145, 145, 200), (2500, 30, 4)])
def test_an_array_with_its_bands_last_is_refused_with_the_remedy(shape):
    with pytest.raises(LandechoError, match=r"np\.moveaxis\(array, -1, 0\)"):
        stack_of(array := np.ones(shape, "u1"))
    assert len(stack_of(np.moveaxis(array, -1, 0)).names) == shape[-1]


def test_bands_are_chosen_by_name_number_or_span():
    stack = stack_of(np.ones((6, 8, 8)), names=["a", "b", "c", "d", "nir", "1-2"])
    assert stack.chosen(["NIR", "2-4", "3", "1-2"]).names == ("nir", "b", "c", "d", "1-2")
    with pytest.raises(LandechoError, match="no band '9'"):
        stack.chosen(["2-9"])
