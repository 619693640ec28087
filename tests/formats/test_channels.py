import json

import laspy
import numpy as np
import pandas as pd
import pytest
from channel_scenes import BY_FIELD, BY_PATH, NAMES, three_channels, write_by_channel
from scenes import WEST, write

import landecho
from landecho import LandechoError
from landecho.cli.main import run
from landecho.engine.run import Run
from landecho.features.recipe import Recipe
from landecho.geo.grid import Grid
from landecho.geo.rows import Rows
from landecho.jobs.inputs import Inputs


@pytest.fixture(scope="module")
def points():
    return three_channels(density=2)


def features(clouds, channels, **options):
    return landecho.metrics(clouds, cell=10, set="surface", channels=channels, quiet=True, **options).to_frame()


def marked(points, field):
    values = points["user_data"]
    column = {"point_source_id": 4210 + values} if field == "source_id_digit" else {field: values}
    return points.drop(columns="user_data").assign(**column)


@pytest.mark.parametrize("field", ["user_data", "scanner_channel", "source_id_digit"])
def test_files_and_fields_give_the_same_features(points, field, tmp_path):
    files, one = write_by_channel(tmp_path / "files", points), write(tmp_path / "one.laz", marked(points, field))
    expected = features(files, "c1=*C1*,c2=*C2*,c3=*C3*")
    assert expected["all_c3"].sum() == (points["user_data"] == 3).sum()
    pd.testing.assert_frame_equal(features(one, field), expected, check_exact=True)
    pd.testing.assert_frame_equal(features(one, f"{field}:swir=1,nir=2,green=3"), features(files, BY_PATH))
    assert landecho.info(one)["suggested_channels"] == f"{field}:c1=1,c2=2,c3=3"


def test_patterns_match_folders_but_not_the_path_above_the_input(points, tmp_path):
    folder = write_by_channel(tmp_path / "C1_and_C2", points, "C{0}/part{0}.laz")
    expected = features(points, BY_FIELD)
    pd.testing.assert_frame_equal(features(folder, BY_PATH), expected)
    pd.testing.assert_frame_equal(features(list(folder.iterdir()), BY_PATH), expected)
    pd.testing.assert_frame_equal(features(folder, {"swir": "c1/*", "nir": "part2*", "green": "*3.LAZ"}), expected)


def test_values_that_are_not_named_are_left_out_and_counted(points, tmp_path):
    summary = landecho.metrics(points, cell=10, channels="user_data:b=2,a=1", output=tmp_path / "m.tif", quiet=True)
    counts = points["user_data"].value_counts()
    assert summary["channels"] == {"b": counts[2], "a": counts[1]}
    assert any(f"{counts[3]:,} in none of the channels" in note for note in summary["notes"])
    found = landecho.metrics(points, cell=10, channels="user_data:b=2,a=1", returns="all").to_frame()
    assert found["n"].sum() == counts[1] + counts[2]


@pytest.mark.parametrize(
    ("channels", "message"),
    [
        ("swir=*C1*,nir=*C2*", r"strip_c3\.laz matches no channel"),
        ("swir=*C1*,nir=*C[23]*,green=*3*", r"strip_c3\.laz matches both nir and green"),
        (f"{BY_PATH},blue=*C4*", r"No file .* matches \*C4\* \(the channel blue\)"),
        ("user_data:dark=0,nir=2", r"No point .* has user_data 2 \(the channel nir\)"),
        ("userdata", "Did you mean 'user_data'"),
        ("swir=*C1*,nir", "cannot read 'nir='"),
        ("scanner_channel:a=4", "from 0 to 3"),
        ("user_data:a=1,b=1", "cannot tell a, b apart"),
    ],
)
def test_a_wrong_mapping_is_explained(points, channels, message, tmp_path):
    with pytest.raises(LandechoError, match=message):
        features(write_by_channel(tmp_path, points), channels)


def test_old_point_formats_have_no_scanner_channel(points, tmp_path):
    with pytest.raises(LandechoError, match=r"old\.laz has point format 1"):
        features(write(tmp_path / "old.laz", points, point_format=1), "scanner_channel")


