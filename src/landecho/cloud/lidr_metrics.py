"""The `lidr` set: the metrics that lidR calls `stdmetrics`, under its names."""

import numpy as np

from landecho.cloud.members import Members, Selection
from landecho.cloud.points import GROUND
from landecho.cloud.statistics import ascending, count_up_to, moments, percentile, workspace
from landecho.geo.lattice import TICKS
from landecho.kernel import kernel

LIDR = (
    *("zmax", "zmean", "zsd", "zskew", "zkurt", "zentropy", "pzabovezmean", "pzabove2"),
    *(f"zq{percent}" for percent in range(5, 100, 5)),
    *(f"zpcum{k}" for k in range(1, 10)),
    *("itot", "imax", "imean", "isd", "iskew", "ikurt", "ipground"),
    *(f"ipcumzq{percent}" for percent in range(10, 100, 20)),
    *(f"p{number}th" for number in range(1, 6)),
    *("pground", "n", "area"),
)
_COLUMNS = len(LIDR)
_ZQ, _ZPCUM, _ITOT, _IPGROUND, _IPCUM, _P1TH, _PGROUND, _N, _AREA = (
    LIDR.index(name) for name in ("zq5", "zpcum1", "itot", "ipground", "ipcumzq10", "p1th", "pground", "n", "area")
)


def lidr(members: Members, centres: np.ndarray, selection: Selection) -> np.ndarray:
    points = members.points
    columns = [points[name] for name in ("x", "y", "height", "intensity", "return_number", "classification")]
    return _lidr(members.offsets, members.indices, selection.mask(points), *columns)


@kernel
def _lidr(
    offsets: np.ndarray,
    indices: np.ndarray,
    chosen: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    height: np.ndarray,
    intensity: np.ndarray,
    return_number: np.ndarray,
    classification: np.ndarray,
) -> np.ndarray:
    table, work = np.zeros((len(offsets) - 1, _COLUMNS)), workspace(offsets)
    points = np.empty(work.shape[1], np.int32)
    for zone in range(len(table)):
        row, count = table[zone], 0
        for member in range(offsets[zone], offsets[zone + 1]):
            points[count], work[0, count] = indices[member], height[indices[member]]
            count += chosen[indices[member]]
        if count == 0:
            for column in range(_COLUMNS):
                row[column] = 0.0 if column == _N else np.nan
            continue
        heights = ascending(work, count)
        _describe_heights(heights, row)
        limits = (
            percentile(heights, 10),
            percentile(heights, 30),
            percentile(heights, 50),
            percentile(heights, 70),
            percentile(heights, 90),
        )

        west, south, east, north = np.inf, np.inf, -np.inf, -np.inf
        for member in range(count):
            point = points[member]
            work[0, member] = echo = intensity[point]
            on_ground = classification[point] == GROUND
            row[_ITOT] += echo
            row[_IPGROUND] += echo * on_ground
            row[_PGROUND] += on_ground
            for k in range(5):
                row[_IPCUM + k] += echo * (height[point] <= limits[k])
                row[_P1TH + k] += return_number[point] == k + 1
            west, east = min(west, x[point]), max(east, x[point])
            south, north = min(south, y[point]), max(north, y[point])
        for column in range(_IPGROUND, _N):
            row[column] = 100 * row[column] / (row[_ITOT] if column < _P1TH else count)
        intensities = ascending(work, count)
        row[_ITOT + 1] = intensities[count - 1]
        row[_ITOT + 2], row[_ITOT + 3], row[_ITOT + 4], row[_ITOT + 5] = moments(intensities)
        row[_N], row[_AREA] = count, (east - west) * (north - south) / TICKS**2
    return table


@kernel
def _describe_heights(heights: np.ndarray, row: np.ndarray) -> None:
    count, top = len(heights), heights[len(heights) - 1]
    mean, deviation, row[3], row[4] = moments(heights)
    row[0], row[1], row[2], row[5] = top / TICKS, mean / TICKS, deviation / TICKS, _entropy(heights)
    row[6] = 100 * (count - count_up_to(heights, mean)) / count
    row[7] = 100 * (count - count_up_to(heights, 2.0 * TICKS)) / count
    for k in range(19):
        row[_ZQ + k] = percentile(heights, 5 * (k + 1)) / TICKS
    if top > 0:
        # Layers hold their lower edge, and lie strictly between the ground and the top.
        low, high = count_up_to(heights, 0.0), count_up_to(heights, top - 0.05)
        for k in range(9):
            row[_ZPCUM + k] = 100 * (count_up_to(heights, top * (k + 1) / 10 - 0.05) - low) / (high - low)


@kernel
def _entropy(heights: np.ndarray) -> float:
    """Shannon's evenness over 1 m layers. A top at a whole metre lies in none of them."""
    top = heights[len(heights) - 1]
    if heights[0] < 0 or top < 2 * TICKS:
        return np.nan
    layers = (top + TICKS - 1) // TICKS
    total, below, entropy = count_up_to(heights, layers * TICKS - 0.5), 0, 0.0
    for layer in range(layers):
        inside = count_up_to(heights, (layer + 1) * TICKS - 0.5) - below
        if inside:
            below, entropy = below + inside, entropy - inside / total * np.log(inside / total)
    return entropy / np.log(float(layers))
