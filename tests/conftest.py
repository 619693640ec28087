import os
from pathlib import Path

import pytest
from hypothesis import settings

from landecho.simulate.delivery import write_survey, write_young_survey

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


@pytest.fixture(scope="session")
def young(tmp_path_factory):
    """A simulated delivery from young stands, with its field sheet. Tests must not change it."""
    folder = tmp_path_factory.mktemp("young")
    write_young_survey(folder, size=360, density=1.2, seed=5)
    return folder
