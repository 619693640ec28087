"""Colours for classes."""

import colorsys
import re
from collections.abc import Mapping
from itertools import chain, count

Colour = tuple[int, int, int]

# From Paul Tol's and Okabe and Ito's palettes, which colour-blind readers can tell apart.
_EXPECTED = {
    "unclassified": "000000",
    "water|lakes?|rivers?|sea": "0072b2",
    "forests?|trees?|wood(land)?s?": "117733",
    "buildings?|roofs?|urban|developed|built": "cc3311",
    "grass(land)?|herbaceous|meadow|lawn|pasture": "bbcc33",
    "fields?|crops?|agriculture|cropland": "f0e442",
    "asphalt|roads?": "555555",
    "gravel|concrete": "bbbbbb",
    "bare|soil|sand|sediment|ground": "ddaa77",
    "shrub(s|land)?|vegetation": "44aa99",
}
_OTHERS = ("e69f00", "56b4e9", "882255", "44aa99", "332288", "ddcc77", "cc79a7", "999933", "117733", "cc3311", "bbbbbb")


def class_colours(classes: Mapping[int, str]) -> dict[int, Colour]:
    """A different colour for each code: water is blue and forest green, where the names tell."""
    chosen: dict[int, str] = {}
    for words, colour in _EXPECTED.items():
        if codes := [code for code, name in classes.items() if re.search(rf"(\b|_)({words})(\b|_)", name.lower())]:
            chosen[codes[0]] = colour
    spare = chain((_rgb(colour) for colour in _OTHERS if colour not in chosen.values()), map(_spread, count()))
    return {code: _rgb(chosen[code]) if code in chosen else next(spare) for code in classes}


def _rgb(text: str) -> Colour:
    red, green, blue = bytes.fromhex(text)
    return red, green, blue


def _spread(number: int) -> Colour:
    """Hues a golden angle apart, in three shades."""
    red, green, blue = colorsys.hls_to_rgb(number * 0.381966 % 1, (0.75, 0.3, 0.55)[number % 3], 0.6)
    return round(255 * red), round(255 * green), round(255 * blue)
