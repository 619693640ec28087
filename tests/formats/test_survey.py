import laspy
import numpy as np
import pytest
from laspy.vlrs.known import GeoKeyEntryStruct
from scenes import US_FOOT, scene, write

import landecho
from landecho import LandechoError
from landecho.formats.cloud_files import cloud_openers
from landecho.formats.holes import sound_and_damaged
from landecho.formats.las_crs import stated_crs
from landecho.formats.survey import survey_of
from landecho.geo.crs import parse_crs


def opened(clouds, crs=None, force_crs=None):
    notes = []
    files, _ = sound_and_damaged((opener() for opener in cloud_openers(clouds, None, notes.append)), skip=False)
    survey = survey_of(files, note=notes.append, crs=parse_crs(crs, ""), force_crs=parse_crs(force_crs, ""))
    return survey, " ".join(notes)


def count(clouds, **options):
    raster = landecho.metrics(clouds, cell=100, normalized=True, returns="all", ceiling=9999, **options)
    return raster.to_frame()["n"].sum()


def with_keys(path, keys):
    las = laspy.read(path)
    directory = las.header.vlrs.get("GeoKeyDirectoryVlr")[0]
    directory.geo_keys += [GeoKeyEntryStruct(key, 0, 1, value) for key, value in keys.items()]
    directory.geo_keys_header.number_of_keys = len(directory.geo_keys)
    las.write(path)
    return path


@pytest.fixture(scope="module")
def points():
    return scene(0, 0, 20, 20)


def test_files_without_a_crs_are_named_with_what_was_assumed(tmp_path, points):
    write(tmp_path / "with.laz", points)
    write(tmp_path / "without.laz", points[1:], None)
    survey, notes = opened(tmp_path)
    assert survey.crs.to_epsg() == 25832
    assert "without.laz: assumed EPSG:25832, like the other files" in notes
    with pytest.raises(LandechoError, match=r"with.laz is in EPSG:25832, but --crs puts .*without.laz in EPSG:25833"):
        opened(tmp_path, crs=25833)


def test_files_in_different_systems_are_refused_unless_one_is_forced(tmp_path, points):
    write(tmp_path / "a.laz", points)
    write(tmp_path / "b.laz", points[1:], "EPSG:25833")
    with pytest.raises(LandechoError, match=r"a.laz is in EPSG:25832, but .*b.laz is in EPSG:25833.*--force-crs"):
        opened(tmp_path)
    assert opened(tmp_path, force_crs=25832)[0].crs.to_epsg() == 25832


@pytest.mark.parametrize(
    ("keys", "units"), [({4099: 9003}, (1, US_FOOT)), ({4096: 6360}, (1, US_FOOT)), ({3076: 9003}, (US_FOOT, US_FOOT))]
)
def test_units_in_geotiff_keys_are_honoured(tmp_path, points, keys, units):
    file = opened(with_keys(write(tmp_path / "a.las", points, "EPSG:32104", point_format=1), keys))[0].files[0]
    assert (file.unit, file.z_unit) == pytest.approx(units)


def test_crs_gives_units_to_files_without_one(tmp_path, points):
    file = opened(write(tmp_path / "a.las", points, None), crs="EPSG:2263")[0].files[0]
    assert (file.unit, file.z_unit) == pytest.approx((US_FOOT, US_FOOT))


def test_a_projection_spelled_out_in_keys_is_read(data):
    header = laspy.read(data / "formats/laspy/autzen_trim.laz").header
    header.vlrs[:] = [record for record in header.vlrs if record.record_id != 2112]
    stated = stated_crs(header)
    assert stated.crs.is_projected
    assert stated.unit == pytest.approx(0.3048)


def test_a_crs_that_the_coordinates_contradict_is_named(data):
    path = data / "terrestrial/lone-star.copc.laz"
    with pytest.raises(LandechoError, match=r"lone-star.*contradict.*--force-crs"):
        opened(path)
    assert count(path, force_crs="EPSG:26912") == 518_862


