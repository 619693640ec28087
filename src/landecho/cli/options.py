"""The arguments, and the shared options. Defaults live in the jobs; the help repeats them in words."""

import argparse
from typing import Any

Option = dict[str, Any]  # the keywords of `add_argument`


class _Joined(argparse.Action):
    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: Any = None) -> None:
        earlier = getattr(namespace, self.dest)
        setattr(namespace, self.dest, f"{earlier},{values}" if earlier else values)


def option(kind: type, metavar: str, text: str) -> Option:
    return {"type": kind, "metavar": metavar, "help": text}


def names(metavar: str, text: str) -> Option:
    """Comma-separated, and the option may be repeated."""
    return option(str, metavar, text) | {"action": _Joined}


def flag(text: str) -> Option:
    return {"action": "store_true", "help": text}


ARGUMENTS: dict[str, Option] = {
    "clouds": option(str, "CLOUDS", "Files, folders or patterns: LAS, LAZ, COPC, E57, PTS, PTX or XYZ.")
    | {"nargs": "+"},
    "source": option(str, "SOURCE", "A table of features, rasters or clouds.") | {"nargs": "+"},
    "inputs": option(str, "INPUT", "Clouds, rasters or models.") | {"nargs": "+"},
    "model": option(str, "MODEL", "A .landecho file."),
    "folder": option(str, "DIR", "Where to write. Default: landecho-demo.") | {"nargs": "?"},
    "predictions": option(str, "MAP|TABLE", "A class map, or a table from `predict`. Not with --matrix.")
    | {"nargs": "*"},
    "sheet": option(str, "FIELD_SHEET", "CSV or Excel, with a row for each quadrant. Not with --blank.")
    | {"nargs": "?"},
    "rasters": option(str, "RASTERS", "Files, folders or patterns: the bands of one image, or a mosaic.")
    | {"nargs": "+"},
    "map": option(str, "MAP", "A class map, as one file or a mosaic.") | {"nargs": "+"},
}

CLASSIFIERS = (
    "auto (default), random-forest, boosting, svm, knn, logistic, bayes, likelihood, mahalanobis, distance or box."
)

