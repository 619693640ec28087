"""The reference system and units that a LAS header states."""

import struct
import warnings
from contextlib import suppress
from functools import cache, lru_cache
from typing import NamedTuple

import laspy
from pyproj import CRS
from pyproj.database import get_units_map
from pyproj.exceptions import CRSError

from landecho.geo.crs import horizontal_unit, vertical_unit

_WKT, _KEYS, _DOUBLES, _TEXTS = 2112, 34735, 34736, 34737
_MODEL, _GEOGRAPHIC, _PROJECTED, _PROJECTION, _METHOD, _UNIT = 1024, 2048, 3072, 3074, 3075, 3076
_VERTICAL, _Z_UNIT = 4096, 4099
_EPSG_CODES = range(1024, 32767)


class StatedCrs(NamedTuple):
    """Units are in metres, and None where the file does not say."""

    crs: CRS | None = None
    unit: float | None = None
    z_unit: float | None = None
    unreadable: bool = False


def stated_crs(header: laspy.LasHeader) -> StatedCrs:
    records = [record for record in (*header.vlrs, *(header.evlrs or ())) if record.user_id == "LASF_Projection"]
    return _interpret(tuple((record.record_id, bytes(record.record_data_bytes())) for record in records))


@lru_cache(maxsize=64)
def _interpret(projection_records: tuple[tuple[int, bytes], ...]) -> StatedCrs:
    """WKT wins over GeoTIFF keys, as LAS 1.4 prescribes. Thousands of tiles share one answer."""
    records = dict(projection_records)
    directory = records.get(_KEYS, b"")
    entries = struct.iter_unpack("<4H", directory[8 : len(directory) // 8 * 8])
    keys = {key: value for key, location, _, value in entries if location == 0}
    crs = vertical = None
    with suppress(CRSError):
        crs = CRS.from_wkt(records.get(_WKT, b"").decode(errors="replace").strip("\0 "))
    with suppress(CRSError):
        crs = crs or _from_keys(keys, records)
        vertical = CRS.from_epsg(keys[_VERTICAL]) if keys.get(_VERTICAL) in _EPSG_CODES else None
    z_unit = vertical_unit(crs) or _length_unit(keys.get(_Z_UNIT))
    if z_unit is None and vertical is not None and vertical.is_vertical:
        z_unit = vertical_unit(vertical)
    if crs is None:
        return StatedCrs(
            None, _length_unit(keys.get(_UNIT)), z_unit, unreadable=bool(records.get(_WKT, b"").strip(b"\0"))
        )
    return StatedCrs(crs, horizontal_unit(crs), z_unit)


def _from_keys(keys: dict[int, int], records: dict[int, bytes]) -> CRS | None:
    if keys.get(_PROJECTED) in _EPSG_CODES:
        crs, unit = CRS.from_epsg(keys[_PROJECTED]), _length_unit(keys.get(_UNIT))
        # American files often pair the code of a metric projection with a unit of feet.
        return crs if unit is None or abs(unit / horizontal_unit(crs) - 1) < 1e-3 else _with_unit(crs, unit)
    if _PROJECTION in keys or _METHOD in keys:
        return _from_gdal(records)
    if keys.get(_MODEL) != 1 and keys.get(_GEOGRAPHIC) in _EPSG_CODES:
        return CRS.from_epsg(keys[_GEOGRAPHIC])
    return None


def _with_unit(crs: CRS, unit: float) -> CRS:
    description = crs.to_json_dict()
    description.pop("id", None)
    for axis in description["coordinate_system"]["axis"]:
        axis["unit"] = {"type": "LinearUnit", "name": f"{unit:.8g} metres", "conversion_factor": unit}
    return CRS.from_json_dict(description)


def _from_gdal(records: dict[int, bytes]) -> CRS | None:
    """Read a projection spelled out in keys, by wrapping them in a TIFF of one pixel."""
    from rasterio import MemoryFile

    one, eight = struct.pack("<H", 1), struct.pack("<H", 8)
    tags = [(256, 3, one), (257, 3, one), (258, 3, eight), (262, 3, one), (273, 3, eight), (279, 3, one)]
    entries = [entry for entry in struct.iter_unpack("8s", records[_KEYS]) if any(entry[0][:2])]
    directory = entries[0][0][:6] + struct.pack("<H", len(entries) - 1) + b"".join(entry[0] for entry in entries[1:])
    tags += [(_KEYS, 3, directory), (_DOUBLES, 12, records.get(_DOUBLES, b"")), (_TEXTS, 2, records.get(_TEXTS, b""))]
    tags = [tag for tag in tags if tag[2]]
    table, data = b"II*\0" + struct.pack("<IH", 8, len(tags)), b""
    for tag, kind, value in tags:
        field = value if len(value) <= 4 else struct.pack("<I", 14 + 12 * len(tags) + len(data))
        table += struct.pack("<HHI4s", tag, kind, len(value) // {2: 1, 3: 2, 12: 8}[kind], field)
        data += value + b"\0" * (len(value) % 2)
    with warnings.catch_warnings(action="ignore"), MemoryFile(table + bytes(4) + data) as file, file.open() as image:
        return CRS.from_wkt(image.crs.to_wkt()) if image.crs and image.crs.is_projected else None


@cache
def _length_unit(code: int | None) -> float | None:
    if code in (None, 9001):
        return None if code is None else 1.0
    units = get_units_map("EPSG", "linear").values()
    return next((unit.conv_factor for unit in units if unit.code == str(code)), None)
