"""Comparing the intensity of flight lines where they see the same surface."""

import numpy as np

from landecho.cloud.grouped import means, medians, numbered
from landecho.cloud.points import CHANNEL, Points
from landecho.geo.lattice import BLOCK, TICKS, group_by
from landecho.kernel import kernel

CELL, SQUARE = 4, 16  # metres
_CELL_TICKS, _ACROSS = CELL * TICKS, BLOCK // (CELL * TICKS)
_LEAST_RETURNS = 2
_SAME_SURFACE = 1 * TICKS  # between the mean Z of two lines in a cell
_MOST_PARTNERS = 8


def compared_squares(points: Points, usable: np.ndarray, starts: np.ndarray) -> Points:
    """A row for each square, channel and pair of lines `a` and `b` in a block. `starts` are the lines' first seconds.

    `difference` is the median, over the square's `cells`, of the log of a's mean intensity over b's. `x`, `y` and `z`
    are their centre, and `time_a` and `spread_a` the mean and deviation of the times at which a saw them. `open` is
    the share of the cells in which hardly any pulse is split.
    """
    channels = int(points[CHANNEL].max()) + 1
    offsets, order = group_by(
        np.where(usable, points["line"] * channels + points[CHANNEL] + 1, 0), len(starts) * channels + 1
    )
    x, y, intensity, time = points["x"], points["y"], points["intensity"], points["gps_time"]
    sums = _cell_sums(offsets[1:], order, x, y, points["z"], intensity, time, np.repeat(starts, channels))
    sums = sums[np.lexsort([sums[:, 0], sums[:, 1], sums[:, 0] % channels])]
    (line, channel), cell = np.divmod(sums[:, 0], channels), sums[:, 1]
    z, intensity, time, time_squared = (sums[:, 3:] / sums[:, 2:3]).T

    place, steps = channel * _ACROSS**2 + cell, range(1, _MOST_PARTNERS + 1)
    shared = [np.flatnonzero(place[step:] == place[:-step]) for step in steps]
    a, b = np.concatenate(shared), np.concatenate([own + step for own, step in zip(shared, steps, strict=True)])
    alike = np.abs(z[a] - z[b]) <= _SAME_SURFACE
    a, b = a[alike], b[alike]
    row, column = np.divmod(cell[a], _ACROSS)
    square, examples = numbered(channel[a], line[a], line[b], row * CELL // SQUARE, column * CELL // SQUARE)

    def mean(values: np.ndarray) -> np.ndarray:
        return means(square, values, np.ones(len(a)))

    rows = {CHANNEL: channel[a[examples]], "cells": np.bincount(square)}
    rows |= {"x": mean(column + 0.5) * _CELL_TICKS, "y": mean(row + 0.5) * _CELL_TICKS, "z": mean(z[a])}
    rows["open"] = mean(_is_open(x, y, points["number_of_returns"])[cell[a]])
    rows["difference"] = medians(square, np.log(intensity[a] / intensity[b]))
    for side, own in (("a", a), ("b", b)):
        rows[side], middle = line[own[examples]], mean(time[own])
        rows[f"time_{side}"] = starts[rows[side]] + middle / 1000
        rows[f"spread_{side}"] = np.sqrt(np.maximum(mean(time_squared[own]) - middle**2, 0)) / 1000
    return rows


@kernel
def _is_open(x: np.ndarray, y: np.ndarray, returns: np.ndarray) -> np.ndarray:
    """For each cell: whether under a tenth of its returns are of split pulses."""
    balance = np.zeros(_ACROSS**2, np.int64)
    for point in range(len(x)):
        balance[y[point] // _CELL_TICKS * _ACROSS + x[point] // _CELL_TICKS] += 1 - 10 * (returns[point] > 1)
    return balance > 0


@kernel
def _cell_sums(
    offsets: np.ndarray,
    order: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    z: np.ndarray,
    intensity: np.ndarray,
    time: np.ndarray,
    starts: np.ndarray,
) -> np.ndarray:
    """Rows of group, cell, count, and the sums of Z, intensity, milliseconds and their squares.

    Sums of whole numbers do not depend on the order of the points.
    """
    room = min((offsets[-1] - offsets[0]) // _LEAST_RETURNS, len(starts) * _ACROSS**2)
    rows, sums, count = np.empty((room, 7), np.int64), np.zeros((_ACROSS**2, 5), np.int64), 0
    for group in range(len(starts)):
        for member in range(offsets[group], offsets[group + 1]):
            point = order[member]
            cell = y[point] // _CELL_TICKS * _ACROSS + x[point] // _CELL_TICKS
            since = np.int64((time[point] - starts[group]) * 1000)
            sums[cell, 0] += 1
            sums[cell, 1] += z[point]
            sums[cell, 2] += intensity[point]
            sums[cell, 3] += since
            sums[cell, 4] += since * since
        for cell in range(_ACROSS**2 if offsets[group + 1] > offsets[group] else 0):
            if sums[cell, 0] >= _LEAST_RETURNS:
                rows[count, 0], rows[count, 1] = group, cell
                for k in range(5):
                    rows[count, 2 + k] = sums[cell, k]
                count += 1
            for k in range(5):
                sums[cell, k] = 0
    return rows[:count]
