"""Maps of cells. A survey in pieces far apart gets a panel for each of the largest."""

from typing import NamedTuple

import numpy as np
import shapely
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.transforms import offset_copy

from landecho.geo.grid import Grid
from landecho.geo.lattice import TICKS
from landecho.geo.zones import ring_edges

MOST_PANELS = 6
_MOST_PIXELS = 600  # across a panel
_GAP = 1000  # metres of nothing that part two panels
_MOST_LABELS = 40


class Outlines(NamedTuple):
    polygons: np.ndarray  # in ticks
    labels: list[str]


def pieces(ids: np.ndarray, grid: Grid) -> list[np.ndarray]:
    """Positions of the cells in each separate piece of the map, the largest first."""
    coordinates = grid.columns_and_rows(ids)
    waiting, found = [np.arange(len(ids))], []
    while waiting:
        cells = waiting.pop()
        for index in coordinates:
            order = cells[np.argsort(index[cells], kind="stable")]
            if len(cuts := np.flatnonzero(np.diff(index[order]) > _GAP / grid.cell + 1)):
                waiting += np.split(order, cuts + 1)
                break
        else:
            found.append(cells)
    return sorted(found, key=len, reverse=True)


def panel_layout(count: int) -> tuple[int, int]:
    return (1, count) if count <= 3 else (2, (count + 1) // 2)


def draw_map(
    name: str,
    ids: np.ndarray,
    values: np.ndarray,
    marked: np.ndarray,
    panels: list[np.ndarray],
    grid: Grid,
    unit: float,
    outlines: Outlines | None,
    figure: Figure,
) -> None:
    """`marked` cells are veiled, so that the eye rests on those that the plots speak for."""
    colours = ScalarMappable(Normalize(*np.percentile(values, [1, 99])), colormaps["viridis"])
    layout = figure.subplots(*panel_layout(len(panels)), squeeze=False, gridspec_kw={"wspace": 0.08}).ravel()
    for axes in layout:
        axes.set_axis_off()
    for axes, cells in zip(layout, panels, strict=False):
        columns, rows = grid.columns_and_rows(ids[cells])
        west, south = columns.min(), rows.min()
        step = max(np.ptp(columns), np.ptp(rows)) // _MOST_PIXELS + 1
        shape = np.ptp(rows) // step + 1, np.ptp(columns) // step + 1
        pixels = (rows - south) // step * shape[1] + (columns - west) // step
        counts = np.bincount(pixels, minlength=np.prod(shape))
        mean, share = (
            (np.bincount(pixels, each[cells], len(counts)) / np.where(counts, counts, np.nan)).reshape(shape)
            for each in (values, marked)
        )
        extent = np.array([west, west + shape[1] * step, south, south + shape[0] * step]) * grid.cell
        place = {"extent": tuple(extent), "origin": "lower", "interpolation": "nearest"}
        axes.imshow(mean, cmap=colours.cmap, norm=colours.norm, **place)
        axes.imshow(np.where(share >= 0.5, 1, np.nan), cmap=ListedColormap(["#d9d9d9"]), alpha=0.7, **place)
        if outlines:
            _draw_outlines(axes, outlines, extent)
        draw_scale_bar(axes, extent)
        axes.set_title(f"Around {extent[:2].mean() / unit:.0f} E, {extent[2:].mean() / unit:.0f} N", size=8)
    figure.colorbar(colours, ax=list(layout), label=name, shrink=0.8, extend="both")
    key = [Patch(facecolor="#c3c9cf", label="Greyed: unlike the plots (extrapolated)")]
    key += [Patch(fill=False, label="Stand")] if outlines else []
    figure.legend(handles=key, loc="outside lower center", ncols=2, frameon=False)


def _draw_outlines(axes: Axes, outlines: Outlines, extent: np.ndarray) -> None:
    frame = shapely.box(*extent[[0, 2, 1, 3]] * TICKS)
    shown = np.flatnonzero(shapely.intersects(outlines.polygons, frame))
    edges = ring_edges(shapely.simplify(outlines.polygons[shown], (extent[1] - extent[0]) * TICKS / 2000))[0] / TICKS
    # One line with gaps draws far faster than a line for each edge.
    line = np.column_stack([edges, np.full((len(edges), 2), np.nan)]).reshape(-1, 2)
    width = 0.8 if len(shown) < 300 else 0.2
    axes.add_collection(LineCollection([line], colors="black", linewidths=width), autolim=False)
    for stand in shown if len(shown) <= _MOST_LABELS else ():
        inside = shapely.point_on_surface(shapely.intersection(outlines.polygons[stand], frame))
        box = {"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 1}
        axes.text(
            inside.x / TICKS, inside.y / TICKS, outlines.labels[stand][:20], ha="center", va="center", size=7, bbox=box
        )


def draw_scale_bar(axes: Axes, extent: np.ndarray) -> None:
    length = max(
        size for size in np.outer([1, 2, 5], 10.0 ** np.arange(-2, 7)).flat if size <= (extent[1] - extent[0]) / 3
    )
    below = offset_copy(axes.transData, axes.get_figure(root=True), y=-9, units="points")
    axes.plot(
        [extent[0], extent[0] + length],
        [extent[2]] * 2,
        "k",
        transform=below,
        clip_on=False,
        scalex=False,
        scaley=False,
    )
    axes.text(extent[0] + length, extent[2], f"  {length:,g} m", transform=below, va="center")
