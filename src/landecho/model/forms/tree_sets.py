"""Samples go down a tree together, as sets of bits: a split costs two logical operations for every 64 of them.

That needs the set of samples below every threshold, so a feature has at most 255 thresholds in the whole ensemble.
"""

import numpy as np

from landecho.kernel import kernel
from landecho.model.forms.tree_walk import BINS, bin_of

_WORDS = 64  # of 64 samples each
_ONE, _NONE = np.uint64(1), np.uint64(0)
_BITS = np.uint32(1) << np.arange(32, dtype=np.uint32)
_DE_BRUIJN = 0x03F79D71B4CB0A89  # its product with a lone bit has different top bits for each position
_POSITIONS = np.argsort([(_DE_BRUIJN << bit) % 2**64 >> 58 for bit in range(64)])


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
    votes = np.zeros((len(sums), words), np.uint64)
    counters = np.empty((len(sums), int(np.log2(len(roots))) + 1, words), np.uint64)
    for start in range(0, count, 64 * words):
        size = min(64 * words, count - start)
        for feature in range(len(features)):
            _sort_into_sets(features[feature, start : start + size], edges[feature], below[feature * BINS :])
        counters[:] = 0
        for tree in range(len(roots)):
            top, waiting[0] = 0, roots[tree]
            for word in range(words):
                bits = size - 64 * word
                sets[0, word] = ~_NONE if bits >= 64 else (_ONE << np.uint64(max(bits, 0))) - _ONE
            while top >= 0:
                node = waiting[top]
                if node < 0:
                    first, last = leaf_starts[~node], leaf_starts[~node + 1]
                    if last == first + 1 and values[first] == 1:
                        output = outputs[first]
                        for word in range(words):
                            votes[output, word] |= sets[top, word]
                    else:
                        for entry in range(first, last):
                            _add_to_members(sets[top], values[entry], sums[outputs[entry], start:])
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
            _count_votes(votes, counters)
        _add_counts(counters, sums, start, size)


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


@kernel
def _add_to_members(members: np.ndarray, value: float, sums: np.ndarray) -> None:
    for word in range(len(members)):
        bits = members[word]
        while bits:
            sums[np.uint64(64 * word + lowest_bit(bits))] += value
            bits &= bits - _ONE


@kernel
def lowest_bit(bits: np.uint64) -> int:
    """The position of the lowest bit that is set."""
    return _POSITIONS[(bits & (~bits + _ONE)) * np.uint64(_DE_BRUIJN) >> np.uint64(58)]


@kernel
def _count_votes(votes: np.ndarray, counters: np.ndarray) -> None:
    """Binary addition for all samples at once, with a set for each digit. It leaves `votes` empty."""
    for output in range(len(votes)):
        for digit in range(counters.shape[1]):
            for word in range(votes.shape[1]):
                before, carry = counters[output, digit, word], votes[output, word]
                counters[output, digit, word], votes[output, word] = before ^ carry, before & carry


@kernel
def _add_counts(counters: np.ndarray, sums: np.ndarray, start: int, size: int) -> None:
    for output in range(len(sums)):
        for digit in range(counters.shape[1]):
            worth = np.float32(1 << digit)
            for half in range((size + 31) // 32):
                bits = np.uint32(counters[output, digit, half >> 1] >> np.uint64(32 * (half & 1)))
                if bits:
                    target = sums[output, start + 32 * half : start + min(32 * half + 32, size)]
                    for k in range(len(target)):
                        target[k] += worth if bits & _BITS[k] else np.float32(0)
