"""Lloyd's k-means, with its starts and its stopping rules."""

from typing import NamedTuple

import numpy as np

from landecho.kernel import kernel
from landecho.learn.clustering.distances import nearest

_TRIALS, _TRIAL_PIXELS, _TRIAL_ROUNDS = 5, 4000, 10


class Stopping(NamedTuple):
    iterations: int = 300
    changed: float = 0.0001  # the share of pixels that change cluster
    movement: float = 0.0  # of the centre that moves most


class Fit(NamedTuple):
    centres: np.ndarray
    iterations: int = 0
    stopped: str | None = None  # the field of `Stopping` that ended the run


def kmeans(values: np.ndarray, centres: np.ndarray, stopping: Stopping) -> Fit:
    """A centre that has no pixels moves to the pixel farthest from its own."""
    values, sums = np.ascontiguousarray(values), np.zeros((len(centres), len(values) + 1))
    labels = np.full(values.shape[1], -1, np.int32)
    for iteration in range(1, stopping.iterations + 1):
        new, squares = nearest(values, centres)
        changed = _move(values, new, labels, sums)
        if len(empty := np.flatnonzero(sums[:, -1] == 0)):
            far = np.argsort(-squares, kind="stable")[
                : min(len(empty), np.count_nonzero(squares > 1e-20 * values.var()))
            ]
            new[far] = empty[: len(far)]
            changed += _move(values, new, labels, sums)
        before, centres = centres, np.where(sums[:, -1:] > 0, sums[:, :-1] / np.maximum(sums[:, -1:], 1), centres)
        if changed <= stopping.changed * len(labels):
            return Fit(centres, iteration, "changed")
        if np.linalg.norm(centres - before, axis=1).max() <= stopping.movement:
            return Fit(centres, iteration, "movement")
    return Fit(centres, stopping.iterations, "iterations")


def diagonal_start(values: np.ndarray, count: int) -> np.ndarray:
    """Evenly spaced from one standard deviation below every band's mean to one above."""
    return values.mean(axis=1) + np.linspace(-1, 1, count)[:, None] * values.std(axis=1)


def spread_start(values: np.ndarray, count: int, random: np.random.Generator, trials: int = _TRIALS) -> np.ndarray:
    """The best of a few short runs on some of the pixels, each from k-means++ (Arthur and Vassilvitskii 2007)."""
    some = np.ascontiguousarray(values[:, random.permutation(values.shape[1])[: max(_TRIAL_PIXELS, 40 * count)]])
    runs = [kmeans(some, _plus_plus(some, count, random), Stopping(_TRIAL_ROUNDS)).centres for _ in range(trials)]
    return min(runs, key=lambda centres: nearest(some, centres)[1].sum())


def _plus_plus(values: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """Each centre is the best of a few pixels, drawn by their squared distance from the centres so far."""
    pixels = np.ascontiguousarray(values.T)
    chosen = [int(random.integers(len(pixels)))]
    squares = nearest(values, pixels[chosen])[1]
    while len(chosen) < count:
        drawn = np.searchsorted(squares.cumsum(), random.random(2 + int(np.log(count))) * squares.sum())
        options = [(np.minimum(squares, nearest(values, pixels[[k]])[1]), k) for k in drawn.clip(max=len(pixels) - 1)]
        squares, best = min(options, key=lambda option: option[0].sum())
        chosen.append(best)
    return pixels[chosen]


def groups_of(values: np.ndarray, labels: np.ndarray) -> list[np.ndarray]:
    """The pixels of each label that has any."""
    return [values.compress(labels == label, axis=1) for label in np.unique(labels)]


@kernel
def _move(values: np.ndarray, new: np.ndarray, labels: np.ndarray, sums: np.ndarray) -> int:
    """Carry the pixels that change cluster between the clusters' sums, whose last column counts. Says how many."""
    changed = 0
    for k in range(len(labels)):
        if new[k] != labels[k]:
            for band in range(len(values) + 1):
                value = values[band, k] if band < len(values) else 1.0
                sums[new[k], band] += value
                if labels[k] >= 0:
                    sums[labels[k], band] -= value
            labels[k] = new[k]
            changed += 1
    return changed
