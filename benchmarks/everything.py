"""Time every command and method, as a command and from Python, on simulated inputs unlike those of run.py.

Inputs are written to FOLDER the first time. Prints a Markdown table of seconds, from single runs with warm kernels.
"""

import argparse
import os
import sys
from fnmatch import fnmatch
from pathlib import Path

import geopandas
import laspy
import numpy as np
import pandas as pd
import rasterio
import shapely
from run import LANDECHO, once
from scipy.ndimage import gaussian_filter

import landecho
from landecho.learn.classes.methods import CLUSTERINGS, METHODS
from landecho.simulate.delivery import CHANNELS, CRS_CODE, ORIGIN, write_survey, write_young_survey

# Pulses per square metre, point format and suffix; image side, bands and classes; stands along a side.
SIZES = {"small": (1, 7, ".las", 256, 4, 4, 4), "large": (20, 10, ".laz", 1024, 200, 30, 224)}

COVER = {"samples": "samples.gpkg", "label": "cover", "channels": CHANNELS}
PLOTS = {"radius": 9.03, "target": "height,volume,stems"}
LABELS = {"samples": "labels.tif"}
CLASSIFIERS = [name for name in METHODS if name not in CLUSTERINGS]
# The function, its arguments, its options, and the ending of its output.
CASES: dict[str, tuple[str, list[str], dict[str, object], str | None]] = {
    "info": ("info", ["clouds"], {}, None),
    **{
        name: (name, ["clouds"], {}, "") for name in ("denoise", "ground", "normalize", "density", "calibrate", "trees")
    },
    "thin": ("thin", ["clouds"], {"spacing": 0.5}, ""),
    "rasterize, 0.5 m": ("rasterize", ["clouds"], {"cell": 0.5, "layers": "dtm,chm,intensity"}, ".tif"),
    "metrics, 0.5 m": ("metrics", ["clouds"], {"cell": 0.5}, ".tif"),
    "metrics, all sets, 10 m": ("metrics", ["clouds"], {"cell": 10, "set": "forest,variation,surface,lidr"}, ".tif"),
    "metrics of stands": ("metrics", ["clouds"], {"zones": "grid.gpkg"}, ".csv"),
    "inventory": ("inventory", ["clouds"], {"plots": "plots.csv", "stands": "grid.gpkg", **PLOTS}, ""),
    "landcover of clouds": ("landcover", ["clouds"], COVER, ""),
    "trees with species": ("trees", ["clouds"], COVER | {"samples": "field-trees.csv", "label": "species"}, ""),
    "tally": ("tally", ["young/field-sheet.csv"], {}, ".csv"),
    **{
        f"train {name}, plots": (
            "train",
            ["plot-metrics.csv"],
            {"target": PLOTS["target"], "group": "stand_id", "method": name},
            ".landecho",
        )
        for name in ("auto", "regression", "mixed", "ridge", "random-forest")
    },
    **{
        title: case
        for name in CLASSIFIERS
        for title, case in {
            f"train {name}": ("train", ["image.tif"], LABELS | {"method": name}, ".landecho"),
            f"predict {name}": ("predict", [f"out/train {name}.landecho", "image.tif"], {}, ".tif"),
        }.items()
    },
    "landcover likelihood": ("landcover", ["image.tif"], LABELS | {"method": "likelihood"}, ""),
    "compare two": ("compare", ["image.tif"], LABELS | {"method": "bayes,mahalanobis"}, ""),
    **{
        f"cluster {name}": (
            "cluster",
            ["image.tif"],
            {"method": name, **({"band": "1,2,3"} if name == "rgb" else {})},
            ".tif",
        )
        for name in ("kmeans", "isodata", "peaks", "rgb", "amoeba", "agglomerative", "divisive", "som")
    },
    "pca": ("pca", ["image.tif"], {"components": 4}, ".tif"),
    "texture": ("texture", ["image.tif"], {"band": 1}, ".tif"),
    "segment": ("segment", ["out/pca.tif"], {}, ".tif"),
    "recode": ("recode", ["truth.tif"], {"table": "codes.csv"}, ".tif"),
    "majority": ("majority", ["out/predict bayes.tif"], {}, ".tif"),
    "sieve": ("sieve", ["out/predict bayes.tif"], {"size": 10}, ".tif"),
    "vectorize": ("vectorize", ["out/predict bayes.tif"], {"simplify": 15}, ".gpkg"),
    "sample": ("sample", ["truth.tif"], {"n": 1000}, ".gpkg"),
    "assess": ("assess", ["out/predict bayes.tif"], {"reference": "truth.tif"}, ""),
}


