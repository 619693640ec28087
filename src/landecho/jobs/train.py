"""A validated model of classes or of quantities."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from landecho.engine.run import Run
from landecho.errors import LandechoError
from landecho.features.options import Names
from landecho.formats.outputs import Output
from landecho.formats.paths import PathLike
from landecho.jobs.inputs import Inputs
from landecho.jobs.results import closing
from landecho.jobs.sources import is_label_list, is_label_raster
from landecho.model.file import write_model
from landecho.model.model import MODEL_SUFFIX, Model

if TYPE_CHECKING:
    from landecho.cloud.custom_metrics import Custom
    from landecho.formats.channels import ChannelsOption
    from landecho.learn.classes.methods import Parameters

_ONLY_FOR: dict[str, dict[str, Any]] = {
    "--label": dict.fromkeys(("parameters", "balance", "select", "blocks", "texture", "unit", "scale"))
    | {"ranking": "information-gain"},
    "--target": {"per_hectare": None, "max_predictors": 3, "criterion": "bic", "transform": "auto", "search": "auto"}
    | dict.fromkeys(("test_plots", "covariates", "strata", "cap", "parts", "weight", "area_weights", "tending"))
    | {"probability_sample": False},
}


def train(
    source: Any,
    *,
    label: Any = None,
    target: Names | None = None,
    samples: Any = None,
    radius: float | str | None = None,
    x: str | None = None,
    y: str | None = None,
    method: str = "auto",
    use: Names | None = None,
    skip: Names | None = None,
    group: str | None = None,
    seed: int = 0,
    parameters: "Parameters" = None,
    balance: bool | None = None,
    select: int | str | None = None,
    ranking: str = "information-gain",
    folds: int | None = None,
    blocks: float | None = None,
    max_samples: int = 50_000,
    per_hectare: Names | None = None,
    max_predictors: int = 3,
    criterion: str = "bic",
    transform: str = "auto",
    search: str = "auto",
    test_plots: Any = None,
    covariates: Names | None = None,
    strata: str | None = None,
    cap: Any = None,
    parts: Any = None,
    weight: Any = None,
    probability_sample: bool = False,
    area_weights: str | None = None,
    tending: str | None = None,
    tending_model: str = "direct",
    threshold: float | str = 0.5,
    uncertain: Any = None,
    outgrown: float = 7.0,
    agreement: float = 0.8,
    visit_above: float | None = None,
    height_column: str | None = None,
    stems_column: str | None = None,
    site_column: str | None = None,
    unit: str | None = None,
    zones: Any = None,
    cell: float | None = None,
    scale: float | None = None,
    texture: Any = None,
    measures: Names | None = None,
    band: Names | None = None,
    band_names: Names | None = None,
    nodata: float | None = None,
    channels: "ChannelsOption" = None,
    set: Names | None = None,
    custom: "Custom" = None,
    floor: float | None = None,
    ceiling: float | None = None,
    returns: str | None = None,
    dtm: PathLike | None = None,
    normalized: bool = False,
    ground_classes: Any = None,
    drop_overlap: bool = False,
    denoise: bool = False,
    calibrate: bool = False,
    crs: Any = None,
    force_crs: Any = None,
    encoding: str | None = None,
    output: PathLike | None = None,
    overwrite: bool = False,
    workers: int | None = None,
    memory: str | float | None = None,
    scheduler: Any = None,
    skip_damaged: bool = False,
    quiet: bool = False,
) -> Model:
    """Fit the classes in `label`, or each quantity in `target`, and score the result on held-out samples.

    `source` is a table that holds them beside the features, or rasters or clouds, and then `samples` holds them. Beside
    an array or a frame of features, `label` may be the classes themselves. The scores are in the model's `summary`.
    """
    options = dict(locals())
    if is_label_list(label):
        from landecho.jobs.table_samples import labelled_frame

        options["source"], options["label"] = labelled_frame(source, label)
    of_classes = label is not None or (target is None and samples is not None and is_label_raster(samples))
    if of_classes == (target is not None):
        raise LandechoError("Give either --label for classes or --target for quantities.")
    other = "--target" if of_classes else "--label"
    if misplaced := [name for name, usual in _ONLY_FOR[other].items() if not _is_usual(options[name], usual)]:
        raise LandechoError(f"--{misplaced[0].replace('_', '-')} goes with {other}. Leave it out.")
    if str(unit).lower() == "tree":
        raise LandechoError("--unit tree goes with compare. For a model of trees, use the command trees.")
    with Run.of(train, locals()) as run:
        inputs = Inputs(run, crs, force_crs, encoding)
        fit = (_of_classes if of_classes else _of_quantities)(options, inputs)
        file = None if output is None else Output.file(output, [MODEL_SUFFIX], overwrite=overwrite, inputs=inputs.paths)
        draft, model = file and run.stage(file), fit()
        if draft:
            write_model(model, draft)
        return replace(model, summary=model.summary | closing(run))


def _is_usual(value: Any, usual: Any) -> bool:
    return value is None if usual is None else value == usual


def _of_classes(options: dict[str, Any], inputs: Inputs) -> Callable[[], Model]:
    from landecho.jobs.labelled import Labelled
    from landecho.learn.classes.learner import Learner

    options = options | {"folds": 5 if options["folds"] is None else options["folds"]}
    learner, labelled = Learner.from_options(options), Labelled.opened(options, inputs)
    return lambda: labelled.fit(learner).model


def _of_quantities(options: dict[str, Any], inputs: Inputs) -> Callable[[], Model]:
    from landecho.jobs.quantities import quantity_fitting

    return quantity_fitting(options, inputs)
