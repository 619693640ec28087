import inspect
import json
import os
import shlex
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO

import pytest
from scenes import scene, write

import landecho
from landecho.cli.main import run
from landecho.cli.parser import COMMANDS, command_parser
from landecho.engine.run import RUNNING


def command(line):
    with redirect_stdout(StringIO()) as out, redirect_stderr(StringIO()) as err:
        try:
            status = run(shlex.split(line))
        except SystemExit as stop:
            status = stop.code
    return subprocess.CompletedProcess(line, status, out.getvalue(), err.getvalue())


def python(code, **variables):
    return subprocess.run(
        [sys.executable, "-c", code], env=os.environ | variables, capture_output=True, text=True, check=True
    )


@pytest.fixture
def tile(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write(tmp_path / "a.laz", scene(), None)


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_has_the_options_of_its_function(name):
    arguments, required, optional, *_ = COMMANDS[name]
    keywords = set(inspect.signature(getattr(landecho, name)).parameters)
    assert {*arguments, *required, *optional} - {"json"} == keywords - {"custom"}


@pytest.mark.parametrize("name", COMMANDS)
def test_help_lists_a_command_and_gives_an_example_that_parses(name):
    assert f"\n  {name} " in command("--help").stdout
    example = shlex.split(command(f"{name} --help").stdout.splitlines()[-1])
    assert example[:2] == ["landecho", name]
    command_parser(name).parse_intermixed_args(example[2:])


@pytest.mark.parametrize("name", sorted(set(COMMANDS) - {"info"}))
def test_a_job_hands_its_running_options_to_the_engine(name):
    """`with Run.of(job, locals()) as run:` is all that Dask, resuming, holes and provenance ask of a job."""
    job = getattr(landecho, name)
    if "workers" in (keywords := inspect.signature(job).parameters):
        assert set(RUNNING) <= set(keywords)
        assert f"Run.of({name}, " in inspect.getsource(job)


def test_json_is_alone_on_standard_output(tile):
    result = command("metrics a.laz --cell 16 -o a.tif --json")
    assert json.loads(result.stdout)["shape"] == [8, 11]
    assert "No CRS" in result.stderr


def test_quiet_prints_nothing(tile):
    result = command("normalize a.laz -o out --quiet --seed 3")
    assert (result.returncode, result.stdout + result.stderr) == (0, "")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("metrics nowhere --cell 16 -o a.tif", "nowhere matches no file"),
        ("metrics a.laz -o a.tif", "either --cell"),
        ("metrics a.laz --cell 16 --radius 9 -o a.tif", "describe --zones"),
        ("metrics a.laz --cell 16", "required: -o/--output"),
        ("metrics a.laz --cell wide -o a.tif", "invalid float value"),
        ("metric a.laz", "Did you mean 'metrics'"),
        ("metrics a.laz --cell 0 -o a.tif", "--cell must be"),
        ("metrics a.laz --cell nan -o a.tif", "--cell must be"),
        ("metrics a.laz --cell 16 --set forrest -o a.tif", "Did you mean 'forest'"),
        ("metrics a.laz --cell 16 --crs EPSG:1 -o a.tif", "not a known reference system"),
        ("metrics a.laz --cell 16 --floor 200 -o a.tif", "below the ceiling"),
        ("metrics a.laz --cell 16 --memory lots -o a.tif", "not a size"),
        ("metrics a.laz --cell 16 --crs 25832 -o a.png", ".tif"),
        ("metrics a.laz --cell 16 --crs 25832 -o a.laz/a.tif", "Not a directory"),
        ("predict a.laz a.laz -o a.tif", "not a Landecho model"),
        ("train a.laz --target v -o v.landecho", "--samples"),
    ],
)
def test_bad_input_gets_one_message_and_status_two(tile, line, message):
    result = command(line)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert message in result.stderr
    assert list(tile.parent.iterdir()) == [tile]


def test_the_demo_prints_a_command_that_works(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    demo = json.loads(command("demo here --json").stdout)
    again = command(demo["commands"][1].removeprefix("landecho") + " --overwrite --json")
    assert json.loads(again.stdout)["targets"] == demo["targets"]
    assert demo["targets"]["Hd"]["r2"] > 0.85
    assert demo["single_trees"]["classes"] == ["birch", "pine", "spruce"]
    assert demo["single_trees"]["overall_accuracy"] > demo["single_trees"]["commonest_class_share"] + 0.2


def test_commands_import_only_what_they_use(tile):
    assert "numpy" not in python("import sys, landecho.cli.main; print(*sys.modules)").stdout.split()
    job = "import sys, landecho; landecho.metrics('a.laz', cell=16); print(*sys.modules)"
    python(job)
    assert not {"pandas", "matplotlib", "scipy.linalg", "numba.np.arrayobj"} & set(python(job).stdout.split())


def test_the_first_run_says_that_it_compiles_and_the_second_does_not(tile, tmp_path):
    job = "import landecho; print(landecho.metrics('a.laz', cell=999, normalized=True, ceiling=999)['n'].sum())"
    first, second = (python(job, NUMBA_CACHE_DIR=str(tmp_path / "cache")) for _ in range(2))
    assert ("Compiling" in first.stderr, "Compiling" in second.stderr) == (True, False)
    assert python(job, NUMBA_CACHE_DIR=str(tile / "cannot-be-made")).stdout == first.stdout == second.stdout
