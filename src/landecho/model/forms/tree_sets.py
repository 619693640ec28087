"""Samples go down a tree together, as sets of bits: a split costs two logical operations for every 64 of them.

That needs the set of samples below every threshold, so a feature has at most 255 thresholds in the whole ensemble.
"""

import numpy as np

from landecho.kernel import kernel, kernel_in_place
from landecho.model.forms.arithmetic import copy
from landecho.model.forms.tree_walk import BINS, bin_of

_WORDS = 64  # of 64 samples each
_ONE, _NONE = np.uint64(1), np.uint64(0)
_BITS = np.uint32(1) << np.arange(32, dtype=np.uint32)


@kernel
def add_leaves_by_sets(
    features: np.ndarray,
    edges: np.ndarray,
    roots: np.ndarray,
    nodes: np.ndarray,
    leaf_starts: np.ndarray,
    outputs: np.ndarray,
    values: np.ndarray,
    sums: np.ndarray,
) -> None:
    count, words = features.shape[1], min(_WORDS, features.shape[1] // 64 + 1)
    below = np.empty((len(features) * BINS, words), np.uint64)
    # Sets wait here for their turn. None is empty and no two share a sample, which bounds their number.
    sets, waiting = np.empty((64 * words + 1, words), np.uint64), np.empty(64 * words + 1, np.int64)
    votes, totals = np.zeros((len(sums), words), np.uint64), np.zeros((len(sums), 64 * words), np.float32)
    counters = np.empty((len(sums), int(np.log2(len(roots))) + 1, words), np.uint64)
    for start in range(0, count, 64 * words):
        size = min(64 * words, count - start)
        for feature in range(len(features)):
            _sort_into_sets(features[feature, start : start + size], edges[feature], below[feature * BINS :])
        counters[:] = 0
        for output in range(len(sums)):
            copy(sums[output, start:], totals[output])
        for tree in range(len(roots)):
            top, waiting[0], has_votes = 0, roots[tree], False
            for word in range(words):
                bits = size - 64 * word
                sets[0, word] = ~_NONE if bits >= 64 else (_ONE << np.uint64(max(bits, 0))) - _ONE
            while top >= 0:
                node = waiting[top]
                if node < 0:
                    first, last = leaf_starts[~node], leaf_starts[~node + 1]
                    if last == first + 1 and values[first] == 1:
                        output, has_votes = outputs[first], True
                        for word in range(words):
                            votes[output, word] |= sets[top, word]
                    else:
                        for entry in range(first, last):
                            _add_to_members(sets[top], values[entry], totals[outputs[entry]])
                    top -= 1
                    continue
                condition, any_low, any_high = nodes[node, 0], _NONE, _NONE
                for word in range(words):
                    low = sets[top, word] & below[condition, word]
                    high = sets[top, word] ^ low
                    sets[top, word], sets[top + 1, word] = high, low
                    any_low, any_high = any_low | low, any_high | high
                waiting[top], waiting[top + 1] = nodes[node, 2], nodes[node, 1]
                if any_high == 0:
                    waiting[top] = nodes[node, 1]
                    for word in range(words):
                        sets[top, word] = sets[top + 1, word]
                elif any_low != 0:
                    top += 1
            if has_votes:
                _count_votes(votes, counters)
        for output in range(len(sums)):
            for digit in range(counters.shape[1]):
                _add_to_members(counters[output, digit], np.float32(1 << digit), totals[output])
            copy(totals[output, :size], sums[output, start:])


@kernel
def _sort_into_sets(values: np.ndarray, edges: np.ndarray, below: np.ndarray) -> None:
    """For each edge, the set of samples up to it."""
    used = np.searchsorted(edges, np.float32(np.inf))
    if used == 0:
        return
    below[: used + 1] = 0
    for k in range(len(values)):
        below[np.uint64(bin_of(values[k], edges)), k >> 6] |= _ONE << np.uint64(k & 63)
    for edge in range(1, used):
        for word in range(below.shape[1]):
            below[edge, word] |= below[edge - 1, word]


@kernel_in_place
def _add_to_members(members: np.ndarray, value: np.float32, sums: np.ndarray) -> None:
    for half in range(2 * len(members)):
        bits = np.uint32(members[half >> 1] >> np.uint64(32 * (half & 1)))
        if bits:
            for k in range(32):
                sums[np.uint64(32 * half + k)] += value if bits & _BITS[k] else np.float32(0)


@kernel
def _count_votes(votes: np.ndarray, counters: np.ndarray) -> None:
    """Binary addition for all samples at once, with a set for each digit. It leaves `votes` empty."""
    for output in range(len(votes)):
        for digit in range(counters.shape[1]):
            for word in range(votes.shape[1]):
                before, carry = counters[output, digit, word], votes[output, word]
                counters[output, digit, word], votes[output, word] = before ^ carry, before & carry
