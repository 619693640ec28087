"""The `surface` set: heights and intensities for each channel under lascanopy's names, indices, and roughness."""

from collections.abc import Collection, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from landecho.cloud.indices import channel_pairs, normalised_difference
from landecho.cloud.members import Members, Selection
from landecho.cloud.points import CHANNEL, Points, chosen_returns
from landecho.cloud.roughness import NO_PLANE
from landecho.cloud.statistics import ascending, count_up_to, moments, percentile, workspace
from landecho.geo.lattice import TICKS
from landecho.kernel import kernel

ROUGHNESS = "roughness"
_MOMENTS = ("avg", "qav", "std", "ske", "kur")
_DISTRIBUTION = ("min", "max", *_MOMENTS, *(f"p{k:02}" for k in (1, 5, 10, 25, 50, 75, 90, 95, 99)))
_BINCENTILES = tuple(f"b{k}" for k in range(10, 100, 10))
_OF_INDICES = ("avg", "p05", "p50", "p95")
_PERCENTILE, _BINCENTILE = len(_MOMENTS), len(_MOMENTS) + 1


class Feature(NamedTuple):
    """A statistic of the points of one channel, of all (no channel), or the index of two."""

    quantity: str  # an attribute of the points, `single` for the intensity of single returns, or `count`
    statistic: str
    channels: tuple[int, ...] = ()


@cache
def surface_features(channels: tuple[str, ...]) -> dict[str, Feature]:
    features = {}
    suffixes: dict[tuple[int, ...], str] = {(number,): f"_{name}" for number, name in enumerate(channels)}
    for own, suffix in (suffixes or {(): ""}).items():
        features[f"all{suffix}"] = Feature("count", "all", own)
        for prefix, quantity, statistics in (
            ("", "height", _DISTRIBUTION + _BINCENTILES),
            ("int_", "intensity", _DISTRIBUTION),
            ("single_int_", "single", _OF_INDICES),
        ):
            features |= {f"{prefix}{each}{suffix}": Feature(quantity, each, own) for each in statistics}
        features[f"multiple_share{suffix}"] = Feature("count", "multiple", own)
    for prefix, quantity in (("", "intensity"), ("single_", "single")):
        for index, pair in channel_pairs(channels).items():
            features |= {f"{prefix}{index}_{each}": Feature(quantity, each, pair) for each in _OF_INDICES}
    if len(channels) > 1:
        features |= {f"{each}_channel": Feature("count", each) for each in ("strongest", "weakest")}
    return features | {f"{ROUGHNESS}_{each}": Feature(ROUGHNESS, each) for each in ("avg", "p10", "p50", "p90")}


def surface_fields(features: Collection[Feature], channels: Sequence[str]) -> tuple[str, ...]:
    """The attributes that these features are made from."""
    quantities = {feature.quantity for feature in features}
    needs = {
        "number_of_returns": quantities & {"single", "count"},
        "intensity": quantities & {"single", "intensity"},
        ROUGHNESS: ROUGHNESS in quantities,
        CHANNEL: channels,
    }
    return tuple(field for field, needed in needs.items() if needed)


def surface(
    features: Sequence[Feature], channels: int, members: Members, centres: np.ndarray, selection: Selection
) -> np.ndarray:
    """Only what `features` need is sorted and summed."""
    zones, table = _Zones(members, selection, channels), np.empty((len(features), len(centres)))
    wanted: dict[tuple[str, int | None], set[str]] = {}
    for quantity, statistic, own in features:
        for channel in own or (None,) if quantity != "count" else ():
            wanted.setdefault((quantity, channel), set()).add(statistic)
    found = {key: zones.describe(*key, sorted(statistics)) for key, statistics in wanted.items()}
    for row, (quantity, statistic, own) in zip(table, features, strict=True):
        if quantity == "count":
            row[:] = zones.count(statistic, own[0] if own else None)
        else:
            values = [found[quantity, channel][statistic] for channel in own or (None,)]
            row[:] = normalised_difference(*values) if len(values) == 2 else values[0]
    return table.T


