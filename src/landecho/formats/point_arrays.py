"""Clouds that are already in memory: laspy objects, data frames and arrays."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import laspy
import numpy as np

from landecho.errors import LandechoError
from landecho.formats.columns import header_for, records_of
from landecho.formats.las import CloudFile, describe, measured

_PATH = Path("the given points")


def is_in_memory(cloud: Any) -> bool:
    return isinstance(cloud, laspy.LasData | np.ndarray | dict) or hasattr(cloud, "columns")


def from_memory(cloud: Any, name: str) -> CloudFile:
    data = cloud if isinstance(cloud, laspy.LasData) else _as_las(named_columns(cloud))
    file = replace(
        describe(_PATH, Path(name), data.header),
        count=len(data.points),
        data=data,
        header=data.header,
    )
    return measured(file) if file.count else file


def named_columns(cloud: Any) -> dict[str, np.ndarray]:
    """The columns of a frame, dict or record array by their lower-case names. A plain array is x, y, z and class."""
    if isinstance(cloud, np.ndarray) and cloud.dtype.names is None:
        if cloud.ndim != 2 or cloud.shape[1] not in (3, 4):
            raise LandechoError(
                f"An array of points needs the columns x, y, z and optionally class, not {cloud.shape}."
            )
        return dict(zip(("x", "y", "z", "classification"), cloud.T, strict=False))
    names = cloud.dtype.names if isinstance(cloud, np.ndarray) else list(cloud)
    return {str(name).lower(): np.asarray(cloud[name]) for name in names or ()}


def _as_las(columns: dict[str, np.ndarray]) -> laspy.LasData:
    if not {"x", "y", "z"} <= columns.keys():
        raise LandechoError("Points in memory need the columns x, y and z.")
    coordinates = np.array([columns[axis] for axis in "xyz"], float)
    if coordinates.size == 0 or not np.isfinite(coordinates).all():
        raise LandechoError("The given points are none, or have missing coordinates. Drop the rows that have.")
    offsets = np.round((coordinates.min(axis=1) + coordinates.max(axis=1)) / 2)
    numeric = {
        name: column.astype(float)
        for name, column in columns.items()
        if column.dtype.kind in "biuf" and column.ndim == 1
    }
    numeric |= dict(zip("xyz", coordinates, strict=True))
    header = header_for(numeric, np.array([_resolution(values) for values in coordinates - offsets[:, None]]), offsets)
    return laspy.LasData(header, laspy.PackedPointRecord(records_of(numeric, header, _PATH), header.point_format))


def _resolution(values: np.ndarray) -> float:
    """The step that the values were stored with, so that they give the same heights as the file they came from."""
    for step in (0.01, 0.001):
        if np.abs(values / step - np.round(values / step)).max() < 1e-3:
            return step
    return max(0.0001, 10 ** np.ceil(np.log10(np.abs(values).max() / 2e9)))
