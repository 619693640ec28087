"""Named columns of points as LAS records."""

from pathlib import Path

import laspy
import numpy as np

from landecho.cloud.points import Points
from landecho.errors import LandechoError

COLOURS = ("red", "green", "blue")
LONGEST_NAME = 32  # bytes


def header_for(columns: Points, scales: np.ndarray, offsets: np.ndarray) -> laspy.LasHeader:
    """With extra bytes for the columns that LAS has no field for."""
    header = laspy.LasHeader(point_format=8 if "nir" in columns else 7 if "red" in columns else 6, version="1.4")
    header.scales, header.offsets = scales, offsets
    extra = [name for name in columns if name not in (*"xyz", *header.point_format.dimension_names)]
    header.add_extra_dims([laspy.ExtraBytesParams(name, "f8") for name in extra if len(name.encode()) <= LONGEST_NAME])
    return header


def records_of(columns: Points, header: laspy.LasHeader, path: Path) -> np.ndarray:
    records = laspy.PackedPointRecord.zeros(len(columns["x"]), header.point_format)
    for axis, scale, offset in zip("xyz", header.scales, header.offsets, strict=True):
        steps = np.rint((columns[axis] - offset) / scale)
        if np.abs(steps).max() >= 2**31:
            raise LandechoError(
                f"{path} has a point at {axis} = {columns[axis][np.abs(steps).argmax()]:g}, over 200 km from the "
                "others. Remove it, or split the file."
            )
        records[axis.upper()] = steps
    for name, values in ({"return_number": np.ones(1), "number_of_returns": np.ones(1)} | columns).items():
        if name in header.point_format.dimension_names:
            dimension = header.point_format.dimension_by_name(name)
            if dimension.kind != laspy.DimensionKind.FloatingPoint:
                values = _whole_numbers(np.rint(values) if name == "scan_angle" else values, dimension, path)
            records[name] = np.broadcast_to(values, len(records))
    return records.array


def _whole_numbers(values: np.ndarray, dimension: laspy.DimensionInfo, path: Path) -> np.ndarray:
    wrong = ~((values >= dimension.min) & (values <= dimension.max) & (values == np.rint(values)))
    if wrong.any():
        raise LandechoError(
            f"{path} has {values[wrong][0]:g} as {dimension.name}, which must be a whole number from {dimension.min} "
            f"to {dimension.max}. Rescale it or, if it is something else, name the columns so."
        )
    return values.astype(np.int64)
