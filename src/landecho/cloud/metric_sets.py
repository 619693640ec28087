"""The built-in metric sets, and what each needs."""

from collections.abc import Callable, Collection
from functools import partial
from typing import NamedTuple

import numpy as np

from landecho.cloud.forest_metrics import CEILING, FLOOR, FOREST, VARIATION, forest, variation
from landecho.cloud.lidr_metrics import LIDR, lidr
from landecho.cloud.members import Members, Selection
from landecho.cloud.surface_metrics import surface, surface_features, surface_fields


class MetricSet(NamedTuple):
    names: tuple[str, ...]
    compute: Callable[[Members, np.ndarray, Selection], np.ndarray]  # with the zones' centres; a row for each zone
    fields: tuple[str, ...]  # besides height and return numbers; x and y are ticks on the map
    default: Selection
    anchors: tuple[str, ...] = ()  # a height and a cover, which tell one kind of forest from another
    counts: tuple[str, ...] = ()  # the metrics that count returns, and so are 0 for a zone without any


def metric_set(name: str, channels: tuple[str, ...] = (), only: Collection[str] | None = None) -> MetricSet:
    """A set for these channels. With `only`, it may leave out the other metrics."""
    return _surface(channels, only) if name == "surface" else METRIC_SETS[name]


def _surface(channels: tuple[str, ...], only: Collection[str] | None) -> MetricSet:
    features = {name: each for name, each in surface_features(channels).items() if only is None or name in only}
    return MetricSet(
        tuple(features),
        partial(surface, tuple(features.values()), len(channels)),
        surface_fields(features.values(), channels),
        Selection(),
        counts=tuple(name for name, feature in features.items() if feature.statistic == "all"),
    )


_CANOPY = Selection("first", FLOOR, CEILING)

METRIC_SETS = {
    "forest": MetricSet(FOREST, forest, (), _CANOPY, ("hmean", "d0"), ("n",)),
    "variation": MetricSet(VARIATION, variation, ("x", "y"), _CANOPY),
    "surface": _surface((), None),
    "lidr": MetricSet(
        LIDR, lidr, ("x", "y", "intensity", "classification"), Selection(), ("zmean", "pzabove2"), ("n",)
    ),
}
