"""Sums over the regions of a raster of ids, in which 0 is no region. Those of several windows add up."""

import numpy as np

from landecho.kernel import kernel

CELLS, PERIMETER, ROWS, COLUMNS, ROWS_SQUARED, COLUMNS_SQUARED, PRODUCTS = range(7)
_TURNS = 4  # sums for each place, so that neighbours need not wait for each other to add to the same


def numbered(ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The ids that occur, in order, and each pixel's place among them. Only the start of each run is sorted."""
    flat = ids.ravel()
    starts = np.flatnonzero(np.concatenate([[True], flat[1:] != flat[:-1]]))
    found, places = np.unique(flat[starts], return_inverse=True)
    return found, np.repeat(places.astype(np.int32), np.diff(starts, append=len(flat))).reshape(ids.shape)


def shared_borders(ids: np.ndarray) -> np.ndarray:
    """Rows of two ids, the lower first, and the pixel sides between them. The first row and column are a halo."""
    inner, pairs = ids[1:, 1:], []
    for beside in (ids[:-1, 1:], ids[1:, :-1]):
        differs = (inner != beside) & (inner > 0) & (beside > 0)
        one, other = inner[differs], beside[differs]
        pairs.append(np.column_stack([np.minimum(one, other), np.maximum(one, other), np.ones_like(one)]))
    return summed_borders(np.concatenate(pairs))


def summed_borders(borders: np.ndarray) -> np.ndarray:
    """Each pair of ids once, in order, with its lengths added up."""
    keys = borders[:, 0].astype(np.uint64) << np.uint64(32) | borders[:, 1].astype(np.uint64)
    order = np.argsort(keys)
    starts = np.flatnonzero(np.diff(keys[order], prepend=np.uint64(0)))
    return np.column_stack(
        [borders[order[starts], :2], np.add.reduceat(borders[order, 2], starts, dtype=borders.dtype)]
    )


@kernel
def shape_sums(places: np.ndarray, count: int, top: int, left: int) -> np.ndarray:
    """For each place, the sums named above. `places` has a halo of one pixel all round."""
    sums = np.zeros((count, 7))
    for row in range(1, places.shape[0] - 1):
        for column in range(1, places.shape[1] - 1):
            place, y, x = places[row, column], top + row - 1, left + column - 1
            sums[place, CELLS] += 1
            for step in (-1, 1):
                sums[place, PERIMETER] += (places[row + step, column] != place) + (places[row, column + step] != place)
            sums[place, ROWS] += y
            sums[place, COLUMNS] += x
            sums[place, ROWS_SQUARED] += y * y
            sums[place, COLUMNS_SQUARED] += x * x
            sums[place, PRODUCTS] += y * x
    return sums


@kernel
def band_sums(places: np.ndarray, count: int, values: np.ndarray, origin: np.ndarray) -> np.ndarray:
    """For each place, a row with its pixels, then the bands' sums and then their sums of squares, about `origin`."""
    bands, slots = len(values), places.ravel().astype(np.uint32)
    sums = np.zeros((count, 1 + 2 * bands))
    for k in range(len(slots)):
        slots[k] = _TURNS * slots[k] + k % _TURNS
    counts, pairs = np.zeros(_TURNS * count), np.empty(_TURNS * count, np.complex128)
    for k in range(len(slots)):
        counts[slots[k]] += 1
    for band in range(bands):
        own, centre, pairs[:] = values[band].ravel(), origin[band], 0
        for k in range(len(slots)):
            pairs[slots[k]] += complex(own[k] - centre, (own[k] - centre) ** 2)
        for slot in range(len(pairs)):
            sums[slot // _TURNS, 1 + band] += pairs[slot].real
            sums[slot // _TURNS, 1 + bands + band] += pairs[slot].imag
    for slot in range(len(counts)):
        sums[slot // _TURNS, 0] += counts[slot]
    return sums


def means_and_deviations(sums: np.ndarray, origin: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From `band_sums`. Deviations divide by n, so that a single pixel has 0."""
    with np.errstate(invalid="ignore"):
        means, squares = np.hsplit(sums[:, 1:] / sums[:, :1], 2)
    return means + origin, np.sqrt(np.maximum(squares - means**2, 0))
