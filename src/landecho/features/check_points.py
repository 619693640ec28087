"""Check points for a class map: a random sample, stratified by its classes."""

from functools import partial

import numpy as np

from landecho.engine.run import Run
from landecho.engine.windows import sweep_windows
from landecho.errors import LandechoError
from landecho.features.pixel_draws import Arrays, Draw, candidates
from landecho.features.pixel_samples import MARKING_BYTES
from landecho.formats.class_maps import ClassMap
from landecho.geo.windows import Window


def allocation(sizes: np.ndarray, pixels: np.ndarray, count: int, least: int) -> np.ndarray:
    """`count` points in proportion to `sizes`, but at least `least` and at most its `pixels` for each stratum."""
    floor = np.minimum(least, pixels)
    if floor.sum() > count:
        raise LandechoError(f"{len(sizes)} classes with {least} points each need -n {floor.sum()}. Or lower --minimum.")
    low, high = 0.0, float((pixels / sizes).max())
    for _ in range(200):  # the rate at which the limited shares add up
        rate = (low + high) / 2
        low, high = (rate, high) if np.clip(rate * sizes, floor, pixels).sum() < count else (low, rate)
    shares = np.clip(high * sizes, floor, pixels)
    whole = np.floor(shares).astype(int)
    whole[np.argsort(whole - shares, kind="stable")[: count - whole.sum()]] += 1
    return whole


def draw_points(the_map: ClassMap, stratum_of: np.ndarray, counts: np.ndarray, seed: int, run: Run) -> Arrays:
    """`stratum_of` is by code. The points come in a random order, so that the first ones are a sample too."""
    draw = Draw(int(counts.max()))
    task = partial(_candidates, the_map, stratum_of, draw.most, seed)
    for _, found in sweep_windows(run, task, the_map.stack.windows(MARKING_BYTES), "Drawing"):
        draw.add(found)
    drawn = draw.drawn(counts)
    order = np.random.default_rng(seed).permutation(len(drawn["lot"]))
    return {name: column[order] for name, column in drawn.items()}


def _candidates(the_map: ClassMap, stratum_of: np.ndarray, most: int, seed: int, window: Window) -> Arrays:
    codes, valid = the_map.read(window)
    codes = codes.ravel()[pixels := np.flatnonzero(valid)]
    found = candidates(window, pixels, stratum_of[codes], most, seed)
    return found | {"code": codes[found["at"]]}