def test_a_crs_that_does_not_parse_is_named(data):
    assert "warsaw_small.las: assumed metres" in opened(data / "formats/pdal/warsaw_small.las")[1]


def test_degrees_are_refused(data):
    with pytest.raises(LandechoError, match=r"in degrees.*Reproject"):
        opened(data / "formats/pdal/epsg_4326.las")


def test_a_short_las_is_named_with_both_counts(data):
    with pytest.raises(LandechoError, match=r"clipped.las holds 1,064 points, but its header says 1,065"):
        opened(data / "formats/pdal/1.2-with-color-clipped.las")


@pytest.mark.parametrize(
    ("name", "points"),
    [
        ("pdal/simple-laszip-compressor-version-1.2r0.laz", 1065),
        ("laspy/simple1_3.las", 999),
        ("rlas/fwf.laz", 2250),
        ("laspy/unregistered_extra_bytes.las", 4),
        ("laspy/simple_with_page.copc.laz", 1065),
    ],
)
def test_awkward_files_are_read_whole(data, name, points):
    assert count(data / "formats" / name) == points


@pytest.mark.parametrize("keep", [0, 100, 3000])
def test_a_cut_laz_is_named_before_any_work(tmp_path, points, keep):
    path = write(tmp_path / "cut.laz", points)
    path.write_bytes(path.read_bytes()[:keep])
    with pytest.raises(LandechoError, match=r"cut.laz is damaged"):
        opened(tmp_path)


def test_a_file_without_points_is_skipped_with_a_note(tmp_path, points):
    write(tmp_path / "good.laz", points)
    write(tmp_path / "empty.laz", points[:0], "EPSG:4326")
    survey, notes = opened(tmp_path)
    assert len(survey.files) == 1
    assert "no points" in notes
    assert "empty.laz" in notes


def test_folders_are_searched_below_in_any_letter_case(tmp_path, points):
    write(tmp_path / "deep/er/A.LAZ", points)
    write(tmp_path / "out.partial/b.laz", points)
    (tmp_path / "._A.LAZ").write_text("a Mac's bookkeeping")
    assert [str(file.relative.as_posix()) for file in opened(tmp_path)[0].files] == ["deep/er/A.LAZ"]


def test_return_numbers_of_zero_are_single_returns(tmp_path, points):
    path = write(tmp_path / "a.laz", points.assign(return_number=0, number_of_returns=0), point_format=1)
    assert landecho.metrics(path, cell=100, returns="single")["n"].sum() == len(points)


@pytest.mark.parametrize("point_format", [1, 6])
def test_noise_withheld_and_overlap_are_left_out_and_counted(tmp_path, points, point_format):
    kind = np.arange(len(points)) % 8
    marked = points.assign(classification=np.array([7, 18, 12, 1, 1, 2, 2, 2])[kind], withheld=kind == 3)
    path = write(tmp_path / "a.laz", marked, point_format=point_format)
    assert count(path) == 500
    summary = landecho.metrics(path, cell=10, drop_overlap=True, output=tmp_path / "out.tif")
    assert summary["left_out"] == {"noise": 300, "overlap": 100, "no_height": 0, "above_ceiling": 0}


def test_web_mercator_is_refused_where_it_stretches_lengths(tmp_path, points):
    with pytest.raises(LandechoError, match=r"1.60 times too long"):
        opened(write(tmp_path / "a.laz", points, "EPSG:3857"))


def test_a_header_that_understates_the_count_is_named(tmp_path, points):
    path = write(tmp_path / "a.las", points, point_format=1)
    content = path.read_bytes()
    path.write_bytes(content[:107] + (600).to_bytes(4, "little") + content[111:])
    with pytest.raises(LandechoError, match="holds 800 points, but its header says 600"):
        opened(path)
