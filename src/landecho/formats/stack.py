"""Named bands on one grid, read by windows from any number of files."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from landecho.errors import LandechoError, choices
from landecho.formats.images import TILE
from landecho.formats.paths import Location
from landecho.formats.raster_files import RasterGrid
from landecho.formats.raster_parts import Part, Pixels
from landecho.geo.windows import Window, windows_over

_WINDOW_BYTES = 32 * 2**20
_WIDEST, _LOWEST = 32 * TILE, 8


class Placed(NamedTuple):
    """A part in a stack, where each pixel takes the part's pixel under its centre."""

    part: Part
    bands: range  # of the stack
    area: Window
    rows: tuple[float, float]  # the part's row is scale * the stack's + offset
    columns: tuple[float, float]

    def read(self, window: Window, bands: Sequence[int]) -> Pixels:
        rows, columns = (
            np.floor((np.arange(span.start, span.stop) + 0.5) * scale + offset).astype(int).clip(0, size - 1)
            for span, (scale, offset), size in zip(
                window.within(), (self.rows, self.columns), self.part.grid.shape, strict=True
            )
        )
        under = Window(int(rows.min()), int(columns.min()), int(rows.max()) + 1, int(columns.max()) + 1)
        values, valid = self.part.read(under, [band - self.bands.start for band in bands])
        if (np.diff(rows) == 1).all() and (np.diff(columns) == 1).all():
            return Pixels(values, valid)
        return Pixels(*(each.take(rows - under.top, -2).take(columns - under.left, -1) for each in (values, valid)))


@dataclass(frozen=True)
class Stack:
    grid: RasterGrid
    all_names: tuple[str, ...]
    named: bool  # whether the names say what the bands are, and not just where they stand
    placed: tuple[Placed, ...]
    bands: tuple[int, ...]  # those that are read
    areas: tuple[Window, ...] = field(default=(), kw_only=True)  # that have data, where a sparse file knows them

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.all_names[band] for band in self.bands)

    @property
    def dtype(self) -> np.dtype:
        return np.result_type(*{each.part.dtype for each in self.placed if set(each.bands) & set(self.bands)})

    @property
    def paths(self) -> list[Location]:
        return [each.part.path for each in self.placed if each.part.path]

    @property
    def name(self) -> str:
        others = len(self.placed) - 1
        return self.placed[0].part.name + (f" (with {others:,} more)" if others else "")

    @property
    def covered(self) -> tuple[Window, ...]:
        return self.areas or tuple(dict.fromkeys(each.area for each in self.placed))

    @property
    def finest_names(self) -> list[str]:
        """Of the bands that were not enlarged to fit the grid."""
        finest = {band for each in self.placed if abs(each.rows[0] * each.columns[0]) > 0.9 for band in each.bands}
        return [self.all_names[band] for band in self.bands if band in finest]

    def band_named(self, wanted: str, option: str) -> str:
        """By its name in any letter case, or else by its number."""
        known = {str(number): name for number, name in enumerate(self.names, 1)}
        if name := (known | {name.casefold(): name for name in self.names}).get(wanted.casefold()):
            return name
        raise LandechoError(f"{option}: {self.name} has no band {wanted!r}. {choices(wanted, self.names)}")

    def bands_named(self, wanted: Sequence[str]) -> list[str]:
        """Those that --band gives, once each. Numbers may be spans, such as 10-40."""
        names: list[str] = []
        for each in wanted:
            is_span = re.fullmatch(r"\d+-\d+", each) and each not in self.names
            given = each.split("-") if is_span else [each]
            ends = [self.names.index(self.band_named(end, "--band")) for end in given]
            names += self.names[min(ends) : max(ends) + 1]
        return list(dict.fromkeys(names))

    def chosen(self, wanted: Sequence[str]) -> "Stack":
        """The bands that --band names, or all."""
        return self.only(self.bands_named(wanted) or self.names)

    def only(self, names: Sequence[str]) -> "Stack":
        """These bands in this order. Nodata in the others then no longer counts."""
        return replace(self, bands=tuple(map(self.all_names.index, names)))

    @property
    def strip_width(self) -> int:
        """How many columns are decoded for any one of them, if the files are stored in strips. Otherwise 0."""
        part = self.placed[0].part
        return part.block[1] if part.block[1] == part.grid.shape[1] and part.block[0] < TILE else 0

    def windows(self, extra_bytes: int = 0) -> list[Window]:
        """Wide windows over all the data. Each holds whole output tiles, or some that follow each other do.

        `extra_bytes` is what the task needs for each pixel, beside the bands.
        """
        pixels = _WINDOW_BYTES // (len(self.bands) * self.dtype.itemsize + extra_bytes)
        height = TILE * (2 if self.placed[0].part.block[0] % (2 * TILE) == 0 else 1)
        width = min(max(pixels // height // TILE, 1) * TILE, _WIDEST)
        # Windows side by side would decode the same strips, so they get lower instead. Their results wait for a tile.
        low, widest = height, 2 * _WINDOW_BYTES // (TILE * max(extra_bytes, 1))
        while width < self.strip_width and 2 * width <= widest and low > _LOWEST:
            low, width = low // 2, 2 * width
        return [
            window._replace(top=top, bottom=min(top + low, window.bottom))
            for window in self.lattice(height, width)
            for top in range(window.top, window.bottom, low)
        ]

    def lattice(self, height: int, width: int) -> list[Window]:
        return windows_over(self.covered, self.grid.shape, height, width)

    def read(self, window: Window) -> Pixels:
        """`window` may reach outside the raster. Where files overlap, the first that has data serves."""
        reads = [
            (each, shared, positions)
            for each in self.placed
            if (shared := each.area.shared_with(window))
            and (positions := [k for k, band in enumerate(self.bands) if band in each.bands])
        ]
        if len(reads) == 1 and reads[0][1] == window and len(reads[0][2]) == len(self.bands):
            return reads[0][0].read(window, self.bands)
        values = np.zeros((len(self.bands), *window.shape), self.dtype)
        filled = {each.bands: np.zeros(window.shape, bool) for each in self.placed if set(each.bands) & set(self.bands)}
        for each, shared, positions in reads:
            pixels, place = each.read(shared, [self.bands[k] for k in positions]), shared.within(window)
            fresh = pixels.valid & ~filled[each.bands][place]
            for position, band in zip(positions, pixels.values, strict=True):
                np.copyto(values[position][place], band, where=fresh)
            filled[each.bands][place] |= fresh
        return Pixels(values, np.logical_and.reduce(list(filled.values())))
