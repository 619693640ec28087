"""Pairing detected trees with field trees, and how well the two agree. Lengths are metres."""

from typing import Any

import numpy as np
import shapely

from landecho.geo.links import linked

POSITION_ERROR, LEAN = 2.1, 0.14  # a top may lie this far from a field tree's, and this share of its height farther
PLOT_GAP, PLOT_RIM, FEWEST_IN_PLOT = 20.0, 1.0, 5
HEIGHT_STEP = 5


def field_plots(shapes: np.ndarray) -> np.ndarray:
    """A number for each tree, shared by those that stand together."""
    pairs = shapely.STRtree(shapes).query(shapes, predicate="dwithin", distance=PLOT_GAP)
    return linked(np.arange(len(shapes)), *pairs)


def plot_hulls(shapes: np.ndarray, plots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of the plots where every tree is taken to be mapped, and which trees are in none, being too few together."""
    lone = np.bincount(plots)[plots] < FEWEST_IN_PLOT
    order = np.flatnonzero(~lone)[np.argsort(plots[~lone], kind="stable")]
    if not len(order):
        return np.empty(0, object), lone
    members = shapely.geometrycollections(shapes[order], indices=np.unique(plots[order], return_inverse=True)[1])
    return shapely.convex_hull(members), lone


def stem_pairs(stems: np.ndarray, heights: np.ndarray, tops: np.ndarray, top_heights: np.ndarray) -> np.ndarray:
    """Rows of field tree, top and their distance in space. For a tree without a height, it is that on the map."""
    limits = POSITION_ERROR + LEAN * np.nan_to_num(heights)
    field, top = shapely.STRtree(tops).query(stems, predicate="dwithin", distance=limits)
    distances = np.hypot(shapely.distance(stems[field], tops[top]), np.nan_to_num(heights[field] - top_heights[top]))
    return np.column_stack([field, top, distances])[distances <= limits[field]]


def crown_pairs(drawn: np.ndarray, tops: np.ndarray, crowns: np.ndarray) -> np.ndarray:
    """Rows of drawn crown, a top in it, and the share of the two crowns' union that they do not have in common."""
    field, top = shapely.STRtree(tops).query(drawn, predicate="intersects")
    shared = shapely.area(shapely.intersection(drawn[field], crowns[top]))
    return np.column_stack([field, top, 1 - shared / (shapely.area(drawn[field]) + shapely.area(crowns[top]) - shared)])


def one_to_one(pairs: np.ndarray, count: int) -> np.ndarray:
    """For each of `count` field trees its top, or -1. The nearest pairs are settled first."""
    top_of, taken = np.full(count, -1), set()
    for field, top in pairs[np.lexsort(pairs.T), :2].astype(int).tolist():
        if top_of[field] < 0 and top not in taken:
            top_of[field] = top
            taken.add(top)
    return top_of


def height_class(number: int) -> dict[str, int]:
    return {"from": number * HEIGHT_STEP, "to": (number + 1) * HEIGHT_STEP}


def detection_scores(
    top_of: np.ndarray, heights: np.ndarray, top_heights: np.ndarray, in_plots: np.ndarray
) -> dict[str, Any]:
    """Only the tops `in_plots` can be told to be false. Height errors are detected minus field."""
    found, tops = top_of >= 0, int(in_plots.sum())
    recall, precision = float(found.mean()), float(in_plots[top_of[found]].sum() / tops) if tops else None
    errors = top_heights[top_of[found]] - heights[found]
    errors, class_of = errors[~np.isnan(errors)], heights // HEIGHT_STEP
    return {
        "field_trees": len(top_of),
        "tops": tops,
        "matched": int(found.sum()),
        "recall": recall,
        "precision": precision,
        "f": None if precision is None else 2 * recall * precision / (recall + precision or 1),
        "height_bias": float(errors.mean()) if len(errors) else None,
        "height_rmse": float(np.sqrt(np.mean(errors**2))) if len(errors) else None,
        "by_height": [
            height_class(int(k)) | {"field_trees": int((class_of == k).sum()), "recall": found[class_of == k].mean()}
            for k in np.unique(class_of[~np.isnan(class_of)])
        ],
    }