class _Zones:
    """The zones' points, split by channel as that is asked for."""

    def __init__(self, members: Members, selection: Selection, channels: int) -> None:
        self.points: Points = members.points
        self.members, self.channels, self.floor = members, channels, round((selection.floor or 0) * TICKS)
        self.counted = selection._replace(floor=None).mask(self.points)
        self.above = self.counted if selection.floor is None else selection.mask(self.points)
        self._by_channel: dict[int | None, Members] = {}

    def of_channel(self, channel: int | None) -> Members:
        if channel not in self._by_channel:
            own = self.counted if channel is None else self.counted & (self.points[CHANNEL] == channel)
            self._by_channel[channel] = self.members.where(own)
        return self._by_channel[channel]

    def count(self, statistic: str, channel: int | None) -> np.ndarray:
        if statistic in ("strongest", "weakest"):
            counts = np.array([self.count("all", each) for each in range(self.channels)])
            best = counts.argmax(axis=0) if statistic == "strongest" else counts.argmin(axis=0)
            return np.where(counts.any(axis=0), best + 1, np.nan)
        members = self.of_channel(channel)
        total = np.diff(members.offsets)
        if statistic == "all":
            return total
        single = np.diff(members.where(chosen_returns(self.points, "single")).offsets)
        return (total - single) / np.where(total > 0, total, np.nan)

    def describe(self, quantity: str, channel: int | None, statistics: list[str]) -> dict[str, np.ndarray]:
        chosen, members = self.above, self.of_channel(channel)
        if quantity == "single":
            chosen, quantity = chosen & chosen_returns(self.points, "single"), "intensity"
        elif quantity == ROUGHNESS:
            chosen = chosen & (self.points[ROUGHNESS] != NO_PLANE)
        values, unit = self.points[quantity].astype(np.int32, copy=False), 1 if quantity == "intensity" else TICKS
        codes = np.array([_code(statistic) for statistic in statistics])
        table = _describe(members.offsets, members.indices, chosen, values, codes, unit, self.floor)
        return dict(zip(statistics, table, strict=True))


def _code(statistic: str) -> tuple[int, int]:
    """The kind of statistic, and its percent."""
    if statistic in _MOMENTS:
        return _MOMENTS.index(statistic), 0
    statistic = {"min": "p0", "max": "p100"}.get(statistic, statistic)
    return _PERCENTILE if statistic[0] == "p" else _BINCENTILE, int(statistic[1:])


@kernel
def _describe(
    offsets: np.ndarray,
    indices: np.ndarray,
    chosen: np.ndarray,
    values: np.ndarray,
    codes: np.ndarray,
    unit: int,
    floor: int,
) -> np.ndarray:
    """A row for each of `codes`, and a column for each zone."""
    table, work = np.empty((len(codes), len(offsets) - 1)), workspace(offsets)
    needs_moments, summary = False, (0.0, 0.0, 0.0, 0.0, 0.0)
    for row in range(len(codes)):  # `min` would have Numba import SciPy, even from the cache
        needs_moments |= codes[row, 0] < _PERCENTILE
    for zone in range(len(offsets) - 1):
        count = 0
        for member in range(np.uint64(offsets[zone]), np.uint64(offsets[zone + 1])):
            point = np.uint32(indices[member])
            work[0, np.uint64(count)] = values[point]
            count += chosen[point]
        if count == 0:
            for row in range(len(codes)):
                table[row, zone] = np.nan
            continue
        ordered = ascending(work, count)
        if needs_moments:
            mean, deviation, skewness, kurtosis = moments(ordered)
            square = mean**2 + (deviation**2 * (count - 1) / count if count > 1 else 0.0)
            summary = (mean / unit, square / unit**2, deviation / unit, skewness, kurtosis)
        for row in range(len(codes)):
            kind, percent = codes[row, 0], codes[row, 1]
            if kind == _PERCENTILE:
                table[row, zone] = percentile(ordered, percent) / unit
            elif kind == _BINCENTILE:
                limit = floor + percent * (ordered[count - 1] - floor) / 100
                table[row, zone] = 100 * count_up_to(ordered, limit) / count
            else:
                table[row, zone] = summary[kind]
    return table
