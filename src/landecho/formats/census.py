"""Counting what a cloud file holds."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

import laspy
import numpy as np

from landecho.formats.las import LAZ_CHUNK, CloudFile
from landecho.formats.las_attributes import CHANNEL_FIELDS, channel_values

_LAYER = 10  # metres; heights are counted in layers to find what lies far from the rest
_FAR_LAYERS, _RARE = 10, 0.001
_MOMENT, _GLANCE = 5, 37  # seconds, and the step between the points whose times are looked at


@dataclass
class Census:
    """Coordinates are in the file's own units."""

    low: np.ndarray = field(default_factory=lambda: np.full(3, np.inf))
    high: np.ndarray = field(default_factory=lambda: np.full(3, -np.inf))
    classes: Counter[int] = field(default_factory=Counter)
    returns: Counter[int] = field(default_factory=Counter)
    layers: Counter[int] = field(default_factory=Counter)
    withheld: int = 0
    squares: list[np.ndarray] = field(default_factory=list)  # those that hold points, with repeats
    channels: Counter[int] = field(default_factory=Counter)
    # For each field that may hold the channel: its values, each with the moments at which it was recorded.
    moments: dict[str, set[tuple[int, int]]] = field(default_factory=lambda: defaultdict(set))
    values: dict[str, Counter[int]] = field(default_factory=lambda: defaultdict(Counter))  # and their points

    @classmethod
    def of(cls, file: CloudFile, square: float, *, parallel: bool) -> "Census":
        census = cls()
        # All fields are decoded, since damage may lie in any of them.
        for raw in file.batches(10 * LAZ_CHUNK, parallel=parallel):
            records = laspy.PackedPointRecord(raw, file.point_format)
            x, y, z = (
                raw[axis] * scale + offset for axis, scale, offset in zip("XYZ", file.scales, file.offsets, strict=True)
            )
            census.low = np.minimum(census.low, [x.min(), y.min(), z.min()])
            census.high = np.maximum(census.high, [x.max(), y.max(), z.max()])
            census.classes += _counted(np.asarray(records["classification"]))
            census.returns += _counted(np.asarray(records["return_number"]))
            census.layers += _counted(np.floor(np.clip(z * (file.z_unit / _LAYER), -1e5, 1e5)).astype(np.int64))
            census.withheld += int(np.count_nonzero(records["withheld"]))
            squares = (np.floor(y / square).astype(np.int64) << 32) + np.floor(x / square).astype(np.int64)
            squares.sort()
            census.squares.append(squares[np.append(True, squares[1:] != squares[:-1])])
            census._note_channels(raw, file)
        return census

    def _note_channels(self, raw: np.ndarray, file: CloudFile) -> None:
        if file.channel_code:
            self.channels += _counted(file.channel_code.of(raw, file.point_format))
        few, names = raw[::_GLANCE], set(file.point_format.dimension_names)
        times = np.nan_to_num(few["gps_time"]).clip(-1e12, 1e12) if "gps_time" in names else np.zeros(len(few))
        for name in CHANNEL_FIELDS.keys() - ({"scanner_channel"} - names):
            self.values[name] += _counted(channel_values(raw, file.point_format, name))
            pairs = np.unique((times // _MOMENT).astype(np.int64) * 256 + channel_values(few, file.point_format, name))
            self.moments[name].update(zip((pairs % 256).tolist(), (pairs // 256).tolist(), strict=True))

    @property
    def far_in_height(self) -> int:
        """How many points lie in sparse layers over 100 m above or below all well-filled ones."""
        filled = [layer for layer, count in self.layers.items() if count > _RARE * self.layers.total()] or self.layers
        low, high = min(filled) - _FAR_LAYERS, max(filled) + _FAR_LAYERS
        return sum(count for layer, count in self.layers.items() if not low <= layer <= high)


def _counted(values: np.ndarray) -> Counter[int]:
    least = int(values.min())
    counts = np.bincount(values - least)
    return Counter({least + value: int(counts[value]) for value in np.flatnonzero(counts).tolist()})
