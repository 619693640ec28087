"""Sorting, quantiles and moments for metric kernels. Sums run over sorted values, so point order cannot matter."""

import numpy as np

from landecho.kernel import kernel, kernel_in_place


@kernel
def workspace(offsets: np.ndarray) -> np.ndarray:
    """Room for `ascending` to sort the largest zone in."""
    largest = 1024
    for zone in range(len(offsets) - 1):
        largest = max(largest, offsets[zone + 1] - offsets[zone])
    return np.empty((3, largest + 1), np.int32)


@kernel
def ascending(work: np.ndarray, count: int) -> np.ndarray:
    """Sort `work[0, :count]`, by insertion when short and else by radix, and return the view that holds the result."""
    values, spare, starts = work[0, :count], work[1, :count], work[2]
    if count < 48:
        for i in range(1, count):
            value, j = values[i], i
            while j > 0 and values[j - 1] > value:
                values[j] = values[j - 1]
                j -= 1
            values[j] = value
        return values
    low = high = values[0]
    for i in range(count):
        low, high = min(low, values[i]), max(high, values[i])
    shift = 0
    while (high - low) >> shift:
        for digit in range(257):
            starts[digit] = 0
        for i in range(count):
            starts[(((values[i] - low) >> shift) & 255) + 1] += 1
        for digit in range(256):
            starts[digit + 1] += starts[digit]
        for i in range(count):
            digit = ((values[i] - low) >> shift) & 255
            spare[np.uint32(starts[digit])] = values[i]
            starts[digit] += 1
        values, spare, shift = spare, values, shift + 8
    return values


@kernel_in_place
def percentile(values: np.ndarray, percent: int) -> float:
    """Linear interpolation between sorted values."""
    below, rest = divmod((len(values) - 1) * percent, 100)
    return float(values[below]) + (values[min(below + 1, len(values) - 1)] - values[below]) * rest / 100


@kernel_in_place
def moments(values: np.ndarray) -> tuple[float, float, float, float]:
    """Mean, standard deviation (n - 1), skewness and kurtosis (not excess)."""
    count, total = len(values), 0
    for i in range(count):
        total += values[i]
    mean, squares, cubes, fourths = total / count, 0.0, 0.0, 0.0
    for i in range(count):
        deviation = values[i] - mean
        square = deviation * deviation
        squares, cubes, fourths = squares + square, cubes + square * deviation, fourths + square * square
    variance = squares / count
    skewness = cubes / (squares * np.sqrt(variance))
    return mean, np.sqrt(squares / (count - 1)), skewness, fourths / (squares * variance)


@kernel_in_place
def count_up_to(values: np.ndarray, limit: float) -> int:
    """How many of the sorted values are at most `limit`."""
    low, high = 0, len(values)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if values[middle] <= limit else (low, middle)
    return low
