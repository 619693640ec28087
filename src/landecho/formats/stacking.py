"""From what a user names as rasters to a stack: files with one footprint are bands, and adjoining ones a mosaic."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np
import rasterio
from pyproj import CRS

from landecho.errors import LandechoError, counted, listing
from landecho.formats.holes import Hole, opened_or_hole, sound_and_damaged
from landecho.formats.images import TILE, Image
from landecho.formats.paths import IMAGE_SUFFIXES, Location, find_files
from landecho.formats.raster_files import RasterGrid, raster_bounds
from landecho.formats.raster_parts import Part
from landecho.formats.rasters import Raster
from landecho.formats.stack import Placed, Stack
from landecho.geo.crs import crs_name, same_map
from landecho.geo.windows import Window

_MOST_BANDS = 2000
_MOST_TILES = 5_000_000
_WARP = "Put them on one grid with gdalwarp, or give them one at a time."


def open_stack(
    rasters: Any,
    *,
    note: Callable[[str], None],
    names: Sequence[str] = (),
    nodata: float | None = None,
    crs: CRS | None = None,
    force_crs: CRS | None = None,
    skip: Callable[[Hole], None] | None = None,
) -> Stack:
    """`names` replace the bands' own, and `nodata` the value that the files state. `skip` takes damaged files."""
    parts, holes = sound_and_damaged(_parts(rasters, thorough=skip is not None), skip=skip is not None)
    if nodata is not None:
        parts = [replace(part, nodata=(float(nodata),) * len(part.nodata)) for part in parts]
    finest = min(parts, key=lambda part: abs(part.grid.transform.determinant))
    common_crs = force_crs or _common_crs(parts, crs, note)
    boxes = np.array([_box(part, finest) for part in parts])
    footprints = _footprints(parts, boxes)
    for hole in holes if skip else ():
        if len(footprints[0]) > 1 or (
            len(footprints) == 1 and hole.bounds in (None, (finest.path and raster_bounds(finest.path)))
        ):
            raise LandechoError(f"{hole.fault} It may be a band, and only the tiles of a mosaic can be skipped.")
        assert skip
        skip(hole._replace(crs=common_crs))
    own_names, named = _band_names([parts[k] for k in footprints[0]])
    if len(own_names) > _MOST_BANDS:
        raise LandechoError(
            f"{finest.name} has {len(own_names):,} bands, over the limit of {_MOST_BANDS:,}. Give fewer."
        )
    if names and len(names) != len(own_names):
        raise LandechoError(
            f"--band-names gives {counted(len(names), 'name')} for the bands {listing(own_names, 12)}. "
            "Name them all. It does not choose among them, as --band does."
        )
    if len(footprints) > 1:
        _check_mosaic([[parts[k] for k in each] for each in footprints], boxes[[each[0] for each in footprints]])

    outer = boxes if len(footprints) > 1 else np.array([Window.whole(finest.grid.shape)])
    corner = np.round(outer[:, :2].min(axis=0))
    height, width = (np.round(outer[:, 2:].max(axis=0)) - corner).astype(int).tolist()
    if height * width > _MOST_TILES * TILE**2:
        raise LandechoError(
            f"The rasters span {width:,} x {height:,} pixels, too many for one. Give distant ones apart."
        )
    transform = finest.grid.transform @ rasterio.Affine.translation(corner[1], corner[0])
    placed = []
    for members in footprints:
        ends = list(accumulate((len(parts[k].descriptions) for k in members), initial=0))
        for k, first, last in zip(members, ends, ends[1:], strict=False):
            to_part = ~parts[k].grid.transform @ transform
            area = Window(*np.round(boxes[k] - np.tile(corner, 2)).astype(int).tolist())
            placed.append(Placed(parts[k], range(first, last), area, (to_part.e, to_part.f), (to_part.a, to_part.c)))
    grid = RasterGrid(transform, (height, width), common_crs, finest.grid.plane)
    return Stack(grid, tuple(names or own_names), named or bool(names), tuple(placed), tuple(range(len(own_names))))


def _parts(rasters: Any, *, thorough: bool) -> list[Part | Hole]:
    parts: list[Part | Hole] = []
    seen = set()
    for item in rasters if isinstance(rasters, list | tuple) else [rasters]:
        if isinstance(item, np.ndarray | Raster | Image):
            parts.append(Part.of_memory(item))
            continue
        given = item.name if isinstance(item, rasterio.DatasetReader) else item
        if not isinstance(given, str | os.PathLike):
            raise LandechoError("Rasters must be paths, arrays or Landecho's own results, or a list of them.")
        for path in sorted(find_files([given], IMAGE_SUFFIXES), key=_counting_order):
            if path.resolve() not in seen:
                parts.append(opened_or_hole(path, partial(Part.of_file, path, thorough=thorough), raster_bounds))
            seen.add(path.resolve())
    if not parts:
        raise LandechoError("No rasters were given. Name at least one file.")
    return parts


