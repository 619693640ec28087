"""Products of bands. `values` have a row for each band, and `valid` says which of their columns count."""

from collections.abc import Iterator

import numpy as np

_AT_ONCE = 2**16  # values, which stay in the cache


def scatter(values: np.ndarray, valid: np.ndarray, means: np.ndarray) -> np.ndarray:
    """The sums of products of the valid pixels' deviations from `means`."""
    sums = np.zeros((len(values), len(values)))
    for _, centred in _centred(values, valid, means):
        sums += centred @ centred.T
    return sums


def projected(values: np.ndarray, valid: np.ndarray, means: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """A 32-bit row for each row of `axes`, with NaN where a pixel is not valid."""
    result = np.empty((len(axes), len(valid)), np.float32)
    for span, centred in _centred(values, valid, means):
        result[:, span] = axes @ centred
    result[:, ~valid] = np.nan
    return result


def _centred(values: np.ndarray, valid: np.ndarray, means: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    step = max(_AT_ONCE // len(values), 1024)
    for start in range(0, len(valid), step):
        centred = values[:, (span := slice(start, start + step))].astype(float)
        centred -= means[:, None]
        centred[:, ~valid[span]] = 0
        yield span, centred
