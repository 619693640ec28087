"""Matching a trajectory to a survey's flight lines."""

import numpy as np

from landecho.cloud.track import Track
from landecho.errors import LandechoError, listing
from landecho.features.evidence import Evidence
from landecho.formats.survey import Note

_WEEK, _ADJUSTMENT = 604_800, 1e9  # seconds; LAS keeps standard GPS time less the adjustment
_NEAR = 10  # seconds from a line to the nearest row that can speak for it
_FARTHEST, _FLATTEST = 15_000, np.cos(np.radians(80))  # metres, and a ray's height over its length


def given_track(rows: np.ndarray, name: str, evidence: Evidence, note: Note) -> Track:
    """`rows` of time, x, y and z may come in any order. A line that they do not cover gets no track."""
    rows = rows[np.unique(rows[:, 0], return_index=True)[1]]
    spans = evidence.lines.seconds
    track = Track.of_lines([_during(rows, *span) for span in spans])
    if not track.known.any():
        track = Track.of_lines([_in_other_time(rows, *span) for span in spans])
        if not track.known.any():
            raise LandechoError(
                f"{name} runs from {rows[0, 0]:.0f} to {rows[-1, 0]:.0f} s, which covers no flight line: the points' "
                f"GPS times are from {spans.min():.0f} to {spans.max():.0f} s. Give this flight's trajectory, in GPS "
                "seconds, or leave out --trajectory."
            )
        note(f"{name} and the clouds count GPS time from different origins, so they were matched by time of week.")
    if missed := [line for line, known in zip(evidence.lines.names, track.known, strict=True) if not known]:
        note(f"{name} does not cover these lines, whose track is rebuilt where it can be: {listing(missed)}.")
    _check_place(track, name, evidence)
    return track


def _during(rows: np.ndarray, start: float, end: float) -> np.ndarray:
    """A line's ends are known to a second, so it is covered if the rows reach that near to them."""
    own = rows[slice(*np.searchsorted(rows[:, 0], [start - _NEAR, end + _NEAR]))]
    if len(own) < 2 or own[0, 0] > start + 1 or own[-1, 0] < end - 1:
        return rows[:0]
    first, last = np.searchsorted(own[:, 0], [start, end])
    return own[max(min(first - 1, len(own) - 2), 0) : max(last + 1, 2)]


def _in_other_time(rows: np.ndarray, start: float, end: float) -> np.ndarray:
    """For seconds of the week on one side and standard time, adjusted or not, on the other."""
    if 0 <= start < _WEEK:
        shifts = [origin - (rows[0, 0] + origin) // _WEEK * _WEEK for origin in (_ADJUSTMENT, 0)]
    else:
        shifts = [(start + _ADJUSTMENT) // _WEEK * _WEEK - _ADJUSTMENT, -_ADJUSTMENT]
    found = (_during(rows, start - shift, end - shift) + np.array([shift, 0, 0, 0]) for shift in shifts)
    return max(found, key=len)


def _check_place(track: Track, name: str, evidence: Evidence) -> None:
    sample = evidence.sample
    ranges = track.ranges(*(sample[name] for name in ("line", "gps_time", *"xyz")))
    if (known := ~np.isnan(ranges)).any():
        distance, height = np.median(ranges[known]), np.median(track.rows[:, 3]) - np.median(sample["z"][known])
        if distance > _FARTHEST or (distance > 100 and height < _FLATTEST * distance):
            raise LandechoError(
                f"{name} puts the sensor {distance:,.0f} m from the points and {height:,.0f} m above them, which "
                "cannot be right. Give x, y and z in the clouds' CRS and units, and clouds whose Z is elevation."
            )
