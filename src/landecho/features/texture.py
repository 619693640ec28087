"""The settings of texture bands, which a model keeps so that another image is measured in the same way."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from landecho.engine.run import Run
from landecho.errors import LandechoError
from landecho.features.option_numbers import numbers_in, odd_window, whole_within
from landecho.features.options import Names, names_in, one_of
from landecho.features.raster_sample import sample_raster
from landecho.formats.stack import Stack
from landecho.image.cooccurrence import MEASURES, cooccurrence

_ENVI_MEASURES = ("mean", "variance", "homogeneity", "contrast", "dissimilarity", "entropy", "asm", "correlation")
WIDEST, _MOST_LEVELS = 501, 1024  # the running sums then fit 64 bits
_SAMPLE = 2**20


@dataclass(frozen=True)
class Texture:
    """Of one band. `dataclasses.asdict` gives JSON, and `from_json` reads it."""

    low: float
    high: float
    window: tuple[int, int] = (11, 11)  # rows, columns
    levels: int = 64
    shifts: tuple[tuple[int, int], ...] = ((0, 1), (1, 1), (1, 0), (1, -1))  # rows down, columns right
    names: tuple[str, ...] = MEASURES
    convention: str = "symmetric"

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> "Texture":
        tuples = {name: tuple(fields[name]) for name in ("window", "names")}
        return cls(**{**fields, **tuples, "shifts": tuple(map(tuple, fields["shifts"]))})

    @classmethod
    def fitted(
        cls,
        band: Stack,
        run: Run,
        *,
        window: Any = 11,
        levels: int = 64,
        range: Any = None,
        distance: int = 1,
        angles: Any = None,
        shift: Any = None,
        measures: Names | None = None,
        convention: str = "symmetric",
    ) -> "Texture":
        """Check the options, and take the range from a stack of one band unless it is given."""
        envi = (convention := one_of(convention, ["symmetric", "envi"], "--convention")) == "envi"
        sides, levels = _sides(window), whole_within(levels, 2, _MOST_LEVELS, "--levels")
        shifts = _shifts(distance, angles, shift, envi)
        if not envi and (np.abs(shifts) >= sides).any():
            raise LandechoError("No pair at this distance fits the window. Use a wider --window or a shorter distance.")
        names = names_in([one_of(name, MEASURES, "--measures") for name in names_in(measures)])
        low_high = _own_range(band, run, envi) if range is None else numbers_in(range, "--range")
        if len(low_high) != 2 or low_high[0] >= low_high[1]:
            raise LandechoError(f"--range needs a low value and then a higher one, such as 0,255, not {range!r}.")
        names = names or (_ENVI_MEASURES if envi else MEASURES)
        return cls(low_high[0], low_high[1], sides, levels, shifts, names, convention)

    @property
    def halo(self) -> int:
        return max(self.window) // 2 + (int(np.abs(self.shifts).max()) if self.convention == "envi" else 0)

    def measure(self, band: np.ndarray, valid: np.ndarray, names: Sequence[str] | None = None) -> np.ndarray:
        """From rows and columns with `halo` all round, to 32-bit bands without it: those of `names`, or all."""
        scaled = self.levels * (np.where(valid, band, 0).astype(float) - self.low) / (self.high - self.low)
        grey = np.where(valid, scaled.clip(0, self.levels - 1).astype(np.int16), -1)
        symmetric = self.convention != "envi"
        return cooccurrence(
            grey, self.halo, self.levels, self.window, self.shifts, names or self.names, symmetric=symmetric
        )


def _sides(window: Any) -> tuple[int, int]:
    sides = numbers_in(window.lower().replace("x", ",") if isinstance(window, str) else window, "--window")
    if len(sides) > 2:
        raise LandechoError(f"--window is one size, or rows and columns as in 5x7, not {window!r}.")
    return odd_window(sides[0], WIDEST), odd_window(sides[-1], WIDEST)


def _shifts(distance: int, angles: Any, shift: Any, envi: bool) -> tuple[tuple[int, int], ...]:
    if shift is None and not (envi and angles is None):
        turns = np.radians((0, 45, 90, 135) if angles is None else numbers_in(angles, "--angles"))
        steps = whole_within(distance, 1, WIDEST, "--distance") * np.column_stack([np.sin(turns), np.cos(turns)])
        shifts = np.trunc(steps + np.copysign(0.5, steps))
    elif shift is None:
        shifts = np.full((1, 2), whole_within(distance, 1, WIDEST, "--distance"))
    else:
        shifts = np.array([[whole_within(step, -WIDEST, WIDEST, "--shift") for step in numbers_in(shift, "--shift")]])
        if shifts.size != 2 or not shifts.any() or angles is not None or distance != 1:
            raise LandechoError("--shift is rows and columns, such as 1,2, and replaces --angles and --distance.")
    # ENVI's output for a shift up and to the left is that of the opposite shift.
    shifts = np.where((shifts <= 0).all(axis=1, keepdims=True), -shifts, shifts)
    return tuple((int(down), int(right)) for down, right in shifts)


def _own_range(band: Stack, run: Run, envi: bool) -> tuple[float, ...]:
    if not envi:
        low, high = np.percentile(sample_raster(band, run, _SAMPLE).values, [1, 99]).tolist()
        if low < high:
            return low, high
    low, high = np.inf, -np.inf
    for values, valid in run.map(band.read, band.windows()):
        if valid.any():
            low, high = min(low, float(values[0][valid].min())), max(high, float(values[0][valid].max()))
    if not low < high:
        raise LandechoError(
            f"{band.names[0]} of {band.name} does not vary, so it has no texture. Give --range, or another band."
        )
    return low, high
