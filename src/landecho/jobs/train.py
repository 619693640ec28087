"""A validated model from plots and clouds, or from a table of features."""

from dataclasses import replace
from typing import Any

from landecho.cloud.custom_metrics import Custom, named_functions
from landecho.engine.run import Run
from landecho.errors import LandechoError
from landecho.features.options import Names
from landecho.features.recipe import Recipe
from landecho.formats.outputs import Output
from landecho.formats.paths import PathLike
from landecho.jobs.fitting import Fitting
from landecho.jobs.inputs import Inputs, table_in
from landecho.jobs.results import closing
from landecho.learn.regression import Regression
from landecho.model.file import write_model
from landecho.model.model import MODEL_SUFFIX, Model


def train(
    source: Any,
    *,
    target: Names,
    samples: Any = None,
    radius: float | str | None = None,
    x: str | None = None,
    y: str | None = None,
    cell: float | None = None,
    group: str | None = None,
    per_hectare: Names | None = None,
    method: str = "regression",
    use: Names | None = None,
    skip: Names | None = None,
    max_predictors: int = 3,
    criterion: str = "bic",
    transform: str = "auto",
    seed: int = 0,
    set: Names | None = "forest,variation",
    custom: Custom = None,
    floor: float | None = None,
    ceiling: float | None = None,
    returns: str | None = None,
    dtm: PathLike | None = None,
    normalized: bool = False,
    ground_classes: Any = None,
    drop_overlap: bool = False,
    denoise: bool = False,
    crs: Any = None,
    force_crs: Any = None,
    encoding: str | None = None,
    output: PathLike | None = None,
    overwrite: bool = False,
    workers: int | None = None,
    memory: str | float | None = None,
    quiet: bool = False,
) -> Model:
    """Fit each `target` and score it on held-out plots.

    `source` is a table with features and targets, or clouds, and then `samples` holds the plots. The scores are in
    the returned model's `summary`.
    """
    regression = Regression.from_options(method, max_predictors, criterion, transform)
    fitting = Fitting.from_options(target, group, use, skip, regression, seed, per_hectare)
    functions = named_functions(custom)
    recipe = Recipe.from_options(set, functions, floor, ceiling, returns, ground_classes, drop_overlap, denoise)
    features = table_in(source, frame_is_table=samples is None)
    if features is None and samples is None:
        raise LandechoError("Training on clouds needs field plots. Give them with --samples.")
    if features is not None and samples is not None:
        raise LandechoError("--samples goes with clouds. A table must hold the targets itself.")
    with Run(workers=workers, memory=memory, quiet=quiet) as run:
        inputs = Inputs(run, crs, force_crs, encoding)
        table = inputs.table(samples if features is None else features)
        clouds, draft = None, None
        if features is None:
            clouds = inputs.source(inputs.survey(source, table), recipe, functions, dtm, normalized)
        if output is not None:
            draft = run.stage(Output.file(output, [MODEL_SUFFIX], overwrite=overwrite, inputs=inputs.paths))
        if clouds:
            model = fitting.on_clouds(clouds, inputs.zones(table, clouds.survey, radius, x, y), cell)[0].model
        else:
            model = fitting.on_table(table, run).model
        if draft:
            write_model(model, draft)
        return replace(model, summary=model.summary | closing(run))
