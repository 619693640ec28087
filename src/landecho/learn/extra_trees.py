"""Extremely randomised regression trees (Geurts, Ernst and Wehenkel 2006), grown straight into their frozen form.

Nested validation grows thousands of trees for each target, and scikit-learn spends longer on setting up a tree than on
growing one from a hundred plots.
"""

import numpy as np

from landecho.learn.design import TRANSFORMS, Design
from landecho.learn.random_draws import first_state
from landecho.learn.tree_growth import grown
from landecho.model.estimate import TreeMean
from landecho.model.forms.trees import BINS, Trees

_PLOTS_PER_SPLIT = 250  # with thousands of plots, leaves hold several, which keeps the model small


def tree_mean(design: Design, transform: str, count: int, seed: int) -> TreeMean:
    """Only the response's part of `transform` counts. On a root scale, a few large values sway the cuts less."""
    trees = grow_trees(design.features, design.response(transform), count, seed)
    fitted = trees.sums(np.ascontiguousarray(design.features.T, np.float32))[0].astype(float)
    ratio = design.ratio(transform, fitted)
    return TreeMean(tuple(design.names), TRANSFORMS[transform][0], ratio, design.fills, trees)


def grow_trees(features: np.ndarray, response: np.ndarray, count: int, seed: int) -> Trees:
    """`features` has a row for each plot, and no gaps. The sum over the trees' leaves is their mean prediction."""
    values, shares = features.astype(np.float32), np.linspace(0, 1, BINS + 1)[1:-1]
    # Even steps give smooth predictions, and quantiles keep one wild value from squeezing the rest into one bin.
    rising, (beyond, below) = np.sort(values.T), np.modf(shares * (len(values) - 1))
    lower, upper = rising[:, below.astype(int)], rising[:, below.astype(int) + 1]
    even = rising[:, :1] + shares * (rising[:, -1:] - rising[:, :1])
    edges = np.sort((even + lower + beyond * (upper - lower)) / 2).astype(np.float32, order="C")
    codes = np.array(
        [each.searchsorted(column) for each, column in zip(edges, values.T, strict=True)], np.int32
    ).T.copy()
    mean, smallest = response.mean(), max(2, len(response) // _PLOTS_PER_SPLIT)
    roots, nodes, leaves = grown(codes, response - mean, count, smallest, first_state(seed))
    runs = np.arange(len(leaves) + 1, dtype=np.int32), np.zeros(len(leaves), np.int32)
    return Trees(edges, roots, nodes, *runs, (leaves / count).astype(np.float32), np.array([mean], np.float32), False)
