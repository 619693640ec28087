"""The panes and layers of a zoomable map, as its template takes them."""

import hashlib
from typing import Any, NamedTuple

import numpy as np

SIZE = 30_000  # of a pane in its own units, which are whole numbers

Layer = dict[str, Any]  # its `kind` is image, path or label


class Pane(NamedTuple):
    place: tuple[float, ...]  # left, top, width and height, in percent of the figure
    size: tuple[int, int]
    across: float
    unit: str
    limits: str  # panes with the same limits move together
    layers: list[Layer]


def path_layer(outline: str, fill: str, stroke: str, pixels: float, cap: str = "butt") -> Layer:
    paint = {"fill": fill, "stroke": stroke, "width": round(pixels, 2), "cap": cap}
    return {"kind": "path", "id": digest(outline), "outline": outline} | paint


def dots_layer(places: np.ndarray, colour: str, pixels: float, *, is_square: bool = False) -> Layer:
    """The caps of lines of no length, which keep their size when the map is zoomed."""
    places = places[np.isfinite(places).all(axis=1)].round().astype(int)
    outline = "M%d %dh.01" * len(places) % tuple(places.ravel().tolist())
    return path_layer(outline, "none", colour, pixels, "square" if is_square else "round")


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
