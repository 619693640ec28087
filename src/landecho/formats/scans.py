"""E57 and text clouds, decoded once into LAS records on disk. From there they take the same path as any LAS file."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import laspy
import numpy as np
from pyproj import CRS
from pyproj.exceptions import CRSError

from landecho.cloud.points import Points
from landecho.errors import LandechoError, counted
from landecho.formats.las import CloudFile, describe, measured
from landecho.formats.text_clouds import read_text_cloud

SCAN_SUFFIXES = (".e57", ".pts", ".ptx", ".xyz")
TEXT_CLOUD_SUFFIXES = (".txt", ".csv", ".asc")  # read when named, and not picked up from folders
RAW_INTENSITY = "raw_intensity"
_STEP = 0.0001
_COLOURS = ("red", "green", "blue")


def open_scan(path: Path, relative: Path, records_path: Path, note: Callable[[str], None]) -> CloudFile:
    stated = ""
    if path.suffix.lower() == ".e57":
        from landecho.formats.e57 import e57_crs, read_e57

        chunks, stated = read_e57(path), e57_crs(path)
    else:
        chunks = read_text_cloud(path, note)
    header, count = laspy.LasHeader(point_format=6, version="1.4"), 0
    with records_path.open("wb") as stream:
        for chunk in _placeable(chunks, path, note):
            header = header if count else _header_for(chunk)
            _records(chunk, header, path).tofile(stream)
            count += len(chunk["x"])
    try:
        header.add_crs(CRS.from_user_input(stated))
    except CRSError:
        header.vlrs.append(laspy.vlrs.known.WktCoordinateSystemVlr(stated)) if stated.strip() else None
    file = replace(describe(path, relative, header), count=count, start=0, records_path=records_path, header=header)
    if count == 0:
        return file
    records = np.memmap(records_path, header.point_format.dtype(), "r+")
    _widen(records, path, note)
    # Text with two decimals must give the heights that a LAS file in centimetres gives.
    return replace(measured(file), z_steps=next(steps for steps in (100, 10, 1) if not (records["Z"] % steps).any()))


def _placeable(chunks: Iterator[Points], path: Path, note: Callable[[str], None]) -> Iterator[Points]:
    dropped = 0
    for chunk in chunks:
        known = np.isfinite(chunk["x"] + chunk["y"] + chunk["z"])
        dropped += int((~known).sum())
        if known.any():
            yield chunk if known.all() else {name: column[known] for name, column in chunk.items()}
    if dropped:
        note(f"Skipped {counted(dropped, 'point')} without coordinates in {path}.")


def _header_for(chunk: Points) -> laspy.LasHeader:
    header = laspy.LasHeader(point_format=7 if "red" in chunk else 6, version="1.4")
    header.scales, header.offsets = np.full(3, _STEP), np.round([np.median(chunk[axis]) for axis in "xyz"])
    extra = [name for name in chunk if name not in ("x", "y", "z", *header.point_format.dimension_names)]
    header.add_extra_dims([laspy.ExtraBytesParams(name, "f8") for name in extra])
    if "intensity" in chunk and RAW_INTENSITY not in extra:
        header.add_extra_dim(laspy.ExtraBytesParams(RAW_INTENSITY, "f4"))
    return header


def _records(chunk: Points, header: laspy.LasHeader, path: Path) -> np.ndarray:
    records = laspy.PackedPointRecord.zeros(len(chunk["x"]), header.point_format)
    for axis, offset in zip("xyz", header.offsets, strict=True):
        steps = np.rint((chunk[axis] - offset) / _STEP)
        if np.abs(steps).max() >= 2**31:
            raise LandechoError(
                f"{path} has a point at {axis} = {chunk[axis][np.abs(steps).argmax()]:g}, over 200 km from the others. "
                "Remove it, or split the file."
            )
        records[axis.upper()] = steps
    for name, values in ({"return_number": np.ones(1), "number_of_returns": np.ones(1)} | chunk).items():
        name = RAW_INTENSITY if name == "intensity" else name
        if name in header.point_format.dimension_names:
            dimension = header.point_format.dimension_by_name(name)
            if dimension.kind != laspy.DimensionKind.FloatingPoint:
                values = _whole_numbers(values, dimension, path)
            records[name] = np.broadcast_to(values, len(records))
    return records.array


def _whole_numbers(values: np.ndarray, dimension: laspy.DimensionInfo, path: Path) -> np.ndarray:
    wrong = ~((values >= dimension.min) & (values <= dimension.max) & (values == np.rint(values)))
    if wrong.any():
        raise LandechoError(
            f"{path} has {values[wrong][0]:g} as {dimension.name}, which must be a whole number from {dimension.min} "
            f"to {dimension.max}. If the column is something else, name the columns on the file's first line."
        )
    return values.astype(np.int64)


def _widen(records: np.ndarray, path: Path, note: Callable[[str], None]) -> None:
    """Put colour and intensity on the 16-bit scale of LAS. The intensity as given stays in `raw_intensity`."""
    names = records.dtype.names or ()
    if "red" in names and max(records[colour].max() for colour in _COLOURS) <= 255:
        for colour in _COLOURS:
            records[colour] *= 257
    if RAW_INTENSITY not in names:
        return
    raw = np.nan_to_num(records[RAW_INTENSITY], posinf=0, neginf=0)
    low, high, whole = float(raw.min()), float(raw.max()), (raw == np.rint(raw)).all()
    if path.suffix.lower() == ".pts" and whole and -2048 <= low <= high <= 2047:
        records["intensity"] = raw + 2048
    elif low >= 0 and high <= 1 and not whole:
        records["intensity"] = np.rint(raw * 65535)
    elif low >= 0 and high <= 65535 and (whole or high > 255):
        records["intensity"] = np.rint(raw)
    else:
        records["intensity"] = np.rint((raw - low) * (65535 / (high - low or 1)))
        note(
            f"The intensity of {path} ({low:g} to {high:g}) was stretched to 16 bits. Compare files by {RAW_INTENSITY}."
        )
