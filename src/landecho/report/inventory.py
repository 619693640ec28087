"""The inventory report."""

from functools import partial
from typing import Any

from landecho.cloud.forest_metrics import meaning_of
from landecho.cloud.metric_sets import METRIC_SETS
from landecho.features.measure import COVERED
from landecho.features.source import WHOLE
from landecho.forest.stands import ADVICE, AREA, TENDING_SHARE
from landecho.forest.tending import Tended
from landecho.formats.rasters import Raster
from landecho.formats.zone_tables import PlacedZones
from landecho.geo.grid import Grid, pieces
from landecho.geo.rows import Columns
from landecho.learn.quantities import Training
from landecho.learn.quantity_methods import Method
from landecho.model.model import EXTRAPOLATED
from landecho.model.tending_rule import PROBABILITY
from landecho.report.figures import image_uri
from landecho.report.map_figures import MOST_PANELS, Outlines, draw_map, panel_layout
from landecho.report.page import figure_text, render
from landecho.report.panes import Zoomable, zoomable_figure
from landecho.report.regression_figures import draw_diagnostics, draw_held_out
from landecho.report.tending_figures import draw_need


def inventory_page(
    summary: dict[str, Any],
    training: Training,
    tended: Tended | None,
    method: Method,
    raster: Raster,
    stands: PlacedZones | None,
    estimates: Columns,
    settings: dict[str, Any],
) -> str:
    cells, grid = raster.cells(), Grid(raster.cell)
    panels = pieces(cells.ids, grid)
    panel_rows, panel_columns = panel_layout(min(len(panels), MOST_PANELS))
    id_column, labels = stands.table.identifiers() if stands else (None, [])
    outlines, unit = Outlines(stands.shapes.geometries) if stands else None, raster.cell / raster.transform.a

    def map_of(band: str, names: list[str]) -> Zoomable:
        layers = cells.ids, cells.columns[band], cells.columns[EXTRAPOLATED]
        draw = partial(draw_map, band, *layers, panels[:MOST_PANELS], grid, unit, outlines, names)
        return zoomable_figure(draw, 9, panel_rows * (7.5 - 1.3 * panel_columns))

    targets = [_target(name, training) | {"map_figure": map_of(name, labels)} for name in training.fitted]
    tending = tended and summary["tending"] | {
        "rule": training.model.tending,
        "figure": image_uri(partial(draw_need, tended), 10, 3),
        "map_figure": map_of(PROBABILITY, list(estimates.get(ADVICE, ()))),
    }
    return render(
        "inventory.html",
        summary=summary,
        targets=targets,
        tending=tending,
        stands=stands and _stand_listing(id_column or "Row", labels, estimates, list(training.fitted)),
        hidden_panels=max(len(panels) - MOST_PANELS, 0),
        settings={name: value for name, value in (settings | _method_settings(training, method)).items() if value},
    )


def _stand_listing(title: str, labels: list[str], estimates: Columns, targets: list[str]) -> dict[str, Any]:
    def percent(name: str) -> list[str]:
        return [figure_text(share, 1) for share in (100 * estimates[name]).round().tolist()]

    doubtful = (estimates[COVERED] < WHOLE) | (estimates[EXTRAPOLATED] > estimates[COVERED] / 2)
    columns = [(title, [f"{label} ⚠" if marked else label for label, marked in zip(labels, doubtful, strict=True)])]
    if ADVICE in estimates:
        columns += [("Advice", estimates[ADVICE].tolist()), ("Needs tending, %", percent(TENDING_SHARE))]
    columns += [("Area, ha", [f"{area:.2f}" for area in estimates[AREA].tolist()])]
    for name in targets:
        columns += [(name, [figure_text(value) for value in estimates[name].tolist()])]
        columns += [("± SE", [figure_text(value, 2) for value in estimates[f"{name}_se"].tolist()])]
    columns += [("Covered, %", percent(COVERED)), ("Extrapolated, %", percent(EXTRAPOLATED))]
    return {"columns": columns, "doubtful": doubtful}


def _target(name: str, training: Training) -> dict[str, Any]:
    scores, fit = training.model.summary["targets"][name], training.fitted[name].pooled.fits[0]
    has_boxes = bool(scores["clusters"] or scores.get("test"))
    return scores | {
        "name": name,
        "rules": training.model.targets[name].rules,
        "limits": fit.equation.limits.tolist(),
        "meanings": {each: meaning for each in fit.equation.predictors if (meaning := meaning_of(each))},
        "held_out_figure": image_uri(partial(draw_held_out, name, training, has_boxes), 9, 6.4 if has_boxes else 3.8),
        "diagnostics_figure": image_uri(partial(draw_diagnostics, fit.least_squares), 10, 2.6),
    }


def _method_settings(training: Training, method: Method) -> dict[str, str]:
    recipe, regression = training.model.recipe, method.regression
    assert recipe
    settings = {}
    for name in recipe.sets:
        returns, floor, ceiling = recipe.selection(METRIC_SETS[name].default)
        limits = [
            f"{word} {limit:g} m" for word, limit in (("floor", floor), ("ceiling", ceiling)) if limit is not None
        ]
        settings[f"Metric set {name}"] = ", ".join([f"{returns} returns", *limits])
    return settings | {
        "Custom metrics": ", ".join(recipe.custom),
        "Ground classes": ", ".join(map(str, recipe.ground_classes)),
        "Isolated points": "left out" if recipe.denoise else "kept",
        "Overlap": "left out" if recipe.drop_overlap else "kept",
        "Plot area and cell size": f"{recipe.plot_area:.0f} m², {recipe.cell:g} m",
        "Method": f"{method.name}, seed {method.seed}",
        "Equations": f"at most {regression.max_predictors} predictors, criterion {regression.criterion}, "
        f"transform {regression.transform}, search {regression.search}",
    }
