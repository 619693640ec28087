"""Tables and images of made-up classes, whose truth is known."""

import geopandas
import numpy as np
import pandas as pd
import shapely
from pictures import NORTH, WEST

COVERS = np.array(["field", "forest", "water"])


def blobs(count=60, classes=3, features=4, gap=3.0, seed=0):
    """Gaussian classes, each of which stands out in one feature. Further features are noise."""
    random = np.random.default_rng(seed)
    codes = np.arange(count * classes) % classes
    values = random.normal(size=(len(codes), features)) + gap * np.eye(classes, features)[codes]
    return pd.DataFrame(values, columns=[f"b{k + 1}" for k in range(features)]).assign(
        cover=[COVERS[code] if classes <= 3 else f"class {code}" for code in codes]
    )


def chequer(squares=6, side=12, bands=3, gap=8.0, seed=0):
    """An image of squares of three covers, the position in COVERS of each pixel, and a polygon in each square."""
    random = np.random.default_rng(seed)
    of_square = random.permutation(np.arange(squares**2) % 3).reshape(squares, squares)
    truth = np.kron(of_square, np.ones((side, side), int))
    image = 100 + random.normal(size=(bands, *truth.shape)) + gap * np.moveaxis(np.eye(3, bands)[truth], 2, 0)
    rows, columns = np.indices(of_square.shape).reshape(2, -1) * side
    polygons = [box(row + 3, column + 3, side - 6) for row, column in zip(rows, columns, strict=True)]
    samples = geopandas.GeoDataFrame({"cover": COVERS[of_square.ravel()]}, geometry=polygons, crs="EPSG:25832")
    return image.astype("f4"), truth, samples


def box(row, column, height, width=None):
    """Whole pixels of `pictures.write_tif`."""
    west, north = WEST + 10 * column, NORTH - 10 * row
    return shapely.box(west, north - 10 * height, west + 10 * (width or height), north)


def notes(summary):
    return " ".join(summary["notes"])
