"""The area-based forest inventory: from clouds and field plots to a map, a stand table and a report."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from landecho.cloud.custom_metrics import Custom
from landecho.engine.run import Run
from landecho.errors import listing
from landecho.features.options import Names, filled, names_in
from landecho.forest.area_means import assisted_mean
from landecho.forest.stands import ADVICE, AREA
from landecho.formats.channels import ChannelsOption
from landecho.formats.paths import PathLike, located
from landecho.formats.table import Table
from landecho.geo.grid import Grid
from landecho.geo.rows import Columns
from landecho.jobs.cloud_options import CloudOptions
from landecho.jobs.fitting import Fitting
from landecho.jobs.inputs import Inputs
from landecho.jobs.inventory_results import OPTIONAL_FILES, Inventory, inventory_folder, write_inventory
from landecho.jobs.mapping import Mapped, checked_borders, map_cells, require_no_attributes
from landecho.jobs.plots_in_stands import centres_on, stand_of, with_stand_columns
from landecho.jobs.results import Summary, closing_with_report
from landecho.learn.quantities import Training


def inventory(
    clouds: Any,
    *,
    plots: Any,
    target: Names,
    radius: float | str | None = None,
    x: str | None = None,
    y: str | None = None,
    stands: Any = None,
    survey: Any = None,
    cell: float | None = None,
    group: str | None = None,
    per_hectare: Names | None = None,
    method: str = "auto",
    use: Names | None = None,
    skip: Names | None = None,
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
    borders: str = "area",
    folds: int | None = None,
    seed: int = 0,
    set: Names | None = "forest,variation",
    channels: ChannelsOption = None,
    custom: Custom = None,
    floor: float | None = None,
    ceiling: float | None = None,
    returns: str | None = None,
    dtm: PathLike | None = None,
    normalized: bool = False,
    ground_classes: Any = None,
    drop_overlap: bool = False,
    denoise: bool = True,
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
) -> Inventory:
    """Model each `target` on the `plots`, map it, and average the map into `stands`.

    `survey` names the clouds to map where they differ from those under the plots. With `output`, the results and a
    report are also written to that folder.
    """
    options = dict(locals())
    fitting, reading = Fitting.from_options(options), filled(CloudOptions, options)
    recipe, borders = reading.recipe("forest,variation"), checked_borders(borders, stands)
    with Run.of(inventory, options) as run:
        inputs = Inputs(run, crs, force_crs, encoding)
        plot_table = inputs.table(plots)
        test_table, stand_table = (None if each is None else inputs.table(each) for each in (test_plots, stands))
        under_plots = to_map = reading.source(clouds, recipe, inputs, plot_table)
        if survey is not None:
            to_be_mapped = inputs.survey(survey, stand_table, under_plots.survey.crs)
            to_map = inputs.source(to_be_mapped, under_plots.recipe, under_plots.functions, dtm, normalized)
        sets = [inputs.zones(each, under_plots.survey, radius, x, y) for each in (plot_table, test_table) if each]
        stand_zones = inputs.stands(stand_table, to_map.survey) if stand_table else None
        centres = [centres_on(each, under_plots.survey, to_map.survey) for each in sets]
        homes = [stand_of(each, stand_zones) for each in centres]
        site = fitting.tending.site_in(stand_table) if stand_table else site_column
        if stand_zones:
            wanted = [*names_in(covariates), *filter(None, (strata, site))]
            sets = [with_stand_columns(*each, stand_zones, wanted, run.note) for each in zip(sets, homes, strict=True)]
        study = fitting.study(sets[0].table, site if site_column or (site and sets[0].table.find(site)) else None, run)
        if stand_table:
            study.attributes.read(stand_table)
        else:
            require_no_attributes(study.attributes.columns)
        given = [name for name in OPTIONAL_FILES if options[name] is not None]
        folder = None if output is None else run.stage(inventory_folder(Path(output), given, overwrite, inputs.paths))

        outcome, features = fitting.on_clouds(study, under_plots, sets, cell, homes[0])
        training = outcome.training
        mapped = map_cells(to_map, training.model, stand_zones, borders, coverage=probability_sample)
        tested = {f"{name}_predicted": values for name, values in training.tested.items()}
        plot_frame = sets[0].table.extended(features[0] | outcome.held_out, run.note)
        test_frame = sets[1].table.extended(features[1] | tested, run.note) if test_table else None
        stand_frame = stand_zones.spatial_table.extended(mapped.stands, run.note) if stand_zones else None

        summary = _summary(training, mapped, stand_table) | {"crs": to_map.facts["crs"]}
        if probability_sample:
            summary["area_means"] = _area_means(
                training, mapped, centres[0], homes[0] if stand_zones else None, borders
            )
        summary |= closing_with_report(run)
        model = replace(training.model, summary=summary)
        result = Inventory(summary, model, plot_frame, mapped.raster, stand_frame, test_frame)
        if folder:
            from landecho.report.inventory import inventory_page

            tables = {"Plots": plot_table, "Test plots": test_table, "Stands": stand_table}
            settings = {
                "Clouds under the plots": listing(path.name for path in under_plots.survey.paths),
                "Clouds mapped": listing(path.name for path in to_map.survey.paths),
                **{title: Path(table.name).name for title, table in tables.items() if table},
                "Heights": "Z as given" if normalized else located(dtm).name if dtm else "TIN of the ground points",
                "Covariates": ", ".join(study.covariates),
                "Strata": study.strata,
                "Border cells": stand_table and {"area": "count by area", "inner": "count little"}[borders],
            }
            content = summary, training, outcome.tended, fitting.method, mapped.raster, stand_zones, mapped.stands
            write_inventory(result, inventory_page(*content, settings), folder)
        return result


def _summary(training: Training, mapped: Mapped, stands: Table | None) -> Summary:
    summary: Summary = {**training.model.summary, **mapped.facts}
    if ADVICE in mapped.stands:
        summary["tending"] = summary["tending"] | _advice_counts(mapped.stands)
    return summary | {
        "cell": mapped.raster.cell,
        "stands": stands and len(stands),
        "test_plots": training.test and len(training.test.table),
        "within_stand_correlation": {name: errors.correlation for name, errors in training.model.errors.items()},
    }


def _advice_counts(stands: Columns) -> Summary:
    given = {advice: stands[ADVICE] == advice for advice in ("tend", "leave", "visit")}
    return {
        "advice": {advice: int(chosen.sum()) for advice, chosen in given.items()},
        "advice_area_ha": {advice: float(stands[AREA][chosen].sum()) for advice, chosen in given.items()},
        "visits_saved": float(1 - given["visit"].mean()),
    }


def _area_means(
    training: Training, mapped: Mapped, centres: np.ndarray, homes: np.ndarray | None, borders: str
) -> Summary:
    """Only the plots in the mapped area are a sample of it."""
    grid, pieces, means = Grid(mapped.raster.cell), mapped.pieces, {}
    cells = grid.ids(*np.floor(np.nan_to_num(centres) / grid.step).astype(np.int64).T)
    inside = np.flatnonzero(np.isin(cells, mapped.cells.ids) & (True if homes is None else homes >= 0))
    areas = pieces.counted(borders) * pieces.scanned(grid.cell) / pieces.areas
    hectares = float(pieces.scanned(grid.cell).sum()) / 10_000
    for name, target in training.model.targets.items():
        weights = areas * pieces.weights(training.model, name)
        means[name] = assisted_mean(
            training, name, inside, float(np.average(pieces.predictions[name], weights=weights))
        )
        if target.rules.per_hectare:
            means[name] |= {"total": means[name]["mean"] * hectares, "total_se": means[name]["se"] * hectares}
    return {name: each | {AREA: hectares} for name, each in means.items()}
