"""Dense rasters that are made window by window, into a GeoTIFF or into memory."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from landecho.errors import LandechoError, choices, listing
from landecho.formats.colours import Colour, class_colours
from landecho.formats.guarded_files import guarded
from landecho.formats.outputs import Output
from landecho.formats.paths import PathLike
from landecho.formats.raster_files import CLASS_TAG, PLANE_TAG, RASTER_SUFFIXES, RasterGrid, gdal_settings, opened
from landecho.formats.styles import write_raster_legend
from landecho.geo.crs import crs_name
from landecho.geo.windows import Window

TILE = 256
Write = Callable[[Window, np.ndarray], None]  # takes bands, rows and columns, or one band's rows and columns
_MOST_BYTES_IN_MEMORY = 4 * 2**30


@dataclass(frozen=True)
class Layout:
    """What the bands of a raster are. A class map has one band, and the names and colours of its codes."""

    names: tuple[str, ...]
    dtype: str = "float32"
    nodata: float = np.nan
    classes: Mapping[int, str] = field(default_factory=dict)
    colours: Mapping[int, Colour] = field(default_factory=dict)
    units: tuple[str, ...] = ()

    @classmethod
    def of_classes(cls, name: str, classes: Mapping[int, str], colours: Mapping[int, Colour] | None = None) -> "Layout":
        """Codes are positive, and 0 is nodata."""
        dtype = np.min_scalar_type(max(classes, default=1)).name
        return cls((name,), dtype, 0, classes, class_colours(classes) | dict(colours or {}))


@dataclass(frozen=True, repr=False)
class Image:
    """A raster in memory. `values` has bands, rows and columns, and `image[name]` is one band."""

    values: np.ndarray
    grid: RasterGrid
    layout: Layout
    summary: dict[str, Any] = field(default_factory=dict)

    names = property(lambda self: self.layout.names)
    classes = property(lambda self: dict(self.layout.classes))
    shape = property(lambda self: self.grid.shape)
    transform = property(lambda self: self.grid.transform)
    crs = property(lambda self: self.grid.crs)

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self.names:
            raise LandechoError(f"The raster has no band {name!r}. {choices(name, self.names)}")
        return self.values[self.names.index(name)]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.values[0] if len(self.values) == 1 else self.values, dtype, copy=copy)

    def __repr__(self) -> str:
        content = f"classes {listing(self.classes.values(), 8)}" if self.classes else listing(self.names, 8)
        return f"Image({self.shape[0]} x {self.shape[1]} pixels, {crs_name(self.crs) or 'no CRS'}, {content})"

    @classmethod
    def blank(cls, grid: RasterGrid, layout: Layout) -> "Image":
        shape = (len(layout.names), *grid.shape)
        if np.prod(shape, dtype=float) * np.dtype(layout.dtype).itemsize > _MOST_BYTES_IN_MEMORY:
            raise LandechoError(f"A result of {shape} values is too large for memory. Write it with output=.")
        return cls(np.full(shape, layout.nodata, layout.dtype), grid, layout)

    def write(self, window: Window, values: np.ndarray) -> None:
        self.values[:, *window.within()] = values

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write a tiled, compressed GeoTIFF."""
        with (
            Output.file(path, RASTER_SUFFIXES, overwrite=overwrite, inputs=()).staged(
                lambda: self.summary.get("provenance")
            ) as (draft, _),
            geotiff(draft, self.grid, self.layout) as write,
        ):
            write(Window.whole(self.shape), self.values)


@contextmanager
def geotiff(
    path: Path, grid: RasterGrid, layout: Layout, workers: int = 1, tile: int = TILE, *, packed: bool = True
) -> Iterator[Write]:
    """Yield a function that writes a window. What is never written is nodata, and takes no room."""
    size = {"height": grid.shape[0], "width": grid.shape[1], "count": len(layout.names), "dtype": layout.dtype}
    place = {"crs": grid.crs and grid.crs.to_wkt(), "transform": grid.transform, "nodata": layout.nodata}
    storage = {"tiled": True, "blockxsize": tile, "blockysize": tile, "sparse_ok": True, "bigtiff": "if_safer"}
    packing = {"compress": "deflate", "zlevel": 1, "num_threads": workers} if packed else {}
    has_palette = bool(layout.classes) and layout.dtype in ("uint8", "uint16")
    packing |= {"photometric": "palette" if has_palette else "minisblack"}
    profile = size | place | storage | packing
    with guarded() as guard, gdal_settings(), opened(path, "w", driver="GTiff", opener=guard.open, **profile) as file:
        file.descriptions = layout.names
        if layout.units:
            file.units = layout.units
        if grid.plane:
            file.update_tags(**{PLANE_TAG: json.dumps(grid.plane._asdict())})
        file.update_tags(1, **{f"{CLASS_TAG}{code}": name for code, name in layout.classes.items()})
        if has_palette:
            file.write_colormap(1, dict(layout.colours))

        waiting: list[tuple[Window, np.ndarray]] = []

        def flush() -> None:
            if waiting:
                windows, parts = zip(*waiting, strict=True)
                joined = windows[0]._replace(bottom=windows[-1].bottom)
                file.write(np.concatenate(parts, axis=1) if len(parts) > 1 else parts[0], window=joined.within())
                waiting.clear()
                guard.check()

        def write(window: Window, values: np.ndarray) -> None:
            """Low windows wait for those below them, as a tile that is written twice takes its room twice."""
            if waiting and window != waiting[-1][0]._replace(top=waiting[-1][0].bottom, bottom=window.bottom):
                flush()
            waiting.append((window, values.reshape(-1, *window.shape).astype(layout.dtype, copy=False)))
            if window.bottom % tile == 0 or window.bottom == grid.shape[0]:
                flush()

        yield write
        flush()
    if has_palette:
        write_raster_legend(path, layout.classes, layout.colours)


@contextmanager
def file_or_image(
    path: Path | None, grid: RasterGrid, layout: Layout, workers: int
) -> Iterator[tuple[Write, Image | None]]:
    """Yield a function that writes a window, and without a `path` the image that it writes into."""
    if path is None:
        image = Image.blank(grid, layout)
        yield image.write, image
    else:
        with geotiff(path, grid, layout, workers) as write:
            yield write, None
