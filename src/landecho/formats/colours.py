"""Colours for classes, which colour-blind readers can tell apart too."""

import re
from collections.abc import Iterable, Mapping
from itertools import cycle, product

import numpy as np

Colour = tuple[int, int, int]

_EXPECTED = {
    "unclassified": "000000",
    "water|lakes?|rivers?|sea": "1d81c2",
    "forests?|trees?|wood(land)?s?": "117640",
    "buildings?|roofs?|urban|developed|built": "ce2603",
    "grass(land)?|herbaceous|meadow|lawn|pasture": "9fc23f",
    "fields?|crops?|agriculture|cropland": "eede2c",
    "asphalt|roads?": "4b4e53",
    "gravel|concrete": "bed7de",
    "bare|soil|sand|sediment|ground": "bc8b5a",
    "shrub(s|land)?|vegetation": "3cb0a2",
}
# From Paul Tol's and Okabe and Ito's palettes.
_OTHERS = ("e69f00", "56b4e9", "882255", "009e73", "f0e442", "332288", "d55e00", "cc79a7", "0072b2", "117733", "999933")
_APART = (0.2, 0.15, 0.1)  # in Oklab, where black is 1 from white and about 0.02 can just be seen
# What becomes of linear red, green and blue with all cones, and without each kind (Machado and others 2009).
_VISIONS = np.array(
    [
        np.eye(3),
        [[0.152286, 1.052583, -0.204868], [0.114503, 0.786281, 0.099216], [-0.003882, -0.048116, 1.051998]],
        [[0.367322, 0.860646, -0.227968], [0.280085, 0.672501, 0.047413], [-0.011820, 0.042940, 0.968881]],
        [[1.255528, -0.076749, -0.178779], [-0.078411, 0.930809, 0.147602], [0.004733, 0.691367, 0.303900]],
    ]
)
_CONES = np.array([[0.412221, 0.536333, 0.051446], [0.211903, 0.6807, 0.107397], [0.088302, 0.281719, 0.629979]])
_OKLAB = np.array([[0.210454, 0.793618, -0.004072], [1.977998, -2.428592, 0.450594], [0.025904, 0.782772, -0.808676]])


def class_colours(classes: Mapping[int, str]) -> dict[int, Colour]:
    """A colour for each code: water is blue and forest green, where the names tell."""
    kinds = {
        _rgb(colour): [code for code, name in classes.items() if re.search(rf"(\b|_)({words})(\b|_)", name.lower())]
        for words, colour in _EXPECTED.items()
    }
    chosen = {codes[0]: colour for colour, codes in kinds.items() if codes}
    supply = _Supply(chosen.values())
    for colour, codes in kinds.items():
        chosen |= {code: supply.take(colour) for code in codes if code not in chosen}
    return {code: chosen.get(code) or supply.take() for code in classes}


class _Supply:
    """Colours that lie far from those taken, in every kind of vision. Glaring and very dark ones are not on offer."""

    def __init__(self, taken: Iterable[Colour]) -> None:
        levels = range(15, 256, 20)
        lightness, *hue = _as_seen(grid := list(product(levels, levels, levels)))[0].T
        calm = np.flatnonzero((lightness > 0.33) & (np.hypot(*hue) < 0.16))
        self._choices = [_rgb(text) for text in _OTHERS] + [grid[position] for position in calm]
        self._seen = _as_seen(self._choices)
        self._room = np.min([self._distances(each).min(axis=0) for each in (*taken, (255, 255, 255))], axis=0)
        self._again = cycle(self._choices)

    def take(self, like: Colour | None = None) -> Colour:
        """The nearest to `like` that has room, or else the first usual one that has, or else that with the most."""
        if (most := self._room.max()) == 0:
            return next(self._again)
        if like:
            position = np.where(self._room >= min(_APART[-1], 0.7 * most), self._distances(like)[0], np.inf).argmin()
        else:
            usual = (each for least in _APART for each in np.flatnonzero(self._room[: len(_OTHERS)] >= least))
            position = next(usual, self._room.argmax())
        self._room = np.minimum(self._room, self._distances(self._choices[position]).min(axis=0))
        return self._choices[position]

    def _distances(self, colour: Colour) -> np.ndarray:
        return np.linalg.norm(self._seen - _as_seen([colour]), axis=2).round(9)


def _as_seen(colours: list[Colour]) -> np.ndarray:
    """Oklab (Ottosson 2020), by vision and colour."""
    linear = (np.array(colours) / 255) ** 2.2
    return np.cbrt((linear @ _VISIONS.mT).clip(0, 1) @ _CONES.T) @ _OKLAB.T


def _rgb(text: str) -> Colour:
    red, green, blue = bytes.fromhex(text)
    return red, green, blue


def shades(stops: np.ndarray, count: int) -> list[Colour]:
    """Even steps along a ramp through the colours in the rows of `stops`."""
    given, wanted = np.linspace(0, 1, len(stops)), np.linspace(0, 1, count)
    return list(zip(*(np.interp(wanted, given, part).round().astype(int).tolist() for part in stops.T), strict=True))
