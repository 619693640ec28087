"""Maps of cells. A survey in pieces far apart gets a panel for each of the largest."""

import numpy as np
import shapely
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from landecho.geo.grid import Grid
from landecho.geo.lattice import TICKS
from landecho.report.panes import as_map

MOST_PANELS = 6
_MOST_PIXELS = 1500  # across a panel
_MOST_LABELS, _MOST_CORNERS = 1000, 400_000


class Outlines:
    """Stands in ticks. What a panel shows of them is worked out once for all maps."""

    def __init__(self, polygons: np.ndarray) -> None:
        self.polygons = polygons
        self._seen: dict[tuple[float, ...], tuple[np.ndarray, np.ndarray, np.ndarray]] = {}

    def within(self, extent: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Which are in view, their borders, and places for labels if they are few. Lengths are metres."""
        if (key := tuple(extent)) not in self._seen:
            frame = shapely.box(*extent[[0, 2, 1, 3]] * TICKS)
            shapely.prepare(frame)
            polygons = self.polygons[shown := np.flatnonzero(shapely.intersects(frame, self.polygons))]
            parts = shapely.intersection(polygons if len(shown) <= _MOST_LABELS else polygons[:0], frame)
            places = shapely.bounds(shapely.point_on_surface(parts))[:, :2]
            self._seen[key] = shown, _borders(polygons, (extent[1] - extent[0]) * TICKS) / TICKS, places / TICKS
        return self._seen[key]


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
    labels: list[str],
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
            _draw_outlines(axes, outlines, labels, extent)
        as_map(axes)
        axes.set_title(f"Around {extent[:2].mean() / unit:.0f} E, {extent[2:].mean() / unit:.0f} N", size=8)
    figure.colorbar(colours, ax=list(layout), label=name, shrink=0.8, extend="both")
    key = [Patch(facecolor="#c3c9cf", label="Greyed: unlike the plots (extrapolated)")]
    key += [Patch(fill=False, label="Stand")] if outlines else []
    figure.legend(handles=key, loc="outside lower center", ncols=2, frameon=False)


def _draw_outlines(axes: Axes, outlines: Outlines, labels: list[str], extent: np.ndarray) -> None:
    shown, lines, places = outlines.within(extent)
    width = np.clip(14 / np.sqrt(len(shown) + 1), 0.12, 0.8)  # many wide lines would darken the colours
    axes.plot(*lines, color="black", linewidth=width, scalex=False, scaley=False)
    for stand, (x, y) in zip(shown, places, strict=False):
        axes.text(x, y, labels[stand][:20])


def _borders(polygons: np.ndarray, width: float) -> np.ndarray:
    """x and y of one line with gaps, in as much detail as a page can move smoothly."""
    for share in (20_000, 4000, 1000):
        polygons = shapely.simplify(polygons, width / share, preserve_topology=False)
        if shapely.get_num_coordinates(polygons).sum() <= _MOST_CORNERS:
            break
    corners, rings = shapely.get_coordinates(shapely.get_rings(shapely.get_parts(polygons)), return_index=True)
    return np.insert(corners, np.flatnonzero(np.diff(rings)) + 1, np.nan, axis=0).T
