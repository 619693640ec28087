"""Polygons around patches, in columns and rows of pixel corners.

GDAL's tracer leaves out the vertex where a third polygon meets a straight border. Without it the polygons are not a
valid coverage, and their shared borders cannot be simplified together.
"""

import numpy as np
import shapely

from landecho.kernel import kernel


def straight_corners(values: np.ndarray) -> np.ndarray:
    """For each corner between four pixels, whether no border turns or meets another there."""
    across, down = values[:, 1:] == values[:, :-1], values[1:] == values[:-1]
    return (across[1:] & across[:-1]) | (down[:, 1:] & down[:, :-1])


def outlines(labels: np.ndarray, straight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The labels above 0 that occur, and a polygon for each. Each label must be one 4-connected patch."""
    points, ends, owners = _trace(np.pad(labels, 1), straight)
    if not len(owners):
        return owners, np.empty(0, object)
    rings = shapely.linearrings(points, indices=np.repeat(np.arange(len(ends)), np.diff(ends, prepend=0)))
    order = np.argsort(owners, kind="stable")
    found, places = np.unique(owners[order], return_inverse=True)
    return found, shapely.polygons(rings[order], indices=places)


def without_vertices(polygon: shapely.Polygon, unwanted: np.ndarray) -> shapely.Polygon:
    points, rings = shapely.get_coordinates(shapely.get_rings(polygon), return_index=True)
    kept = ~np.isin(points[:, 0] + 1j * points[:, 1], unwanted[:, 0] + 1j * unwanted[:, 1])
    shell, *holes = shapely.linearrings(points[kept], indices=rings[kept])
    return shapely.Polygon(shell, holes)


@kernel
def _trace(labels: np.ndarray, straight: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Walk each ring with its patch on the right. A patch's shell comes before its holes. `labels` has a rim of 0.

    Where a patch touches itself at a corner the walk turns left, so that no ring touches itself.
    """
    walked = np.zeros(labels.shape, np.bool_)  # the top sides of pixels
    points, count = np.empty((4 * labels.size, 2), np.int32), 0
    ends, owners, rings = np.empty(labels.size, np.int32), np.empty(labels.size, np.int32), 0
    for top in range(1, labels.shape[0] - 1):
        for left in range(1, labels.shape[1] - 1):
            label = labels[top, left]
            if label == 0 or label == labels[top - 1, left] or walked[top, left]:
                continue
            x, y, dx, dy = left, top, 1, 0
            while not (dx == 1 and walked[y, x]):
                if dx == 1:
                    walked[y, x] = True
                x, y, turned = x + dx, y + dy, True
                if labels[y + (dy - dx - 1) // 2, x + (dx + dy - 1) // 2] == label:
                    dx, dy = dy, -dx
                elif labels[y + (dy + dx - 1) // 2, x + (dx - dy - 1) // 2] != label:
                    dx, dy = -dy, dx
                else:
                    turned = False
                if turned or not straight[y - 1, x - 1]:
                    points[count, 0], points[count, 1] = x - 1, y - 1
                    count += 1
            ends[rings], owners[rings] = count, label
            rings += 1
    return points[:count], ends[:rings], owners[:rings]
