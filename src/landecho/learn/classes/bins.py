"""Trees are grown on features rounded to at most 256 levels each, which makes both growing and using them fast."""

from typing import NamedTuple

import numpy as np

from landecho.kernel import kernel
from landecho.model.forms.tree_walk import BINS


class Bins(NamedTuple):
    """Each array has a row for each feature. The first two are padded with infinity."""

    edges: np.ndarray  # a bin holds its upper edge
    levels: np.ndarray  # the median in each bin
    codes: np.ndarray  # each sample's bin

    @classmethod
    def of(cls, features: np.ndarray, classes: np.ndarray) -> "Bins":
        """Bins hold equal shares of the samples, with all classes weighted alike so that a rare one is not blurred."""
        edges = np.full((len(features), BINS - 1), np.inf, np.float32)
        levels = np.full((len(features), BINS), np.inf, np.float32)
        codes, counts = np.empty(features.shape, np.uint8), np.bincount(classes)
        shares = 1 / (counts[classes] * np.count_nonzero(counts))
        _fill(np.ascontiguousarray(features), np.argsort(features, axis=1), shares, edges, levels, codes)
        return cls(edges, levels, codes)


@kernel
def _fill(
    features: np.ndarray,
    orders: np.ndarray,
    shares: np.ndarray,
    edges: np.ndarray,
    levels: np.ndarray,
    codes: np.ndarray,
) -> None:
    count = features.shape[1]
    ascending = np.empty(count + 1, np.float32)
    ascending[count] = np.inf
    for feature in range(len(features)):
        order, distinct = orders[feature], 0
        for k in range(count):
            ascending[k] = features[feature, order[k]]
            distinct += k == 0 or ascending[k] > ascending[k - 1]
        code, first, passed, due = 0, 0, 0.0, 1
        for k in range(count):
            codes[feature, order[k]] = code
            passed += shares[order[k]] * BINS
            low, high = ascending[k], ascending[k + 1]
            if k == count - 1:
                levels[feature, code] = ascending[(first + k) // 2]
            elif low < high and code < BINS - 1 and (distinct <= BINS or passed >= due - 1e-6):
                middle = np.float32(low / 2 + high / 2)
                edges[feature, code] = middle if middle < high else low
                levels[feature, code] = ascending[(first + k) // 2]
                code, first, due = code + 1, k + 1, int(passed + 1e-6) + 1
