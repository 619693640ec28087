"""Random forests, extremely randomised trees and gradient boosting."""

from math import isqrt

import numpy as np

from landecho.learn.classes.bins import Bins
from landecho.learn.classes.cuts import Rules
from landecho.learn.classes.growth import Grove, Pulls, grown
from landecho.learn.classes.problem import Fit, Problem, single, whole
from landecho.learn.random_draws import first_state
from landecho.model.forms.arithmetic import softmax
from landecho.model.forms.tree_walk import BINS, add_leaves_by_walking
from landecho.model.forms.trees import Trees

_AT_ONCE = 2**20  # trees times samples
_ANY_DEPTH = 2**30
_BOOSTED_DEPTH, _BOOSTED_FEATURES, _BOOSTED_SAMPLES = 6, 8, 1000


def random_forest(problem: Problem) -> Fit:
    problem = problem.by_class()
    parameters, (features, samples), classes = problem.parameters, problem.features.shape, len(problem.counts)
    count, is_extra = int(parameters.get("trees", 100)), bool(parameters.get("extra"))
    tried = int(parameters.get("features", isqrt(features)))
    rules = Rules(tried, int(parameters.get("depth", _ANY_DEPTH)), int(parameters.get("leaf", 1)), 0.0, is_extra)
    bins, groves = Bins.of(problem.features, problem.classes), []
    random, state = np.random.default_rng(problem.seed), first_state(problem.seed)
    for first in range(0, count, step := max(_AT_ONCE // samples, 1)):
        shape = min(step, count - first), samples
        votes = np.ones(shape, np.float32) if is_extra else _bootstrap_counts(random, *shape)
        pulls = Pulls(np.tile(problem.classes.astype(np.uint8), (len(votes), 1)), votes, votes)
        groves.append(grown(bins, pulls, rules, state))
    return Fit(problem.balanced(_joined(groves, bins, np.zeros(classes), boosted=False)), {})


def boosting(problem: Problem) -> Fit:
    """Each round takes a Newton step on the log-loss, with a tree for each class. Two classes need only one."""
    parameters, (features, samples), classes = problem.parameters, problem.features.shape, len(problem.counts)
    tried = int(parameters.get("features", max(isqrt(features), _BOOSTED_FEATURES)))
    leaf = int(parameters.get("leaf", np.clip(problem.counts.min() // 2, 2, 20)))
    rules = Rules(tried, int(parameters.get("depth", _BOOSTED_DEPTH)), leaf, 1.0, False)
    bins, groves, weights = Bins.of(problem.features, problem.classes), [], single(problem.weights)
    random, state = np.random.default_rng(problem.seed), first_state(problem.seed)
    grown_for = np.arange(1 if classes == 2 else 0, classes, dtype=np.uint8)
    outputs, is_own = np.repeat(grown_for[:, None], samples, axis=1), problem.classes == grown_for[:, None]
    baseline = np.log(np.bincount(problem.classes, weights) / samples)
    scores = np.repeat(single(baseline)[:, None], samples, axis=1)
    for _ in range(int(parameters.get("trees", 100))):
        shares = softmax(scores.copy())[grown_for[0] :]
        gradients, curvatures = (is_own - shares) * weights, np.maximum(shares * (1 - shares), 1e-12) * weights
        factors = _sampled(np.abs(gradients) + curvatures, random)
        pulls = Pulls(outputs, gradients * factors, curvatures * factors)
        grove = grown(bins, pulls, rules, state)
        grove.values[:] *= parameters.get("rate", 0.1)
        leaves = np.arange(len(grove.values) + 1, dtype=np.int32), grove.outputs, grove.values
        add_leaves_by_walking(bins.codes, grove.roots, grove.nodes, *leaves, scores)
        groves.append(grove)
    return Fit(_joined(groves, bins, baseline, boosted=True), {})


def _bootstrap_counts(random: np.random.Generator, trees: int, samples: int) -> np.ndarray:
    drawn = random.integers(samples, size=(trees, samples)) + samples * np.arange(trees)[:, None]
    return single(np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape))


def _sampled(sizes: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Most samples hardly pull at a class's tree. They are drawn by their pull, and those drawn stand in for the rest.

    Returns how many each stands for, or 0.
    """
    expected = max(_BOOSTED_SAMPLES, sizes.shape[1] / len(sizes))
    if expected >= sizes.shape[1]:
        return np.ones_like(sizes)
    chances = np.minimum(sizes * (np.float32(2 * expected) / sizes.sum(axis=1, keepdims=True)), 1)
    return (random.random(sizes.shape, np.float32) < chances) / chances


def _joined(groves: list[Grove], bins: Bins, baseline: np.ndarray, *, boosted: bool) -> Trees:
    """The first leaves become a whole vote for each class, which all such leaves share."""
    classes = len(baseline)
    _, _, sizes, outputs, values = (np.concatenate(each) for each in zip(*groves, strict=True))
    firsts = np.cumsum(sizes) - sizes
    is_mixed = (sizes > 1) | (values[firsts] != 1)
    leaf_links = whole(~np.where(is_mixed, classes + np.cumsum(is_mixed) - 1, outputs[firsts]))
    roots, parts, node_count, leaf_count = [], [], 0, 0
    for grove in groves:
        # Leaves count from the end, as their links are negative.
        own_leaves = leaf_links[leaf_count : leaf_count + len(grove.leaf_sizes)]
        links = np.concatenate([node_count + np.arange(len(grove.nodes), dtype=np.int32), own_leaves[::-1]])
        roots.append(links[grove.roots])
        parts.append(np.column_stack([grove.nodes[:, 0], links[grove.nodes[:, 1:]]]))
        node_count, leaf_count = node_count + len(grove.nodes), leaf_count + len(own_leaves)
    nodes, is_used = np.concatenate(parts), np.zeros((len(bins.edges), BINS), bool)
    is_used.ravel()[nodes[:, 0]] = True
    edges = np.sort(np.where(is_used[:, :-1], bins.edges, np.float32(np.inf)), axis=1)
    nodes[:, 0] += (np.cumsum(is_used, axis=1) - 1 - np.arange(BINS)).ravel()[nodes[:, 0]]
    kept, starts = np.repeat(is_mixed, sizes), np.cumsum(np.r_[0, np.ones(classes, int), sizes[is_mixed]])
    runs = whole(starts), whole(np.r_[:classes, outputs[kept]]), single(np.r_[np.ones(classes), values[kept]])
    return Trees(edges, np.concatenate(roots), nodes, *runs, single(baseline), boosted)
