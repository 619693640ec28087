"""The commands. Each one is the Python function of the same name."""

from typing import NamedTuple

from landecho.cli.options import CRS, FITTING, HEIGHTS, METRICS, READING, RUNNING, ZONES, Option


class Command(NamedTuple):
    arguments: tuple[str, ...]
    required: tuple[str, ...]
    optional: tuple[str, ...]
    help: str
    example: str


OWN_OPTIONS: dict[tuple[str, str], Option] = {
    ("metrics", "cell"): {"help": "Cell size, for a raster instead of --zones."},
    ("rasterize", "cell"): {"help": "Cell size, unless --like gives the grid."},
    ("normalize", "cell"): {"help": "Cell size of the rasters that --fuse bilinear samples. Default: 1."},
    ("inventory", "cell"): {"help": "Cell size. Default: that of a square with the plots' area."},
}

COMMANDS = {
    "inventory": Command(
        ("clouds",),
        ("plots", "target", "output"),
        ("stands", "survey", "cell", "channels", "calibrate", *ZONES, *FITTING, *METRICS, *HEIGHTS, *READING, *RUNNING),
        "From clouds and field plots to a map, a stand table and a report.",
        "tiles --plots plots.gpkg --radius 9.03 --target volume --stands stands.gpkg -o out",
    ),
    "info": Command(
        ("inputs",),
        (),
        ("channels", *CRS, "workers", "quiet", "json"),
        "Describe clouds, rasters or models, and list their faults.",
        "tiles",
    ),
    "ground": Command(
        ("clouds",),
        ("output",),
        ("channels", "denoise", *CRS, *RUNNING),
        "Write clouds with the ground in class 2.",
        "tiles -o classified",
    ),
    "denoise": Command(
        ("clouds",),
        ("output",),
        ("channels", *CRS, *RUNNING),
        "Write clouds with isolated points in class 7 or 18.",
        "tiles -o clean",
    ),
    "thin": Command(
        ("clouds",),
        ("spacing", "output"),
        ("dimensions", "channels", "denoise", *CRS, *RUNNING),
        "Write clouds thinned to an even spacing.",
        "scan.e57 --spacing 0.02 -o thinned",
    ),
    "rasterize": Command(
        ("clouds",),
        ("layers", "output"),
        (
            "cell",
            "like",
            "plane",
            "max_depth",
            "channels",
            "returns",
            "drop_overlap",
            "denoise",
            "calibrate",
            *HEIGHTS,
            "normalized",
            *CRS,
            *RUNNING,
        ),
        "Terrain, surface, canopy or attribute rasters, on the map or on a wall.",
        "tiles --cell 1 --layers dtm,chm,intensity -o layers.tif",
    ),
    "metrics": Command(
        ("clouds",),
        ("output",),
        ("cell", "zones", "channels", "calibrate", *ZONES, *METRICS, *HEIGHTS, *READING, *RUNNING),
        "Metrics of cells as a raster, or of zones as a table.",
        "tiles --cell 16 -o metrics.tif",
    ),
    "normalize": Command(
        ("clouds",),
        ("output",),
        ("channels", "fuse", "within", "cell", *HEIGHTS, "denoise", *CRS, *RUNNING),
        "Write clouds whose Z is the height above the ground.",
        "tiles -o heights",
    ),
    "demo": Command(
        ("folder",),
        (),
        ("seed", *RUNNING),
        "Simulate a survey with field data, and run the whole jobs on it.",
        "my-demo",
    ),
}
