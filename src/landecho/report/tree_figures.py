"""Maps of trees, and plots of their heights. Positions are metres."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle

from landecho.features.tree_finding import FoundTrees
from landecho.formats.colours import class_colours
from landecho.geo.grid import Grid
from landecho.geo.lattice import BLOCK, TICKS
from landecho.geo.rows import Rows
from landecho.geo.zones import ring_edges
from landecho.report.figures import BLUE, GREY, ORANGE
from landecho.report.map_figures import pieces
from landecho.report.panes import as_map

_CLOSE_UP, _WIDEST_CROWN, _COARSE, _MOST_IN_LEGEND = 64.0, 12.0, 32, 20


class FieldView(NamedTuple):
    """An entry for each field tree. Those of the detected tree are NaN where there is none."""

    shapes: np.ndarray
    heights: np.ndarray
    tops: np.ndarray
    top_heights: np.ndarray
    plots: np.ndarray  # -1 outside the scan


class CloseUp(NamedTuple):
    corner: np.ndarray
    trees: Rows  # x, y, height and crown

    @classmethod
    def of(cls, trees: FoundTrees, middle: np.ndarray, unit: float) -> "CloseUp":
        parts, reach = [], _CLOSE_UP / 2 + _WIDEST_CROWN
        for ids, grove in trees:
            if (np.abs((np.array(grove.key) + 0.5) * BLOCK / TICKS - middle) < BLOCK / TICKS).all():
                near = (np.abs((tops := grove.tops()) - middle) < reach).all(axis=1)
                crowns = shapely.transform(shapely.from_wkb(grove.crowns[near]), lambda corners: corners * unit)
                columns = {"x": tops[near, 0], "y": tops[near, 1], "height": grove.columns["height"][near]}
                parts.append(Rows(ids[near], columns | {"crown": crowns}))
        return cls(middle - _CLOSE_UP / 2, Rows.join(parts))


def largest_piece(shown: Rows, middle: np.ndarray | None = None) -> tuple[Rows, int]:
    """Or the one nearest to `middle`, with the number of the others."""
    x, y = shown.columns["x"], shown.columns["y"]
    found = pieces(Grid.ids((x // _COARSE).astype(int), (y // _COARSE).astype(int)), Grid(_COARSE))
    if middle is not None:
        found.sort(key=lambda own: np.hypot(x[own] - middle[0], y[own] - middle[1]).min())
    return shown.where(found[0]), len(found) - 1


def middle_of(shown: Rows, field: FieldView | None) -> np.ndarray:
    """Where to look closely: at the fullest field plot, or else at the tree nearest to the middle of the map."""
    if field:
        fullest = field.plots == np.bincount(field.plots[field.plots >= 0]).argmax()
        return shapely.total_bounds(field.shapes[fullest]).reshape(2, 2).mean(axis=0)
    places = np.column_stack([largest_piece(shown)[0].columns[axis] for axis in "xy"])
    return places[np.hypot(*(places - places.mean(axis=0)).T).argmin()]


def draw_maps(
    shown: Rows, close_up: CloseUp, field: FieldView | None, classes: Mapping[int, str], figure: Figure
) -> None:
    """`classes` are the names by code, in the order that `shown` numbers them."""
    whole, near = figure.subplots(1, 2)
    x, y, heights = (shown.columns[name] for name in ("x", "y", "height"))
    extent = np.array([x.min() - 3, x.max() + 3, y.min() - 3, y.max() + 3])
    shades = Normalize(0, np.percentile(heights, 99.5))
    crowns = _draw_close_up(near, close_up, shades)
    size = float(np.clip(2.5e4 * min(np.ptp(y) / (np.ptp(x) + 1), 1) / len(x), 1.5, 14))
    key: list[Patch | Line2D] = []
    if classes:
        palette = np.array(list(class_colours(classes).values())) / 255
        tones = {"c": shown.columns["class"], "cmap": ListedColormap(palette), "vmin": -0.5, "vmax": len(palette) - 0.5}
        key = [Patch(color=each, label=name[:28]) for each, name in zip(palette, classes.values(), strict=True)]
    else:
        tones = {"c": heights, "cmap": crowns.cmap, "norm": shades}
    whole.scatter(x, y, size, marker="s", linewidths=0, **tones)
    whole.add_patch(Rectangle(tuple(close_up.corner), _CLOSE_UP, _CLOSE_UP, fill=False, linewidth=1.2))
    _frame(whole, extent, "Tops")
    marks = _draw_field(near, field) if field else []
    _frame(near, np.repeat(close_up.corner, 2) + np.tile([0, _CLOSE_UP], 2), "Crowns in the square")
    figure.colorbar(crowns, ax=near, label="Height, m", shrink=0.7)
    if handles := key[:_MOST_IN_LEGEND] + marks:
        figure.legend(handles=handles, loc="outside lower center", ncols=min(len(handles), 6), frameon=False)


def _draw_close_up(axes: Axes, close_up: CloseUp, shades: Normalize) -> PolyCollection:
    trees = close_up.trees
    order = np.argsort(-shapely.area(shapes := trees.column("crown").astype(object)))  # small ones lie in the holes
    rings = [shapely.get_coordinates(each.exterior) for each in shapes[order]]
    heights = trees.column("height")[order]
    crowns = PolyCollection(rings, array=heights, cmap="YlGn", norm=shades, edgecolors="#33443a", linewidths=0.4)
    axes.add_collection(crowns, autolim=False)
    axes.plot(trees.column("x"), trees.column("y"), ".", color="black", markersize=2.5)
    return crowns


def _draw_field(axes: Axes, field: FieldView) -> list[Patch | Line2D]:
    scanned, found, key = field.plots >= 0, ~np.isnan(field.tops[:, 0]), []
    places = shapely.bounds(shapely.centroid(field.shapes))[:, :2]
    axes.plot(*_broken_line(np.hstack([places, field.tops])[found]), color=BLUE, linewidth=1)
    for own, colour, marker, label in ((found, BLUE, "o", "found"), (scanned & ~found, ORANGE, "s", "missed")):
        axes.plot(*_broken_line(ring_edges(field.shapes[own])[0]), color=colour, linewidth=0.8)
        axes.plot(*places[own].T, marker, color="white", markersize=6)
        key += axes.plot(*places[own].T, marker, label=f"Field tree, {label}", color=colour, markersize=4.5)
    return [*key]


def _broken_line(edges: np.ndarray) -> np.ndarray:
    return np.column_stack([edges, np.full((len(edges), 2), np.nan)]).reshape(-1, 2).T


def _frame(axes: Axes, extent: np.ndarray, title: str) -> None:
    axes.set(xlim=extent[:2], ylim=extent[2:], aspect=1, title=title)
    as_map(axes)


def draw_height_errors(field: FieldView, figure: Figure) -> None:
    agreement, missed = figure.subplots(1, 2)
    known = (field.plots >= 0) & ~np.isnan(field.heights)
    heights, found = field.heights[known], ~np.isnan(field.top_heights[known])
    agreement.plot(heights, field.top_heights[known], "o", color=BLUE, markersize=3, alpha=0.6, markeredgewidth=0)
    agreement.axline((heights.mean(),) * 2, slope=1, color=GREY, linewidth=1)
    agreement.set(title="Heights of the matched trees", xlabel="In the field, m", ylabel="Detected, m")
    bins = np.arange(0, heights.max() + 2, 2).tolist()
    missed.hist([heights[found], heights[~found]], bins, stacked=True, color=[BLUE, ORANGE], label=["Found", "Missed"])
    missed.set(title="Field trees", xlabel="Height, m", ylabel="Trees")
    missed.legend(frameon=False)
