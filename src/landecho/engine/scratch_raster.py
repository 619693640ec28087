"""A raster of whole numbers that waits on disk between two passes."""

from pathlib import Path

import numpy as np

from landecho.geo.windows import Window, windows_over


class ScratchRaster:
    """Holds a piece for each window of a square lattice. Pieces may reach `halo` beyond, where they are 0 for none."""

    def __init__(self, folder: Path, shape: tuple[int, int], side: int, halo: int = 0) -> None:
        self.folder, self.shape, self.side, self.halo = folder, shape, side, halo
        self._areas: dict[Window, Window] = {}

    def put(self, window: Window, values: np.ndarray, area: Window | None = None) -> None:
        np.save(self._path(window), values.astype(np.min_scalar_type(values.max()), copy=False))
        self._areas[window] = area or window

    def read(self, window: Window) -> np.ndarray:
        """`window` may reach outside the raster."""
        values = np.zeros(window.shape, np.uint32)
        for near in windows_over([window.grown(self.halo)], self.shape, self.side, self.side):
            if (area := self._areas.get(near)) and (shared := area.shared_with(window)):
                values[shared.within(window)] |= np.load(self._path(near), mmap_mode="r")[shared.within(area)]
        return values

    def _path(self, window: Window) -> Path:
        return self.folder / f"{window.top}-{window.left}.npy"
