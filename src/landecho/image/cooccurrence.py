"""Measures of the grey-level co-occurrence matrix in a moving window (Haralick, Shanmugam and Dinstein 1973).

The matrix is never summed over. Each measure follows from running sums over the window's pairs, and all of these are
whole numbers, so that a pixel's result does not depend on where the sums began.
"""

from collections.abc import Sequence

import numpy as np

from landecho.kernel import kernel

MEASURES = (
    "homogeneity",
    "contrast",
    "dissimilarity",
    "mean",
    "variance",
    "entropy",
    "asm",
    "correlation",
    "inverse_difference",
)
_ENTROPY, _ASM = MEASURES.index("entropy"), MEASURES.index("asm")
_ONE = 2.0**36  # fractions are counted in these parts


def cooccurrence(
    grey: np.ndarray,
    halo: int,
    levels: int,
    window: tuple[int, int],
    shifts: Sequence[tuple[int, int]],
    measures: Sequence[str],
    *,
    symmetric: bool,
) -> np.ndarray:
    """The measures inside the halo, averaged over the shifts that have pairs. Nodata is -1 in `grey`, and gives NaN.

    A symmetric matrix takes the pairs wholly inside the window. The other kind pairs each pixel of the window.
    """
    height, width = grey.shape[0] - 2 * halo, grey.shape[1] - 2 * halo
    wanted = np.array([MEASURES.index(name) for name in measures])
    totals, counts = np.zeros((len(wanted), height, width), np.float32), np.zeros((height, width), np.float32)
    for down, right in shifts:
        top, left, rows, columns = halo - window[0] // 2, halo - window[1] // 2, *window
        if symmetric:
            top, left, rows, columns = top - min(down, 0), left - min(right, 0), rows - abs(down), columns - abs(right)
        first, second = (
            np.ascontiguousarray(grey[y : y + height + rows - 1, x : x + width + columns - 1])
            for y, x in ((top, left), (top + down, left + right))
        )
        cells = _cells(first, second, levels, symmetric) if {_ENTROPY, _ASM} & set(wanted) else np.empty((0, 0), "u4")
        matrix, steps = _empty_matrix(levels, rows * columns, symmetric)
        _add_measures(first, second, cells, matrix, steps, _closeness(levels), symmetric, wanted, totals, counts)
    counts[(counts == 0) | (grey[halo : halo + height, halo : halo + width] < 0)] = np.nan
    totals /= counts
    return totals


def _cells(first: np.ndarray, second: np.ndarray, levels: int, symmetric: bool) -> np.ndarray:
    """Each pair's place in the flat matrix. One more place, at the end, takes the pairs with nodata."""
    low, high = np.minimum(first, second), np.maximum(first, second)
    row, column = (low, high) if symmetric else (first, second)
    return np.where(low < 0, levels * levels, row.astype(np.int32) * levels + column).astype(np.uint32)


def _closeness(levels: int) -> np.ndarray:
    gaps = np.arange(levels)
    return np.rint(_ONE / np.column_stack([1 + gaps**2, 1 + gaps])).astype(np.int64)


def _empty_matrix(levels: int, pairs: int, symmetric: bool) -> tuple[np.ndarray, np.ndarray]:
    """Cells that point into a table of what one more pair adds to the sums of n ln n and of n².

    The table has a part for cells off the diagonal, one for those on it, and one for nodata. In a symmetric matrix a
    pair counts once in each of two cells, or twice in one cell of the diagonal.
    """
    counts, times = np.arange(pairs + 1), 1 + symmetric

    def gains(n: np.ndarray) -> np.ndarray:
        return np.diff(np.column_stack([np.rint(n * np.log(np.maximum(n, 1)) * _ONE).astype(np.int64), n * n]), axis=0)

    matrix = np.append(np.eye(levels, dtype=np.uint32) * pairs, np.uint32(2 * pairs))
    return matrix, np.concatenate([times * gains(counts), gains(times * counts), 0 * gains(counts)])


