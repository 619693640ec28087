"""The built-in metric sets, and what each needs."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from landecho.cloud.forest_metrics import CEILING, FLOOR, FOREST, VARIATION, forest, variation
from landecho.cloud.lidr_metrics import LIDR, lidr
from landecho.cloud.members import Members, Selection


class MetricSet(NamedTuple):
    names: tuple[str, ...]
    compute: Callable[[Members, np.ndarray, Selection], np.ndarray]  # with the zones' centres; a row for each zone
    fields: tuple[str, ...]  # besides height and return numbers; x and y are ticks on the map
    default: Selection
    anchors: tuple[str, ...] = ()  # a height and a cover, which tell one kind of forest from another


_CANOPY = Selection("first", FLOOR, CEILING)

METRIC_SETS = {
    "forest": MetricSet(FOREST, forest, (), _CANOPY, ("hmean", "d0")),
    "variation": MetricSet(VARIATION, variation, ("x", "y"), _CANOPY),
    "lidr": MetricSet(LIDR, lidr, ("x", "y", "intensity", "classification"), Selection(), ("zmean", "pzabove2")),
}
