"""The commands that learn, map and assess, with their own arguments and options."""

import argparse

from landecho.cli.commands import Command
from landecho.cli.options import HEIGHTS, METRICS, READING, RUNNING, ZONES, Option, _flag, _names, _option

CLASS_ARGUMENTS: dict[str, Option] = {
    "predictions": _option(str, "MAP|TABLE", "A class map, or a table from `predict`. Not with --matrix.")
    | {"nargs": "*"},
}

CLASS_OPTIONS: dict[str, Option] = {
    "label": _option(str, "COLUMN", "The column of classes. A label raster needs none."),
    "parameters": _names(
        "NAME=VALUE", "The method's own, such as trees=300,depth=5 or cost=10. The manual lists them."
    ),
    "balance": {
        "action": argparse.BooleanOptionalAction,
        "help": "Let all classes count alike, however many samples they have. "
        "Default: only for likelihood, mahalanobis, distance and box.",
    },
    "select": _option(str, "N|auto", "Keep only the best features by --ranking. Default: all."),
    "ranking": _option(str, "NAME", "information-gain (default), gain-ratio, gini, anova, relieff or permutation."),
    "folds": _option(int, "N", "For classes. Default: 5."),
    "blocks": _option(
        float, "METRES", "Hold out squares of this side, cutting polygons. Default: chosen where needed."
    ),
    "max_samples": _option(int, "N", "Of more sample pixels, this many are drawn at random. Default: 50000."),
    "unit": _option(str, "NAME", "object or pixel. Default: object for clouds, pixel for rasters."),
    "texture": _option(str, "PIXELS", "Add texture in windows of these widths, as in 5,21. Without a value, 11.")
    | {"nargs": "?", "const": True},
    "probabilities": _flag("Add the probability of each class to a table, or map them instead of the classes."),
}

_SAMPLES = ("label", "samples", *ZONES, "max_samples")
_LEARNING = ("method", "parameters", "balance", "use", "skip", "select", "ranking", "group", "folds", "blocks", "seed")
_SCENE = ("unit", "zones", "cell", "scale", "texture", "measures", "band", "bands", "nodata", "channels")
_CLASSES = (*_SAMPLES, *_LEARNING, *_SCENE, *METRICS, *HEIGHTS, *READING, *RUNNING)

CLASS_COMMANDS = {
    "train": Command(
        ("source",),
        ("output",),
        ("target", "per_hectare", "max_predictors", "criterion", "transform", *_CLASSES),
        "Fit, validate and save a model of classes (--label) or quantities (--target).",
        "scene.tif --samples samples.gpkg --label cover -o cover.landecho",
    ),
    "predict": Command(
        ("model", "source"),
        ("output",),
        ("probabilities", "zones", *ZONES, "bands", "nodata", "channels", *HEIGHTS, *READING, *RUNNING),
        "Apply a model to a table, rasters or clouds.",
        "cover.landecho scene.tif -o cover.tif",
    ),
}