OPTIONS: dict[str, Option] = {
    "output": option(str, "PATH", "Where to write."),
    "plots": option(str, "FILE", "Field plots: a vector file, or a table with x and y."),
    "samples": option(str, "FILE", "Polygons or points with classes or field values, or a label raster."),
    "zones": option(str, "FILE", "Polygons or points: a vector file, or a table with x and y."),
    "stands": option(str, "FILE", "Stand polygons. Only they are mapped."),
    "survey": option(str, "CLOUDS", "The clouds to map, if not those under the plots.")
    | {"nargs": "+", "action": "extend"},
    "target": names("A,B", "The columns of field values to model."),
    "group": option(str, "COLUMN", "Samples or plots with the same value are held out together."),
    "per_hectare": names("A,B", "The targets that are per hectare: 0 on bare ground, and summed to stand totals."),
    "radius": option(str, "METRES|COLUMN", "Makes circles of points."),
    "x": option(str, "COLUMN", "The easting column, if its name is unusual."),
    "y": option(str, "COLUMN", "The northing column, if its name is unusual."),
    "cell": option(
        float, "METRES", "Cell size. Default: the plots' area for quantities; by point density for classes."
    ),
    "set": names("NAMES", "Of forest, variation, surface and lidr. Default: forest; forest,variation for models."),
    "floor": option(float, "METRES", "Canopy starts above this. Default: 0.2 for forest and variation."),
    "ceiling": option(float, "METRES", "Higher returns are dropped. Default: 120 for forest and variation."),
    "returns": option(str, "KIND", "first, last, single or all. Default: first for forest and variation, else all."),
    "layers": names(
        "NAMES", "Of dtm, dsm, chm, density, colour, depth, ndfi, false_colour, or an attribute, as in max_intensity."
    ),
    "channels": names("MAPPING", "By path, as 'swir=*C1*,nir=*C2*', or by field, as user_data:swir=1,nir=2."),
    "fuse": option(str, "NAME", "How points get each channel's intensity: nearest (default), bilinear or none."),
    "within": option(float, "METRES", "The farthest point that --fuse nearest takes. Default: 1."),
    "like": option(str, "RASTER", "Use this raster's grid."),
    "plane": option(str, "NAME", "xy (default), xz, yz, or fit for the scan's main plane."),
    "max_depth": option(float, "METRES", "With --plane, leave out points farther than this from it."),
    "spacing": option(float, "METRES", "The least distance between points."),
    "dimensions": option(int, "2|3", "With 2, distance is measured from above. Default: 3."),
    "denoise": {
        "action": argparse.BooleanOptionalAction,
        "help": "Treat isolated points as noise. Default: only in inventory, landcover and trees.",
    },
    "method": names(
        "NAME",
        f"For classes: {CLASSIFIERS} For quantities: auto (default), regression, mixed, ridge or random-forest.",
    ),
    "use": names("PATTERNS", "Only these features are candidates, such as 'h*,d0'."),
    "skip": names("PATTERNS", "These features are not candidates."),
    "max_predictors": option(int, "N", "The most predictors in an equation. Default: 3."),
    "criterion": option(str, "NAME", "bic (default), aic or cv; none keeps every candidate."),
    "transform": option(str, "NAME", "auto (default), none, or log- or sqrt- with response, predictors or both."),
    "seed": option(int, "N", "The same seed gives the same result. Default: 0."),
    "dtm": option(str, "FILE", "A terrain raster to measure heights from, instead of the ground points."),
    "normalized": flag("Z is already the height above the ground."),
    "ground_classes": names("CODES", "The classes that are ground. Default: 2,9, or the model's."),
    "drop_overlap": flag("Leave out points flagged as overlap, and class 12."),
    "calibrate": flag("Correct intensity for range and flight line first, as the command calibrate does."),
    "crs": option(str, "CRS", "For inputs that state none, such as EPSG:25832."),
    "force_crs": option(str, "CRS", "For inputs that state a wrong one."),
    "encoding": option(str, "NAME", "Of text tables that are not UTF-8, UTF-16 or Windows-1252."),
    "workers": option(int, "N", "Default: all cores."),
    "memory": option(str, "SIZE", "A budget such as 4GB, beyond which points wait on disk. Default: 400MB a worker."),
    "scheduler": option(str, "ADDRESS", "Do the work on this Dask cluster: tcp://host:8786, or a scheduler file."),
    "skip_damaged": flag("Go on without clouds or rasters that are damaged, and mark their holes."),
    "overwrite": flag("Replace an earlier output."),
    "quiet": flag("Print only errors."),
    "json": flag("Print the summary as JSON."),
}

ZONES = ("radius", "x", "y")
METRICS = ("set", "floor", "ceiling", "returns", "drop_overlap", "denoise")
LEARNING = ("method", "parameters", "balance", "use", "skip", "select", "ranking", "group", "folds", "blocks", "seed")
TENDING = (
    *("tending", "tending_model", "threshold", "uncertain", "outgrown", "agreement", "visit_above"),
    *("height_column", "stems_column", "site_column"),
)
QUANTITIES = (
    *("max_predictors", "criterion", "transform", "search", "covariates", "strata", "test_plots"),
    *("per_hectare", "cap", "parts", "weight", "probability_sample"),
    *TENDING,
)
FITTING = ("group", "method", "use", "skip", "folds", "seed", *QUANTITIES, "borders")
HEIGHTS = ("dtm", "ground_classes")
CRS = ("crs", "force_crs")
READING = ("normalized", *CRS, "encoding")
RUNNING = ("workers", "memory", "scheduler", "skip_damaged", "overwrite", "quiet", "json")
# A script may pass these to every command, also to one that has no use for them.
EVERYWHERE = ("seed", "encoding", "memory", "channels", "scheduler", "skip_damaged")
