"""Reference systems and their units."""

from typing import Any

import numpy as np
from pyproj import CRS
from pyproj.exceptions import CRSError

from landecho.errors import LandechoError


def parse_crs(text: Any, option: str) -> CRS | None:
    """Read the value of an option such as --crs."""
    if text is None:
        return None
    try:
        return CRS.from_user_input(text)
    except CRSError:
        raise LandechoError(
            f"{option} {text} is not a known reference system. Give a code such as EPSG:25832."
        ) from None


def horizontal(crs: CRS) -> CRS:
    """The part of a CRS that places points on the map."""
    while crs.is_compound or crs.is_bound:
        crs = crs.sub_crs_list[0] if crs.is_compound else crs.source_crs  # type: ignore[assignment]
    return crs.to_2d() if len(crs.axis_info) == 3 and not crs.is_geocentric else crs


def horizontal_unit(crs: CRS | None) -> float:
    """Metres per map unit. Without a CRS, coordinates are metres."""
    return 1.0 if crs is None or crs.is_geographic else crs.axis_info[0].unit_conversion_factor


def vertical_unit(crs: CRS | None) -> float | None:
    """Metres per unit of Z, where the CRS states it."""
    axes = [] if crs is None else crs.axis_info
    return next((axis.unit_conversion_factor for axis in axes if axis.direction == "up"), None)


def same_map(first: CRS, second: CRS) -> bool:
    """Whether coordinates mean the same place in both, however each is spelled."""
    first, second = horizontal(first), horizontal(second)
    if first.equals(second, ignore_axis_order=True):
        return True
    code = first.to_epsg()
    return code is not None and code == second.to_epsg()


def crs_name(crs: CRS | None) -> str | None:
    if crs is None:
        return None
    authority = crs.to_authority(min_confidence=100)
    return ":".join(authority) if authority else crs.name


def unusable_because(crs: CRS | None, low: np.ndarray, high: np.ndarray, step: float) -> str | None:
    """Why a cloud with these corners and this coordinate step cannot be measured in `crs`, and the remedy."""
    like_degrees = max(abs(low[0]), abs(high[0])) <= 360 and max(abs(low[1]), abs(high[1])) <= 90
    width, height = (high - low)[:2].max(), (high - low)[2]
    reproject = "Reproject it to a map projection, such as its UTM zone, or name its true CRS with --force-crs."
    if crs is None:
        if like_degrees and width < 0.5 and ((step < 1e-5 and height > 0.5) or 0 < 100 * width < height):
            return "has no CRS, and its coordinates look like degrees. Reproject it, such as to its UTM zone."
        return None
    if not (crs.is_geographic or crs.is_geocentric):
        return None
    kind = "degrees" if crs.is_geographic else "Earth-centred coordinates"
    if like_degrees if crs.is_geographic else 6.3e6 < np.linalg.norm(low) < 6.4e6:
        return f"is in {kind} ({crs_name(crs)}), in which lengths cannot be measured. {reproject}"
    return (
        f"states a CRS in {kind} ({crs_name(crs)}), which its coordinates contradict "
        f"(x {low[0]:.0f} to {high[0]:.0f}, y {low[1]:.0f} to {high[1]:.0f}). Name its true CRS with --force-crs."
    )


def mercator_stretch(crs: CRS, y: float) -> float:
    """How much a world-wide Mercator map, such as that of web maps, stretches lengths at this northing."""
    operation = horizontal(crs).coordinate_operation
    is_world_map = (
        operation is not None and operation.method_code in ("1024", "9804") and "World" in str(crs.area_of_use)
    )
    return float(np.cosh(min(abs(y) / 6_378_137, 10))) if is_world_map else 1.0
