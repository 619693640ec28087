"""ISODATA (Ball and Hall 1965): k-means that dissolves, merges and splits its clusters between rounds."""

from collections import Counter
from itertools import combinations
from typing import NamedTuple

import numpy as np

from landecho.learn.clustering.groups import Group, centres_of, grouped
from landecho.learn.clustering.kmeans import Fit, Stopping, kmeans

_ROUND = 5  # iterations between two revisions
_MOST_RETURNS = 3  # to one count of clusters; splits that later rounds undo would otherwise go on for ever
# Shares of the image's SD along its longest axis. The halves of a cluster lie 1.6 SD apart, so they do not merge again.
_USUAL_SD, _USUAL_DISTANCE = 0.4, 0.5
_GAP = 2.0  # a separation that no single bell or even spread reaches


class Limits(NamedTuple):
    """Without a given SD or distance, clusters also split at a gap between their pixels, and never merge across one."""

    fewest: int
    most: int
    min_share: float
    max_sd: float | None = None
    min_distance: float | None = None


def isodata(values: np.ndarray, centres: np.ndarray, limits: Limits, stopping: Stopping) -> Fit:
    spread, done, revisions = Group.of(values).sd, 0, Counter[int]()
    while True:
        fit = kmeans(values, centres, stopping._replace(iterations=min(_ROUND, stopping.iterations - done)))
        done, groups = done + fit.iterations, grouped(values, fit.centres)
        is_final = revisions[len(groups)] >= _MOST_RETURNS and limits.fewest <= len(groups) <= limits.most
        revised = None if is_final else _revised(groups, limits, spread)
        if revised is None and fit.stopped != "iterations":
            return Fit(centres_of(groups), done, fit.stopped)
        revisions[len(groups)] += revised is not None
        centres = centres_of(revised or groups)
        if done >= stopping.iterations:
            return Fit(centres, done, "iterations")


def _revised(groups: list[Group], limits: Limits, spread: float) -> list[Group] | None:
    least = limits.min_share * sum(map(len, groups))
    large = [g for k, g in enumerate(sorted(groups, key=len, reverse=True)) if len(g) >= least or k < limits.fewest]
    if len(merged := _merged(large, limits, spread)) < len(groups):
        return merged
    return split if len(split := _split(groups, limits, spread, least)) > len(groups) else None


def _merged(groups: list[Group], limits: Limits, spread: float) -> list[Group]:
    groups, limit = list(groups), _USUAL_DISTANCE * spread if limits.min_distance is None else limits.min_distance
    while len(groups) > limits.fewest:
        centres = centres_of(groups)
        distances = np.linalg.norm(centres[:, None] - centres, axis=2)
        pairs = sorted(combinations(range(len(groups)), 2), key=distances.__getitem__)
        close = (
            (one, other)
            for one, other in pairs
            if distances[one, other] < limit
            and (limits.min_distance is not None or groups[one].separation(groups[other]) < _GAP)
        )
        if (pair := next(close, pairs[0] if len(groups) > limits.most else None)) is None:
            break
        groups[pair[0]] += groups.pop(pair[1])
    return groups


def _split(groups: list[Group], limits: Limits, spread: float, least: float) -> list[Group]:
    """The widest first. Halves are split again only to reach the fewest clusters."""
    limit = _USUAL_SD * spread if limits.max_sd is None else limits.max_sd
    waiting, done = list(groups), list[Group]()
    while waiting:
        count = len(waiting) + len(done)
        waiting.sort(key=lambda group: group.sd)
        group = waiting.pop()
        halves = group.halves() if count < limits.most else []
        has_gap = halves and limits.max_sd is None and halves[0].separation(halves[1]) > _GAP
        if halves and count < limits.fewest:
            waiting += halves
        elif halves and min(map(len, halves)) >= least and (group.sd > limit or has_gap):
            done += halves
        else:
            done.append(group)
    return done
