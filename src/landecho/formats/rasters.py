"""Sparse rasters of cell values, and writing them as GeoTIFF."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import rasterio
from pyproj import Transformer

from landecho.errors import LandechoError, choices, listing
from landecho.formats.holes import Hole
from landecho.formats.images import Layout, geotiff
from landecho.formats.outputs import Output
from landecho.formats.paths import PathLike
from landecho.formats.provenance import Record
from landecho.formats.raster_files import RASTER_SUFFIXES, RasterGrid
from landecho.geo.crs import crs_name
from landecho.geo.frames import Frame
from landecho.geo.grid import Grid
from landecho.geo.rows import Rows
from landecho.geo.windows import Window

if TYPE_CHECKING:
    import pandas as pd

_TILE = 128
_MOST_TILES = 20_000_000
_MOST_CELLS_IN_MEMORY = 500_000_000


class Raster:
    """Named bands on a grid. Only cells with values take room, so tiles far apart cost nothing.

    `raster["hmax"]` is a band as an array with north up, and `transform` and `crs` place it, or `plane` for a wall.
    `cell` is in metres.
    """

    def __init__(
        self,
        patches: Iterable[Rows],
        frame: Frame,
        *,
        fill: Mapping[str, float] | None = None,
        in_metres: Collection[str] = (),
    ) -> None:
        """`patches` can be read many times and hold at least one cell. `fill` is a band's value in the cells around."""
        self._patches, self._frame, self._fill, self._in_metres = patches, frame, fill or {}, in_metres
        self._holes: list[Window] = []
        self.provenance: Record = {}
        self.crs, self.cell, self.plane = frame.crs, frame.cell, frame.plane
        names: dict[str, None] = {}
        extents = []
        for patch in self._filled_patches():
            names.update(dict.fromkeys(patch.columns))
            columns, rows = Grid.columns_and_rows(patch.ids)
            extents.append([columns.min(), rows.min(), columns.max(), rows.max()])
        self.names, self._extents = tuple(names), np.array(extents)
        self._west, south = self._extents[:, :2].min(axis=0).tolist()
        east, self._north = self._extents[:, 2:].max(axis=0).tolist()
        if frame.size:
            self._west, south, east, self._north = 0, 0, frame.size[0] - 1, frame.size[1] - 1
        self.shape = (self._north - south + 1, east - self._west + 1)

    @property
    def transform(self) -> rasterio.Affine:
        a, b, c, d, e, f = self._frame.to_map
        column, row = self._west, self._north + 1
        return rasterio.Affine(a, -b + 0, c + a * column + b * row, d, -e, f + d * column + e * row)

    @property
    def grid(self) -> RasterGrid:
        return RasterGrid(self.transform, self.shape, self.crs, self.plane)

    @property
    def areas(self) -> tuple[Window, ...]:
        """Rectangles around the cells that have values."""
        top, left = self._north, self._west
        return tuple(Window(top - n, w - left, top - s + 1, e - left + 1) for w, s, e, n in self._extents.tolist())

    def mark(self, holes: Iterable[Hole]) -> None:
        """Cells that touch a hole are nodata in every band, also in those that count 0 where there are no points."""
        for hole in holes if self.plane is None else ():
            if (bounds := hole.bounds) and hole.crs and self.crs and hole.crs != self.crs:
                bounds = Transformer.from_crs(hole.crs, self.crs, always_xy=True).transform_bounds(*bounds)
            if bounds:
                columns, rows = np.round(~self.transform @ np.reshape(bounds, (2, 2)).T, 6)
                first, last = np.floor([rows.min(), columns.min()]), np.ceil([rows.max(), columns.max()])
                self._holes.append(Window(*map(int, [*first, *last])))

    def __repr__(self) -> str:
        rows, columns = self.shape
        return f"Raster({rows} x {columns} cells of {self.cell:g} m, {crs_name(self.crs)}, {listing(self.names, 8)})"

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self.names:
            raise LandechoError(f"The raster has no band {name!r}. {choices(name, self.names)}")
        if self.shape[0] * self.shape[1] > _MOST_CELLS_IN_MEMORY:
            raise LandechoError(f"A band of {self.shape} cells is too large for memory. Use to_frame() or save().")
        band = np.full(np.add(self.shape, _TILE), np.nan, np.float32)
        for (row, column), tile in self._tiles([name]):
            band[row * _TILE : (row + 1) * _TILE, column * _TILE : (column + 1) * _TILE] = tile[0]
        return band[: self.shape[0], : self.shape[1]]

    def to_frame(self) -> "pd.DataFrame":
        """A row for each cell that has values, with the `x` and `y` of its centre."""
        import pandas as pd

        cells = self.cells()
        (a, b, c, d, e, f), (columns, rows) = self._frame.to_map, np.add(Grid.columns_and_rows(cells.ids), 0.5)
        x, y = a * columns + b * rows + c, d * columns + e * rows + f
        return pd.DataFrame({"x": x, "y": y} | cells.columns)

    def cells(self) -> Rows:
        cells = Rows.join(list(self._patches))
        for top, left, bottom, right in self._holes:
            rows, columns = self._positions(cells.ids)
            cells = cells.where((rows < top) | (rows >= bottom) | (columns < left) | (columns >= right))
        return cells

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write a tiled, compressed GeoTIFF."""
        with Output.file(path, RASTER_SUFFIXES, overwrite=overwrite, inputs=()).staged(lambda: self.provenance) as (
            draft,
            _,
        ):
            self.write(draft)

    def write(self, path: Path, workers: int = 1, *, packed: bool = True) -> None:
        height, width = self.shape
        require_writable(height, width, self.cell)
        layout = Layout(self.names, units=tuple("metre" * (name in self._in_metres) for name in self.names))
        with geotiff(path, self.grid, layout, workers, _TILE, packed=packed) as write:
            for (row, column), tile in self._tiles(self.names):
                top, left = row * _TILE, column * _TILE
                window = Window(top, left, min(top + _TILE, height), min(left + _TILE, width))
                write(window, tile[:, *window.within(window)])

    def _filled_patches(self) -> Iterator[Rows]:
        return (patch for patch in self._patches if len(patch.ids))

    def _positions(self, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        columns, rows = Grid.columns_and_rows(ids)
        return self._north - rows, columns - self._west

    def _tiles(self, names: Sequence[str]) -> Iterator[tuple[tuple[int, int], np.ndarray]]:
        """Each tile that holds cells, once, and as soon as no later patch can reach it."""
        blank = np.array([self._fill.get(name, np.nan) for name in names], np.float32)[:, None, None]
        tops = (self._north - self._extents[:, 3]) // _TILE
        highest_to_come = np.append(np.minimum.accumulate(tops[::-1])[::-1][1:], np.inf)
        tiles: dict[tuple[int, int], np.ndarray] = {}
        for patch, highest in zip(self._filled_patches(), highest_to_come, strict=True):
            rows, columns = self._positions(patch.ids)
            tile_of = (rows // _TILE << 32) + columns // _TILE
            order = np.argsort(tile_of, kind="stable")
            for cells in np.split(order, np.flatnonzero(np.diff(tile_of[order])) + 1):
                key = divmod(int(tile_of[cells[0]]), 2**32)
                if key not in tiles:
                    tiles[key] = np.tile(blank, (1, _TILE, _TILE))
                places = rows[cells] % _TILE * _TILE + columns[cells] % _TILE
                for band, name in zip(tiles[key].reshape(len(blank), -1), names, strict=True):
                    band[places] = patch.column(name)[cells]
            yield from ((key, self._with_holes(key, tiles.pop(key))) for key in sorted(tiles) if key[0] < highest)

    def _with_holes(self, key: tuple[int, int], tile: np.ndarray) -> np.ndarray:
        window = Window(key[0] * _TILE, key[1] * _TILE, (key[0] + 1) * _TILE, (key[1] + 1) * _TILE)
        for shared in filter(None, map(window.shared_with, self._holes)):
            tile[:, *shared.within(window)] = np.nan
        return tile


def require_writable(height: int, width: int, cell: float) -> None:
    if (height // _TILE + 1) * (width // _TILE + 1) > _MOST_TILES:
        raise LandechoError(
            f"The points span {width:,} x {height:,} cells of {cell:g} m, too many for one raster. "
            "Remove stray points, map distant areas separately, or use a larger --cell."
        )
