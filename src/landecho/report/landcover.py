"""The land-cover report."""

from typing import Any

import numpy as np

from landecho.features.samples import thinned
from landecho.formats.colours import class_colours
from landecho.formats.raster_files import RasterGrid
from landecho.image.overview import Overview
from landecho.learn.classes.validation import HeldOut, Validation
from landecho.model.class_model import ClassModel
from landecho.report.class_figures import bars_uri, class_map_figure
from landecho.report.page import render

_CONFIDENCE_STEPS = (0, 0.5, 0.7, 0.9, 1)
_MOST_SPOTS, _MOST_PAIRS = 4000, 15


def landcover_page(
    summary: dict[str, Any],
    model: ClassModel,
    validation: Validation,
    held_out: HeldOut,
    grid: RasterGrid,
    classes: Overview,
    confidence: Overview,
    settings: dict[str, Any],
) -> str:
    names, samples, tested = model.map_classes, validation.samples, validation.tested
    colours, right = class_colours(names), validation.right(held_out)
    figures: dict[str, Any] = {
        "map": class_map_figure(classes, grid, names, colours),
        "confidence": class_map_figure(confidence, grid),
    }
    if tested.any() and samples.xy is not None:
        shown = thinned(right.astype(int), _MOST_SPOTS, 0)
        columns, rows = np.floor(~grid.transform @ samples.xy[tested][shown].T)
        figures["errors"] = class_map_figure(classes, grid, names, colours, (rows, columns, right[shown]))
    scores = {
        "Importance to the model, held out": summary.get("importance"),
        f"Alone, by {summary['ranked_by']}": summary["ranking"],
    }
    figures["features"] = bars_uri({title: each for title, each in scores.items() if each})
    step_of = np.digitize(held_out.confidence[tested], _CONFIDENCE_STEPS[1:-1])
    steps = [
        {"range": _CONFIDENCE_STEPS[k : k + 2], "share": (step_of == k).mean(), "accuracy": right[step_of == k].mean()}
        for k in np.unique(step_of)
    ]
    distances = np.array(summary["separability"]["jeffries_matusita"])
    pairs = sorted(zip(*np.triu_indices(len(distances), 1), strict=True), key=distances.__getitem__)[:_MOST_PAIRS]
    blend = ", ".join(f"{share:.0%} {title}" for title, share in summary.get("blend", {}).items())
    settings = settings | {
        "Method": summary["method"] + (f": {blend}" if blend else ""),
        "Parameters": ", ".join(f"{name} {value:g}" for name, value in summary["parameters"].items()),
        "Classes count": "alike" if summary["balance"] else "as often as they were sampled",
        "Features": f"{len(model.features)} of {len(model.columns)}",
    }
    return render(
        "landcover.html",
        summary=summary,
        figures=figures,
        steps=steps,
        pairs=[(summary["classes"][one], summary["classes"][other], distances[one, other]) for one, other in pairs],
        hidden_panels=classes.hidden,
        settings={name: value for name, value in settings.items() if value},
    )
