"""One raster file, or one array, as a part of a stack."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import rasterio
from rasterio.enums import ColorInterp, MaskFlags

from landecho.errors import LandechoError
from landecho.formats.colours import Colour
from landecho.formats.images import Image
from landecho.formats.paths import Location
from landecho.formats.raster_files import CLASS_TAG, RasterGrid, gdal_settings, grid_of, open_raster
from landecho.formats.rasters import Raster
from landecho.geo.windows import Window

_LARGEST_VALUE = 3e38  # the ends of the 32-bit range stand for nodata, also in files that do not say so


class Pixels(NamedTuple):
    values: np.ndarray  # bands, rows, columns
    valid: np.ndarray  # rows, columns: where every band has a value

    def flat(self) -> tuple[np.ndarray, np.ndarray]:
        """With the pixels along one axis."""
        return self.values.reshape(len(self.values), -1), self.valid.ravel()


@dataclass(frozen=True)
class Part:
    path: Location | None
    grid: RasterGrid
    descriptions: tuple[str | None, ...]
    dtype: np.dtype
    nodata: tuple[float | None, ...]
    indexes: tuple[int, ...] = ()  # in the file, which may also have an alpha band
    masked: bool = False
    block: tuple[int, int] = (1, 1)  # the rows and columns that the file stores together
    classes: Mapping[int, str] = field(default_factory=dict)
    colours: Mapping[int, Colour] = field(default_factory=dict)
    array: np.ndarray | None = None
    label: str | None = None  # what a work file was made from
    plain_tiff: bool = False  # on this machine, and with no mask

    @property
    def name(self) -> str:
        return str(self.label or self.path or "the given array")

    @classmethod
    def of_file(cls, path: Location, *, thorough: bool = False) -> "Part":
        """Reading the last pixel shows a file that is cut short. With `thorough`, all are read."""
        with gdal_settings(), open_raster(path, "Copy it again, or give a raster that GDAL reads.") as raster:
            last = ((raster.height - 1, raster.height), (raster.width - 1, raster.width))
            if raster.count and (thorough or raster.driver == "GTiff"):
                for window in (window for _, window in raster.block_windows(1)) if thorough else [last]:
                    raster.read(raster.indexes if len(set(raster.dtypes)) == 1 else 1, window=window)
            # Four bands of bytes are often saved as RGBA by default, though the fourth is near infrared.
            meanings, descriptions, nodata = raster.colorinterp, raster.descriptions, raster.nodatavals
            alpha = [k for k, each in enumerate(meanings, 1) if each == ColorInterp.alpha and _is_mask(raster, k)]
            indexes = tuple(k for k in raster.indexes if k not in alpha)
            if not indexes or "complex" in "".join(raster.dtypes):
                raise LandechoError(f"{path} has no bands of real numbers. Convert it with gdal_translate.")
            flags = raster.mask_flag_enums[0]
            masked = bool(alpha) if MaskFlags.alpha in flags else MaskFlags.per_dataset in flags
            tags = {name.removeprefix(CLASS_TAG): text for name, text in raster.tags(1).items() if CLASS_TAG in name}
            palette = raster.colormap(1) if meanings[0] == ColorInterp.palette else {}
            return cls(
                path,
                grid_of(raster),
                tuple(descriptions[k - 1] for k in indexes),
                np.result_type(*raster.dtypes),
                tuple(nodata[k - 1] for k in indexes),
                indexes,
                masked,
                raster.block_shapes[0],
                dict(sorted((int(code), text) for code, text in tags.items() if code.isdecimal())),
                {code: colour[:3] for code, colour in palette.items()},
                plain_tiff=raster.driver == "GTiff" and isinstance(path, Path) and not masked,
            )

    @classmethod
    def of_memory(cls, source: Any) -> "Part":
        if isinstance(source, Image):
            names, dtype, nodata, classes, colours, _ = vars(source.layout).values()
            described = (source.grid, names, np.dtype(dtype), (nodata,) * len(names))
            return cls(None, *described, classes=classes, colours=colours, array=source.values)
        if isinstance(source, Raster):
            array = np.stack([source[name] for name in source.names])
            return cls(None, source.grid, source.names, array.dtype, (None,) * len(array), array=array)
        if source.ndim not in (2, 3) or source.dtype.kind not in "buif" or source.size == 0:
            raise LandechoError("An array must hold numbers, as rows and columns or as bands, rows and columns.")
        if source.ndim == 3 and _has_bands_last(*source.shape):
            raise LandechoError(
                f"An array of shape {source.shape} looks like rows, columns and bands, but bands must come first. "
                f"Give np.moveaxis(array, -1, 0), or list(array) if it does have {len(source):,} bands."
            )
        array = np.ma.filled(source.astype(float), np.nan) if np.ma.isMaskedArray(source) else np.asarray(source)
        # Kernels take neither half floats nor the other byte order.
        dtype = np.result_type(array.dtype, np.float32 if array.dtype.kind == "f" else bool)
        array = array.reshape(-1, *array.shape[-2:]).astype("u1" if dtype.kind == "b" else dtype, copy=False)
        grid, blanks = RasterGrid(rasterio.Affine.identity(), array.shape[1:], None), (None,) * len(array)
        return cls(None, grid, blanks, array.dtype, blanks, array=array)

    def read(self, window: Window, bands: Sequence[int]) -> Pixels:
        """`window` lies inside the part, and `bands` count from 0."""
        valid = np.ones(window.shape, bool)
        if self.path is None:
            assert self.array is not None
            values = self.array[:, *window.within()][list(bands)]
        else:
            # Tiles are read faster past GDAL's cache. Strips would be too, but a cut would then go unnoticed.
            direct = self.plain_tiff and self.block[1] != self.grid.shape[1]
            options = {"georef_sources": "NONE"} if self.plain_tiff else {}  # parsing a CRS can take 10 ms
            with (
                gdal_settings(GTIFF_DIRECT_IO=direct),
                open_raster(self.path, "It may be cut short. Copy it again.", **options) as raster,
            ):
                values = raster.read([self.indexes[k] for k in bands], window=window.within(), out_dtype=self.dtype)
                if self.masked:
                    valid = raster.read_masks(self.indexes[0], window=window.within()) > 0
        for band, nodata in zip(values, (self.nodata[k] for k in bands), strict=True):
            if self.dtype.kind == "f":
                valid &= np.abs(band) < _LARGEST_VALUE
            if nodata is not None and abs(nodata) < _LARGEST_VALUE:
                valid &= band != (int(nodata) if nodata == int(nodata) else nodata)
        return Pixels(values, valid)


def _has_bands_last(first: int, second: int, third: int) -> bool:
    return third < min(first, second) or 16 < first == second != third


def _is_mask(raster: rasterio.DatasetReader, index: int) -> bool:
    """Whether a band is nearly all clear or opaque."""
    sample = raster.read(index, out_shape=(min(raster.height, 64), min(raster.width, 64)))
    return bool(np.isin(sample, (0, 255, 65535)).mean() > 0.9)
