"""The commands that learn, map and assess, with their own arguments and options."""

import argparse

from landecho.cli.commands import Command
from landecho.cli.options import (
    CLASSIFIERS,
    CRS,
    HEIGHTS,
    LEARNING,
    METRICS,
    QUANTITIES,
    READING,
    RUNNING,
    ZONES,
    Option,
    flag,
    names,
    option,
)

OPTIONS: dict[str, Option] = {
    "label": option(str, "COLUMN", "The column of classes, or MAIN,SUB for two levels. A label raster needs none."),
    "parameters": names("NAME=VALUE", "The method's own, such as trees=300,depth=5 or cost=10. The manual lists them."),
    "balance": {
        "action": argparse.BooleanOptionalAction,
        "help": "Let all classes count alike, however many samples they have. "
        "Default: only for likelihood, mahalanobis, distance and box.",
    },
    "select": option(
        str, "N|auto|forward", "Keep the best features by --ranking, or add them while they help. Default: all."
    ),
    "ranking": option(str, "NAME", "information-gain (default), gain-ratio, gini, anova, relieff or permutation."),
    "folds": option(int, "N", "Default: 5 for classes. For quantities 10, or one for each of few groups."),
    "blocks": option(
        float, "METRES", "Hold out the samples in squares of this side together. Default: chosen where needed."
    ),
    "max_samples": option(
        int, "N", "Of more sample pixels, this many are drawn at random. Default: 50000; 10000 in compare."
    ),
    "unit": option(str, "NAME", "object or pixel, or in compare tree. Default: object for clouds, pixel for rasters."),
    "texture": option(str, "PIXELS", "Add texture in windows of these widths, as in 5,21. Without a value, 11.")
    | {"nargs": "?", "const": True},
    "majority": option(int, "PIXELS", "Clean the map with a majority filter of this odd width."),
    "sieve": option(int, "PIXELS", "Then merge patches smaller than this into their neighbours."),
    "write_points": flag("Also write the clouds, with each point's class in an extra field."),
    "codes": option(str, "FILE", "A table of class and LAS code, to set the points' classification too."),
    "subsets": option(str, "NAME=PATTERNS", "A set of features to compare, as in 'visible=B1,B2,B3'. Repeat for more.")
    | {"action": "append"},
    "preset": option(str, "study", "The methods, settings and features of Rostad 2017, on the sample polygons."),
    "reference": option(str, "FILE", "The true classes: points, polygons, a label raster, or a table."),
    "matrix": option(str, "FILE", "An error matrix, with the map in rows and class names in its first row and column."),
    "areas": option(str, "FILE", "A table of class and mapped area in hectares."),
    "probability_sample": flag("The points or plots were drawn at random, so estimate for the whole area."),
    "n": option(int, "N", "How many."),
    "design": option(
        str,
        "NAME",
        "For a class map: proportional to class area (default), equal or random. "
        "For plots: spread over the metrics (default), stratified by height, or systematic.",
    ),
    "minimum": option(int, "N", "The fewest points in a class. Default: 2."),
    "probabilities": flag("Add the probability of each class to a table, or map them instead of the classes."),
}

OWN_OPTIONS: dict[tuple[str, str], Option] = {
    ("landcover", "source"): {"help": "Rasters or clouds."},
    ("landcover", "method"): {"help": CLASSIFIERS},
    ("landcover", "zones"): {"help": "Polygons to classify, instead of segments."},
    ("compare", "method"): {"help": "The methods of `train` to compare, and kmeans or isodata. Default: all."},
    **{
        (job, "band"): {"help": "The bands to measure --texture in, by name or number. Default: the finest."}
        for job in ("landcover", "compare", "train")
    },
    **{
        (job, "set"): {"help": "Of forest, variation, surface and lidr. Default: surface."}
        for job in ("landcover", "compare")
    },
}

_SAMPLES = ("label", "samples", *ZONES, "max_samples")
_SCENE = ("unit", "zones", "cell", "scale", "texture", "measures", "band", "band_names", "nodata", "channels")
_CLASSES = (*_SAMPLES, *LEARNING, *_SCENE, *METRICS, "calibrate", *HEIGHTS, *READING, *RUNNING)

COMMANDS = {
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
            "inset",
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
            "band_names",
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
