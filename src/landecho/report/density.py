"""The report on pulse density and return rates."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from landecho.features.pulse_counts import band_name
from landecho.geo.rows import Rows
from landecho.report.figures import BLUE, GREY, ORANGE, image_uri
from landecho.report.overview import PER_ROW, Overview, coarsened
from landecho.report.page import render
from landecho.report.panes import zoomable_figure

_MOST_ROWS, _MOST_SURFACES = 60, 24
_COLOURS, _MARKERS = (ORANGE, BLUE, "#009e73", "#cc79a7", "#e69f00", "#56b4e9"), "os^Dv"


def density_page(
    summary: dict[str, Any],
    patches: Iterable[Rows],
    unit: float,
    lines: pd.DataFrame,
    zone_lines: pd.DataFrame | None,
    settings: dict[str, Any],
) -> str:
    cells, cell = coarsened(patches, summary["cell"])
    overview, channels = Overview.of_cells(cells.ids, cell, unit), list(summary["channels"])
    groups = [channels[start : start + PER_ROW] for start in range(0, len(channels), PER_ROW)]
    maps = [
        zoomable_figure(
            partial(_draw_maps, overview, cells, own),
            10,
            (6 if len(own) < 3 else 5.6) * overview.aspect * _tall(own) + 0.7,
        )
        for own in groups
    ]
    rates, curves, by_height = pd.DataFrame(summary.get("rates", [])), None, []
    if len(rates):
        rates = rates.astype({"height": float, "rate": float})
        by_height = _by_height(rates)
        surfaces = rates["surface"].nunique()
        if rates["height"].nunique() > 1 and surfaces <= _MOST_SURFACES:
            curves = image_uri(
                partial(_draw_rates, rates, channels, summary["min_rate"]), 10, 2 * -(-surfaces // 4) + 0.8
            )
    return render(
        "density.html",
        summary=summary,
        maps=maps,
        caption=overview.caption,
        curves=curves,
        by_height=by_height[: 3 * _MOST_ROWS],
        lines=lines.head(_MOST_ROWS).to_dict("records"),
        hidden_lines=max(len(lines) - _MOST_ROWS, 0),
        surfaces=[] if zone_lines is None else _by_surface(zone_lines, channels),
        settings={name: value for name, value in settings.items() if value},
    )


def _tall(channels: list[str]) -> float:
    """One channel's two maps stand side by side, and those of several above each other."""
    return {1: 0.65, 2: 1.45}.get(len(channels), 1.0)


def _draw_maps(overview: Overview, cells: Rows, channels: list[str], figure: Figure) -> None:
    layout = figure.subplots(*((1, 2) if len(channels) == 1 else (2, len(channels)))).reshape(2, -1)
    densities = [overview.image(cells.columns[band_name("density", name)]) for name in channels]
    voids = [100 * overview.image(cells.columns[band_name("void", name)]) for name in channels]
    kinds = (
        ("Density", densities, "viridis", np.nanpercentile(densities, 99), "First returns per m²"),
        ("Voids", voids, "cividis", 100, "Cells without returns, %"),
    )
    for row, (title, images, colours, most, label) in zip(layout, kinds, strict=True):
        for axes, image, name in zip(row, images, channels, strict=True):
            shown = overview.draw(axes, image, band_name(title, name).replace("_", ", ", 1), colours, (0, most))
        figure.colorbar(shown, ax=list(row), label=label, shrink=0.8)


def _draw_rates(rates: pd.DataFrame, channels: list[str], least: float, figure: Figure) -> None:
    surfaces = rates.groupby("surface")
    across = min(len(surfaces), 4)
    layout = figure.subplots(-(-len(surfaces) // across), across, sharex=True, sharey=True, squeeze=False).ravel()
    keys = {}
    for axes, (surface, own) in zip(layout, surfaces, strict=False):
        axes.axhline(100 * least, color=GREY, linewidth=0.8, linestyle=":")
        axes.set_title(str(surface)[:30])
        for number, name in enumerate(channels):
            flown = own[(own["channel"] == name) & ~own["interpolated"]]
            style = {"color": _COLOURS[number % len(_COLOURS)], "marker": _MARKERS[number % len(_MARKERS)]}
            (keys[name],) = axes.plot(flown["height"], 100 * flown["rate"], markersize=4, **style)
    layout[0].set_ylim(bottom=-4)
    for axes in layout[len(surfaces) :]:
        axes.set_axis_off()
    figure.supxlabel("Flying height, m", size=9)
    figure.supylabel("Return rate, %", size=9)
    figure.legend(keys.values(), keys.keys(), loc="outside upper center", ncols=6, frameon=False)


def _by_height(rates: pd.DataFrame) -> list[dict[str, Any]]:
    """A row for each surface and channel, with a cell for each height."""
    rates = rates.assign(title=[f"{each:,.0f} m" if np.isfinite(each) else "Rate" for each in rates["height"]])
    titles = rates.sort_values("height")["title"].unique()
    return [
        {
            "surface": surface,
            "channel": channel,
            "cells": dict.fromkeys(titles) | {row.title: row for row in own.itertuples()},
        }
        for surface, rows in rates.groupby("surface")
        for channel, own in rows.groupby("channel", sort=False)
    ]


def _by_surface(zone_lines: pd.DataFrame, channels: list[str]) -> list[tuple[Any, list[float]]]:
    sums = zone_lines.groupby(["surface", "channel"])[["first_returns", "area"]].sum()
    table = (sums["first_returns"] / sums["area"]).unstack().reindex(columns=channels).head(_MOST_ROWS)
    return [(surface, own.tolist()) for surface, own in table.iterrows()]
