"""The nearest point on the map, from a k-d tree, so that the time does not follow the points' density."""

import numpy as np

from landecho.kernel import kernel

_LEAF_BITS = 4


def nearest_z(points: np.ndarray, x: np.ndarray, y: np.ndarray, reach: int) -> np.ndarray:
    """For each x and y, the z of the nearest of these rows of x, y, z, the lowest of equals. NaN beyond `reach`."""
    if len(points) == 0 or len(x) == 0:
        return np.full(len(x), np.nan)
    return _search(*_tree(points), x, y, reach)


def _tree(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The x, y and z of each leaf, and the box of each node. Node k has the children 2 k + 1 and 2 k + 2."""
    depth = max(len(points).bit_length() - _LEAF_BITS, 0)
    # A few points are repeated, so that all nodes of a level are of one size.
    nodes, boxes = points.T.take(np.arange(((len(points) >> depth) + 1) << depth), axis=1, mode="wrap")[:, None], []
    for level in range(depth + 1):
        low, high = nodes[:2].min(axis=2), nodes[:2].max(axis=2)
        boxes.append(np.vstack([low, high]).T)
        if level < depth:
            size, is_wide = nodes.shape[2], high[0] - low[0] > high[1] - low[1]
            order = np.where(is_wide[:, None], nodes[0], nodes[1]).argpartition(size // 2, axis=1)
            order += size * np.arange(len(order))[:, None]
            nodes = nodes.reshape(3, -1).take(order.reshape(-1, size // 2), axis=1)
    return np.ascontiguousarray(nodes), np.ascontiguousarray(np.vstack(boxes))


@kernel
def _search(leaves: np.ndarray, boxes: np.ndarray, x: np.ndarray, y: np.ndarray, reach: int) -> np.ndarray:
    z, waiting, first_leaf = np.empty(len(x)), np.empty(64, np.int64), len(boxes) // 2
    for point in range(len(x)):
        east, north, least, lowest = x[point], y[point], reach * reach, np.inf
        waiting[0], count = 0, 1
        while count:
            count -= 1
            node = waiting[count]
            if _to_box(boxes, node, east, north) > least:
                continue
            if node < first_leaf:
                swap = _to_box(boxes, 2 * node + 1, east, north) < _to_box(boxes, 2 * node + 2, east, north)
                waiting[count], waiting[count + 1] = 2 * node + 1 + swap, 2 * node + 2 - swap  # the nearer one next
                count += 2
                continue
            leaf = np.uint64(node - first_leaf)
            for k in range(leaves.shape[2]):
                distance = (leaves[0, leaf, k] - east) ** 2 + (leaves[1, leaf, k] - north) ** 2
                if distance < least or (distance == least and leaves[2, leaf, k] < lowest):
                    least, lowest = distance, float(leaves[2, leaf, k])
        z[point] = lowest if lowest < np.inf else np.nan
    return z


@kernel
def _to_box(boxes: np.ndarray, node: int, x: int, y: int) -> int:
    """The squared distance."""
    own = np.uint64(node)
    return int(max(boxes[own, 0] - x, x - boxes[own, 2], 0) ** 2 + max(boxes[own, 1] - y, y - boxes[own, 3], 0) ** 2)
