"""Samples walk down each tree side by side, a level at a time, with no branch that depends on them."""

import numpy as np

from landecho.kernel import kernel

BINS = 256
_AT_ONCE = 1024  # samples


@kernel
def bin_of(value: float, edges: np.ndarray) -> int:
    """How many of 255 ascending edges are below the value."""
    rank = 0
    for step in (128, 64, 32, 16, 8, 4, 2, 1):
        rank += step * (value > edges[np.uint64(rank + step - 1)])
    return rank


@kernel
def binned(features: np.ndarray, edges: np.ndarray) -> np.ndarray:
    codes = np.empty(features.shape, np.uint8)
    for feature in range(len(features)):
        values, own_edges, own_codes = features[feature], edges[feature], codes[feature]
        for k in range(len(values)):
            own_codes[k] = bin_of(values[k], own_edges)
    return codes


@kernel
def add_leaves_by_walking(
    codes: np.ndarray,
    roots: np.ndarray,
    nodes: np.ndarray,
    leaf_starts: np.ndarray,
    outputs: np.ndarray,
    values: np.ndarray,
    sums: np.ndarray,
) -> None:
    """The arrays are those of `Trees`, and `codes` has each feature's bin for each sample."""
    features, count = np.uint64(len(codes)), codes.shape[1]
    block, links = np.empty(_AT_ONCE * len(codes), np.uint8), nodes.ravel()
    walkers, places = np.empty(_AT_ONCE, np.uint32), np.empty(_AT_ONCE, np.int32)
    for start in range(0, count, _AT_ONCE):
        size = min(_AT_ONCE, count - start)
        for feature in range(len(codes)):
            for k in range(size):
                block[np.uint64(k * len(codes) + feature)] = codes[feature, np.uint64(start + k)]
        for root in roots:
            for k in range(size):
                walkers[k], places[k] = k, root
            walking = np.uint64(size if root >= 0 else 0)
            while walking:
                still = np.uint64(0)
                for k in range(walking):
                    walker = walkers[k]
                    node = np.uint64(3) * np.uint32(places[walker])
                    condition = np.uint32(links[node])
                    code = block[walker * features + (condition >> np.uint32(8))]
                    child = links[node + np.uint64(1) + np.uint64(code > np.uint8(condition))]
                    places[walker], walkers[still] = child, walker
                    still += np.uint64(child >= 0)
                walking = still
            for k in range(size):
                leaf = np.uint32(~places[k])
                for entry in range(np.uint32(leaf_starts[leaf]), np.uint32(leaf_starts[leaf + np.uint32(1)])):
                    sums[np.uint32(outputs[entry]), np.uint64(start + k)] += values[entry]
