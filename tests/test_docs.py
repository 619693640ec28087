"""The examples in the manual run as written, in a simulated delivery, and their reports work in a browser."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from browsing import check_reports

from landecho.cli.main import run

PAGES = [
    "accuracy.md",
    "classification.md",
    "landcover.md",
    "channels.md",
    "inventory.md",
    "metrics.md",
    "preparing.md",
    "python.md",
    "quality.md",
    "trees.md",
]
IN_YOUNG_STANDS = ["young-forest.md"]


@pytest.mark.parametrize("page", PAGES + IN_YOUNG_STANDS)
def test_examples_run(page, request, tmp_path, monkeypatch):
    text = (Path(__file__).parent.parent / "docs" / page).read_text("utf-8")
    examples = re.findall(r"```(sh|python)\n(.*?)```", text, re.DOTALL)
    assert examples
    delivery = request.getfixturevalue("young" if page in IN_YOUNG_STANDS else "simulated")
    monkeypatch.chdir(shutil.copytree(delivery, tmp_path / "survey"))
    for language, code in examples:
        if language == "python":
            exec(code, {})
        else:
            for line in code.splitlines():
                assert run(shlex.split(line, comments=True)[1:]) == 0, line
    check_reports(request, Path())
