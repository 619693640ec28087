"""A first run that needs no data."""

import shlex
from pathlib import Path

import numpy as np
import pandas as pd

from landecho.engine.run import Run
from landecho.features.options import checked_seed
from landecho.formats.outputs import Output
from landecho.formats.paths import PathLike
from landecho.jobs.inventory import inventory
from landecho.jobs.results import Summary
from landecho.simulate.delivery import SURVEY_FILES, write_survey
from landecho.simulate.field import PLOT_RADIUS


def demo(
    folder: PathLike = "landecho-demo",
    *,
    seed: int = 0,
    overwrite: bool = False,
    workers: int | None = None,
    memory: str | float | None = None,
    quiet: bool = False,
) -> Summary:
    """Simulate `folder/survey`, run an inventory into `folder/inventory`, and compare its stands with the truth."""
    survey, results = Path(folder, "survey"), Path(folder, "inventory")
    Output.folder(folder, (), overwrite=overwrite, inputs=())
    with Run(workers=workers, memory=memory, quiet=quiet) as run:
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
    words = [word for name, value in options.items() for word in (f"--{name.replace('_', '-')}", str(value))]
    command = shlex.join(["landecho", "inventory", str(survey / "tiles"), *words])
    run.messages.say(f"$ {command}")
    result = inventory(survey / "tiles", **options, overwrite=overwrite, workers=workers, memory=memory, quiet=quiet)  # type: ignore[arg-type]

    truth, lines = pd.read_csv(survey / "true-stands.csv"), []
    assert result.stands is not None
    for name in result.model.targets:
        rmse = np.sqrt(np.mean((result.stands[name] - truth[name]) ** 2))
        lines.append(f"Stand {name} against the simulated truth: RMSE {rmse:.3g} ({rmse / truth[name].mean():.1%})")
    return result.summary | {"commands": [command], "truth": lines}
