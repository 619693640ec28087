"""The kernels that grow regression trees on binned features."""

import numpy as np

from landecho.kernel import kernel, kernel_in_place
from landecho.learn.random_draws import drawn_below
from landecho.model.forms.trees import BINS


@kernel
def grown(
    codes: np.ndarray, response: np.ndarray, count: int, smallest: int, state: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Roots, nodes and leaf values, linked as `Trees` has them. A node of under `smallest` rows is a leaf."""
    rows = len(response)
    roots, nodes, leaves = np.empty(count, np.int32), np.empty((count * rows, 3), np.int32), np.empty(count * rows)
    order, waiting = np.arange(rows), np.empty((rows + 1, 4), np.int64)  # start, end, parent, side
    work, sums = np.empty((4, codes.shape[1]), np.int32), np.empty(codes.shape[1])
    node_count = leaf_count = 0
    for tree in range(count):
        top = 0
        waiting[0, 0], waiting[0, 1], waiting[0, 2], waiting[0, 3] = 0, rows, -1, 0
        while top >= 0:
            start, end, parent, side = waiting[top, 0], waiting[top, 1], waiting[top, 2], waiting[top, 3]
            top, total, varies = top - 1, 0.0, False
            for k in range(start, end):
                total += response[order[k]]
                varies |= response[order[k]] != response[order[start]]
            condition = -1
            if varies and end - start >= smallest:
                condition = _best_random_cut(codes, response, order[start:end], total, work, sums, state)
            if condition < 0:
                link, leaves[leaf_count] = ~leaf_count, total / (end - start)
                leaf_count += 1
            else:
                link, nodes[node_count, 0], middle = node_count, condition, start
                node_count += 1
                for k in range(start, end):
                    if codes[order[k], condition // BINS] <= condition % BINS:
                        order[k], order[middle] = order[middle], order[k]
                        middle += 1
                for child, first, last in ((1, start, middle), (2, middle, end)):
                    top += 1
                    waiting[top, 0], waiting[top, 1], waiting[top, 2], waiting[top, 3] = first, last, link, child
            if parent < 0:
                roots[tree] = link
            else:
                nodes[parent, side] = link
    return roots, nodes[:node_count].copy(), leaves[:leaf_count].copy()


@kernel_in_place
def _best_random_cut(
    codes: np.ndarray,
    response: np.ndarray,
    rows: np.ndarray,
    total: float,
    work: np.ndarray,
    sums: np.ndarray,
    state: np.ndarray,
) -> int:
    """One cut is drawn for each feature. Returns feature * 256 + edge of the best, or -1 if the rows are alike."""
    features, low, high, cuts, counts = codes.shape[1], work[0], work[1], work[2], work[3]
    for feature in range(features):
        low[feature], high[feature], counts[feature], sums[feature] = BINS, 0, 0, 0.0
    for row in rows:
        for feature in range(features):
            low[feature] = min(low[feature], codes[row, feature])
            high[feature] = max(high[feature], codes[row, feature])
    for feature in range(features):
        cuts[feature] = low[feature] + drawn_below(high[feature] - low[feature], state)
    for row in rows:
        value = response[row]
        for feature in range(features):
            below = codes[row, feature] <= cuts[feature]
            counts[feature] += below
            sums[feature] += value * below
    # In a small node many features part the rows alike. A random start keeps the first from winning every tie.
    best, most, feature = -1, -1.0, drawn_below(features, state)
    for _ in range(features):
        if counts[feature] < len(rows):
            gain = sums[feature] ** 2 / counts[feature] + (total - sums[feature]) ** 2 / (len(rows) - counts[feature])
            if gain > most * (1 + 1e-12):
                best, most = feature * BINS + cuts[feature], gain
        feature = feature + 1 if feature + 1 < features else 0
    return best
