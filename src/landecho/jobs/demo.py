"""A first run that needs no data."""

import shlex
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from landecho.engine.run import Run
from landecho.features.options import checked_seed
from landecho.formats.outputs import Output
from landecho.formats.paths import PathLike
from landecho.jobs.assess import assess
from landecho.jobs.inventory import inventory
from landecho.jobs.inventory_results import Inventory
from landecho.jobs.landcover import landcover
from landecho.jobs.results import Summary
from landecho.jobs.tally import tally
from landecho.jobs.trees import trees
from landecho.simulate.delivery import CHANNELS, SURVEY_FILES, YOUNG_SURVEY_FILES, write_survey, write_young_survey
from landecho.simulate.field import PLOT_RADIUS


def demo(
    folder: PathLike = "landecho-demo",
    *,
    seed: int = 0,
    overwrite: bool = False,
    workers: int | None = None,
    memory: str | float | None = None,
    scheduler: Any = None,
    skip_damaged: bool = False,
    quiet: bool = False,
) -> Summary:
    """Simulate two surveys in `folder`, run each whole job into a folder of its name, and compare with the truth."""
    survey, young = Path(folder, "survey"), Path(folder, "young-survey")
    Output.folder(folder, (), overwrite=overwrite, inputs=())
    with Run.of(demo, locals()) as run:
        run.messages.say(f"Simulating a forest, a flight over it and field plots, into {survey}")
        write_survey(
            run.stage(Output.folder(survey, SURVEY_FILES, overwrite=overwrite, inputs=())), seed=checked_seed(seed)
        )
        run.messages.say(f"Simulating young stands and a crew's field sheet, into {young}")
        write_young_survey(
            run.stage(Output.folder(young, YOUNG_SURVEY_FILES, overwrite=overwrite, inputs=())), seed=seed
        )

    running = {"overwrite": overwrite, "workers": workers, "memory": memory, "scheduler": scheduler, "quiet": quiet}
    result, commands, lines = _young_inventory(young, Path(folder, "inventory"), running, run)
    options = {
        "channels": CHANNELS,
        "samples": survey / "samples.gpkg",
        "label": "cover",
        "output": Path(folder, "landcover"),
    }
    commands.append(_announced("landcover", survey, options, run))
    cover = landcover(survey / "tiles", **options, **running).summary  # type: ignore[arg-type]
    checked = assess(
        Path(folder, "landcover", "map.tif"), reference=survey / "true-cover.gpkg", label="cover", quiet=True
    )
    lines.append(
        f"Land cover: {cover['overall_accuracy']:.1%} of the held-out samples are right, and "
        f"{checked['overall_accuracy']:.1%} of the map against the simulated truth. Open {cover['report']}"
    )
    options = {
        "channels": CHANNELS,
        "samples": survey / "field-trees.csv",
        "label": "species",
        "group": "plot_id",
        "stands": survey / "stands.gpkg",
        "output": Path(folder, "trees"),
    }
    commands.append(_announced("trees", survey, options, run))
    found = trees(survey / "tiles", **options, **running).summary  # type: ignore[arg-type]
    lines.append(
        f"Trees: {found['trees']:,} were found, among them {found['detection']['recall']:.0%} of the simulated field "
        f"trees, and {found['overall_accuracy']:.1%} of those got their species held out. Open {found['report']}"
    )
    return result.summary | {"commands": commands, "truth": lines, "landcover": cover, "single_trees": found}


def _young_inventory(
    survey: Path, output: Path, running: dict[str, Any], run: Run
) -> tuple[Inventory, list[str], list[str]]:
    """With the commands that do the same, and sentences on how near the truth it came."""
    options: dict[str, Any] = {"plots": survey / "positions.csv", "output": survey / "plots.csv"}
    commands = [_announced("tally", survey, options, run, "field-sheet.csv")]
    tally(survey / "field-sheet.csv", **options, overwrite=running["overwrite"], quiet=running["quiet"])
    options = {
        "plots": survey / "plots.csv",
        "radius": PLOT_RADIUS,
        "target": "Hd,Ht,Nt,Nd",
        "weight": "Hd=Nd,Ht=Nt",
        "cap": "Nd=2000",
        "tending": "tending",
        "group": "cluster",
        "folds": 5,
        "stands": survey / "stands.gpkg",
        "output": output,
    }
    commands.append(_announced("inventory", survey, options, run))
    result = inventory(survey / "tiles", **options, **running)
    stands, truth, lines = result.stands, pd.read_csv(survey / "true-stands.csv"), []
    assert stands is not None
    for name in result.model.targets:
        rmse = np.sqrt(np.mean((stands[name] - truth[name]) ** 2))
        lines.append(f"Stand {name} against the simulated truth: RMSE {rmse:.4g} ({rmse / truth[name].mean():.1%})")
    right = (stands["advice"] == truth["tending"].map({"yes": "tend", "no": "leave"})).sum()
    lines.append(f"Advice to tend or leave is right for {right} of {(stands['advice'] != 'visit').sum()} such stands.")
    return result, commands, lines


def _announced(job: str, survey: Path, options: dict[str, Any], run: Run, source: str = "tiles") -> str:
    words = [word for name, value in options.items() for word in (f"--{name.replace('_', '-')}", str(value))]
    run.messages.say(f"$ {(command := shlex.join(['landecho', job, str(survey / source), *words]))}")
    return command
