"""Choosing where to split a node of a tree.

A cut scores the sum, over both sides, of the outputs' squared sums divided by the side's weight plus a ridge. With
votes as values that is Gini's criterion, and with gradients as values and curvatures as weights it is Newton's.
"""

from typing import Any, NamedTuple

import numpy as np

from landecho.kernel import kernel_in_place
from landecho.learn.classes.bins import Bins
from landecho.learn.random_draws import drawn_below
from landecho.model.forms.tree_walk import BINS

_ONE = np.uint64(1)
_DE_BRUIJN = 0x03F79D71B4CB0A89  # its product with a lone bit has different top bits for each position
_POSITIONS = np.argsort([(_DE_BRUIJN << bit) % 2**64 >> 58 for bit in range(64)])


class Rules(NamedTuple):
    features: int  # to try for each split
    depth: int
    leaf: int  # the fewest rows
    ridge: float
    cuts_at_random: bool


class Node(NamedTuple):
    rows: np.ndarray  # records of a sample, and the output, value and weight that it has in this tree
    present: np.ndarray  # outputs
    sums: np.ndarray  # by output
    weight: float


class Search(NamedTuple):
    """Room for the search, which each step leaves as it found it."""

    state: np.ndarray  # of the random numbers
    features: np.ndarray  # shuffled as they are drawn
    left: np.ndarray  # sums by output
    codes: np.ndarray  # of a node's rows
    lasts: np.ndarray  # the last row in each bin
    earlier: np.ndarray  # the row before each in its bin
    filled: np.ndarray  # a bit for each bin with a row


def search_for(bins: Bins, outputs: int, state: np.ndarray) -> Search:
    features, samples = bins.codes.shape
    chains = np.full(BINS, -1, np.int32), np.empty(samples, np.int32), np.zeros(BINS // 64, np.uint64)
    return Search(state, np.arange(features), np.zeros(outputs), np.empty(samples, np.uint8), *chains)


@kernel_in_place
def best_condition(bins: Bins, node: Node, rules: Rules, search: Search) -> int:
    """feature * 256 + the last bin on the left, or -1 if no cut will do."""
    squares, features, tries = 0.0, search.features, rules.features
    for output in node.present:
        squares += node.sums[output] ** 2
    # Mixed classes are parted even at no gain, as the next cut may bring it.
    condition, best = -1, squares / (node.weight + rules.ridge) * (1 + 1e-9) if len(node.present) == 1 else 0.0
    for position in range(len(features)):
        drawn = position + drawn_below(len(features) - position, search.state)
        features[position], features[drawn] = features[drawn], features[position]
        codes, levels = bins.codes[features[position]], bins.levels[features[position]]
        if rules.cuts_at_random:
            score, cut = _random_cut(codes, levels, node, rules, search)
        else:
            score, cut = _best_cut(codes, levels, node, rules, search, squares, best)
        for output in node.present:
            search.left[output] = 0
        if score > best:
            condition, best = features[position] * BINS + cut, score
        tries -= cut >= 0  # a feature that is the same in all these rows is no try
        if tries == 0:
            break
    return condition


@kernel_in_place
def _best_cut(
    codes: np.ndarray, levels: np.ndarray, node: Node, rules: Rules, search: Search, squares: float, best: float
) -> tuple[float, int]:
    """The best score so far, and the cut if that is this feature's. The cut is -1 if all rows share a bin."""
    rows, left, lasts, earlier, filled = node.rows, search.left, search.lasts, search.earlier, search.filled
    for k in range(len(rows)):  # chaining the rows of each bin sorts them in one pass
        code = codes[rows[k].sample]
        earlier[k], lasts[code] = lasts[code], k
        filled[code >> 6] |= _ONE << np.uint64(code & 63)
    left_squares, right_squares, left_weight, passed = 0.0, squares, 0.0, 0
    below, above, previous, bins = 0, 0, 0, 0
    for word in range(len(filled)):
        bits, filled[word] = filled[word], 0
        while bits:
            code, bits = 64 * word + _lowest_bit(bits), bits & (bits - _ONE)
            near, far = left_weight + rules.ridge, node.weight - left_weight + rules.ridge
            over, under = left_squares * far + right_squares * near, near * far
            if over > best * under and rules.leaf <= passed <= len(rows) - rules.leaf:
                best, below, above = over / under, previous, code
            k, lasts[np.uint8(code)] = lasts[np.uint8(code)], -1
            while k >= 0:
                row = rows[np.uint32(k)]
                value, before = np.float64(row.value), left[row.output]
                left_squares += value * (value + 2 * before)
                right_squares += value * (value - 2 * (node.sums[row.output] - before))
                left[row.output] = before + value
                left_weight, passed, k = left_weight + row.weight, passed + 1, earlier[np.uint32(k)]
            previous, bins = code, bins + 1
    middle = (np.float64(levels[below]) + levels[above]) / 2
    return best, _last_bin_up_to(middle, levels, below, above) if bins > 1 else -1


@kernel_in_place
def _random_cut(codes: np.ndarray, levels: np.ndarray, node: Node, rules: Rules, search: Search) -> tuple[float, int]:
    """The score and cut of a threshold drawn evenly between the least and the greatest value.

    Each row must be one whole vote, and the rows sorted by output, so that counting takes vector instructions.
    """
    own, low, high = search.codes[: len(node.rows)], np.uint8(BINS - 1), np.uint8(0)
    for k in range(len(own)):
        code = codes[node.rows[k].sample]
        own[k], low, high = code, min(low, code), max(high, code)
    if low == high:
        return 0.0, -1
    threshold = levels[low] + (np.float64(levels[high]) - levels[low]) * drawn_below(2**30, search.state) / 2**30
    cut = _last_bin_up_to(threshold, levels, np.int64(low), np.int64(high))
    start, passed, left_squares, right_squares = 0, 0, 0, 0
    for output in node.present:
        size, lows = int(node.sums[output]), 0
        for k in range(start, start + size):
            lows += own[np.uint64(k)] <= np.uint8(cut)
        left_squares, right_squares = left_squares + lows**2, right_squares + (size - lows) ** 2
        start, passed = start + size, passed + lows
    is_allowed = rules.leaf <= passed <= len(own) - rules.leaf
    return left_squares / passed + right_squares / (len(own) - passed) if is_allowed else 0.0, cut


@kernel_in_place
def _last_bin_up_to(threshold: float, levels: np.ndarray, low: Any, high: Any) -> Any:
    """From `low` to just below `high`."""
    length = high - low
    while length > 1:
        half = length >> 1
        low += half * (levels[np.uint32(low + half)] <= threshold)
        length -= half
    return low


@kernel_in_place
def _lowest_bit(bits: np.uint64) -> int:
    """The position of the lowest bit that is set."""
    return _POSITIONS[(bits & (~bits + _ONE)) * np.uint64(_DE_BRUIJN) >> np.uint64(58)]
