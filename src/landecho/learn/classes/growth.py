"""Growing decision trees, for forests and for boosting alike.

Each sample adds a value to one output, and has a weight. A leaf holds each output's sum over its weight plus a ridge.
"""

from typing import Any, NamedTuple

import numpy as np

from landecho.kernel import kernel_in_place
from landecho.learn.classes.bins import Bins
from landecho.learn.classes.cuts import Node, Rules, Search, best_condition, search_for
from landecho.model.forms.tree_walk import BINS

_ROW = np.dtype([("sample", "u4"), ("output", "u4"), ("value", "f4"), ("weight", "f4")])


class Pulls(NamedTuple):
    """Each array has a row for each tree and a column for each sample. A tree leaves out the samples of weight 0."""

    outputs: np.ndarray
    values: np.ndarray
    weights: np.ndarray


class Grove(NamedTuple):
    """Linked as in `Trees`, but conditions name bins, and each leaf has a run of its own."""

    roots: np.ndarray
    nodes: np.ndarray
    leaf_sizes: np.ndarray
    outputs: np.ndarray
    values: np.ndarray


class _Room(NamedTuple):
    rows: np.ndarray  # those of a node lie side by side
    spare_rows: np.ndarray
    waiting: np.ndarray  # nodes, by start, end, depth, parent and side
    present: np.ndarray
    sums: np.ndarray


def grown(bins: Bins, pulls: Pulls, rules: Rules, state: np.ndarray) -> Grove:
    (trees, samples), outputs, most = pulls.weights.shape, int(pulls.outputs.max()) + 1, pulls.weights.size
    rows, waiting = np.empty((2, samples), _ROW), np.empty((samples + 1, 5), np.int64)
    room = _Room(rows[0], rows[1], waiting, np.empty(outputs + 1, np.uint32), np.zeros(outputs))
    whole_numbers = [np.empty(shape, np.int32) for shape in (trees, (most, 3), most, most)]
    grove = Grove._make([*whole_numbers, np.empty(most, np.float32)])
    nodes, leaves, entries = _grow(bins, pulls, rules, search_for(bins, outputs, state), room, grove)
    sizes = trees, nodes, leaves, entries, entries
    return Grove._make(array[:size].copy() for array, size in zip(grove, sizes, strict=True))


@kernel_in_place
def _grow(bins: Bins, pulls: Pulls, rules: Rules, search: Search, room: _Room, grove: Grove) -> tuple[int, int, int]:
    """Returns how many nodes, leaves and leaf values there are."""
    waiting, sums, nodes, leaves, entries = room.waiting, room.sums, 0, 0, 0
    for tree in range(len(grove.roots)):
        top = 0
        _put(waiting[0], 0, _load(pulls, tree, room.rows), 0, -1, 0)
        while top >= 0:
            start, end, depth, parent, side = waiting[top]
            top, rows = top - 1, room.rows[start:end]
            weight, kinds = _add_up(rows, sums, room.present)
            node, condition = Node(rows, room.present[:kinds], sums, weight), -1
            is_pure = kinds == 1 and sums[node.present[0]] == weight
            if not is_pure and depth < rules.depth and len(rows) >= 2 * rules.leaf:
                condition = best_condition(bins, node, rules, search)
            if condition < 0:
                link, grove.leaf_sizes[leaves] = ~leaves, kinds
                for output in node.present:
                    grove.outputs[entries], grove.values[entries] = output, sums[output] / (weight + rules.ridge)
                    entries += 1
                leaves += 1
            else:
                link, grove.nodes[nodes, 0] = nodes, condition
                middle = start + _part(bins.codes[condition // BINS], condition % BINS, rows, room.spare_rows)
                _put(waiting[top + 1], middle, end, depth + 1, link, 2)
                _put(waiting[top + 2], start, middle, depth + 1, link, 1)
                nodes, top = nodes + 1, top + 2
            for output in node.present:
                sums[output] = 0
            if parent < 0:
                grove.roots[tree] = link
            else:
                grove.nodes[parent, side] = link
    return nodes, leaves, entries


@kernel_in_place
def _put(entry: np.ndarray, start: int, end: int, depth: int, parent: int, side: int) -> None:
    entry[0], entry[1], entry[2], entry[3], entry[4] = start, end, depth, parent, side


@kernel_in_place
def _load(pulls: Pulls, tree: int, rows: np.ndarray) -> int:
    count = 0
    for sample in range(len(rows)):
        row = rows[count]
        row.sample, row.output = sample, pulls.outputs[tree, sample]
        row.value, row.weight = pulls.values[tree, sample], pulls.weights[tree, sample]
        count += row.weight > 0
    return count


@kernel_in_place
def _add_up(rows: np.ndarray, sums: np.ndarray, present: np.ndarray) -> tuple[float, int]:
    """Fills in the outputs' sums and lists those present. Returns the weight, and their number."""
    weight, kinds = 0.0, 0
    for row in rows:
        present[kinds] = row.output
        kinds += sums[row.output] == 0 and (kinds == 0 or present[0] != row.output)  # gradients may add up to 0
        sums[row.output] += row.value
        weight += row.weight
    return weight, kinds


@kernel_in_place
def _part(codes: np.ndarray, cut: int, rows: np.ndarray, spare: np.ndarray) -> Any:
    """Put the rows up to the cut first, keeping their order, and count them."""
    lows = highs = np.uint64(0)
    for k in range(len(rows)):
        is_low = codes[rows[k].sample] <= cut
        spare[highs] = rows[k]
        rows[lows] = spare[highs]
        lows, highs = lows + np.uint64(is_low), highs + np.uint64(not is_low)
    for k in range(highs):
        rows[lows + np.uint64(k)] = spare[k]
    return np.int64(lows)