def _counting_order(path: Location) -> str:
    """B2 comes before B10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path))


def _common_crs(parts: list[Part], given: CRS | None, note: Callable[[str], None]) -> CRS | None:
    stated = {part.grid.crs.srs: (part.grid.crs, part) for part in parts if part.grid.crs}
    if not stated:
        return given
    (crs, first), *others = stated.values()
    for other, part in others:
        if not same_map(crs, other):
            raise LandechoError(
                f"{first.name} is in {crs_name(crs)}, and {part.name} in {crs_name(other)}. "
                "Reproject one with gdalwarp, or name the CRS that both are really in with --force-crs."
            )
    if without := [part.name for part in parts if not part.grid.crs]:
        note(f"No CRS in {listing(without, 3)}. That of the other rasters, {crs_name(crs)}, was assumed.")
    return crs


def _box(part: Part, finest: Part) -> list[float]:
    """Top, left, bottom and right in the finest part's pixels."""
    if part.grid.transform.is_degenerate:
        raise LandechoError(f"{part.name} states a pixel size of 0. Georeference it again.")
    to_finest, (height, width) = ~finest.grid.transform @ part.grid.transform, part.grid.shape
    if abs(to_finest.b) * height + abs(to_finest.d) * width > 0.25 or part.grid.plane != finest.grid.plane:
        raise LandechoError(f"{part.name} is turned against {finest.name}. {_WARP}")
    (left, right), (top, bottom) = map(sorted, zip(to_finest @ (0, 0), to_finest @ (width, height), strict=True))
    return [top, left, bottom, right]


def _footprints(parts: list[Part], boxes: np.ndarray) -> list[list[int]]:
    """The parts whose edges agree to within the larger of their pixels, footprint by footprint."""
    sides = (boxes[:, 2:] - boxes[:, :2]).min(axis=1)
    pixel = ((boxes[:, 2:] - boxes[:, :2]) / [part.grid.shape for part in parts]).max(axis=1)
    groups: dict[int, list[int]] = {}
    for k, box in enumerate(boxes):
        alike = np.abs(boxes - box).max(axis=1) <= np.minimum(np.maximum(pixel, pixel[k]) * 1.001, sides / 4)
        groups.setdefault(int(alike.argmax()), []).append(k)
    return list(groups.values())


def _band_names(parts: list[Part]) -> tuple[tuple[str, ...], bool]:
    """The bands' descriptions, or else what tells their files' names apart, or else their numbers."""
    described = [" ".join((text or "").split()) for part in parts for text in part.descriptions]
    if all(described) and len(set(described)) == len(described):
        return tuple(described), True
    if len(parts) > 1 and all(part.path for part in parts):
        stems = _distinct_words([part.path.stem for part in parts if part.path])
        by_file = [
            stem if len(part.descriptions) == 1 else f"{stem}_{number}"
            for stem, part in zip(stems, parts, strict=True)
            for number in range(1, len(part.descriptions) + 1)
        ]
        names = [
            text if text and described.count(text) == 1 else name for text, name in zip(described, by_file, strict=True)
        ]
        if all(stems) and len(set(names)) == len(names):
            return tuple(names), True
    return tuple(f"band_{number}" for number in range(1, len(described) + 1)), False


def _distinct_words(stems: list[str]) -> list[str]:
    """Without the words that all begin or end with, which name the scene: B4 of LC08_2021_B4."""
    words = [re.split(r"[_\-. ]+", stem) for stem in stems]
    for end in (0, -1):
        while min(map(len, words)) > 1 and len({each[end] for each in words}) == 1:
            for each in words:
                each.pop(end)
    return ["_".join(each) for each in words]


def _check_mosaic(footprints: list[list[Part]], boxes: np.ndarray) -> None:
    import shapely

    outlines = shapely.box(*boxes.T)
    one, other = shapely.STRtree(outlines).query(outlines, predicate="intersects")
    shared, areas = shapely.area(shapely.intersection(outlines[one], outlines[other])), shapely.area(outlines)
    for pair in np.flatnonzero((one < other) & (shared > 0.7 * np.minimum(areas[one], areas[other])))[:1]:
        raise LandechoError(
            f"{footprints[one[pair]][0].name} and {footprints[other[pair]][0].name} cover much the same ground with "
            f"different edges, so they are neither bands of one image nor a mosaic. {_WARP}"
        )

    def kind(parts: list[Part]) -> str:
        types = "/".join(dict.fromkeys(part.dtype.name for part in parts))
        sizes = "/".join(dict.fromkeys(f"{abs(part.grid.transform.determinant) ** 0.5:.3g}" for part in parts))
        return f"{', '.join(_band_names(parts)[0])} ({types}, pixels of {sizes}, in {counted(len(parts), 'file')})"

    for parts in footprints[1:]:
        if kind(parts) != kind(footprints[0]):
            raise LandechoError(
                f"A mosaic needs the same bands throughout, but {footprints[0][0].name} has {kind(footprints[0])} and "
                f"{parts[0].name} has {kind(parts)}. Give them one at a time."
            )
