"""Maps of tops and crowns. Positions are metres.

They are dots and outlines, and are drawn without Matplotlib, which would add a tenth to the time of a whole run.
"""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple
from urllib.parse import quote

import numpy as np
import shapely

from landecho.features.tree_finding import FoundTrees
from landecho.formats.colours import class_colours, shades
from landecho.geo.grid import Grid, pieces
from landecho.geo.lattice import BLOCK, TICKS
from landecho.geo.rows import Rows
from landecho.report.map_layers import SIZE, Layer, Pane, dots_layer, path_layer

_CLOSE_UP, _WIDEST_CROWN, _COARSE, _MOST_IN_LEGEND = 64.0, 12.0, 32, 20
_WIDEST_PANE = 49.0  # percent of the figure's width
_BLANK = "data:image/svg+xml," + quote(f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 100 {_WIDEST_PANE}"/>')
_GREENS = np.array([(250, 245, 175), (185, 222, 135), (100, 185, 110), (35, 130, 70), (0, 70, 40)])
_SHADES, _FOUND, _MISSED = 32, "#0072b2", "#d55e00"


class FieldView(NamedTuple):
    """An entry for each field tree. Those of the detected tree are NaN where there is none."""

    shapes: np.ndarray
    heights: np.ndarray
    tops: np.ndarray
    top_heights: np.ndarray
    plots: np.ndarray  # -1 outside the scan


class TreeMaps(NamedTuple):
    panes: list[Pane]  # all tops, and the crowns in a square
    key: list[tuple[str, str, bool]]  # names, colours, and whether their marks are round
    tallest: float  # where the `ramp` of colours ends
    other_pieces: int
    ramp: tuple[str, ...]
    surround: str = _BLANK


def tree_maps(
    trees: FoundTrees, shown: Rows, unit: float, field: FieldView | None, classes: Mapping[int, str]
) -> TreeMaps:
    """`classes` are the names by code, in the order that `shown` numbers them."""
    middle = _middle(shown, field)
    shown, others = _largest_piece(shown, middle)
    places, tallest = _places(shown), float(np.ceil(np.percentile(shown.columns["height"], 99.5)))
    whole, near = (
        _View(places.min(axis=0) - 3, places.max(axis=0) + 3),
        _View(*middle + np.array([[-0.5], [0.5]]) * _CLOSE_UP),
    )
    palette = [_hex(colour) for colour in class_colours(classes).values()] if classes else []
    colours = np.take(palette, shown.columns["class"]) if classes else _shades(shown.columns["height"] / tallest)
    size = float(np.clip(380 * np.sqrt(whole.shape.prod() / len(places)), 1.8, 6))
    tops = [
        whole.dots(places[colours == colour], colour, size, is_square=True) for colour in np.unique(colours).tolist()
    ]
    square = whole.lines(shapely.box(*near.low, *near.high).exterior, "#000", 1.7)
    close_up = [*_crowns(near, _around(trees, middle, unit), tallest), *(_field_trees(near, field) if field else ())]
    key = [(name, colour, False) for name, colour in zip(classes.values(), palette, strict=True)][:_MOST_IN_LEGEND]
    key += [("Field tree, found", _FOUND, True), ("Field tree, missed", _MISSED, False)] if field else []
    panes = [whole.pane(0, [*tops, square]), near.pane(100 - _WIDEST_PANE, close_up)]
    return TreeMaps(panes, key, tallest, others, tuple(map(_hex, _GREENS)))


class _View(NamedTuple):
    low: np.ndarray
    high: np.ndarray

    @property
    def shape(self) -> np.ndarray:
        """Width and height, as shares of the greater."""
        return (self.high - self.low) / (self.high - self.low).max()

    def pane(self, left: float, layers: list[Layer]) -> Pane:
        width, height = self.shape.tolist()
        place = left + _WIDEST_PANE * (1 - width) / 2, 50 * (1 - height), _WIDEST_PANE * width, 100 * height
        size, across = (round(SIZE * width), round(SIZE * height)), self.high[0] - self.low[0]
        return Pane(tuple(np.round(place, 3).tolist()), size, across, "m", str(left), layers)

    def dots(self, places: np.ndarray, colour: str, size: float, *, is_square: bool = False) -> Layer:
        return dots_layer(self._placed(places), colour, size, is_square=is_square)

    def lines(self, lines: Any, colour: str, width: float, fill: str = "none") -> Layer:
        places, owners = shapely.get_coordinates(lines, return_index=True)
        pattern = "".join(np.where(np.diff(owners, prepend=-1), "M%d %d", " %d %d").tolist())
        return path_layer(pattern % tuple(self._placed(places).ravel().tolist()), fill, colour, width)

    def _placed(self, places: np.ndarray) -> np.ndarray:
        scale = SIZE / (self.high - self.low).max()
        return ((places - [self.low[0], self.high[1]]) * [scale, -scale]).round()


def _crowns(view: _View, trees: Rows, tallest: float) -> Iterator[Layer]:
    shapes, fills = trees.column("crown").astype(object), _shades(trees.column("height") / tallest)
    for tree in np.argsort(-shapely.area(shapes)):  # small ones lie in the holes
        yield view.lines(shapes[tree].exterior, "#33443a", 0.6, fills[tree])
    yield view.dots(_places(trees), "#000", 2.5)


def _field_trees(view: _View, field: FieldView) -> Iterator[Layer]:
    scanned, found = field.plots >= 0, ~np.isnan(field.tops[:, 0])
    places = shapely.bounds(shapely.centroid(field.shapes))[:, :2]
    yield view.lines(shapely.linestrings(np.stack([places, field.tops], axis=1)[found]), _FOUND, 1.4)
    for own, colour, is_square in ((found, _FOUND, False), (scanned & ~found, _MISSED, True)):
        yield view.lines(shapely.get_rings(shapely.get_parts(field.shapes[own])), colour, 1.1)
        yield view.dots(places[own], "#fff", 8.4, is_square=is_square)
        yield view.dots(places[own], colour, 6, is_square=is_square)


def _shades(shares: np.ndarray) -> np.ndarray:
    return np.take([_hex(shade) for shade in shades(_GREENS, _SHADES)], (shares * _SHADES).astype(int), mode="clip")


def _hex(colour: Any) -> str:
    """With an opacity, as the template takes a colour that ends in 00 for none."""
    return "#{:02x}{:02x}{:02x}ff".format(*map(int, colour))


def _places(trees: Rows) -> np.ndarray:
    return np.column_stack([trees.column("x"), trees.column("y")])


def _around(trees: FoundTrees, middle: np.ndarray, unit: float) -> Rows:
    """The x, y, height and crown of the trees that can show in the close view."""
    parts, reach = [], _CLOSE_UP / 2 + _WIDEST_CROWN
    for ids, grove in trees:
        if (np.abs((np.array(grove.key) + 0.5) * BLOCK / TICKS - middle) < BLOCK / TICKS).all():
            near = (np.abs((tops := grove.tops()) - middle) < reach).all(axis=1)
            crowns = shapely.transform(shapely.from_wkb(grove.crowns[near]), lambda corners: corners * unit)
            columns = {"x": tops[near, 0], "y": tops[near, 1], "height": grove.columns["height"][near]}
            parts.append(Rows(ids[near], columns | {"crown": crowns}))
    return Rows.join(parts)


def _largest_piece(shown: Rows, middle: np.ndarray | None = None) -> tuple[Rows, int]:
    """Or the one nearest to `middle`, with the number of the others."""
    places = _places(shown)
    found = pieces(Grid.ids(*(places // _COARSE).astype(int).T), Grid(_COARSE))
    if middle is not None:
        found.sort(key=lambda own: np.hypot(*(places[own] - middle).T).min())
    return shown.where(found[0]), len(found) - 1


def _middle(shown: Rows, field: FieldView | None) -> np.ndarray:
    """Where to look closely: at the fullest field plot, or else at the tree nearest to the middle of the map."""
    if field:
        fullest = field.plots == np.bincount(field.plots[field.plots >= 0]).argmax()
        return shapely.total_bounds(field.shapes[fullest]).reshape(2, 2).mean(axis=0)
    places = _places(_largest_piece(shown)[0])
    return places[np.hypot(*(places - places.mean(axis=0)).T).argmin()]
