"""How well each feature tells the classes apart. Higher is better."""

from collections.abc import Callable
from itertools import batched

import numpy as np

from landecho.features.samples import thinned
from landecho.learn.classes.ensembles import random_forest
from landecho.learn.classes.folds import class_folds, splits
from landecho.learn.classes.problem import Problem
from landecho.model.forms import Form

_RELIEF_SAMPLES, _RELIEF_POOL, _RELIEF_NEIGHBOURS = 300, 3000, 10
_PERMUTED_VALUES = 30_000  # samples times features
_COPIES_AT_ONCE = 32  # as predictors are slow on few samples


def information_gain(problem: Problem) -> np.ndarray:
    return np.array([_gain(table, _entropy) for table in _contingencies(problem)])


def gain_ratio(problem: Problem) -> np.ndarray:
    tables = _contingencies(problem)
    return np.array([_gain(table, _entropy) / max(_entropy(table.sum(axis=1)), 1e-12) for table in tables])


def gini(problem: Problem) -> np.ndarray:
    return np.array([_gain(table, _impurity) for table in _contingencies(problem)])


def anova(problem: Problem) -> np.ndarray:
    """Fisher's F."""
    counts, features = problem.counts, problem.features - problem.features.mean(axis=1, keepdims=True, dtype=float)
    between = (np.square([np.bincount(problem.classes, row) for row in features]) / counts).sum(axis=1)
    within = np.maximum(np.square(features).sum(axis=1) - between, 1e-12)
    return between / (len(counts) - 1) / (within / max(counts.sum() - len(counts), 1))


def relieff(problem: Problem) -> np.ndarray:
    """Kononenko's ReliefF. Neighbours come from other places, since those of a sample's own are near it anyway."""
    pool = problem.at_most(_RELIEF_POOL)
    points = pool.features.T / np.maximum(np.ptp(pool.features, axis=1), 1e-12)
    shares, weights = pool.counts / pool.counts.sum(), np.zeros(points.shape[1])
    chosen = thinned(pool.classes, _RELIEF_SAMPLES, pool.seed)
    for sample in chosen:
        differences, own = np.abs(points - points[sample]), pool.classes[sample]
        order = np.argsort(differences.sum(axis=1), kind="stable")
        order = order[pool.places[order] != pool.places[sample]]
        nearest = [order[pool.classes[order] == code][:_RELIEF_NEIGHBOURS] for code in range(len(shares))]
        for code, rows in enumerate(nearest if len(nearest[own]) else ()):
            if len(rows):
                weights += differences[rows].mean(axis=0) * (-1 if code == own else shares[code] / (1 - shares[own]))
    return weights / len(chosen)


def permutation(problem: Problem) -> np.ndarray:
    """With a forest, on places that it has not seen."""
    pool = problem.at_most(5000)
    everything = np.arange(len(pool.classes))
    pairs = list(splits(class_folds(pool.places, pool.classes, 3, pool.seed))) or [(everything, everything)]
    losses = []
    for training, testing in pairs:
        form, unseen = random_forest(pool.of(training)).form, pool.of(testing)
        losses.append(permutation_losses(form, unseen.features, unseen.classes, pool.seed))
    return np.mean(losses, axis=0)


def permutation_losses(form: Form, features: np.ndarray, classes: np.ndarray, seed: int) -> np.ndarray:
    """How much the probability of the right class falls when each feature is shuffled."""
    random = np.random.default_rng(seed)
    chosen = random.permutation(len(classes))[: max(_PERMUTED_VALUES // len(features), 100)]
    features, classes = features[:, chosen], classes[chosen]

    def right(copies: np.ndarray) -> np.ndarray:
        probabilities = form.probabilities(np.ascontiguousarray(copies.reshape(len(features), -1)))
        by_copy = probabilities.reshape(len(probabilities), -1, len(chosen))
        return by_copy[classes, :, np.arange(len(chosen))].mean(axis=0, dtype=float)

    shuffled = []
    for batch in batched(range(len(features)), _COPIES_AT_ONCE, strict=False):
        copies = np.repeat(features[:, None], len(batch), axis=1)
        copies[batch, range(len(batch))] = [random.permutation(features[feature]) for feature in batch]
        shuffled.append(right(copies))
    return right(features) - np.concatenate(shuffled)


RANKINGS: dict[str, Callable[[Problem], np.ndarray]] = {
    "information-gain": information_gain,
    "gain-ratio": gain_ratio,
    "gini": gini,
    "anova": anova,
    "relieff": relieff,
    "permutation": permutation,
}


def _contingencies(problem: Problem) -> list[np.ndarray]:
    """Counts by bin and class, with 4 to 10 bins of equal counts, or a bin for each of fewer values."""
    bins, count, tables = int(np.clip(len(problem.classes) // 50, 4, 10)), len(problem.counts), []
    for row in problem.features:
        edges = np.unique(row)[:-1]
        edges = edges if len(edges) < bins else np.quantile(row, np.arange(1, bins) / bins, method="lower")
        cells = np.searchsorted(edges, row) * count + problem.classes
        tables.append(np.bincount(cells, minlength=bins * count).reshape(bins, count))
    return tables


def _gain(table: np.ndarray, disorder: Callable[[np.ndarray], float]) -> float:
    return disorder(table.sum(axis=0)) - sum(row.sum() * disorder(row) for row in table if row.any()) / table.sum()


def _entropy(counts: np.ndarray) -> float:
    shares = counts[counts > 0] / counts.sum()
    return float(-shares @ np.log2(shares))


def _impurity(counts: np.ndarray) -> float:
    return float(1 - np.square(counts / counts.sum()).sum())
