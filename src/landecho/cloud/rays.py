"""Rebuilding a flight's track: the first and last return of a pulse lie on a ray that points back at the sensor."""

import numpy as np

from landecho.cloud.grouped import means, medians, numbered, ranks_in_runs
from landecho.cloud.lines import Lines
from landecho.cloud.lots import drawn
from landecho.cloud.points import CHANNEL, Points, take
from landecho.cloud.track import Track
from landecho.geo.lattice import TICKS

_SLOT = 2.0  # seconds in which the flight is taken to be straight and level
_SHORTEST, _LONGEST = 2.0, 40.0  # metres between returns: the least that gives a direction, and the most that counts
_MOST_RETURNS = 60_000  # looked at in one block
_LEAST_RAYS = 12
_PRECISION = 0.005  # the greatest standard error of a position's height, as a share of it
_HEIGHTS = 20, 10_000  # metres above the points
_LEAST_REACH = 5.0  # seconds that a track may always be extended by


def longest_rays(points: Points, most: int) -> Points:
    """Up to `most` for each `line` and slot of time, each at its last return, with its slopes `east` and `north`."""
    number, returns = points["return_number"], points["number_of_returns"]
    ends = np.flatnonzero((returns > 1) & ((number == 1) | (number == returns)))
    ends = ends[drawn(_MOST_RETURNS / max(len(ends), 1), points["gps_time"][ends].view(np.int64))]
    pulse, _ = numbered(*(points[name][ends] for name in ("line", "gps_time", CHANNEL)))
    # More than two ends at one instant are of several beams, and cannot be paired.
    paired = np.flatnonzero(np.bincount(pulse)[pulse] == 2)
    ends = ends[paired[np.lexsort([number[ends[paired]], pulse[paired]])]]
    first, last = ends[::2], ends[1::2]
    east, north, up = ((points[axis][first].astype(float) - points[axis][last]) / TICKS for axis in "xyz")
    sound = (number[first] < number[last]) & (returns[first] == returns[last])
    sound = np.flatnonzero(sound & (up >= _SHORTEST) & (np.hypot(east, north) < 2 * up))
    rays = take({name: points[name] for name in (*"xyz", "gps_time", "line")}, last[sound])
    rays |= {"east": east[sound] / up[sound], "north": north[sound] / up[sound], "length": up[sound]}
    slot, _ = numbered(rays["line"], rays["gps_time"] // _SLOT)
    order = np.lexsort([-rays["length"], slot])
    return take(rays, order[ranks_in_runs(slot[order]) < most])


def rebuilt_track(rays: Points, lines: Lines) -> Track:
    """From rays whose x, y and z are metres on the map. A line gets no track where they do not pin it down."""
    slot, _ = numbered(rays["line"], rays["gps_time"] // _SLOT)
    rays = take(rays, np.flatnonzero(np.bincount(slot)[slot] >= _LEAST_RAYS))
    if not len(rays["line"]):
        return Track.of_lines([np.empty((0, 4))] * lines.size)
    slot, examples = numbered(rays["line"], rays["gps_time"] // _SLOT)
    with np.errstate(all="ignore"):
        fixes, sound = _fixes(rays, slot)
    fixes, line = fixes[sound], rays["line"][examples[sound]]
    by_line = np.split(fixes, np.searchsorted(line, np.arange(1, lines.size)))
    return Track.of_lines([_extended(own, *span) for own, span in zip(by_line, lines.seconds, strict=True)])


def _fixes(rays: Points, slot: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each slot: time, x, y, z, the speeds east and north, and the seconds seen. And whether it can be trusted.

    At the sensor's height, the rays lie along a straight path. The point nearest to all rays would be too low, since
    their slopes are noisy. The returns' positions are not, so they serve as the slopes' instrument in the regression.
    """
    full = np.minimum(rays["length"], _LONGEST) ** 2
    weights, slopes, places = full, (rays["east"], rays["north"]), (rays["x"], rays["y"])

    def mean(values: np.ndarray) -> np.ndarray:
        return means(slot, values, weights)

    def speed(values: np.ndarray) -> np.ndarray:
        return mean((values - mean(values)[slot]) * since) / mean(since**2)

    def off_path(values: np.ndarray) -> np.ndarray:
        return values - mean(values)[slot] - speed(values)[slot] * since

    for _ in range(4):
        time, level = mean(rays["gps_time"]), mean(rays["z"])
        since = rays["gps_time"] - time[slot]
        feet = [place + slope * (level[slot] - rays["z"]) for place, slope in zip(places, slopes, strict=True)]
        spread = np.array([off_path(place) for place in places])
        leaning = mean((spread * [off_path(slope) for slope in slopes]).sum(axis=0))
        height = -mean((spread * [off_path(foot) for foot in feet]).sum(axis=0)) / leaning
        tops = [foot + slope * height[slot] for foot, slope in zip(feet, slopes, strict=True)]
        misses = np.array([off_path(top) for top in tops])
        moments = np.bincount(slot, (weights * (spread * misses).sum(axis=0)) ** 2)
        error = np.sqrt(moments) / np.abs(leaning * np.bincount(slot, weights))
        fixes = np.column_stack(
            [time, *map(mean, tops), level + height, *map(speed, tops), np.sqrt(12 * mean(since**2))]
        )
        miss = np.hypot(*misses) * np.sqrt(full)
        weights = full / (1 + (miss / (4 * medians(slot, miss)[slot] + 1e-6)) ** 4)
    sound = (error < _PRECISION * height) & (height > _HEIGHTS[0]) & (height < _HEIGHTS[1])
    return fixes, sound & np.isfinite(fixes).all(axis=1)


def _extended(fixes: np.ndarray, start: float, end: float) -> np.ndarray:
    """One line's positions, carried on to its ends. None, if those are too far from what was seen."""
    if not len(fixes):
        return np.empty((0, 4))
    first, last = fixes[0], fixes[-1]
    span = last[0] - first[0]
    if max(first[0] - start, end - last[0]) > max(_LEAST_REACH, 2 * (span + first[6])):
        return np.empty((0, 4))
    speed = (last[1:3] - first[1:3]) / span if span > _SLOT / 2 else fixes[fixes[:, 6].argmax(), 4:6]
    before, after = _beyond(fixes[:2], start, speed), _beyond(fixes[:-3:-1], end, speed)
    return np.vstack([before[::-1], fixes[:, :4], after])


def _beyond(fixes: np.ndarray, end: float, speed: np.ndarray) -> np.ndarray:
    """From the outermost of two positions until `end`. A climb is carried on for a slot, and then levels off."""
    outer, inner = fixes[0], fixes[-1]
    climb, left = (outer[3] - inner[3]) / max(abs(outer[0] - inner[0]), _SLOT / 2), end - outer[0]
    steps = [np.sign(left) * _SLOT, left] if abs(left) > _SLOT else [left]
    return outer[:4] + np.array([[step, *(step * speed), climb * min(abs(step), _SLOT)] for step in steps])
