"""The layers that a cloud can be rasterised to."""

import re
from collections.abc import Iterable, Sequence
from itertools import permutations
from typing import NamedTuple

from landecho.cloud.indices import channel_pairs, index_name
from landecho.errors import LandechoError, choices
from landecho.formats.channels import POOLED
from landecho.formats.survey import Survey

COUNT = "count"  # of the points in a cell, which every raster keeps for finding its gaps
LENGTHS = ("z", "height", "depth", "ground")
FALSE_COLOUR = ("false_red", "false_green", "false_blue")


class Layer(NamedTuple):
    name: str
    quantity: str  # one of `LENGTHS`, `COUNT`, or an attribute of the points
    statistic: str
    channels: tuple[int, ...] = ()  # none for all points, one for a channel's, and two for their index


_NAMED = {
    "dtm": [Layer("dtm", "ground", "max")],
    "dsm": [Layer("dsm", "z", "max")],
    "chm": [Layer("chm", "height", "max")],
    "depth": [Layer("depth", "depth", "min")],
    "density": [Layer("density", COUNT, "sum")],
    "colour": [Layer(colour, colour, "mean") for colour in ("red", "green", "blue")],
}
_BY_CHANNEL = (COUNT, "intensity", "reflectance", "amplitude")
_OF_SEVERAL = {"ndfi": 2, "false_colour": 3}  # with the channels that they need
_STATISTIC_FIRST = re.compile(r"(?P<statistic>min|max|mean)[_:](?P<quantity>.+)", re.IGNORECASE)
_STATISTIC_LAST = re.compile(r"(?P<quantity>.+)[_:](?P<statistic>min|max|mean)", re.IGNORECASE)


def layers_named(
    names: Iterable[str], survey: Survey, channels: Sequence[str] = (), *, on_plane: bool
) -> tuple[Layer, ...]:
    """`max_intensity` or `intensity_max` is a statistic of an attribute, and an attribute alone is its mean.

    With channels, intensity and density give a layer for each, and a name can end in one of them or in `all`.
    """
    quantities = {name.lower(): name for file in survey.files for name in _attributes(file.point_format)}
    quantities |= {name: name for name in LENGTHS[:3]}
    layers: list[Layer] = []
    for name in names:
        found = _of_channels(name, quantities, channels) or _for_each(_plain(name, quantities), channels)
        if not found:
            raise _unknown(name, survey, quantities, channels)
        layers += found
    if not layers:
        raise LandechoError(f"--layers names nothing. Choose from: {', '.join(_NAMED)}, intensity, or any attribute.")
    for layer in layers:
        _check(layer, survey, on_plane)
    return tuple(dict.fromkeys(layers))


def _spelled(name: str) -> str:
    return name.lower().replace("color", "colour").replace("-", "_")


def _plain(name: str, quantities: dict[str, str]) -> list[Layer]:
    match = _STATISTIC_FIRST.fullmatch(name) or _STATISTIC_LAST.fullmatch(name)
    if _spelled(name) in _NAMED:
        return _NAMED[_spelled(name)]
    if name.lower() in quantities:
        return [Layer(name, quantities[name.lower()], "mean")]
    if match and match["quantity"].lower() in quantities:
        return [Layer(name, quantities[match["quantity"].lower()], match["statistic"].lower())]
    return []


def _for_each(layers: list[Layer], channels: Sequence[str]) -> list[Layer]:
    if not (channels and layers and layers[0].quantity.lower() in _BY_CHANNEL):
        return layers
    return [layers[0]._replace(name=f"{layers[0].name}_{name}", channels=(k,)) for k, name in enumerate(channels)]


def _of_channels(name: str, quantities: dict[str, str], channels: Sequence[str]) -> list[Layer]:
    """An index, the false colours, or a layer whose name ends in a channel."""
    if _spelled(name) == "ndfi":
        return [Layer(index, "intensity", "mean", pair) for index, pair in channel_pairs(channels).items()]
    if _spelled(name) == "false_colour" and len(channels) >= len(FALSE_COLOUR):
        return [Layer(band, "intensity", "mean", (k,)) for k, band in enumerate(FALSE_COLOUR)]
    for one, other in permutations(range(len(channels)), 2):
        if name.lower() == index_name(channels[one], channels[other]).lower():
            return [Layer(name, "intensity", "mean", (one, other))]
    for k, channel in enumerate([*channels, POOLED]):
        if name.lower().endswith(f"_{channel.lower()}"):
            layers = _plain(name[: -len(channel) - 1], quantities)
            if len(layers) == 1 and layers[0].name not in ("dtm", "chm"):
                return [layers[0]._replace(name=name, channels=(k,) * (channel != POOLED))]
    return []


def _unknown(name: str, survey: Survey, quantities: dict[str, str], channels: Sequence[str]) -> LandechoError:
    for kind, least in _OF_SEVERAL.items():
        if _spelled(name).startswith(kind) and len(channels) < least:
            return LandechoError(f"--layers {name} needs at least {least} channels. Name them with --channels.")
    match = _STATISTIC_FIRST.fullmatch(name) or _STATISTIC_LAST.fullmatch(name)
    of_channels = [*_OF_SEVERAL, *channel_pairs(channels), *(f"intensity_{each}" for each in channels)]
    known = [*_NAMED, *of_channels * bool(channels), *reversed(quantities.values())]
    return LandechoError(
        f"--layers {name} is no layer, and no attribute of {survey.name}. "
        f"{choices(match['quantity'] if match else name, known)}"
    )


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