def test_a_recipe_remembers_its_channels_and_can_read_another_delivery(points, tmp_path):
    def cells(clouds, recipe):
        with Run(quiet=True) as job:
            inputs = Inputs(job, None, None)
            source = inputs.source(inputs.survey(clouds), recipe, {}, None, False)
            return source.recipe, pd.DataFrame(Rows.join(list(source.cells(Grid(10)))).columns)

    files = write_by_channel(tmp_path, points)
    used, expected = cells(files, Recipe(("surface",)).with_channels(BY_PATH))
    saved = Recipe.from_json(json.loads(json.dumps(used.to_json())))
    assert saved == used
    assert saved.channels == NAMES
    assert saved.features == tuple(expected.columns)
    pd.testing.assert_frame_equal(cells(points, saved.remapped("user_data:green=3,swir=1,nir=2"))[1], expected)
    with pytest.raises(LandechoError, match="does not name green, which the model needs"):
        saved.remapped("user_data:swir=1,nir=2")
    with pytest.raises(LandechoError, match=r"No file .* \(the channel green\)"):
        cells(sorted(files.iterdir())[:2], saved)

    by_value = cells(points, Recipe(("surface",)).with_channels("user_data"))[0]
    assert by_value.remapped("scanner_channel").channel_mapping == "scanner_channel:c1=1,c2=2,c3=3"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Strip_C{}.laz", "c1=*c1*,c2=*c2*,c3=*c3*"),
        ("channel_{}/a.laz", "c1=*channel_1*,c2=*channel_2*,c3=*channel_3*"),
        ("arc1_c{}_.laz", "c1=*_c1_*,c2=*_c2_*,c3=*_c3_*"),
        ("strip_{}.laz", None),
    ],
)
def test_info_suggests_a_mapping_by_path(points, name, expected, tmp_path):
    assert landecho.info(write_by_channel(tmp_path, points, name))["suggested_channels"] == expected


def test_info_takes_neither_tiles_nor_flight_lines_for_channels(points, tmp_path):
    side_by_side = points.assign(user_data=1 + (points["x"] > WEST))
    assert landecho.info(write_by_channel(tmp_path, side_by_side))["suggested_channels"] is None
    lines = points.assign(point_source_id=points["user_data"], gps_time=300.0 * points["user_data"])
    assert landecho.info(lines)["suggested_channels"] is None


def test_info_takes_no_receiver_setting_for_channels(points):
    ids = np.random.default_rng(0).choice([401, 402, 403, 404], len(points), p=[0.45, 0.07, 0.35, 0.13])
    assert landecho.info(points.assign(user_data=0, point_source_id=ids))["suggested_channels"] is None


def test_info_suggests_no_channels_for_a_real_scan_with_one_beam(data):
    assert landecho.info(data / "formats/rlas/fwf.laz")["suggested_channels"] is None


def test_the_command_line_shows_and_takes_channels(points, tmp_path, capsys):
    files = str(write_by_channel(tmp_path / "files", points))
    assert run(["info", files]) == 0
    assert '--channels "c1=*c1*,c2=*c2*,c3=*c3*"' in capsys.readouterr().out
    assert run(["info", files, "--channels", BY_PATH, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["channels"]["green"] == (points["user_data"] == 3).sum()
    assert run(["denoise", files, "--channels", BY_PATH, "-o", str(tmp_path / "clean")]) == 0


def test_real_files_and_fields_give_the_same_features(data, tmp_path):
    paths = sorted((data / "three-channel").glob("*.laz"))
    parts = [laspy.convert(laspy.read(path), point_format_id=6) for path in paths]
    merged = laspy.LasData(parts[0].header)
    for path, part in zip(paths, parts, strict=True):
        # The files' offsets differ by parts of a step, which one file cannot hold.
        part.change_scaling(merged.header.scales, merged.header.offsets)
        part.write(tmp_path / path.name)
    expected = features(tmp_path, landecho.info(paths)["suggested_channels"], denoise=True)
    for field, stored in [("user_data",) * 2, ("scanner_channel",) * 2, ("source_id_digit", "point_source_id")]:
        records = np.concatenate([part.points.array for part in parts])
        merged.points = laspy.PackedPointRecord(records, merged.point_format)
        merged[stored] = np.repeat([1, 2, 3], [len(part) for part in parts])
        merged.write(tmp_path / "one.laz")
        assert landecho.info(tmp_path / "one.laz")["suggested_channels"] == f"{field}:c1=1,c2=2,c3=3"
        pd.testing.assert_frame_equal(features(tmp_path / "one.laz", field, denoise=True), expected, check_exact=True)
