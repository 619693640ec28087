"""The commands for images and class maps, with their own arguments and options."""

from landecho.cli.commands import Command
from landecho.cli.options import CRS, RUNNING, ZONES, Option, flag, names, option

OPTIONS: dict[str, Option] = {
    "nodata": option(float, "VALUE", "The value that marks pixels without data, instead of the file's."),
    "band_names": names("NAMES", "Names for all the bands, in order."),
    "band": names("NAMES", "The bands to work on, by name or number, as in nir or 1-4,7. Default: all."),
    "window": option(str, "PIXELS", "The moving window's odd width. Default: 11 for texture, 3 for majority."),
    "levels": option(int, "N", "Grey levels. Default: 64."),
    "range": option(
        str, "LOW,HIGH", "The values that the levels span, as in 0,255. Default: the 1st to 99th percentile."
    ),
    "distance": option(int, "PIXELS", "Between the two pixels of a pair. Default: 1."),
    "angles": names("DEGREES", "Directions of the pairs, clockwise from the rows. Default: 0,45,90,135."),
    "shift": option(str, "ROWS,COLUMNS", "One direction and distance, instead of --angles and --distance."),
    "measures": names(
        "NAMES",
        "Of homogeneity, contrast, dissimilarity, mean, variance, entropy, asm, correlation and inverse_difference. "
        "Default: all.",
    ),
    "convention": option(str, "NAME", "symmetric (default), or envi to match that program."),
    "components": option(int, "N", "How many to write. Default: as many as there are bands."),
    "standardize": flag("Give all bands the same spread first, as bands in different units need."),
    "scale": option(float, "NUMBER", "Larger scales give larger segments. Default: chosen from the data."),
    "shape": option(float, "0..1", "The weight of form against the bands. Default: 0.1."),
    "compactness": option(float, "0..1", "The weight of round forms against smooth ones. Default: 0.5."),
    "weights": names("NUMBERS", "One for each band. Default: 1."),
    "clusters": option(int, "N", "How many to find, or for isodata to start from. Default: 10."),
    "start": option(str, "NAME", "kmeans++ (default), or diagonal for even steps from dark to bright."),
    "centres": option(str, "FILE", "Start from these: a mean for each band in each row, as --statistics writes."),
    "iterations": option(int, "N", "Stop after this many. Default: 300."),
    "changed": option(float, "SHARE", "Stop when at most this share of pixels changes cluster. Default: 0.0001."),
    "movement": option(float, "DISTANCE", "Stop when no centre moves farther. Default: 0.0001 of the bands' SD."),
    "min_clusters": option(int, "N", "For isodata. Default: 2."),
    "max_clusters": option(int, "N", "For isodata. Default: twice --clusters, and at least 20."),
    "max_sd": option(
        float, "SD", "isodata splits wider clusters, and amoeba lets none grow wider. Default: from the data."
    ),
    "min_distance": option(float, "DISTANCE", "isodata merges closer centres. Default: from the data."),
    "min_share": option(float, "SHARE", "The smallest cluster of isodata, peaks or rgb. Default: 0.005."),
    "bins": option(int, "N", "Along each axis of the histogram. Default: from the data for peaks, 8 for rgb."),
    "hybrid": option(str, "NAME", "Map by maximum likelihood, trained on uniform patches or on the clusters of areas."),
    "statistics": option(str, "FILE", "Also write a .csv with each cluster's size, means and SDs."),
    "figure": option(str, "FILE", "Also draw the clusters in feature space, as a .png."),
    "save_model": option(str, "FILE", "Also write a .landecho model, which predict applies to other scenes."),
    "table": option(str, "FILE", "Columns from and to, with codes or names; optionally name and colour."),
    "size": option(int, "PIXELS", "The smallest patch that stays."),
    "keep": names("CLASSES", "Names or codes of classes whose patches always stay."),
    "connectivity": option(
        int, "4|8", "With 8, pixels that meet at a corner are neighbours. Default: 4; 8 for amoeba."
    ),
    "simplify": option(float, "METRES", "Simplify shared borders. Without a value, by 1.5 pixels.")
    | {"nargs": "?", "const": True},
}

# Options that mean something else in one command.
OWN_OPTIONS: dict[tuple[str, str], Option] = {
    ("cluster", "method"): {"help": "kmeans (default), isodata, peaks, rgb, amoeba, agglomerative, divisive or som."},
    ("cluster", "max_samples"): {
        "help": "The pixels that clusters are fitted on. Default: 100000; fewer over 50 bands."
    },
    ("cluster", "areas"): {"help": "For --hybrid areas: a few polygons that each hold many kinds of cover."},
    ("cluster", "samples"): {"help": "Polygons, points or a label raster, whose classes name the clusters."},
}

_MAP = ("nodata", *CRS, *RUNNING)
RASTERS = ("band_names", *_MAP)

COMMANDS = {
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
        ("components", "standardize", "band", *RASTERS),
        "Principal components.",
        "scene.tif --components 3 -o components.tif",
    ),
    "segment": Command(
        ("rasters",),
        ("output",),
        ("scale", "shape", "compactness", "weights", "band", *RASTERS),
        "Regions of similar pixels, as ids (.tif) or polygons (.gpkg).",
        "scene.tif -o segments.gpkg",
    ),
    "cluster": Command(
        ("rasters",),
        ("output",),
        (
            *("method", "clusters", "start", "centres", "iterations", "changed", "movement", "min_clusters"),
            *("max_clusters", "max_sd", "min_distance", "min_share", "bins", "connectivity", "standardize"),
            *("max_samples", "samples", "label", *ZONES, "hybrid", "areas", "statistics", "figure", "save_model"),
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
