"""Metrics that users write as plain functions of a zone's points."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from landecho.cloud.members import Members, Selection
from landecho.cloud.points import take
from landecho.errors import LandechoError
from landecho.geo.lattice import TICKS
from landecho.geo.rows import Columns


@dataclass(frozen=True)
class ZonePoints:
    """The returns of one zone, lowest first. Lengths are metres, even where the map is in feet."""

    height: np.ndarray
    x: np.ndarray
    y: np.ndarray
    z: np.ndarray
    intensity: np.ndarray
    return_number: np.ndarray
    number_of_returns: np.ndarray
    classification: np.ndarray

    def __len__(self) -> int:
        return len(self.height)


CUSTOM_FIELDS = tuple(ZonePoints.__dataclass_fields__)
MetricFunction = Callable[[ZonePoints], Any]
Custom = MetricFunction | Iterable[MetricFunction] | Mapping[str, MetricFunction] | None


def named_functions(custom: Custom) -> dict[str, MetricFunction]:
    if custom is None or isinstance(custom, Mapping):
        return dict(custom or {})
    functions = [custom] if callable(custom) else list(custom)
    named = {getattr(function, "__name__", "<lambda>"): function for function in functions}
    if "<lambda>" in named or len(named) < len(functions):
        raise LandechoError("Each custom metric needs a name of its own. Pass them as custom={'name': function}.")
    return named


def custom_metrics(members: Members, selection: Selection, functions: Mapping[str, MetricFunction]) -> Columns:
    """Call each function on each zone that has returns. A function gives one number, or several by name."""
    columns: Columns = {}
    chosen, zones = selection.mask(members.points), len(members.offsets) - 1
    for zone in np.flatnonzero(np.diff(members.offsets)):
        indices = members.indices[members.offsets[zone] : members.offsets[zone + 1]]
        points = take(members.points, indices[chosen[indices]])
        if len(points["height"]) == 0:
            continue
        points = take(points, np.lexsort([points[name] for name in reversed(CUSTOM_FIELDS)]))
        for name, function in functions.items():
            # Fresh arrays, so that one function cannot change what the next one sees; wide ones, so sums cannot wrap.
            lengths = {field: points[field] / TICKS for field in CUSTOM_FIELDS[:4]}
            value = function(ZonePoints(**lengths, **{field: points[field].astype(int) for field in CUSTOM_FIELDS[4:]}))
            for column, number in (value if isinstance(value, Mapping) else {name: value}).items():
                if str(column) not in columns:
                    columns[str(column)] = np.full(zones, np.nan)
                columns[str(column)][zone] = _number(number, name)
    return columns


def _number(value: Any, function: str) -> float:
    try:
        return np.nan if value is None else float(value)
    except TypeError, ValueError:
        raise LandechoError(
            f"The custom metric {function!r} returned a {type(value).__name__}. Return a number or a dict of numbers."
        ) from None
