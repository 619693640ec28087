"""Ensembles of decision trees."""

from dataclasses import dataclass

import numpy as np

from landecho.model.forms.arithmetic import softmax
from landecho.model.forms.tree_sets import add_leaves_by_sets
from landecho.model.forms.tree_walk import BINS, add_leaves_by_walking, binned

_SMALL_TREE = 800  # splits. The time for sets follows their number, and that for walking only the depth.


@dataclass(frozen=True)
class Trees:
    """The sum of the leaves that a sample reaches: votes that average to probabilities, or boosted log-odds.

    Only splits are nodes. A child is a later node, or the bitwise inverse of a leaf's number. A leaf is a run of
    `outputs` and `values`, and leaves that are alike are stored once.
    """

    edges: np.ndarray  # for each feature, 255 ascending thresholds, padded with infinity
    roots: np.ndarray
    nodes: np.ndarray  # feature * 256 + edge, the child for values up to that edge, and the other child
    leaf_starts: np.ndarray
    outputs: np.ndarray
    values: np.ndarray
    baseline: np.ndarray  # for each output
    boosted: bool

    def sums(self, features: np.ndarray) -> np.ndarray:
        sums = np.repeat(self.baseline[:, None], features.shape[1], axis=1)
        trees = self.roots, self.nodes, self.leaf_starts, self.outputs, self.values
        if len(self.nodes) <= _SMALL_TREE * len(self.roots):
            add_leaves_by_sets(features, self.edges, *trees, sums)
        else:
            add_leaves_by_walking(binned(features, self.edges), *trees, sums)
        return sums

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        sums = self.sums(features)
        return softmax(sums) if self.boosted else np.divide(sums, len(self.roots), out=sums)

    def fits(self, features: int, classes: int) -> bool:
        conditions, children, starts = self.nodes[:, 0], self.nodes[:, 1:], self.leaf_starts
        links = np.concatenate([self.roots, children.ravel()])
        return bool(
            (self.edges.shape, self.nodes.shape[1:], self.baseline.shape) == ((features, BINS - 1), (3,), (classes,))
            and ((conditions >= 0) & (conditions < features * BINS) & (conditions % BINS < BINS - 1)).all()
            and np.isfinite(self.edges[conditions // BINS, conditions % BINS]).all()
            and (self.edges[:, 1:] >= self.edges[:, :-1]).all()
            and ((children < 0) | (children > np.arange(len(self.nodes))[:, None])).all()
            and np.array_equal(np.sort(links[links >= 0]), np.arange(len(self.nodes)))
            and ~links.min() < len(starts) - 1
            and (np.diff(starts, prepend=0) >= 0).all()
            and self.outputs.shape == self.values.shape == (starts[-1],)
            and ((self.outputs >= 0) & (self.outputs < classes)).all()
        )