def write_clouds(folder: Path, density: float, point_format: int, suffix: str, stands: int) -> None:
    write_survey(folder, density=density, seed=11)
    write_young_survey(folder / "young", seed=11)
    (folder / "clouds").mkdir()
    for tile in (folder / "tiles").iterdir():
        laspy.convert(laspy.read(tile), point_format_id=point_format).write(folder / "clouds" / (tile.stem + suffix))
    x, y = np.indices((stands, stands)).reshape(2, -1) * (side := 400 / stands) + ORIGIN[:, None]
    geopandas.GeoDataFrame(geometry=shapely.box(x, y, x + side, y + side), crs=CRS_CODE).to_file(folder / "grid.gpkg")
    plots = {"zones": folder / "plots.csv", "radius": PLOTS["radius"], "set": "forest,variation"}
    landecho.metrics(folder / "tiles", **plots, output=folder / "plot-metrics.csv", quiet=True)


def write_image(folder: Path, side: int, bands: int, classes: int) -> None:
    """Squares of classes with smooth spectra, and 8 x 8 labelled pixels in at most 256 of them."""
    random, squares = np.random.default_rng(11), side // 32
    truth = np.kron(random.permutation(np.arange(squares**2) % classes).reshape(squares, -1), np.ones((32, 32), "u1"))
    spectra = gaussian_filter(random.normal(0, 300, (bands, classes)), (bands / 40, 0)) + 3000
    image = np.array([row[truth] + random.normal(0, 150, truth.shape) for row in spectra.astype("f4")], "u2")
    labels = (truth + 1) * np.tile(np.pad(np.ones((8, 8), int), 12), (squares, squares))
    labels[512:] = labels[:, 512:] = 0
    place = {"crs": CRS_CODE, "transform": rasterio.Affine(10, 0, ORIGIN[0], 0, -10, ORIGIN[1]), "tiled": True}
    for name, values in {"image": image, "truth": truth[None] + 1, "labels": labels[None]}.items():
        with rasterio.open(
            folder / f"{name}.tif", "w", "GTiff", side, side, len(values), dtype="uint16", **place
        ) as file:
            file.write(values)
    codes = np.arange(1, classes + 1)
    pd.DataFrame({"from": codes, "to": codes % 3 + 1}).to_csv(folder / "codes.csv", index=False)


def commands_for(title: str) -> tuple[list[str], list[str]]:
    function, arguments, options, ending = CASES[title]
    flags = {"quiet": True} if ending is None else {"quiet": True, "overwrite": True}
    options = options if ending is None else options | {"output": f"out/{title}{ending}"}
    words = [f"--{name}={value}" for name, value in options.items()] + [f"--{name}" for name in flags]
    call = f"import landecho; landecho.{function}(*{arguments!r}, **{options | flags!r})"
    return [*LANDECHO, function, *arguments, *words], [sys.executable, "-c", call]


def timed(command: list[str], limit: int) -> tuple[str, str]:
    """Seconds and megabytes, or dashes for a run that is stopped at the limit or lacks the output of one that was."""
    try:
        seconds, megabytes = once(["timeout", str(limit), *command])
    except SystemExit:
        return "-", "-"
    return f"{seconds:.1f}", f"{megabytes:.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", default=["*"], help="patterns of titles")
    parser.add_argument("--limit", type=int, default=40, help="seconds")
    arguments = parser.parse_args()
    folders = [arguments.folder.absolute() / name for name in SIZES]
    for folder, (density, point_format, suffix, side, bands, classes, stands) in zip(
        folders, SIZES.values(), strict=True
    ):
        if not folder.exists():
            write_clouds(folder, density, point_format, suffix, stands)
            write_image(folder, side, bands, classes)

    print("| Job | Small | From Python | Large | From Python | Peak memory, MB |\n" + "|---" * 6 + "|")
    for title in (title for title in CASES if any(fnmatch(title, pattern) for pattern in arguments.only)):
        (command, call), cells = commands_for(title), []
        for folder in folders:
            os.chdir(folder)
            if not cells:
                once(command)  # fills the kernel cache
            seconds, megabytes = timed(command, arguments.limit)
            cells += [seconds, seconds if seconds == "-" else timed(call, arguments.limit)[0]]
        print(f"| {title} | {' | '.join(cells)} | {megabytes} |", flush=True)


if __name__ == "__main__":
    main()
