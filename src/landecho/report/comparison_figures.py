"""The figures of `compare`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from landecho.report.class_figures import draw_spots, spot_key
from landecho.report.figures import BLUE, GREY, ORANGE
from landecho.report.panes import as_map

_SERIES = (BLUE, ORANGE, "#009e73", "#cc79a7", "#e69f00", GREY)
_MARKERS = "os^Dvp"


def draw_scores(sets: Mapping[str, Mapping[str, Any]], figure: Figure) -> None:
    axes, methods = figure.subplots(), list(next(iter(sets.values())))
    for k, (title, rows) in enumerate(sets.items()):
        places = np.array([methods.index(method) for method in rows]) + (k - (len(sets) - 1) / 2) * 0.7 / len(sets)
        style: dict[str, Any] = {"color": _SERIES[k % len(_SERIES)]}
        axes.hlines(places, *100 * np.transpose([row["overall_accuracy_interval"] for row in rows.values()]), **style)
        scores = [100 * row["overall_accuracy"] for row in rows.values()]
        axes.plot(scores, places, _MARKERS[k % len(_MARKERS)], ms=5, label=f" {title[:40]}", **style)
    axes.set_yticks(range(len(methods)), methods)
    axes.set(xlabel="Held-out accuracy and its 95 % interval, %", ylim=(len(methods) - 0.5, -0.5))
    axes.grid(axis="x", alpha=0.3)
    if len(sets) > 1:
        figure.legend(loc="outside right upper", frameon=False)


def draw_counts(rows: Mapping[str, Any], figure: Figure) -> None:
    axes, counts = figure.subplots(), list(map(int, rows))
    low, high = 100 * np.transpose([row["overall_accuracy_interval"] for row in rows.values()])
    axes.fill_between(counts, low, high, color=BLUE, alpha=0.15, linewidth=0)
    axes.plot(counts, [100 * row["overall_accuracy"] for row in rows.values()], "o-", color=BLUE)
    axes.set(xscale="log", xlabel="Features kept", ylabel="Held-out accuracy, %")
    axes.set_xticks(counts, list(rows))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.grid(alpha=0.3)


def draw_histograms(
    intensities: Mapping[str, np.ndarray], classes: np.ndarray, names: Sequence[str], figure: Figure
) -> None:
    """A row for each class and a column for each channel."""
    layout = figure.subplots(len(names), len(intensities), sharex="col", squeeze=False)
    for k, (column, (channel, values)) in enumerate(zip(layout.T, intensities.items(), strict=True)):
        edges = np.histogram_bin_edges(values[np.isfinite(values)], 40)
        for code, axes in enumerate(column):
            own = values[classes == code]
            axes.stairs(
                np.histogram(own[np.isfinite(own)], edges)[0], edges, fill=True, color=_SERIES[k % len(_SERIES)]
            )
            if (missing := np.isnan(own).mean()) >= 0.01:
                axes.text(1, 1, f"{missing:.0%} no return", transform=axes.transAxes, ha="right", va="top", size=7)
            axes.set_yticks([])
        column[0].set_title(channel)
        column[-1].set_xlabel("Mean intensity")
    for axes, name in zip(layout[:, 0], names, strict=True):
        axes.set_ylabel(name[:24], rotation=0, ha="right", va="center")


def draw_radial(
    intensities: Mapping[str, np.ndarray], classes: np.ndarray, colours: Mapping[str, Any], figure: Figure
) -> None:
    """Each channel pulls a sample towards its anchor, as hard as the sample is bright in it."""
    axes, values = figure.subplots(), np.nan_to_num(list(intensities.values()))
    anchors = 1j * np.exp(-2j * np.pi * np.arange(len(values)) / len(values))
    pulls = (values - values.min(axis=1, keepdims=True)) / np.maximum(np.ptp(values, axis=1, keepdims=True), 1e-9)
    places = anchors @ pulls / np.maximum(pulls.sum(axis=0), 1e-9)
    axes.fill(anchors.real, anchors.imag, fill=False, color=GREY)
    for anchor, channel in zip(1.1 * anchors, intensities, strict=True):
        axes.text(anchor.real, anchor.imag, channel, ha="center", va="center")
    for code, (name, colour) in enumerate(colours.items()):
        own = places[classes == code]
        axes.scatter(
            own.real,
            own.imag,
            22,
            [colour],
            marker=_MARKERS[code % 6],
            linewidths=0.3,
            edgecolors="k",
            label=f" {name[:28]}",
        )
    axes.set(aspect="equal")
    axes.set_axis_off()
    figure.legend(loc="outside right upper", frameon=False, markerscale=1.6)


def draw_sample_maps(xy: np.ndarray, right: Mapping[str, np.ndarray], metres: np.ndarray, figure: Figure) -> None:
    columns = min(len(right), 3 if len(right) > 4 else 2)
    layout = figure.subplots(-(-len(right) // columns), columns, squeeze=False).ravel()
    for axes in layout[len(right) :]:
        axes.set_axis_off()
    for axes, (title, each) in zip(layout, right.items(), strict=False):
        draw_spots(axes, xy[:, 0], xy[:, 1], each)
        axes.set(title=title[:40], aspect=metres[1] / metres[0])
        as_map(axes, metres[0])
    figure.legend(spot_key().values(), spot_key(), loc="outside lower center", ncols=2, frameon=False)
