"""The report on an intensity calibration."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from landecho.cloud.gains import Agreement
from landecho.cloud.points import CHANNEL
from landecho.features.calibration import Calibration
from landecho.features.pulse_counts import band_name
from landecho.features.reflectance import WHITE, Surfaces
from landecho.geo.grid import SMALLEST_CELL, Grid
from landecho.report.figures import BLUE, GREY, ORANGE, image_uri
from landecho.report.overview import Overview
from landecho.report.page import render
from landecho.report.panes import zoomable_figure

_MOST_LINES = 60
_PER_PIXEL = 8  # sampled returns of a channel


def calibration_page(
    summary: dict[str, Any], found: Calibration, surfaces: Surfaces | None, unit: float, settings: dict[str, Any]
) -> str:
    sample, sections, caption = found.evidence.sample, [], ""
    if len(sample["x"]):
        overview, after = (
            _overview(sample["x"], sample["y"], len(found.channels), unit),
            found.correction.corrected(sample),
        )
        caption = overview.caption
    for number, (name, agreement) in enumerate(found.channels.items()):
        section: dict[str, Any] = {"name": name, "gain": band_name("gain", name), "figure": None, "reflectance": None}
        if agreement.basis != "no intensity":
            own = np.where(sample[CHANNEL] == number, 1, np.nan)
            images = [overview.image(own * values) for values in (sample["intensity"], after)]
            draw = partial(_draw_channel, overview, images, agreement)
            section["figure"] = zoomable_figure(draw, 10, max(3.2 * overview.aspect, 2.2) + 0.5)
        if surfaces and summary["channels"][name]["surfaces"]:
            section["reflectance"] = image_uri(partial(_draw_reflectance, surfaces, number), 7.5, 2.8)
        sections.append(section | summary["channels"][name])
    return render(
        "calibration.html",
        summary=summary,
        channels=sections,
        caption=caption,
        lines=summary["lines"][:_MOST_LINES],
        settings={name: value for name, value in settings.items() if value},
    )


def _overview(x: np.ndarray, y: np.ndarray, channels: int, unit: float) -> Overview:
    """With pixels large enough to hold several returns each."""

    def ids(cell: float, step: int = 1) -> np.ndarray:
        return Grid.ids(*(np.floor(axis[::step] / cell).astype(np.int64) for axis in (x, y)))

    area = len(np.unique(ids(32, len(x) // 50_000 + 1))) * 32.0**2
    cell = max(float(np.sqrt(_PER_PIXEL * channels * min(area, np.ptp(x) * np.ptp(y)) / len(x))), SMALLEST_CELL)
    return Overview.of_cells(ids(cell), cell, unit)


def _draw_channel(overview: Overview, images: list[np.ndarray], agreement: Agreement, figure: Figure) -> None:
    # Fixed places, as laying the figure out would take longer than drawing it.
    figure.set_layout_engine("none")
    for left, image, title in zip((0.0, 0.33), images, ("Before", "After"), strict=True):
        axes = figure.add_axes((left, 0.15, 0.32, 0.75))
        shades = overview.draw(
            axes,
            image,
            title,
            "gray",
            np.percentile(image[~np.isnan(image)], [2, 98]) if np.isfinite(image).any() else (0, 1),
        )
        figure.colorbar(shades, figure.add_axes((left + 0.06, 0.09, 0.2, 0.03)), orientation="horizontal")
    squares = agreement.squares
    if not len(squares["a"]):
        return
    axes = figure.add_axes((0.68, 0.17, 0.3, 0.73))
    widest = max(float(np.percentile(np.abs(squares["difference"]), 99)), 0.05)
    for column, colour, label in (("difference", ORANGE, "Before"), ("after", BLUE, "After, held out")):
        counts, edges = np.histogram(np.abs(squares[column]), 30, (0, widest))
        axes.stairs(counts, 100 * np.expm1(edges), color=colour, label=label, linewidth=1.4)
    axes.set(title="Overlaps", xlabel="Difference between two lines in a 16 m square, %", yticks=[], xlim=(0, None))
    axes.legend(frameon=False)


def _draw_reflectance(surfaces: Surfaces, channel: int, figure: Figure) -> None:
    axes, known = figure.subplots(), surfaces.known[:, channel]
    measured = surfaces.intensity[:, channel] * surfaces.scales[channel] / WHITE
    axes.set_box_aspect(1)
    axes.axline((0, 0), slope=1, color=GREY, linewidth=0.8)
    axes.scatter(known, measured, color=BLUE, s=16)
    for name, place in zip(surfaces.names if len(known) <= 12 else (), zip(known, measured, strict=True), strict=False):
        axes.annotate(name[:20], place, xytext=(4, -8), textcoords="offset points", size=7)
    axes.set(xlabel="Known reflectance", ylabel=f"Corrected intensity / {WHITE:,}", xlim=(0, None), ylim=(0, None))