@kernel
def _add_row(first: np.ndarray, second: np.ndarray, closeness: np.ndarray, sign: int, sums: np.ndarray) -> None:
    for column in range(len(first)):
        i, j = np.int64(first[column]), np.int64(second[column])
        if i >= 0 and j >= 0:
            gap = abs(i - j)
            terms = (np.int64(1), i, j, i * i, j * j, i * j, gap, closeness[gap, 0], closeness[gap, 1])
            for term in range(9):
                sums[column, term] += sign * terms[term]


@kernel
def _slide_matrix(cells: np.ndarray, columns: int, matrix: np.ndarray, steps: np.ndarray, sums: np.ndarray) -> None:
    """The sums of n ln n and of n² at each place along a strip. The matrix ends as empty as it began."""
    logs = squares = 0
    for column in range(cells.shape[1] + columns):
        if column >= columns:
            sums[column - columns, 0], sums[column - columns, 1] = logs, squares
            for row in range(len(cells)):
                cell = cells[row, np.uint32(column - columns)]
                count = np.uint32(matrix[cell] - 1)
                matrix[cell], logs, squares = count, logs - steps[count, 0], squares - steps[count, 1]
        if column < cells.shape[1]:
            for row in range(len(cells)):
                cell = cells[row, column]
                count = matrix[cell]
                matrix[cell], logs, squares = count + 1, logs + steps[count, 0], squares + steps[count, 1]


@kernel
def _measures(sums: np.ndarray, logs: int, squares: int, symmetric: bool) -> tuple[float, ...]:
    """In the order of `MEASURES`."""
    pairs, i, j, ii, jj, ij = sums[0], sums[1], sums[2], sums[3], sums[4], sums[5]
    n, share, contrast = pairs, 1 / pairs, ii + jj - 2 * ij
    if symmetric:
        n, i, j, ii, jj, ij = 2 * n, i + j, i + j, ii + jj, ii + jj, 2 * ij
    each, spread_i, spread_j = 1 / n, np.float64(n * ii - i * i), np.float64(n * jj - j * j)
    return (
        sums[7] * share / _ONE,
        contrast * share,
        sums[6] * share,
        i * each,
        spread_i * each * each,
        max(np.log(n) - logs * each / _ONE, 0.0) if 0 < squares < n * n else 0.0,
        squares * each * each,
        (n * ij - i * j) / np.sqrt(spread_i * spread_j) if spread_i * spread_j > 0 else 1.0,
        sums[8] * share / _ONE,
    )


@kernel
def _add_measures(
    first: np.ndarray,
    second: np.ndarray,
    cells: np.ndarray,
    matrix: np.ndarray,
    steps: np.ndarray,
    closeness: np.ndarray,
    symmetric: bool,
    wanted: np.ndarray,
    totals: np.ndarray,
    counts: np.ndarray,
) -> None:
    height, width = counts.shape
    rows, columns = first.shape[0] - height + 1, first.shape[1] - width + 1
    by_column, sums = np.zeros((first.shape[1], 9), np.int64), np.zeros(9, np.int64)
    of_matrix, values = np.zeros((first.shape[1], 2), np.int64), np.empty(9)
    for row in range(rows - 1):
        _add_row(first[row], second[row], closeness, 1, by_column)
    for row in range(height):
        _add_row(first[row + rows - 1], second[row + rows - 1], closeness, 1, by_column)
        if cells.size:
            _slide_matrix(cells[row : row + rows], columns, matrix, steps, of_matrix)
        sums[:] = 0
        for column in range(1 - columns, width):
            for term in range(9):
                sums[term] += by_column[column + columns - 1, term] - (by_column[column - 1, term] if column > 0 else 0)
            if column >= 0 and sums[0]:
                measures = _measures(sums, of_matrix[column, 0], of_matrix[column, 1], symmetric)
                for measure in range(9):
                    values[measure] = measures[measure]
                for band in range(len(wanted)):
                    totals[band, row, column] += values[wanted[band]]
                counts[row, column] += 1
        _add_row(first[row], second[row], closeness, -1, by_column)
