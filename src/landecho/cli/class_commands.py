"""The commands that learn, map and assess, with their own arguments and options."""

import argparse

from landecho.cli.commands import Command
from landecho.cli.options import (
    CRS,
    HEIGHTS,
    METRICS,
    QUANTITIES,
    READING,
    RUNNING,
    ZONES,
    Option,
    _flag,
    _names,
    _option,
)

CLASS_ARGUMENTS: dict[str, Option] = {
    "predictions": _option(str, "MAP|TABLE", "A class map, or a table from `predict`. Not with --matrix.")
    | {"nargs": "*"},
}

CLASS_OPTIONS: dict[str, Option] = {
    "label": _option(str, "COLUMN", "The column of classes, or MAIN,SUB for two levels. A label raster needs none."),
    "parameters": _names(
        "NAME=VALUE", "The method's own, such as trees=300,depth=5 or cost=10. The manual lists them."
    ),
    "balance": {
        "action": argparse.BooleanOptionalAction,
        "help": "Let all classes count alike, however many samples they have. "
        "Default: only for likelihood, mahalanobis, distance and box.",
    },
    "select": _option(
        str, "N|auto|forward", "Keep the best features by --ranking, or add them while they help. Default: all."
    ),
    "ranking": _option(str, "NAME", "information-gain (default), gain-ratio, gini, anova, relieff or permutation."),
    "folds": _option(int, "N", "Default: 5 for classes. For quantities 10, or one for each of few groups."),
    "blocks": _option(
        float, "METRES", "Hold out squares of this side, cutting polygons. Default: chosen where needed."
    ),
    "max_samples": _option(
        int, "N", "Of more sample pixels, this many are drawn at random. Default: 50000; 10000 in compare."
    ),
    "unit": _option(str, "NAME", "object or pixel, or in compare tree. Default: object for clouds, pixel for rasters."),
    "texture": _option(str, "PIXELS", "Add texture in windows of these widths, as in 5,21. Without a value, 11.")
    | {"nargs": "?", "const": True},
    "majority": _option(int, "PIXELS", "Clean the map with a majority filter of this odd width."),
    "sieve": _option(int, "PIXELS", "Then merge patches smaller than this into their neighbours."),
    "write_points": _flag("Also write the clouds, with each point's class in an extra field."),
    "codes": _option(str, "FILE", "A table of class and LAS code, to set the points' classification too."),
    "subsets": _option(str, "NAME=PATTERNS", "A set of features to compare, as in 'visible=B1,B2,B3'. Repeat for more.")
    | {"action": "append"},
    "preset": _option(str, "study", "The methods, settings and features of Rostad 2017, on the sample polygons."),
    "reference": _option(str, "FILE", "The true classes: points, polygons, a label raster, or a table."),
    "matrix": _option(
        str, "FILE", "An error matrix, with the map in rows and class names in its first row and column."
    ),
    "areas": _option(str, "FILE", "A table of class and mapped area in hectares."),
    "probability_sample": _flag("The points or plots were drawn at random, so estimate for the whole area."),
    "n": _option(int, "N", "How many."),
    "design": _option(
        str,
        "NAME",
        "For a class map: proportional to class area (default), equal or random. "
        "For plots: spread over the metrics (default), stratified by height, or systematic.",
    ),
    "minimum": _option(int, "N", "The fewest points in a class. Default: 2."),
    "probabilities": _flag("Add the probability of each class to a table, or map them instead of the classes."),
}

_SAMPLES = ("label", "samples", *ZONES, "max_samples")
_LEARNING = ("method", "parameters", "balance", "use", "skip", "select", "ranking", "group", "folds", "blocks", "seed")
_SCENE = ("unit", "zones", "cell", "scale", "texture", "measures", "band", "bands", "nodata", "channels")
_CLASSES = (*_SAMPLES, *_LEARNING, *_SCENE, *METRICS, "calibrate", *HEIGHTS, *READING, *RUNNING)

CLASS_COMMANDS = {
    "landcover": Command(
        ("source",),
        ("samples", "output"),
        (*(name for name in _CLASSES if name != "samples"), "majority", "sieve", "write_points", "codes"),
        "From rasters or clouds and samples to a land-cover map and a report.",
        "scene.tif --samples samples.gpkg --label cover -o out",
    ),
    "compare": Command(
        ("source",),
        ("output",),
        ("subsets", "preset", *_CLASSES),
        "Methods, bands or channels, and numbers of features, on the same folds.",
        "scene.tif --samples samples.gpkg --label cover --method svm,likelihood -o comparison",
    ),
    "assess": Command(
        ("predictions",),
        (),
        (
            *("reference", "label", "matrix", "areas", "probability_sample", "output"),
            *(*ZONES, "nodata", *CRS, "encoding", *RUNNING),
        ),
        "The accuracy of a class map or of predictions, and the classes' areas.",
        "cover.tif --reference check.gpkg --label reference -o accuracy",
    ),
    "sample": Command(
        ("rasters",),
        ("n", "output"),
        (
            "design",
            "minimum",
            "stands",
            "border",
            "clustered",
            "subplots",
            "band",
            "use",
            "seed",
            "nodata",
            *CRS,
            *RUNNING,
        ),
        "Random check points for a class map, or field plots for a metric raster.",
        "cover.tif -n 500 --minimum 50 -o check.gpkg",
    ),
    "train": Command(
        ("source",),
        ("output",),
        ("target", *_CLASSES, *QUANTITIES, "area_weights"),
        "Fit, validate and save a model of classes (--label) or quantities (--target).",
        "scene.tif --samples samples.gpkg --label cover -o cover.landecho",
    ),
    "predict": Command(
        ("model", "source"),
        ("output",),
        (
            "probabilities",
            "zones",
            "stands",
            "borders",
            *ZONES,
            "bands",
            "nodata",
            "channels",
            *HEIGHTS,
            *READING,
            *RUNNING,
        ),
        "Apply a model to a table, rasters or clouds.",
        "cover.landecho scene.tif -o cover.tif",
    ),
}
