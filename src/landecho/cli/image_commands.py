"""The commands for images and class maps, with their own arguments and options."""

from landecho.cli.commands import Command
from landecho.cli.options import CRS, RUNNING, ZONES, Option, _flag, _names, _option

IMAGE_ARGUMENTS: dict[str, Option] = {
    "rasters": _option(str, "RASTERS", "Files, folders or patterns: the bands of one image, or a mosaic.")
    | {"nargs": "+"},
    "map": _option(str, "MAP", "A class map, as one file or a mosaic.") | {"nargs": "+"},
}

IMAGE_OPTIONS: dict[str, Option] = {
    "nodata": _option(float, "VALUE", "The value that marks pixels without data, instead of the file's."),
    "bands": _names("NAMES", "Names for all the bands, in order."),
    "band": _names("NAMES", "The bands to work on, by name or number. Default: all."),
    "window": _option(str, "PIXELS", "The moving window's odd width. Default: 11 for texture, 3 for majority."),
    "levels": _option(int, "N", "Grey levels. Default: 64."),
    "range": _option(
        str, "LOW,HIGH", "The values that the levels span, as in --range=-25,0. Default: the 1st to 99th percentile."
    ),
    "distance": _option(int, "PIXELS", "Between the two pixels of a pair. Default: 1."),
    "angles": _names("DEGREES", "Directions of the pairs, clockwise from the rows. Default: 0,45,90,135."),
    "shift": _option(str, "ROWS,COLUMNS", "One direction and distance, instead of --angles and --distance."),
    "measures": _names(
        "NAMES",
        "Of homogeneity, contrast, dissimilarity, mean, variance, entropy, asm, correlation and inverse_difference. "
        "Default: all.",
    ),
    "convention": _option(str, "NAME", "symmetric (default), or envi to match that program."),
    "components": _option(int, "N", "How many to write. Default: as many as there are bands."),
    "standardize": _flag("Give all bands the same spread first, as bands in different units need."),
    "scale": _option(float, "NUMBER", "Larger scales give larger segments. Default: chosen from the data."),
    "shape": _option(float, "0..1", "The weight of form against the bands. Default: 0.1."),
    "compactness": _option(float, "0..1", "The weight of round forms against smooth ones. Default: 0.5."),
    "weights": _names("NUMBERS", "One for each band. Default: 1."),
    "clusters": _option(int, "N", "How many to find, or for isodata to start from. Default: 10."),
    "start": _option(str, "NAME", "kmeans++ (default), or diagonal for even steps from dark to bright."),
    "centres": _option(str, "FILE", "Start from these: a mean for each band in each row, as --statistics writes."),
    "iterations": _option(int, "N", "Stop after this many. Default: 300."),
    "changed": _option(float, "SHARE", "Stop when at most this share of pixels changes cluster. Default: 0.0001."),
    "movement": _option(float, "DISTANCE", "Stop when no centre moves farther. Default: 0.0001 of the bands' SD."),
    "min_clusters": _option(int, "N", "For isodata. Default: 2."),
    "max_clusters": _option(int, "N", "For isodata. Default: twice --clusters, and at least 20."),
    "max_sd": _option(
        float, "SD", "isodata splits wider clusters, and amoeba lets none grow wider. Default: from the data."
    ),
    "min_distance": _option(float, "DISTANCE", "isodata merges closer centres. Default: from the data."),
    "min_share": _option(float, "SHARE", "The smallest cluster of isodata, peaks or rgb. Default: 0.005."),
    "bins": _option(int, "N", "Along each axis of the histogram. Default: up to 64 for peaks, 8 for rgb."),
    "sample_size": _option(int, "N", "The pixels that clusters are fitted on. Default: 100000."),
    "hybrid": _option(
        str, "NAME", "Map by maximum likelihood, trained on uniform patches or on the clusters of areas."
    ),
    "areas": _option(str, "FILE", "For --hybrid areas: a few polygons that each hold many kinds of cover."),
    "statistics": _option(str, "FILE", "Also write a .csv with each cluster's size, means and SDs."),
    "plot": _option(str, "FILE", "Also draw the clusters in feature space, as a .png."),
    "save_model": _option(str, "FILE", "Also write a .landecho model, which predict applies to other scenes."),
    "table": _option(str, "FILE", "Columns from and to, with codes or names; optionally name and colour."),
    "size": _option(int, "PIXELS", "The smallest patch that stays."),
    "keep": _names("CLASSES", "Names or codes of classes whose patches always stay."),
    "connectivity": _option(
        int, "4|8", "With 8, pixels that meet at a corner are neighbours. Default: 4; 8 for amoeba."
    ),
    "simplify": _option(float, "METRES", "Simplify shared borders. Without a value, by 1.5 pixels.")
    | {"nargs": "?", "const": True},
}

# Options that mean something else in one command.
OWN_OPTIONS: dict[tuple[str, str], Option] = {
    ("cluster", "method"): {"help": "kmeans (default), isodata, peaks, rgb, amoeba, agglomerative, divisive or som."},
    ("cluster", "samples"): {"help": "Polygons, points or a label raster, whose classes name the clusters."},
}

_MAP = ("nodata", *CRS, *RUNNING)
RASTERS = ("bands", *_MAP)

IMAGE_COMMANDS = {
    "texture": Command(
        ("rasters",),
        ("output",),
        ("window", "levels", "range", "distance", "angles", "shift", "measures", "convention", "band", *RASTERS),
        "Texture bands from grey-level co-occurrence.",
        "photo.tif --measures homogeneity,mean,asm,entropy -o texture.tif",
    ),
    "pca": Command(
        ("rasters",),
        ("output",),
        ("components", "standardize", *RASTERS),
        "Principal components.",
        "scene.tif --components 3 -o components.tif",
    ),
    "segment": Command(
        ("rasters",),
        ("output",),
        ("scale", "shape", "compactness", "weights", *RASTERS),
        "Regions of similar pixels, as ids (.tif) or polygons (.gpkg).",
        "scene.tif -o segments.gpkg",
    ),
    "cluster": Command(
        ("rasters",),
        ("output",),
        (
            *("method", "clusters", "start", "centres", "iterations", "changed", "movement", "min_clusters"),
            *("max_clusters", "max_sd", "min_distance", "min_share", "bins", "connectivity", "standardize"),
            *("sample_size", "samples", "label", *ZONES, "hybrid", "areas", "statistics", "plot", "save_model"),
            *("seed", "band", "encoding", *RASTERS),
        ),
        "Spectral classes without training, or information classes where samples name them.",
        "scene.tif --method isodata --clusters 12 --statistics clusters.csv -o clusters.tif",
    ),
    "recode": Command(
        ("map",),
        ("table", "output"),
        ("encoding", *_MAP),
        "Rename, merge or drop the classes of a map.",
        "clusters.tif --table classes.csv -o cover.tif",
    ),
    "majority": Command(
        ("map",),
        ("output",),
        ("window", *_MAP),
        "Give each pixel the commonest class around it.",
        "cover.tif --window 5 -o smooth.tif",
    ),
    "sieve": Command(
        ("map",),
        ("size", "output"),
        ("keep", "connectivity", *_MAP),
        "Merge small patches into their neighbours.",
        "cover.tif --size 10 --keep water -o sieved.tif",
    ),
    "vectorize": Command(
        ("map",),
        ("output",),
        ("simplify", *_MAP),
        "Polygons that cover a class map without gaps or overlaps.",
        "cover.tif --simplify 15 -o cover.gpkg",
    ),
}
