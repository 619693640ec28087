"""Which method, which bands or channels, and how many features."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from landecho.engine.run import Run
from landecho.errors import LandechoError
from landecho.features.options import Names, names_in, one_of
from landecho.formats.paths import PathLike
from landecho.formats.tables import write_table
from landecho.jobs.feature_sets import feature_sets
from landecho.jobs.inputs import Inputs
from landecho.jobs.labelled import Labelled
from landecho.jobs.results import Summary, closing_with_report, stage_folder, write_report
from landecho.jobs.sources import kind_of
from landecho.learn.classes.comparison import compared
from landecho.learn.classes.learner import Learner, fitting_with
from landecho.learn.classes.methods import CLUSTERINGS, METHODS, Parameters, parameters_for
from landecho.learn.classes.training import best_first
from landecho.learn.classes.validation import Trial
from landecho.report.findings import comparison_findings

if TYPE_CHECKING:
    from landecho.formats.channels import ChannelsOption

_STUDY = {
    "method": "random-forest,svm,knn,logistic,bayes",
    "parameters": "trees=100,depth=5,cost=1,svm.iterations=100,neighbours=3",
    "folds": 10,
}
_STUDY_FEATURES = "p90*,int_avg*,int_p05*,int_p10*,int_p25*,int_p50*,int_p75*"  # of each channel


def compare(
    source: Any,
    *,
    label: str | None = None,
    samples: Any = None,
    radius: float | str | None = None,
    x: str | None = None,
    y: str | None = None,
    max_samples: int = 10_000,
    method: Names | None = None,
    subsets: Any = None,
    preset: str | None = None,
    parameters: Parameters = None,
    balance: bool | None = None,
    use: Names | None = None,
    skip: Names | None = None,
    select: int | str | None = None,
    ranking: str = "information-gain",
    group: str | None = None,
    folds: int | None = None,
    blocks: float | None = None,
    seed: int = 0,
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
) -> Summary:
    """Score each `method` on each set of features, and one on fewer and fewer features, all on the same folds.

    The sets are `subsets`, or else those of the channels or of `texture`. Returns the summary, and with `output` writes
    a report there.
    """
    options = _with_preset(dict(locals()))
    learners = _learners(options)
    with Run.of(compare, locals()) as run:
        inputs = Inputs(run, crs, force_crs, encoding)
        labelled = Labelled.opened(options, inputs)
        folder = stage_folder(inputs, output, overwrite, ["results.csv", "held-out.csv"])
        validation, clouds = labelled.validation, labelled.clouds
        if not validation.tested.any():
            raise LandechoError(f"{validation.sentence()} {labelled.folding.remedy(validation.samples)}")
        names, channel_names = validation.samples.names, clouds.recipe.channels if clouds else ()
        sets = feature_sets(names, labelled.scene, clouds, subsets)
        trials = {
            (title, name): Trial(replace(learner, select="forward") if each.searched else learner, each.features)
            for position, (title, each) in enumerate(sets.items())
            for name, learner in learners.items()
            if position == 0 or method is not None or name != "auto"
        }
        comparison, ranker = compared(validation, trials, run), next(iter(learners.values()))
        with fitting_with([ranker]):
            ranked = best_first(names, ranker.scores(*validation.to_learn(validation.samples.values)))
        summary = comparison.summary | {"ranked_by": ranker.ranking, "ranking": ranked}
        summary |= {"findings": comparison_findings(summary)} | closing_with_report(run)
        if folder:
            from landecho.report.comparison import comparison_page

            write_table(_results(summary), folder / "results.csv")
            columns = comparison.by_set if len(sets) > 1 else comparison.by_method
            write_table(labelled.predictions(columns), folder / "held-out.csv")
            settings = labelled.settings | {"Preset": preset, "Parameters": options["parameters"]}
            page = comparison_page(summary, validation, columns, labelled.table, bool(clouds), channel_names, settings)
            write_report(folder, page, summary)
        return summary


def _with_preset(options: dict[str, Any]) -> dict[str, Any]:
    """What the user gives goes before the preset."""
    usual: dict[str, Any] = {"folds": 5}
    if options["preset"] is not None and one_of(options["preset"], ["study"], "--preset"):
        usual = {name: value for name, value in _STUDY.items() if name != "parameters" or options["method"] is None}
        if kind_of(options["source"], frame_is_table=options["samples"] is None) == "clouds":
            if options["use"] is None and "surface" not in (names_in(options["set"]) or ["surface"]):
                raise LandechoError("--preset study takes its features from the surface set. Add that to --set.")
            usual |= {"use": _STUDY_FEATURES, "zones": None if options["unit"] else options["samples"]}
    return options | {name: value for name, value in usual.items() if options[name] is None}


def _learners(options: dict[str, Any]) -> dict[str, Learner]:
    on_rasters = kind_of(options["source"], frame_is_table=options["samples"] is None) == "rasters"
    usual = [name for name in METHODS if on_rasters or name not in CLUSTERINGS]
    methods = [one_of(name, METHODS, "--method") for name in names_in(options["method"])] or usual
    shared = Learner.from_options(options | {"method": "auto", "parameters": None})
    return {
        name: replace(shared, method=name, parameters=parameters, sees_gaps=options["preset"] is None)
        for name, parameters in parameters_for(methods, options["parameters"]).items()
    }


def _results(summary: Summary) -> pd.DataFrame:
    """Differences are from the same method with all features."""
    counted = summary["counted_method"]
    rows = [(title, method, row) for title, methods in summary["sets"].items() for method, row in methods.items()]
    rows += [(f"best {count}", counted, row) for count, row in summary["feature_counts"].items()]
    rows += [(f"without {name}", counted, row) for name, row in summary["without"].items()]
    return pd.DataFrame(
        {"features": title, "method": method, "overall_accuracy": row["overall_accuracy"]}
        | dict(zip(("low", "high"), row["overall_accuracy_interval"], strict=True))
        | {name: row[name] for name in ("kappa", "mean_class_accuracy", "difference")}
        | dict(zip(("difference_low", "difference_high"), row["difference_interval"], strict=True))
        | {"mcnemar_p": row["mcnemar_p"]}
        for title, method, row in rows
    )
