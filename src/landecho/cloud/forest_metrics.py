"""The `forest` and `variation` sets: canopy heights and densities, and how they vary within a zone."""

import numpy as np

from landecho.cloud.members import Members, Selection
from landecho.cloud.statistics import ascending, count_up_to, moments, percentile, workspace
from landecho.geo.lattice import TICKS
from landecho.kernel import kernel

FLOOR, CEILING = 0.2, 120.0  # metres
FOREST = ("n", "hmax", "hmean", "hsd", "hcv", *(f"h{10 * k}" for k in range(1, 10)), *(f"d{k}" for k in range(10)))
VARIATION = tuple(f"sd_{name}" for name in FOREST[1:])
_COLUMNS, _PERCENTILES, _DENSITIES = len(FOREST), FOREST.index("h10"), FOREST.index("d0")


def meaning_of(name: str) -> str | None:
    """A metric of these sets, in words."""
    if name in VARIATION:
        return f"how much {meaning_of(name[3:])} varies between the quarters of a plot"
    if name in FOREST[_PERCENTILES:_DENSITIES]:
        return f"the height that {name[1:]} % of the canopy returns lie below"
    if name in FOREST[_DENSITIES + 1 :]:
        return f"the share of returns from above {name[1]}0 % of the canopy's height"
    return {
        "hmax": "the height of the highest return",
        "hmean": "the mean height of the canopy returns",
        "hsd": "the spread of canopy heights",
        "hcv": "the spread of canopy heights relative to the mean",
        "d0": "the share of returns from the canopy",
    }.get(name)


def forest(members: Members, centres: np.ndarray, selection: Selection) -> np.ndarray:
    counted = selection._replace(floor=None).mask(members.points)
    floor = round((selection.floor or 0) * TICKS)
    return _forest(members.offsets, members.indices, members.points["height"], counted, floor)


def variation(members: Members, centres: np.ndarray, selection: Selection) -> np.ndarray:
    points = members.points
    offsets, indices = _quarters(members.offsets, members.indices, points["x"], points["y"], centres)
    quarters = forest(Members(offsets, indices, points), centres, selection).reshape(len(centres), 4, _COLUMNS)
    filled, values = quarters[:, :, :1] > 0, np.nan_to_num(quarters[:, :, 1:], copy=False)
    count = filled.sum(axis=1)
    # Measured from the greatest, equal quarters give exactly 0.
    values = (values - values.max(axis=1, keepdims=True)) * filled
    deviations = (values - values.sum(axis=1, keepdims=True) / np.maximum(count, 1)[:, None]) * filled
    return np.sqrt((deviations**2).sum(axis=1) / np.where(count > 1, count - 1, np.nan))


@kernel
def _forest(
    offsets: np.ndarray, indices: np.ndarray, height: np.ndarray, counted: np.ndarray, floor: int
) -> np.ndarray:
    table, work = np.empty((len(offsets) - 1, _COLUMNS)), workspace(offsets)
    for zone in range(len(table)):
        returns = above = 0
        for member in range(offsets[zone], offsets[zone + 1]):
            point = indices[member]
            work[0, above] = height[point]
            returns += counted[point]
            above += counted[point] & (height[point] > floor)
        table[zone, 0] = returns
        if above == 0:
            for column in range(1, _COLUMNS):
                table[zone, column] = 0.0 if returns else np.nan
            continue
        heights = ascending(work, above)
        mean, deviation, _, _ = moments(heights)
        deviation, top = deviation if above > 1 else 0.0, heights[above - 1]
        table[zone, 1], table[zone, 2], table[zone, 3] = top / TICKS, mean / TICKS, deviation / TICKS
        table[zone, 4] = deviation / mean
        for k in range(9):
            table[zone, _PERCENTILES + k] = percentile(heights, 10 * (k + 1)) / TICKS
        for k in range(10):
            # Worked in metres, so that a return right on a limit falls as it does for the same formula in R or NumPy.
            limit = floor / TICKS + k * (top / TICKS - floor / TICKS) / 10
            ticks = np.rint(limit * TICKS)
            table[zone, _DENSITIES + k] = (above - count_up_to(heights, ticks - (ticks / TICKS > limit))) / returns
    return table


@kernel
def _quarters(
    offsets: np.ndarray, indices: np.ndarray, x: np.ndarray, y: np.ndarray, centres: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Four zones for each one. Like a cell, a quarter holds its west and south edges."""
    ends, ordered = np.zeros(4 * len(centres) + 1, np.int64), np.empty(len(indices), np.int32)
    quarter_of = np.empty(len(indices), np.uint8)
    for zone in range(len(centres)):
        for member in range(offsets[zone], offsets[zone + 1]):
            point = indices[member]
            quarter_of[member] = (x[point] >= centres[zone, 0]) + 2 * (y[point] >= centres[zone, 1])
            ends[4 * zone + 1 + quarter_of[member]] += 1
        start = offsets[zone]
        for slot in range(4 * zone + 1, 4 * zone + 5):
            ends[slot], start = start, start + ends[slot]
        for member in range(offsets[zone], offsets[zone + 1]):
            slot = 4 * zone + 1 + quarter_of[member]
            ordered[ends[slot]] = indices[member]
            ends[slot] += 1
    return ends, ordered
