"""Maps of classes, and figures of what tells them apart."""

import base64
from collections.abc import Mapping
from functools import partial
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from landecho.formats.colours import Colour
from landecho.formats.raster_files import RasterGrid
from landecho.geo.pixel_sizes import pixel_side
from landecho.image.overview import Overview, Panel
from landecho.report.figures import BLUE
from landecho.report.map_figures import panel_layout
from landecho.report.page import figure_text
from landecho.report.panes import Zoomable, as_map, zoomable_figure

Spots = tuple[np.ndarray, np.ndarray, np.ndarray]  # rows, columns, and whether each was right
_MOST_IN_LEGEND, _MOST_BARS = 40, 20
_PAGE, _LINE, _FOR_NAMES, _FOR_SCORES = 960, 20, 210, 60  # pixels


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
    """The best features by each titled score. As SVG, since Matplotlib is slow to lay out so many labels."""
    count, width = min(max(map(len, panels.values())), _MOST_BARS), _PAGE // len(panels)
    style = "font: 13px system-ui, sans-serif; fill: #1d2428; dominant-baseline: central"
    picture = Element("svg", xmlns="http://www.w3.org/2000/svg", style=style)
    picture.attrib |= {"width": str(_PAGE), "height": str(_LINE * (count + 2))}

    def write(text: str, x: float, line: float, anchor: str = "start") -> None:
        place = {"x": f"{x:.0f}", "y": f"{_LINE * (line + 0.5):.0f}", "text-anchor": anchor}
        SubElement(picture, "text", place).text = "".join(filter(str.isprintable, text))

    for panel, (title, scores) in enumerate(panels.items()):
        start, best = panel * width + _FOR_NAMES, list(scores.items())[:_MOST_BARS]
        write(title, start, 0)
        for line, (name, score) in enumerate(best, 1):
            length = (width - _FOR_NAMES - _FOR_SCORES) * (score / best[0][1] if score > 0 else 0)
            box = {"x": start, "y": _LINE * line + 6, "width": round(length), "height": _LINE - 4}
            SubElement(picture, "rect", {key: str(value) for key, value in box.items()}, fill=BLUE)
            write(name[:28], start - 6, line + 0.2, "end")
            write(figure_text(round(score, 4), 2), start + length + 4, line + 0.2)
    return f"data:image/svg+xml;base64,{base64.b64encode(tostring(picture)).decode()}"
