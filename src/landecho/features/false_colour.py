"""Stretching three channels' intensities to the range of a screen."""

from collections.abc import Iterable, Iterator

import numpy as np

from landecho.features.layers import FALSE_COLOUR
from landecho.geo.rows import Rows

_CUT = 0.02  # the share of cells at each end that become black or full colour
_LEVELS = 2**16


class FalseColour:
    """The same windows, with the false-colour layers from 0 to 255. Each has one stretch for the whole raster."""

    def __init__(self, windows: Iterable[Rows]) -> None:
        self._windows, counts = windows, np.zeros((len(FALSE_COLOUR), _LEVELS), np.int64)
        for rows in windows:
            for histogram, name in zip(counts, FALSE_COLOUR, strict=True):
                values = rows.columns[name]
                histogram += np.bincount(np.rint(values[~np.isnan(values)]).astype(int), minlength=_LEVELS)
        self._ranges = {
            name: np.searchsorted(below, [_CUT * below[-1], (1 - _CUT) * below[-1]]).tolist()
            for name, below in zip(FALSE_COLOUR, counts.cumsum(axis=1), strict=True)
        }

    def __iter__(self) -> Iterator[Rows]:
        for ids, columns in self._windows:
            stretched = {
                name: np.clip(255 * (columns[name] - low) / max(high - low, 1), 0, 255)
                for name, (low, high) in self._ranges.items()
            }
            yield Rows(ids, columns | stretched)
