"""The attributes packed in LAS records, as plain arrays."""

from collections.abc import Iterable
from typing import NamedTuple

import laspy
import numpy as np

from landecho.cloud.points import OVERLAP, Points

CHANNEL_FIELDS = {"scanner_channel": 3, "user_data": 255, "source_id_digit": 9}  # with their greatest values
RAW_INTENSITY = "raw_intensity"
RECORDED = "_recorded"  # the intensity from before any calibration
_LATEST = 1e11  # seconds


class ChannelCode(NamedTuple):
    """How a file's points get their channel numbers: by a field's value, or without a field all the same one."""

    field: str | None
    numbers: np.ndarray

    def of(self, raw: np.ndarray, point_format: laspy.PointFormat) -> np.ndarray:
        if self.field is None:
            return np.full(len(raw), self.numbers[0])
        return self.numbers.take(channel_values(raw, point_format, self.field))


def channel_values(raw: np.ndarray, point_format: laspy.PointFormat, field: str) -> np.ndarray:
    """The values of one of `CHANNEL_FIELDS`."""
    if field == "source_id_digit":
        return (raw["point_source_id"] % 10).astype(np.uint8)
    return attributes(raw, point_format, [field])[field]


def attributes(raw: np.ndarray, point_format: laspy.PointFormat, names: Iterable[str]) -> Points:
    """Attributes by their laspy names. Points without return numbers are single returns."""
    records = laspy.PackedPointRecord(raw, point_format)
    points = {name: _attribute(records, name) for name in names}
    for name in points.keys() & {"return_number", "number_of_returns"}:
        points[name] = np.maximum(points[name], 1)
    return points


def was_calibrated(point_format: laspy.PointFormat) -> bool:
    """Converted scans have a field of the same name, but of floats and on another scale."""
    return any(each.name == RAW_INTENSITY and each.dtype == np.uint16 for each in point_format.extra_dimensions)


def _attribute(records: laspy.PackedPointRecord, name: str) -> np.ndarray:
    if name == RECORDED:
        return records.array[RAW_INTENSITY if was_calibrated(records.point_format) else "intensity"].copy()
    if name == "gps_time":
        times = records.array[name].copy() if name in records.array.dtype.names else np.zeros(len(records))
        times[~(np.abs(times) < _LATEST)] = 0
        return times
    if name == "overlap":
        flagged = np.asarray(records["overlap"]) != 0 if records.point_format.id >= 6 else False
        return flagged | (np.asarray(records["classification"]) == OVERLAP)
    dimension = records.point_format.dimension_by_name(name)
    if dimension.is_standard:
        return np.ascontiguousarray(records[name])
    values = records.array[name]
    scaled = values * (1.0 if dimension.scales is None else dimension.scales[0])
    scaled += 0.0 if dimension.offsets is None else dimension.offsets[0]
    return scaled if dimension.no_data is None else np.where(values == dimension.no_data[0], np.nan, scaled)
