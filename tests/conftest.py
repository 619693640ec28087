import os
import shutil
from collections import Counter
from pathlib import Path

import pytest
from districts import write_district
from hypothesis import settings

from landecho.formats.las import CloudFile
from landecho.simulate.delivery import write_survey, write_young_survey

# No library may look for keys anywhere but where a test puts them.
os.environ.update(AWS_EC2_METADATA_DISABLED="true", CPL_AWS_AUTODETECT_EC2="NO")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("LANDECHO_DATA") or not Path(os.environ["LANDECHO_DATA"]).is_dir():
        pytest.skip("LANDECHO_DATA does not name the folder of real data")
    return Path(os.environ["LANDECHO_DATA"]).resolve()


@pytest.fixture(scope="session")
def reference(data):
    if not (data.parent / "reference").is_dir():
        pytest.skip("there is no reference folder beside LANDECHO_DATA")
    return data.parent / "reference"


@pytest.fixture(scope="session")
def simulated(tmp_path_factory):
    """A simulated delivery. Tests must not change it."""
    folder = tmp_path_factory.mktemp("simulated")
    write_survey(folder, density=1.5, seed=5)
    return folder


@pytest.fixture
def browser():
    """For one test at a time, as Playwright keeps an event loop running in this thread."""
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("there is no chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as launched:
        yield launched


@pytest.fixture(scope="session")
def district_tiles(tmp_path_factory):
    return write_district(tmp_path_factory.mktemp("district"))


@pytest.fixture
def district(district_tiles, tmp_path, monkeypatch):
    """A copy to change, as `tiles` in the current folder."""
    monkeypatch.chdir(tmp_path)
    return Path(shutil.copytree(district_tiles, "tiles"))


@pytest.fixture
def decoded(monkeypatch):
    """How often each file is decoded in this process, apart from a look at its first points."""
    counts, batches = Counter(), CloudFile.batches

    def counting(file, size, **options):
        counts[file.path.name] += size > 5000
        return batches(file, size, **options)

    monkeypatch.setattr(CloudFile, "batches", counting)
    return counts


@pytest.fixture(scope="session")
def young(tmp_path_factory):
    """A simulated delivery from young stands, with its field sheet. Tests must not change it."""
    folder = tmp_path_factory.mktemp("young")
    write_young_survey(folder, size=360, density=1.2, seed=5)
    return folder
