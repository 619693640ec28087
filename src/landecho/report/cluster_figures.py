"""Clusters in feature space."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from landecho.formats.colours import Colour

_POINTS, _LISTED = 8000, 24


def draw_feature_space(
    figure: Figure, values: np.ndarray, labels: np.ndarray, bands: Sequence[str], legend: Sequence[tuple[str, Colour]]
) -> None:
    """The pixels on the two pairs of bands that show most, and each cluster's mean in every band."""
    colours = np.array([colour for _, colour in legend]) / 255
    means = {label: values[:, labels == label].mean(axis=1) for label in np.unique(labels)}
    if len(bands) == 1:
        axes = figure.subplots()
        axes.hist([values[0, labels == k] for k in means], 100, stacked=True, color=colours[list(means)])
        axes.set(xlabel=bands[0], ylabel="Sampled pixels")
    else:
        pairs = _telling_pairs(values)
        *planes, profile = figure.subplots(1, len(pairs) + 1)
        some = np.random.default_rng(0).permutation(len(labels))[:_POINTS]
        for axes, (x, y) in zip(planes, pairs, strict=True):
            axes.scatter(values[x, some], values[y, some], 3, colours[labels[some]], linewidths=0, alpha=0.7)
            axes.set(xlabel=bands[x], ylabel=bands[y])
            for label, mean in means.items():
                circle = {"boxstyle": "circle,pad=0.15", "facecolor": "white", "alpha": 0.8, "linewidth": 0.5}
                axes.text(mean[x], mean[y], str(label + 1), ha="center", va="center", size=7, bbox=circle)
        _draw_profiles(profile, means, bands, colours)
    if len(legend) <= _LISTED:
        patches = [Patch(color=colour) for colour in colours]
        figure.legend(patches, [name for name, _ in legend], loc="outside right upper", frameon=False)


def _telling_pairs(values: np.ndarray) -> list[tuple[int, int]]:
    """Those over which the pixels cover the largest area."""
    covariance = np.cov(values, bias=True)
    return sorted(combinations(range(len(values)), 2), key=lambda pair: -np.linalg.det(covariance[np.ix_(pair, pair)]))[
        :2
    ]


def _draw_profiles(axes: Axes, means: dict[int, np.ndarray], bands: Sequence[str], colours: np.ndarray) -> None:
    for label, mean in means.items():
        axes.plot(mean, color=colours[label], marker="o", markersize=3)
    ticks = range(0, len(bands), len(bands) // 12 + 1)
    axes.set_xticks(ticks, [bands[k] for k in ticks], rotation=45, ha="right")
    axes.set_ylabel("Mean")
