"""The inventory report."""

from functools import partial
from typing import Any

from landecho.cloud.forest_metrics import meaning_of
from landecho.cloud.metric_sets import METRIC_SETS
from landecho.features.measure import COVERED
from landecho.features.source import WHOLE
from landecho.formats.rasters import Raster
from landecho.formats.zone_tables import PlacedZones
from landecho.geo.grid import Grid
from landecho.geo.rows import Columns
from landecho.learn.quantities import Training
from landecho.learn.regression import Regression
from landecho.model.model import EXTRAPOLATED
from landecho.report.figures import image_uri
from landecho.report.map_figures import MOST_PANELS, Outlines, draw_map, panel_layout, pieces
from landecho.report.page import render
from landecho.report.regression_figures import draw_diagnostics, draw_held_out

_MOST_STANDS = 2000


def inventory_page(
    summary: dict[str, Any],
    training: Training,
    method: Regression,
    raster: Raster,
    stands: PlacedZones | None,
    estimates: Columns,
    settings: dict[str, Any],
) -> str:
    cells, grid = raster.cells(), Grid(raster.cell)
    panels = pieces(cells.ids, grid)
    panel_rows, panel_columns = panel_layout(min(len(panels), MOST_PANELS))
    id_column, labels = stands.table.identifiers() if stands else (None, [])
    outlines = Outlines(stands.shapes.geometries, labels) if stands else None
    targets = []
    for name, validated in training.targets.items():
        layers = cells.ids, cells.columns[name], cells.columns[EXTRAPOLATED]
        the_map = partial(
            draw_map, name, *layers, panels[:MOST_PANELS], grid, raster.cell / raster.transform.a, outlines
        )
        figures = {
            "held_out_figure": image_uri(partial(draw_held_out, name, validated), 9, 3.8),
            "diagnostics_figure": image_uri(partial(draw_diagnostics, validated.fit.least_squares), 10, 2.6),
            "map_figure": image_uri(the_map, 9, panel_rows * (7.5 - 1.3 * panel_columns)),
        }
        equation = validated.fit.equation
        facts: dict[str, Any] = {
            "name": name,
            "terms": ["intercept", *equation.terms()],
            "limits": equation.limits.tolist(),
        }
        facts["meanings"] = {each: meaning for each in equation.predictors if (meaning := meaning_of(each))}
        targets.append(summary["targets"][name] | facts | figures)
    rows = [
        {"label": label, "values": {name: column[row] for name, column in estimates.items()}}
        | {"doubtful": estimates[COVERED][row] < WHOLE or estimates[EXTRAPOLATED][row] > estimates[COVERED][row] / 2}
        for row, label in enumerate(labels[:_MOST_STANDS])
    ]
    return render(
        "inventory.html",
        summary=summary,
        targets=targets,
        stands=rows,
        id_column=id_column or "Row",
        hidden_panels=max(len(panels) - MOST_PANELS, 0),
        settings={name: value for name, value in (settings | _method_settings(training, method)).items() if value},
    )


def _method_settings(training: Training, method: Regression) -> dict[str, str]:
    recipe = training.model.recipe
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
        "Regression": f"at most {method.max_predictors} predictors, "
        f"criterion {method.criterion}, transform {method.transform}",
    }
