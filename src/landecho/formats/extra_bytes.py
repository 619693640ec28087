"""Adding fields to LAS records, as extra bytes."""

from collections.abc import Sequence
from typing import NamedTuple

import laspy
import numpy as np

from landecho.errors import LandechoError
from landecho.formats.columns import LONGEST_NAME
from landecho.formats.las import CloudFile


class ExtraField(NamedTuple):
    name: str
    dtype: str
    description: str  # at most 32 bytes


def check_room(file: CloudFile, fields: Sequence[ExtraField]) -> None:
    """A field that the file already has is written over, if it is of the same kind."""
    for name, dtype, _ in fields:
        if len(name.encode()) > LONGEST_NAME:
            raise LandechoError(f"A LAS field's name has at most {LONGEST_NAME} letters, and {name} more. Shorten it.")
        if name in file.point_format.dimension_names:
            present = file.point_format.dimension_by_name(name)
            if present.is_standard or present.dtype != np.dtype(dtype) or present.is_scaled:
                raise LandechoError(f"{file.path} already has a field {name} of another kind. Choose another name.")


def add_fields(header: laspy.LasHeader, file: CloudFile, fields: Sequence[ExtraField]) -> None:
    """To the header of `file`, after its own fields."""
    if new := [field for field in fields if field.name not in file.point_format.dimension_names]:
        # The file's own format has the marks for missing values, which laspy's lacks.
        header.point_format.dimensions[:] = file.point_format.dimensions
        header.add_extra_dims([laspy.ExtraBytesParams(*field) for field in new])
    for record in header.vlrs.get("ExtraBytesVlr") if fields else ():
        for each in record.extra_bytes_structs:
            if each.data_type:
                # laspy would state a range that it takes from the first point of each batch.
                each.options &= ~(each.MIN_BIT_MASK | each.MAX_BIT_MASK)


def widened(records: np.ndarray, point_format: laspy.PointFormat) -> np.ndarray:
    """A copy of raw records in a format that starts with their own."""
    wider = np.zeros(len(records), point_format.dtype())
    rows = np.ascontiguousarray(records).view(np.uint8).reshape(len(records), records.itemsize)
    wider.view(np.uint8).reshape(len(wider), wider.itemsize)[:, : records.itemsize] = rows
    return wider
