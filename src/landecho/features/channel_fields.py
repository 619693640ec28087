"""Every channel's intensity, and the indices, as new fields of each point."""

from dataclasses import dataclass

import numpy as np

from landecho.cloud.fusion import bilinear_intensity, nearest_intensity
from landecho.cloud.indices import channel_pairs, normalised_difference
from landecho.cloud.points import CHANNEL, Points, concatenate, is_left_out, take
from landecho.engine.tasks import Block, Counts
from landecho.errors import LandechoError
from landecho.features.options import one_of
from landecho.features.rewrite import PointFields
from landecho.formats.extra_bytes import ExtraField
from landecho.geo.frames import Frame
from landecho.geo.lattice import BLOCK, TICKS

_LENGTH, _LONGEST = 1.0, 25.0  # metres
_SHORTEST = {"nearest": 0.001, "bilinear": 0.1}


@dataclass(frozen=True)
class ChannelFields(PointFields):
    """`length` is in metres: the farthest neighbour for `nearest`, and the cell size for `bilinear`."""

    channels: tuple[str, ...]
    method: str
    length: float
    attributes = ("intensity", CHANNEL, "classification", "withheld")

    @classmethod
    def from_options(
        cls, channels: tuple[str, ...], fuse: str | None, within: float | None, cell: float | None
    ) -> "ChannelFields | None":
        method = one_of(fuse or ("nearest" if channels else "none"), [*_SHORTEST, "none"], "--fuse")
        if not channels and (method != "none" or within is not None or cell is not None):
            raise LandechoError(
                "--fuse, --within and --cell give points the intensity of each channel. Add --channels."
            )
        for option, length, owner in (("--within", within, "nearest"), ("--cell", cell, "bilinear")):
            if length is not None and method != owner:
                raise LandechoError(f"{option} goes with --fuse {owner}. Change --fuse, or leave {option} out.")
            if length is not None and not _SHORTEST[owner] <= length <= _LONGEST:
                raise LandechoError(f"{option} must be from {_SHORTEST[owner]} to {_LONGEST:g} metres, not {length:g}.")
        return None if method == "none" else cls(channels, method, within or cell or _LENGTH)

    @property
    def extra(self) -> tuple[ExtraField, ...]:
        intensities = [ExtraField(f"intensity_{name}", "f4", f"{self.method} intensity") for name in self.channels]
        return (*intensities, *(ExtraField(name, "f4", "(A - B) / (A + B)") for name in channel_pairs(self.channels)))

    @property
    def margin(self) -> int:
        return round(self.length * TICKS) * (1 if self.method == "nearest" else 2)

    def values(self, block: Block, points: Points) -> tuple[Points, Counts]:
        own = {name: points[name] for name in (*"xyz", *self.attributes)}
        everyone = concatenate([own, *block.beyond(self.margin)])
        usable, found = ~is_left_out(everyone), []
        for channel in range(len(self.channels)):
            sources = take(everyone, np.flatnonzero(usable & (everyone[CHANNEL] == channel)))
            nearest = self.method == "nearest"
            found.append(self._nearest(points, sources, channel) if nearest else self._bilinear(block, points, sources))
        incomplete = int(np.count_nonzero(np.isnan(sum(found))))
        found += [normalised_difference(found[a], found[b]) for a, b in channel_pairs(self.channels).values()]
        return {field.name: values for field, values in zip(self.extra, found, strict=True)}, {"incomplete": incomplete}

    def _nearest(self, points: Points, sources: Points, channel: int) -> np.ndarray:
        intensity, others = points["intensity"].astype(np.float32), np.flatnonzero(points[CHANNEL] != channel)
        if len(others):
            places = take({axis: points[axis] for axis in "xyz"}, others)
            intensity[others] = nearest_intensity(places, sources, self.margin)
        return intensity

    def _bilinear(self, block: Block, points: Points, sources: Points) -> np.ndarray:
        frame, corner = Frame.anchored(self.length, None, 1.0), np.array(block.key, float) * BLOCK
        across, up = ((points[axis] + corner[k]) / frame.steps[k] - 0.5 for k, axis in enumerate("xy"))
        west, south = int(np.floor(across.min())), int(np.floor(up.min()))
        columns, rows = frame.place(sources["x"], sources["y"], sources["z"], corner)
        return bilinear_intensity(across - west, up - south, columns - west, rows - south, sources["intensity"])
