"""A stack with texture bands after its own, which are computed as they are read."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from landecho.features.texture import Texture
from landecho.formats.raster_parts import Pixels
from landecho.formats.stack import Stack
from landecho.geo.windows import Window

Textures = tuple[tuple[str, Texture], ...]  # each with its band


def texture_names(textures: Textures) -> dict[str, tuple[int, str]]:
    """Names such as pan_entropy_11, each with its position among `textures` and its measure."""
    return {
        f"{band}_{measure}_{texture.window[0]}": (position, measure)
        for position, (band, texture) in enumerate(textures)
        for measure in texture.names
    }


@dataclass(frozen=True)
class TexturedStack(Stack):
    plain: Stack
    textures: Textures
    measures: Mapping[str, tuple[int, str]]

    @classmethod
    def of(cls, plain: Stack, textures: Textures) -> Stack:
        if not textures:
            return plain
        measures = texture_names(textures)
        names = (*plain.all_names, *measures)
        bands = (*plain.bands, *range(len(plain.all_names), len(names)))
        return cls(
            **vars(replace(plain, all_names=names, bands=bands)), plain=plain, textures=textures, measures=measures
        )

    @property
    def dtype(self) -> np.dtype:
        return np.result_type(self.plain.dtype, np.float32)

    @property
    def strip_width(self) -> int:
        """Low windows would be mostly halo."""
        return 0

    def read(self, window: Window) -> Pixels:
        values, valid = np.empty((len(self.names), *window.shape), self.dtype), np.ones(window.shape, bool)
        if own := [k for k, name in enumerate(self.names) if name not in self.measures]:
            values[own], valid = self.plain.only([self.names[k] for k in own]).read(window)
        for position, (band, texture) in enumerate(self.textures):
            wanted = {k: self.measures[name][1] for k, name in enumerate(self.names) if self._is_of(name, position)}
            if wanted:
                (grey,), has_data = self.plain.only([band]).read(around := window.grown(texture.halo))
                values[list(wanted)] = texture.measure(grey, has_data, list(wanted.values()))
                valid &= has_data[window.within(around)]
        return Pixels(values, valid)

    def _is_of(self, name: str, position: int) -> bool:
        return name in self.measures and self.measures[name][0] == position
