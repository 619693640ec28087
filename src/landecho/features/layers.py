"""The layers that a cloud can be rasterised to."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from landecho.errors import LandechoError, choices
from landecho.formats.survey import Survey

COUNT = "count"  # of the points in a cell, which every raster keeps for finding its gaps
LENGTHS = ("z", "height", "depth", "ground")


class Layer(NamedTuple):
    name: str
    quantity: str  # one of `LENGTHS`, `COUNT`, or an attribute of the points
    statistic: str


_NAMED = {
    "dtm": [Layer("dtm", "ground", "max")],
    "dsm": [Layer("dsm", "z", "max")],
    "chm": [Layer("chm", "height", "max")],
    "depth": [Layer("depth", "depth", "min")],
    "density": [Layer("density", COUNT, "sum")],
    "colour": [Layer(colour, colour, "mean") for colour in ("red", "green", "blue")],
}
_STATISTIC_FIRST = re.compile(r"(?P<statistic>min|max|mean)[_:](?P<quantity>.+)", re.IGNORECASE)
_STATISTIC_LAST = re.compile(r"(?P<quantity>.+)[_:](?P<statistic>min|max|mean)", re.IGNORECASE)


def layers_named(names: Iterable[str], survey: Survey, *, on_plane: bool) -> tuple[Layer, ...]:
    """`max_intensity` or `intensity_max` is a statistic of an attribute, and an attribute alone is its mean."""
    quantities = {name.lower(): name for file in survey.files for name in _attributes(file.point_format)}
    quantities |= {name: name for name in LENGTHS[:3]}
    layers: list[Layer] = []
    for name in names:
        match = _STATISTIC_FIRST.fullmatch(name) or _STATISTIC_LAST.fullmatch(name)
        if (named := name.lower().replace("color", "colour")) in _NAMED:
            layers += _NAMED[named]
        elif name.lower() in quantities:
            layers.append(Layer(name, quantities[name.lower()], "mean"))
        elif match and match["quantity"].lower() in quantities:
            layers.append(Layer(name, quantities[match["quantity"].lower()], match["statistic"].lower()))
        else:
            known = [*_NAMED, *reversed(quantities.values())]
            raise LandechoError(
                f"--layers {name} is no layer, and no attribute of {survey.name}. "
                f"{choices(match['quantity'] if match else name, known)}"
            )
    if not layers:
        raise LandechoError(f"--layers names nothing. Choose from: {', '.join(_NAMED)}, intensity, or any attribute.")
    for layer in layers:
        _check(layer, survey, on_plane)
    return tuple(dict.fromkeys(layers))


def _attributes(point_format: object) -> list[str]:
    return [each.name for each in list(point_format.dimensions)[3:] if each.num_elements == 1]  # type: ignore[attr-defined]


def _check(layer: Layer, survey: Survey, on_plane: bool) -> None:
    if on_plane and (layer.name == "dsm" or layer.quantity in ("ground", "height")):
        raise LandechoError(f"The layer {layer.name} exists only on the xy plane. Use depth instead.")
    if not on_plane and layer.quantity == "depth":
        raise LandechoError("The layer depth needs --plane xz, yz or fit. On the map, use dsm.")
    if layer.quantity not in (*LENGTHS, COUNT):
        for file in survey.files:
            if layer.quantity not in _attributes(file.point_format):
                raise LandechoError(f"{file.path} has no {layer.quantity}. Leave out the layer or the file.")
