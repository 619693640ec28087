"""From scikit-learn's fitted estimators to our own forms."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from landecho.learn.classes.problem import single, whole
from landecho.model.forms.linear import Linear
from landecho.model.forms.machine import Machine
from landecho.model.forms.trees import BINS, Trees


class Bins(NamedTuple):
    """Trees are grown on features rounded to at most 256 levels each, which is what makes their predictor fast."""

    edges: np.ndarray  # a bin holds its upper edge
    levels: np.ndarray  # a value in each bin

    @classmethod
    def of(cls, features: np.ndarray, classes: np.ndarray) -> "Bins":
        """Bins hold equal shares of the samples, with all classes weighted alike so that a rare one is not blurred."""
        edges = np.full((len(features), BINS - 1), np.inf, np.float32)
        levels = np.full((len(features), BINS), np.inf, np.float32)
        weights = 1 / np.bincount(classes)[classes]
        for feature, values in enumerate(features):
            distinct, position = np.unique(values, return_inverse=True)
            tops = np.arange(len(distinct) - 1)
            if len(distinct) > BINS:
                shares = np.cumsum(np.bincount(position, weights)) / weights.sum()
                tops = np.unique(np.searchsorted(shares, np.arange(1, BINS) / BINS).clip(max=len(distinct) - 2))
            middles = distinct[tops] / 2 + distinct[tops + 1] / 2
            edges[feature, : len(tops)] = np.where(middles < distinct[tops + 1], middles, distinct[tops])
            bounds = np.concatenate([[0], tops + 1, [len(distinct)]])
            levels[feature, : len(tops) + 1] = distinct[(bounds[:-1] + bounds[1:] - 1) // 2]
        return cls(edges, levels)

    def rounded(self, features: np.ndarray) -> np.ndarray:
        """With a row for each sample, as scikit-learn wants."""
        return np.transpose(
            [levels[np.searchsorted(edges, row)] for edges, levels, row in zip(*self, features, strict=True)]
        )


class _Tree(NamedTuple):
    features: np.ndarray
    thresholds: np.ndarray
    children: np.ndarray
    is_leaf: np.ndarray
    leaves: np.ndarray  # a row of outputs for each leaf


def frozen_forest(forest: Any, bins: Bins) -> Trees:
    trees = (
        _Tree(tree.feature, tree.threshold, np.c_[tree.children_left, tree.children_right], leaf, tree.value[leaf, 0])
        for tree in (each.tree_ for each in forest.estimators_)
        for leaf in [tree.children_left < 0]
    )
    return _joined(trees, bins, np.zeros(forest.n_classes_), boosted=False)


def frozen_boosting(boosting: Any, bins: Bins) -> Trees:
    """scikit-learn shows these trees only through private attributes, which a test guards."""
    outputs = np.eye(len(boosting.classes_))[-boosting.n_trees_per_iteration_ :]  # two classes share one output
    trees = (
        _Tree(nodes["feature_idx"], nodes["num_threshold"], np.c_[nodes["left"], nodes["right"]], leaf, values)
        for predictors in boosting._predictors
        for output, nodes in zip(outputs, (each.nodes for each in predictors), strict=True)
        for leaf in [nodes["is_leaf"] > 0]
        for values in [np.outer(nodes["value"][leaf], output)]
    )
    return _joined(trees, bins, boosting._baseline_prediction[0] @ outputs, boosted=True)


def _joined(trees: Iterable[_Tree], bins: Bins, baseline: np.ndarray, *, boosted: bool) -> Trees:
    count = len(baseline)
    roots, splits, thresholds, mixed_leaves = [], [], [], []
    node_count, leaf_count = 0, count  # the first leaves are a whole vote for each class
    for tree in trees:
        is_mixed = (np.count_nonzero(tree.leaves, axis=1) != 1) | (tree.leaves.max(axis=1) != 1)
        links = node_count + np.cumsum(~tree.is_leaf) - 1
        links[tree.is_leaf] = ~np.where(is_mixed, leaf_count + np.cumsum(is_mixed) - 1, tree.leaves.argmax(axis=1))
        roots.append(links[0])
        splits.append(np.c_[tree.features[~tree.is_leaf], links[tree.children[~tree.is_leaf]]])
        thresholds.append(tree.thresholds[~tree.is_leaf])
        mixed_leaves.append(tree.leaves[is_mixed].astype(np.float32))
        node_count, leaf_count = node_count + len(splits[-1]), leaf_count + is_mixed.sum()
    nodes, threshold = np.concatenate(splits).astype(np.int32), np.concatenate(thresholds)
    edges, feature_of = np.full_like(bins.edges, np.inf), nodes[:, 0].copy()
    order = np.argsort(feature_of, kind="stable")
    for feature, own in enumerate(np.split(order, np.searchsorted(feature_of[order], np.arange(1, len(edges))))):
        last_bins = np.searchsorted(bins.levels[feature].astype(float), threshold[own], "right") - 1
        used, rank = np.unique(last_bins, return_inverse=True)
        edges[feature, : len(used)], nodes[own, 0] = bins.edges[feature, used], feature * BINS + rank
    leaves = np.concatenate([np.eye(count, dtype=np.float32), *mixed_leaves])
    leaf_of, outputs = np.nonzero(leaves)
    starts = np.searchsorted(leaf_of, np.arange(len(leaves) + 1))
    roots_and_runs = whole(roots), nodes, whole(starts), whole(outputs), leaves[leaf_of, outputs]
    return Trees(edges, *roots_and_runs, single(baseline), boosted)


def frozen_machine(machine: Any) -> Machine:
    count, starts = len(machine.classes_), np.cumsum([0, *machine.n_support_])
    intercepts = np.zeros((count, count))
    intercepts[np.triu_indices(count, 1)] = machine.intercept_ * (-1 if count == 2 else 1)  # two are stored reversed
    coefficients, intercepts = np.abs(machine.dual_coef_), intercepts - intercepts.T
    return Machine(
        single(machine.support_vectors_), whole(starts), single(coefficients), single(intercepts), machine.gamma
    )


def frozen_logistic(logistic: Any) -> Linear:
    outputs = np.eye(len(logistic.classes_))[:, -len(logistic.coef_) :]  # two classes share one row
    return Linear(single(outputs @ logistic.coef_), single(outputs @ logistic.intercept_))
