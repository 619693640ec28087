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
from landecho.formats.columns import COLOURS, header_for, records_of
from landecho.formats.las import CloudFile, describe, measured
from landecho.formats.text_clouds import read_text_cloud
from landecho.geo.crs import unusable_because

TEXT_CLOUD_SUFFIXES = (".txt", ".csv", ".asc")  # read when named, and not picked up from folders
RAW_INTENSITY = "raw_intensity"
_STEP = 0.0001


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
            if "intensity" in chunk:
                chunk[RAW_INTENSITY] = chunk.pop("intensity")
            header = header if count else _header_for(chunk, path)
            records_of(chunk, header, path).tofile(stream)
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


def _header_for(chunk: Points, path: Path) -> laspy.LasHeader:
    # Degrees must be caught before they are rounded to tenths of a millimetre.
    low, high = (np.array([pick(chunk[axis]) for axis in "xyz"]) for pick in (np.min, np.max))
    if reason := unusable_because(None, low, high, _STEP):
        raise LandechoError(f"{path} {reason}")
    return header_for(chunk, np.full(3, _STEP), np.round([np.median(chunk[axis]) for axis in "xyz"]))


def _widen(records: np.ndarray, path: Path, note: Callable[[str], None]) -> None:
    """Put colour and intensity on the 16-bit scale of LAS. The intensity as given stays in `raw_intensity`."""
    names = records.dtype.names or ()
    if "red" in names and max(records[colour].max() for colour in COLOURS) <= 255:
        for colour in COLOURS:
            records[colour] *= 257
    if RAW_INTENSITY not in names:
        return
    raw = np.nan_to_num(records[RAW_INTENSITY], posinf=0, neginf=0)
    low, high, whole = float(raw.min()), float(raw.max()), (raw == np.rint(raw)).all()
    # Fixed scales, so that the files of a survey agree.
    if whole and -2048 <= low <= high <= 2047 and (low < 0 or path.suffix.lower() == ".pts"):
        records["intensity"] = raw + 2048
    elif 0 <= low <= high <= 65535:
        records["intensity"] = np.rint(raw * (65535 if high <= 1 and not whole else 1))
    elif -100 <= low <= high <= 100:
        records["intensity"] = np.rint((raw + 100) * (65535 / 200))
    else:
        records["intensity"] = np.rint((raw - low) * (65535 / (high - low or 1)))
        note(
            f"The intensity of {path} ({low:g} to {high:g}) was stretched to 16 bits. Compare files by {RAW_INTENSITY}."
        )
