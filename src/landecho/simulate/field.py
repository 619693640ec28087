"""Field plots and land-cover samples in a made-up landscape, and the true values of plots and stands."""

import numpy as np
import pandas as pd
import shapely

from landecho.simulate.forest import Forest
from landecho.simulate.landscape import Landscape

PLOT_RADIUS = 9.03
_POSITION_ERROR = 0.5  # metres, in each direction
_STEM_ERROR, _HEIGHT_ERROR = 0.25, 0.03  # metres likewise, and a share
_SAMPLE_RADIUS, _LEAST_SAMPLE = 7.0, 12.0  # metres, and square metres


def tally(trees: pd.DataFrame, area: float) -> dict[str, float]:
    """Height weighted by basal area (Lorey's), and stems and volume per hectare, on `area` square metres."""
    basal = trees["diameter"] ** 2
    return {
        "height": float((trees["height"] * basal).sum() / basal.sum()) if len(trees) else 0.0,
        "stems": len(trees) * 10_000 / area,
        "volume": float(trees["volume"].sum()) * 10_000 / area,
    }


def stand_truth(forest: Forest) -> pd.DataFrame:
    trees = forest.trees
    truth = [
        tally(trees[trees["stand_id"] == stand.stand_id], stand.geometry.area) for stand in forest.stands.itertuples()
    ]
    return pd.concat([forest.stands[["stand_id"]], pd.DataFrame(truth)], axis=1)


def measure_plots(forest: Forest, per_stand: int = 4, seed: int = 0) -> pd.DataFrame:
    """Plots wholly inside their stands and apart from each other, with a receiver's error in their positions."""
    random, trees = np.random.default_rng([seed, 3]), forest.trees
    plots: list[dict[str, float]] = []
    for stand in forest.stands.itertuples():
        west, south, east, north = stand.geometry.bounds
        tries = random.uniform([west, south], [east, north], (200, 2))
        centres: list[np.ndarray] = []
        for centre in tries[shapely.contains_xy(stand.geometry.buffer(-PLOT_RADIUS - 2), *tries.T)]:
            if len(centres) < per_stand and all(np.hypot(*(centre - other)) > 2.5 * PLOT_RADIUS for other in centres):
                centres.append(centre)
        for centre in centres:
            inside = trees[np.hypot(trees["x"] - centre[0], trees["y"] - centre[1]) <= PLOT_RADIUS]
            x, y = centre + random.normal(0, _POSITION_ERROR, 2)
            place = {"plot_id": len(plots) + 1, "stand_id": stand.stand_id, "x": x, "y": y}
            plots.append(place | tally(inside, np.pi * PLOT_RADIUS**2))
    return pd.DataFrame(plots).round(2)


def measure_trees(forest: Forest, plots: pd.DataFrame, seed: int = 0) -> pd.DataFrame:
    """Every tree in these plots, with a crew's errors in its position and height."""
    random, trees = (
        np.random.default_rng([seed, 6]),
        forest.trees[["x", "y", "species", "height", "diameter", "volume"]],
    )
    listed = pd.concat(
        trees[np.hypot(trees["x"] - plot.x, trees["y"] - plot.y) <= PLOT_RADIUS].assign(plot_id=plot.plot_id)
        for plot in plots.itertuples()
    )
    listed[["x", "y"]] += random.normal(0, _STEM_ERROR, (len(listed), 2))
    listed["height"] *= random.normal(1, _HEIGHT_ERROR, len(listed))
    listed.index = pd.RangeIndex(1, len(listed) + 1, name="tree")
    return listed.round({"height": 1, "diameter": 1, "volume": 4}).reset_index()


def draw_samples(land: Landscape) -> pd.DataFrame:
    """A polygon well inside each patch that has room for one, with its `cover` and `subclass`."""
    outlines = land.patches["geometry"].to_numpy()
    middles = shapely.get_point(shapely.maximum_inscribed_circle(outlines, 0.1), 0)
    inner = shapely.buffer(outlines, -1, join_style="mitre")
    drawn = shapely.intersection(shapely.buffer(middles, _SAMPLE_RADIUS, quad_segs=2), inner)
    whole = (shapely.area(drawn) >= _LEAST_SAMPLE) & (shapely.get_num_geometries(drawn) == 1)
    samples = land.patches.assign(geometry=drawn)[whole]
    return samples.set_axis(pd.RangeIndex(1, len(samples) + 1, name="sample_id")).reset_index()
