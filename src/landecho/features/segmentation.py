"""Segments of a raster of any size.

Windows take four turns, so that no two at work touch. Each merges the pixels still free in it and its halo, and keeps
the segments that reach into it. None of these may grow to the halo's edge, so no border follows a window. The merges
that this holds back, and those between the segments of different windows, are made on one small graph at the end.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from landecho.engine.run import Run
from landecho.engine.scratch_raster import ScratchRaster
from landecho.engine.windows import sweep_windows
from landecho.errors import LandechoError, counted, listing
from landecho.features.option_numbers import number_within, numbers_in
from landecho.features.raster_sample import sample_raster
from landecho.formats.stack import Stack
from landecho.geo.windows import Window
from landecho.image.merging import Rule, merge_regions, pixel_graph, reaches
from landecho.image.regions import shared_borders

MOST_BANDS = 32
_SAMPLE = 100_000
_FEW_WINDOWS = 4  # along a side; they are then halved, so that each turn has work for several cores
# Two samples of one surface whose means lie z standard errors apart cost about z² / 2 of its standard deviation, and
# that is about the step between neighbouring pixels. So the default merges what differs by less than 6 standard errors.
_STEPS_IN_LIMIT = 18
_LEAST_SCALE = 2.0  # without noise, the cost of shape alone would cut flat areas into crumbs


@dataclass(frozen=True)
class Segmentation:
    """All that decides the segments. `dataclasses.asdict` gives JSON, and `from_json` reads it."""

    means: tuple[float, ...]
    spreads: tuple[float, ...]
    weights: tuple[float, ...]
    scale: float
    shape: float = 0.1
    compactness: float = 0.5
    window: int = 512
    halo: int = 64  # under half the window

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> "Segmentation":
        return cls(**{name: tuple(value) if isinstance(value, list) else value for name, value in fields.items()})  # type: ignore[arg-type]

    @classmethod
    def fitted(
        cls,
        stack: Stack,
        run: Run,
        *,
        scale: float | None = None,
        shape: float = 0.1,
        compactness: float = 0.5,
        weights: Any = None,
    ) -> "Segmentation":
        """Check the options, standardise the bands, and choose a scale unless it is given."""
        shape, compactness = number_within(shape, 0, 1, "--shape"), number_within(compactness, 0, 1, "--compactness")
        scale = None if scale is None else number_within(scale, 0.001, 1_000_000, "--scale")
        weights = _checked_weights(weights, stack)
        values, steps, _ = sample_raster(stack, run, _SAMPLE, describe=_steps if scale is None else None)
        spreads = np.where(np.ptp(values, axis=1) > 0, values.std(axis=1), 1.0)
        if scale is None:
            step = np.nanmean(steps, axis=(1, 2)) @ (weights / spreads) if np.isfinite(steps).any() else 0
            scale = max(float(f"{np.sqrt(_STEPS_IN_LIMIT * step):.3g}"), _LEAST_SCALE)
        return cls(tuple(values.mean(axis=1).tolist()), tuple(spreads.tolist()), weights, scale, shape, compactness)

    @property
    def rule(self) -> Rule:
        return Rule(float(self.scale) ** 2, float(self.shape), float(self.compactness))

    def weighted(self, values: np.ndarray) -> np.ndarray:
        """The bands that count, standardised and times their weights."""
        used = np.flatnonzero(self.weights)
        weighted = values[used] - np.array(self.means)[used, None, None]
        weighted *= np.divide(self.weights, self.spreads)[used, None, None]
        return weighted


def _steps(own: np.ndarray, around: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """To the pixel on the right and the one below."""
    return np.abs(np.where(valid[:2], around[:, :2], np.nan) - own[:, None])


def _checked_weights(given: Any, stack: Stack) -> tuple[float, ...]:
    weights = (1.0,) * len(stack.names) if given is None else numbers_in(given, "--weights")
    if len(weights) != len(stack.names):
        raise LandechoError(
            f"--weights gives {counted(len(weights), 'number')} for the bands {listing(stack.names, 12)}."
        )
    if min(weights) < 0 or max(weights) == 0:
        raise LandechoError("--weights must be 0 or more, and at least one above 0.")
    if np.count_nonzero(weights) > MOST_BANDS:
        raise LandechoError(
            f"{stack.name} has {len(weights)} bands, and at most {MOST_BANDS} can be segmented. "
            "Choose some with --band, or segment the first components from `landecho pca --components`."
        )
    return weights


@dataclass(frozen=True)
class Segments:
    """Ids run from 1 to `count`, and 0 is nodata. They can be read for as long as the run lasts."""

    count: int
    windows: list[Window]  # those that may hold any
    _drafts: ScratchRaster
    _ids: np.ndarray  # of each draft

    def read(self, window: Window) -> np.ndarray:
        """Any window, also one that reaches outside the raster."""
        return self._ids[self._drafts.read(window)]


class _Claim(NamedTuple):
    """The segments that a window keeps. Their numbers go on from those of earlier turns."""

    area: Window
    drafts: np.ndarray
    segments: int
    unsettled: np.ndarray  # the numbers of those that may yet merge
    regions: np.ndarray  # of the unsettled
    borders: np.ndarray  # among the unsettled, also those of earlier turns


def segment_stack(stack: Stack, settings: Segmentation, run: Run) -> Segments:
    if settings.window < max(stack.grid.shape) <= _FEW_WINDOWS * settings.window:
        settings = replace(settings, window=settings.window // 2, halo=settings.halo // 2)
    side = settings.window
    windows = stack.lattice(side, side)
    drafts = ScratchRaster(run.scratch("segments"), stack.grid.shape, side, settings.halo)
    numbers: dict[Window, range] = {}
    count, graphs = 0, []
    for number, turn in enumerate(((0, 0), (0, 1), (1, 0), (1, 1)), 1):
        chosen, earlier = [each for each in windows if (each.top // side % 2, each.left // side % 2) == turn], count
        task = partial(_claim, stack, settings, drafts, earlier)
        for window, claim in sweep_windows(run, task, chosen, f"Segments, turn {number} of 4"):
            shift = count - earlier
            drafts.put(window, np.where(claim.drafts > 0, claim.drafts + shift, 0), claim.area)
            claim.borders[:, :2] += shift * (claim.borders[:, :2] > earlier)
            graphs.append((claim.unsettled + shift, claim.regions, claim.borders))
            numbers[window] = range(count + 1, count + claim.segments + 1)
            count += claim.segments
    unsettled, regions, borders = map(np.concatenate, zip(*graphs, strict=True))
    graphs.clear()
    borders[:, :2] = np.searchsorted(unsettled, borders[:, :2])
    owners = merge_regions(regions, borders.astype(np.int32), settings.rule).owners
    heads = unsettled[np.unique(owners, return_index=True)[1]][owners]

    ids, total = np.ones(count + 1, np.uint32), 0
    ids[0] = ids[unsettled[heads != unsettled]] = 0
    for window in windows:
        own = ids[numbers[window].start : numbers[window].stop]
        own *= np.cumsum(own, dtype=np.uint32) + total
        total += int(np.count_nonzero(own))
    ids[unsettled] = ids[heads]
    return Segments(total, windows, drafts, ids)


def _claim(stack: Stack, settings: Segmentation, drafts: ScratchRaster, earlier: int, window: Window) -> _Claim:
    area = window.grown(settings.halo).shared_with(Window.whole(stack.grid.shape)) or window
    (values, valid), taken = stack.read(area), drafts.read(area)
    free = valid & (taken == 0)
    graph = pixel_graph(settings.weighted(values), free, area, settings.rule)
    merged = merge_regions(*graph, settings.rule, window, settings.halo)
    kept = reaches(merged.regions, window)
    numbers = np.where(kept, np.cumsum(kept) + earlier, 0)
    own = np.zeros(area.shape, np.int64)
    own[free] = numbers[merged.owners]

    pairs = numbers[merged.borders[:, :2]]
    across = shared_borders(np.pad(own + taken, (1, 0))) if taken.any() else np.empty((0, 3), np.int64)
    across = across[(across[:, 0] <= earlier) & (across[:, 1] > earlier)]
    unsettled = np.setdiff1d(np.append(pairs[merged.waiting | (pairs == 0).any(axis=1)], across[:, 1]), [0])
    among = np.column_stack([pairs, merged.borders[:, 2]])[np.isin(pairs, unsettled).all(axis=1)]
    regions = merged.regions[np.isin(numbers, unsettled)]
    return _Claim(area, own, int(kept.sum()), unsettled, regions, np.concatenate([among, across]))
