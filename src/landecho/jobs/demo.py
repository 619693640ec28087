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
from landecho.jobs.landcover import landcover
from landecho.jobs.results import Summary
from landecho.jobs.trees import trees
from landecho.simulate.delivery import CHANNELS, SURVEY_FILES, write_survey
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
    """Simulate `folder/survey`, run each whole job into a folder of its name, and compare with the truth."""
    survey, results = Path(folder, "survey"), Path(folder, "inventory")
    Output.folder(folder, (), overwrite=overwrite, inputs=())
    with Run.of(demo, locals()) as run:
        run.messages.say(f"Simulating a forest, a flight over it and field plots, into {survey}")
        write_survey(
            run.stage(Output.folder(survey, SURVEY_FILES, overwrite=overwrite, inputs=())), seed=checked_seed(seed)
        )

    options = {
        "plots": survey / "plots.csv",
        "radius": PLOT_RADIUS,
        "target": "height,volume,stems",
        "group": "stand_id",
        "per_hectare": "volume,stems",
        "stands": survey / "stands.gpkg",
        "output": results,
    }
    running = {"overwrite": overwrite, "workers": workers, "memory": memory, "scheduler": scheduler, "quiet": quiet}
    commands = [_announced("inventory", survey, options, run)]
    result = inventory(survey / "tiles", **options, **running)  # type: ignore[arg-type]

    truth, lines = pd.read_csv(survey / "true-stands.csv"), []
    assert result.stands is not None
    for name in result.model.targets:
        rmse = np.sqrt(np.mean((result.stands[name] - truth[name]) ** 2))
        lines.append(f"Stand {name} against the simulated truth: RMSE {rmse:.3g} ({rmse / truth[name].mean():.1%})")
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


def _announced(job: str, survey: Path, options: dict[str, Any], run: Run) -> str:
    words = [word for name, value in options.items() for word in (f"--{name.replace('_', '-')}", str(value))]
    run.messages.say(f"$ {(command := shlex.join(['landecho', job, str(survey / 'tiles'), *words]))}")
    return command
