"""Clusters built from below, from above, or from the nodes of a self-organising map."""

import numpy as np

from landecho.learn.clustering.distances import nearest
from landecho.learn.clustering.groups import Group, centres_of, joined_by_ward, means_of, principal_axes
from landecho.learn.clustering.kmeans import Stopping, kmeans, spread_start

_SMALL_CLUSTERS, _EPOCHS = 200, 25


def agglomerative(values: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """Ward's method. It starts from many small clusters, as single pixels would need the square of their number."""
    start = spread_start(values, min(max(_SMALL_CLUSTERS, 2 * count), values.shape[1]), random, trials=1)
    return _joined(values, kmeans(values, start, Stopping(3)).centres, count)


def divisive(values: np.ndarray, count: int) -> np.ndarray:
    """Halve the cluster where that lowers the sum of squares most, until there are `count`."""

    def planned(group: Group) -> tuple[float, Group, list[Group]]:
        halves = group.halves()
        return sum(len(half) * half.distance(group) ** 2 for half in halves), group, halves

    plans = [planned(Group.of(values))]
    while len(plans) < count and plans[-1][2]:
        plans = sorted([*plans[:-1], *map(planned, plans[-1][2])], key=lambda plan: plan[0])
    return centres_of([group for _, group, _ in plans])


def self_organising(values: np.ndarray, count: int) -> np.ndarray:
    """Train a square map with several nodes for each cluster, and join the nodes by Ward's method."""
    return _joined(values, kohonen_map(values, max(10, int(np.ceil(2 * np.sqrt(count))))), count)


def kohonen_map(values: np.ndarray, side: int) -> np.ndarray:
    """Nodes row by row, from batch training with a shrinking neighbourhood. They start on the two longest axes."""
    places, (deviations, axes) = np.indices((side, side)).reshape(2, -1).T, principal_axes(values)
    nodes = values.mean(axis=1) + (4 * places / (side - 1) - 2)[:, : len(axes)] * deviations[:2] @ axes[:2]
    apart = np.square(places[:, None] - places).sum(axis=2)
    for radius in np.geomspace(side / 3, 0.3, _EPOCHS):
        labels, pull = nearest(values, nodes)[0], np.exp(-apart / (2 * radius**2))
        sums = np.column_stack([np.bincount(labels, band, len(nodes)) for band in values])
        weights = pull @ np.bincount(labels, minlength=len(nodes))[:, None]
        nodes = np.divide(pull @ sums, weights, out=nodes, where=weights > 1e-100)
    return nodes


def _joined(values: np.ndarray, centres: np.ndarray, count: int) -> np.ndarray:
    return means_of(values, joined_by_ward(values, nearest(values, centres)[0], count))
