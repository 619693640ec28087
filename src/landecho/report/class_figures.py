"""Maps of classes, and figures of what tells them apart."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from landecho.formats.colours import Colour
from landecho.formats.raster_files import RasterGrid
from landecho.geo.pixel_sizes import pixel_side
from landecho.image.overview import Overview, Panel
from landecho.report.figures import BLUE, image_uri
from landecho.report.map_figures import panel_layout
from landecho.report.panes import Zoomable, as_map, zoomable_figure

Spots = tuple[np.ndarray, np.ndarray, np.ndarray]  # rows, columns, and whether each was right
_MOST_IN_LEGEND, _MOST_BARS = 40, 20


def class_map_figure(
    overview: Overview,
    grid: RasterGrid,
    classes: Mapping[int, str] | None = None,
    colours: Mapping[int, Colour] | None = None,
    spots: Spots | None = None,
) -> Zoomable:
    """Of classes, or without them of confidence. With `spots`, the map is pale."""
    rows, columns = panel_layout(len(overview.panels))
    aspect = max(panel.area.shape[0] / panel.area.shape[1] for panel in overview.panels)
    height = rows * (float(np.clip(7.4 * aspect / columns, 2.5, 8)) + 0.6)
    return zoomable_figure(partial(_draw_map, overview, grid, classes, colours, spots), 9.5, height)


def _draw_map(
    overview: Overview,
    grid: RasterGrid,
    classes: Mapping[int, str] | None,
    colours: Mapping[int, Colour] | None,
    spots: Spots | None,
    figure: Figure,
) -> None:
    layout = figure.subplots(*panel_layout(len(overview.panels)), squeeze=False).ravel()
    palette, alpha = np.zeros((max(classes or [0]) + 2, 4), np.uint8), 1 if spots is None else 0.4
    for code in classes or ():
        palette[code] = (*(colours or {})[code], 255)
    for axes in layout:
        axes.set_axis_off()
    for axes, panel in zip(layout, overview.panels, strict=False):
        top, left, bottom, right = panel.area
        place: dict[str, Any] = {"extent": (left, right, bottom, top), "interpolation": "nearest"}
        if classes:
            axes.imshow(palette[np.nan_to_num(panel.values, nan=-1).astype(int)], alpha=alpha, **place)
        else:
            shades = axes.imshow(panel.values, cmap="cividis", vmin=0.25, vmax=1, **place)
        if spots is not None:
            draw_spots(axes, spots[1] + 0.5, spots[0] + 0.5, spots[2])
        axes.set(xlim=(left, right), ylim=(bottom, top))
        _finish_panel(axes, panel, grid)
    if not classes:
        figure.colorbar(shades, ax=list(layout), label="Confidence", shrink=0.7, extend="min")
        return
    key: list[Any] = [Patch(facecolor=palette[code] / 255, alpha=alpha) for code in classes][:_MOST_IN_LEGEND]
    names = [name[:28] for name in classes.values()][:_MOST_IN_LEGEND]
    marks = spot_key() if spots is not None else {}
    figure.legend(
        [*key, *marks.values()], [*names, *marks], loc="outside right upper", frameon=False, ncols=1 + (len(key) > 24)
    )


def draw_spots(axes: Axes, x: np.ndarray, y: np.ndarray, right: np.ndarray) -> None:
    size = float(np.clip(6000 / max(len(x), 1), 3, 22))
    axes.scatter(x[right], y[right], size / 2, BLUE, linewidths=0)
    axes.scatter(x[~right], y[~right], size, "black", marker="s", linewidths=0)


def spot_key() -> dict[str, Line2D]:
    return {
        "Right": Line2D([], [], color=BLUE, marker=".", ls=""),
        "Wrong": Line2D([], [], color="k", marker="s", markersize=4, ls=""),
    }


def _finish_panel(axes: Axes, panel: Panel, grid: RasterGrid) -> None:
    top, left, bottom, right = panel.area
    side, title = pixel_side(grid), [f"One pixel in {panel.step} is shown, each way."] * (panel.step > 1)
    if side:
        x, y = grid.transform @ ((left + right) / 2, (top + bottom) / 2)
        decimals = 4 if grid.crs and grid.crs.is_geographic else 0
        title.insert(0, f"Around x {x:.{decimals}f}, y {y:.{decimals}f}.")
        across = pixel_side(grid, along_rows=True) or side
        axes.set_aspect((side / across) ** 2)
        side = across
    axes.set_title(" ".join(title), size=8, wrap=True)
    as_map(axes, side)


def bars_uri(panels: Mapping[str, Mapping[str, float]]) -> str:
    """The best features by each titled score."""
    count = min(max(map(len, panels.values())), _MOST_BARS)
    return image_uri(partial(_draw_bars, panels), 9.5, 0.9 + 0.22 * count)


def _draw_bars(panels: Mapping[str, Mapping[str, float]], figure: Figure) -> None:
    for axes, (title, scores) in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True):
        names: Sequence[str] = list(scores)[:_MOST_BARS][::-1]
        axes.barh(range(len(names)), [scores[name] for name in names], color=BLUE)
        axes.set_yticks(range(len(names)), [name[:32] for name in names])
        axes.set(title=title, ylim=(-0.6, len(names) - 0.4))
