"""The report on single trees."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from landecho.accuracy import detection
from landecho.features.measure import COVERED
from landecho.features.source import WHOLE
from landecho.features.tree_finding import FoundTrees
from landecho.geo.rows import Columns, Rows
from landecho.report.page import figure_text, render
from landecho.report.tree_maps import FieldView, tree_maps

if TYPE_CHECKING:
    from landecho.learn.classes.training import ClassTraining
    from landecho.learn.quantities import Training


def trees_page(
    summary: dict[str, Any],
    trees: FoundTrees,
    shown: Rows,
    unit: float,
    field: FieldView | None,
    classes: "ClassTraining | None",
    quantities: "Training | None",
    stands: tuple[list[str], Columns] | None,
    settings: dict[str, Any],
) -> str:
    figures: dict[str, Any] = {
        "map": tree_maps(trees, shown, unit, field, classes.model.map_classes if classes else {})
    }
    if field and summary["detection"]["by_height"]:
        from landecho.report.figures import image_uri
        from landecho.report.tree_figures import draw_height_errors

        figures["heights"] = image_uri(partial(draw_height_errors, field), 9, 3.4)
    if classes:
        from landecho.report.class_figures import bars_uri

        figures["features"] = bars_uri({f"Alone, by {summary['ranked_by']}": summary["ranking"]})
        settings = settings | {"Method for classes": summary["method"]}
    if quantities:
        from landecho.report.figures import image_uri
        from landecho.report.regression_figures import draw_held_out

        for name in quantities.fitted:
            figures[f"target {name}"] = image_uri(partial(draw_held_out, name, quantities, False), 9, 3.6)
        settings = settings | {"Method for quantities": summary["target_method"]}
    labels, columns = stands or ([], {COVERED: np.empty(0)})
    return render(
        "trees.html",
        summary=summary,
        figures=figures,
        rule=detection,
        is_sample=len(shown.ids) < summary["trees"],
        stands=[("Stand", labels), *((name, _cells(name, column)) for name, column in columns.items())],
        doubtful=columns[COVERED] < WHOLE,
        settings={name: value for name, value in settings.items() if value},
    )


def _cells(name: str, column: np.ndarray) -> list[str]:
    return [figure_text(value, 1 if name == "stems" else 2 if value < 1 else 3) for value in column.tolist()]
