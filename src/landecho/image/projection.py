"""Products of bands, a row of pixels at a time. BLAS would start threads of its own inside the workers."""

import numpy as np

from landecho.kernel import kernel


@kernel
def _centre_row(
    values: np.ndarray, valid: np.ndarray, row: int, means: np.ndarray, blank: float, into: np.ndarray
) -> None:
    for band in range(len(values)):
        for column in range(values.shape[2]):
            into[band, column] = values[band, row, column] - means[band] if valid[row, column] else blank


@kernel
def scatter(values: np.ndarray, valid: np.ndarray, means: np.ndarray) -> np.ndarray:
    """The sums of products of the valid pixels' deviations from `means`."""
    bands, height, width = values.shape
    sums, centred = np.zeros((bands, bands)), np.zeros((bands, width + 3))
    for row in range(height):
        _centre_row(values, valid, row, means, 0.0, centred)
        for one in range(bands):
            for other in range(one + 1):
                # Four sums run side by side, as each addition must wait for the one before it.
                a = b = c = d = 0.0
                for column in range(0, width, 4):
                    a += centred[one, column] * centred[other, column]
                    b += centred[one, column + 1] * centred[other, column + 1]
                    c += centred[one, column + 2] * centred[other, column + 2]
                    d += centred[one, column + 3] * centred[other, column + 3]
                sums[one, other] = sums[other, one] = sums[one, other] + (a + b + c + d)
    return sums


@kernel
def projected(values: np.ndarray, valid: np.ndarray, means: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """A 32-bit band for each row of `axes`, with NaN where a pixel is not valid."""
    bands, height, width = values.shape
    result, centred, sums = np.empty((len(axes), height, width), np.float32), np.empty((bands, width)), np.empty(width)
    for row in range(height):
        _centre_row(values, valid, row, means, np.nan, centred)
        for axis in range(len(axes)):
            sums[:] = 0
            for band in range(bands):
                weight = axes[axis, band]
                for column in range(width):
                    sums[column] += weight * centred[band, column]
            for column in range(width):
                result[axis, row, column] = sums[column]
    return result
