"""Reading options that hold numbers."""

from typing import Any

import numpy as np

from landecho.errors import LandechoError


def numbers_in(value: Any, option: str) -> tuple[float, ...]:
    """From comma-separated text, a number or a sequence."""
    try:
        numbers = np.array(value.split(",") if isinstance(value, str) else value, float).ravel()
    except TypeError, ValueError:
        numbers = np.empty(0)
    if not len(numbers) or not np.isfinite(numbers).all():
        raise LandechoError(f"{option} needs numbers with commas between them, not {value!r}.")
    return tuple(numbers.tolist())


def number_within(value: Any, low: float, high: float, option: str) -> float:
    if not isinstance(value, int | float | np.number) or not low <= float(value) <= high:
        span = f"from {low:,} to {high:,}" if np.isfinite(high) else f"of {low:,} or more"
        raise LandechoError(f"{option} must be a number {span}, not {value}.")
    return float(value)


def whole_within(value: Any, low: int, high: int, option: str) -> int:
    if number_within(value, low, high, option) % 1:
        raise LandechoError(f"{option} must be a whole number, not {value}.")
    return int(value)


def odd_window(value: Any, widest: int, option: str = "--window") -> int:
    side = whole_within(int(value) if isinstance(value, str) and value.isdecimal() else value, 3, widest, option)
    if side % 2 == 0:
        raise LandechoError(f"{option} must be odd, so that it has a centre. Try {side + 1}.")
    return side
