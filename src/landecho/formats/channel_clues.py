"""Guessing how a delivery marks its laser channels."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np

from landecho.errors import LandechoError
from landecho.formats.census import Census
from landecho.formats.channels import ChannelMapping, path_spellings
from landecho.formats.las import CloudFile
from landecho.formats.las_attributes import CHANNEL_FIELDS

_WAVELENGTHS = {"1550": "swir", "1064": "nir", "532": "green"}
_MARKS = (
    re.compile(r"(?<![a-z])(?:channel|chan|ch|c)[_ -]?(0?\d)(?!\d)"),
    re.compile(r"(?<!\d)(1550|1064|532)(?!\d)"),
    re.compile(r"(?<![a-z])(swir|nir|green)(?![a-z])"),
)
_MOST_BEAMS = 4  # numbered from 0 or 1


def suggested_channels(censuses: Mapping[CloudFile, Census]) -> str | None:
    """A value for --channels, where paths or a field split the points into groups that were scanned together."""
    files = list(censuses)
    for mark in _MARKS if files else ():
        if mapping := _by_path(files, mark):
            return str(mapping)
    for field in CHANNEL_FIELDS:
        moments: dict[int, set[int]] = defaultdict(set)
        for census in censuses.values():
            for value, moment in census.moments[field]:
                moments[value].add(moment)
        counts = sum((census.values[field] for census in censuses.values()), Counter[int]())
        if len(moments) > 1 and _like_beams(counts) and _at_once(list(moments.values())):
            return str(ChannelMapping(field, ()).by_value(sorted(moments)))
    return None


def _by_path(files: Sequence[CloudFile], mark: re.Pattern[str]) -> ChannelMapping | None:
    found = [next(filter(None, map(mark.search, spellings)), None) for spellings in path_spellings(files)]
    matches = [match for match in found if match]
    names = [_name(match[1]) for match in matches]
    if len(matches) < len(files) or len(set(names)) < 2 or not _on_the_same_ground(files, names):
        return None
    usual = list(_WAVELENGTHS.values())
    # The characters beside the mark go in the pattern only if it would match other files without them.
    for extra in (0, 1):
        marks = (match.string[max(match.start() - extra, 0) : match.end() + extra] for match in matches)
        pairs = {(name, f"*{text}*") for name, text in zip(names, marks, strict=True)}
        mapping = ChannelMapping(None, tuple(sorted(pairs, key=lambda pair: ([*usual, pair[0]].index(pair[0]), pair))))
        with suppress(LandechoError):
            if mapping.names_of(files) == names:
                return mapping
    return None


def _name(mark: str) -> str:
    return _WAVELENGTHS.get(mark) or (f"c{int(mark)}" if mark.isdecimal() else mark)


def _on_the_same_ground(files: Sequence[CloudFile], names: Sequence[str]) -> bool:
    """Tiles may be named C1 and C2 too, but lie side by side."""
    groups = [[file for file, name in zip(files, names, strict=True) if name == each] for each in set(names)]
    lows = np.array([np.min([file.low[:2] for file in group], axis=0) for group in groups])
    highs = np.array([np.max([file.high[:2] for file in group], axis=0) for group in groups])
    shared = np.maximum(highs.min(axis=0) - lows.max(axis=0), 0).prod()
    return bool(shared > (highs - lows).prod(axis=1).min() / 2)


def _like_beams(counts: Counter[int]) -> bool:
    """Beams fire equally often, though one may be weak. Some scanners put a receiver setting in the same fields."""
    few = sum(3 * count < max(counts.values()) for count in counts.values())
    return len(counts) <= _MOST_BEAMS and max(counts) <= _MOST_BEAMS and few <= 1


def _at_once(moments: Sequence[set[int]]) -> bool:
    """Channels are recorded within seconds of each other. Flight lines, which the same fields often hold, are not."""
    longest = max(moments, key=len)
    near = {moment + step for moment in longest for step in (-1, 0, 1)}
    return all(len(each & near) > 0.8 * len(each) for each in moments)
