"""Field plots in a made-up forest, and the true values of plots and stands."""

import numpy as np
import pandas as pd
import shapely

from landecho.simulate.forest import Forest

PLOT_RADIUS = 9.03
_POSITION_ERROR = 0.5  # metres, in each direction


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
