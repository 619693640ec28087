"""Which laser channel each point belongs to: by the path of its file, or by one of its fields."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from landecho.cloud.points import NO_CHANNEL
from landecho.errors import LandechoError, choices, listing
from landecho.formats.las import LAZ_CHUNK, CloudFile
from landecho.formats.las_attributes import CHANNEL_FIELDS, ChannelCode, channel_values
from landecho.formats.paths import split_common
from landecho.formats.survey import Survey

ChannelsOption = str | Mapping[str, str] | None
POOLED = "all"  # in a layer's name, all channels together
_MOST_CHANNELS = 32
_FORMS = "Write it like 'swir=*C1*,nir=*C2*' for paths, or user_data:swir=1,nir=2 for a field."


@dataclass(frozen=True)
class ChannelMapping:
    """Pairs of a name and a pattern or, with a `field`, a value. A field alone has no pairs until it is read."""

    field: str | None
    pairs: tuple[tuple[str, str], ...]

    @classmethod
    def parse(cls, option: str | Mapping[str, str]) -> "ChannelMapping":
        text = option if isinstance(option, str) else ",".join(f"{name}={key}" for name, key in option.items())
        head, _, tail = text.partition(":")
        field = None if "=" in head else head.strip().lower()
        if field is not None and field not in CHANNEL_FIELDS:
            raise LandechoError(f"--channels {text} names no field. {choices(field, CHANNEL_FIELDS)} {_FORMS}")
        items = [item.partition("=") for item in (text if field is None else tail).split(",") if item.strip()]
        mapping = cls(field, tuple(dict.fromkeys((name.strip(), key.strip()) for name, _, key in items)))
        mapping._check()
        return mapping

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for name, _ in self.pairs))

    def __str__(self) -> str:
        return ":".join(filter(None, [self.field, ",".join(map("=".join, self.pairs))]))

    def by_value(self, values: Sequence[int]) -> "ChannelMapping":
        return replace(self, pairs=tuple((f"c{value}", str(value)) for value in values))

    def settled(self, survey: Survey, for_each_file: Callable[[Any], Iterable[np.ndarray]]) -> "ChannelMapping":
        """With a channel for each value that the field has in the survey, unless the values are named."""
        if self.field is None or self.pairs:
            return self
        for file in survey.files:
            self._require_field(file)
        seen = np.logical_or.reduce([np.zeros(256, bool), *for_each_file(partial(_values_seen, self.field))])
        if seen.sum() > _MOST_CHANNELS:
            raise LandechoError(
                f"{self.field} has {seen.sum()} values in {survey.name}, so it does not hold the channel. "
                "`landecho info` suggests a mapping."
            )
        return self.by_value(np.flatnonzero(seen).tolist())

    def applied(self, survey: Survey, names: Sequence[str]) -> Survey:
        """The survey with its channels numbered as in `names`. Points of any other channel get `NO_CHANNEL`."""
        numbers = {name: number for number, name in enumerate(names)}
        if self.field:
            table = np.full(256, NO_CHANNEL, np.uint8)
            for name, value in self.pairs:
                table[int(value)] = numbers.get(name, NO_CHANNEL)
            for file in survey.files:
                self._require_field(file)
            codes = [ChannelCode(self.field, table)] * len(survey.files)
        else:
            found = self.names_of(survey.files)
            if missing := [name for name in names if name not in found]:
                raise LandechoError(
                    f"No file of {survey.name} matches {self.describe(missing[0])}. "
                    "Add its files, or say with --channels how this survey marks its channels."
                )
            codes = [ChannelCode(None, np.array([numbers.get(name, NO_CHANNEL)], np.uint8)) for name in found]
        files = (replace(file, channel_code=code) for file, code in zip(survey.files, codes, strict=True))
        return replace(survey, files=tuple(files))

    def names_of(self, files: Sequence[CloudFile]) -> list[str]:
        """The channel of each file, by its path."""
        names = []
        for file, spellings in zip(files, path_spellings(files), strict=True):
            matches = next(filter(None, map(self._matching, spellings)), [])
            if len(matches) != 1:
                problem = f"both {' and '.join(matches[:2])}" if matches else "no channel"
                raise LandechoError(
                    f"{file.path} matches {problem} in '{self}'. Give --channels patterns of which each file "
                    "matches one; `landecho info` suggests a mapping."
                )
            names.append(matches[0])
        return names

    def describe(self, name: str) -> str:
        """For messages: what marks a channel, and its name."""
        keys = " or ".join(key for each, key in self.pairs if each == name)
        return f"{f'{self.field} {keys}' if self.field else keys} (the channel {name})"

    def _matching(self, path: str) -> list[str]:
        return list(dict.fromkeys(name for name, key in self.pairs if fnmatchcase(path, key.lower())))

    def _require_field(self, file: CloudFile) -> None:
        if self.field == "scanner_channel" and self.field not in file.point_format.dimension_names:
            raise LandechoError(
                f"{file.path} has point format {file.point_format.id}, which has no scanner_channel. "
                "`landecho info` suggests a mapping for --channels."
            )

    def _check(self) -> None:
        for name, key in self.pairs:
            if not key or not re.fullmatch(r"\w+", name, re.ASCII) or name.lower() == POOLED:
                raise LandechoError(
                    f"--channels cannot read '{name}={key}'. A name is letters and digits, and not {POOLED}. {_FORMS}"
                )
            if self.field and not (key.isdecimal() and len(key) < 10 and int(key) <= CHANNEL_FIELDS[self.field]):
                raise LandechoError(
                    f"--channels gives {name} the value {key}, but {self.field} is from 0 to "
                    f"{CHANNEL_FIELDS[self.field]}."
                )
        keys = {int(key) if self.field else key for _, key in self.pairs}
        if len(keys) < len(self.pairs) or len({name.lower() for name in self.names}) < len(self.names):
            raise LandechoError(f"--channels cannot tell {listing(self.names)} apart. Give each its own name and mark.")
        if len(self.names) > _MOST_CHANNELS:
            raise LandechoError(f"--channels names {len(self.names)} channels. The most is {_MOST_CHANNELS}.")


def _values_seen(field: str, file: CloudFile) -> np.ndarray:
    seen = np.zeros(256, bool)
    for records in file.batches(10 * LAZ_CHUNK, parallel=True, fields=[field]):
        seen[channel_values(records, file.point_format, field)] = True
    return seen


def path_spellings(files: Sequence[CloudFile]) -> list[tuple[str, ...]]:
    """What patterns are tried on, in turn: a file's path below its input, below all inputs, and its name alone."""
    below = split_common([file.path.absolute() for file in files])[1]
    forms = (
        (file.relative.with_name(path.name), path, Path(path.name)) for file, path in zip(files, below, strict=True)
    )
    return [tuple(form.as_posix().lower() for form in each) for each in forms]
