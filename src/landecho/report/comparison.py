"""The report of `compare`."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from landecho.features.samples import Samples, thinned
from landecho.formats.colours import class_colours
from landecho.learn.classes.validation import HeldOut, Validation
from landecho.report import comparison_figures as draw
from landecho.report.class_figures import bars_uri
from landecho.report.figures import image_uri
from landecho.report.page import render
from landecho.report.panes import zoomable_figure

if TYPE_CHECKING:
    from landecho.formats.table import Table

_MOST_SPOTS, _MOST_ROWS, _MOST_MAPS, _MOST_HISTOGRAMS = 2500, 300, 6, 30


def comparison_page(
    summary: dict[str, Any],
    validation: Validation,
    columns: Mapping[str, HeldOut],
    table: "Table | None",
    on_clouds: bool,
    channels: tuple[str, ...],
    settings: dict[str, Any],
) -> str:
    """`columns` are the predictions to show sample by sample: of each set, or of each method."""
    samples, sets = validation.samples, summary["sets"]
    shown = dict(list(columns.items())[:_MOST_MAPS])
    figures: dict[str, Any] = {
        "scores": image_uri(
            partial(draw.draw_scores, sets), 9.5, 1 + len(summary["methods"]) * (0.2 + 0.09 * len(sets))
        ),
        "counts": image_uri(partial(draw.draw_counts, summary["feature_counts"]), 9.5, 3.2),
        "ranking": bars_uri({f"Alone, by {summary['ranked_by']}": summary["ranking"]}),
    }
    if samples.xy is not None:
        some = np.flatnonzero(validation.tested)[thinned(np.zeros(validation.tested.sum(), int), _MOST_SPOTS, 0)]
        right = {title: (each.classes == samples.classes)[some] for title, each in shown.items()}
        maps = partial(draw.draw_sample_maps, samples.xy[some], right, np.asarray(samples.metres))
        figures["maps"] = zoomable_figure(maps, 9.5, 4.5 if len(right) <= 2 else 7.5)
    if on_clouds:
        figures |= _intensity_figures(samples.training_part(), channels)
    rows = _sample_rows(validation, shown, table) if table is not None else []
    return render(
        "comparison.html",
        summary=summary,
        figures=figures,
        titles=list(shown),
        rows=rows[:_MOST_ROWS],
        row_count=len(rows),
        segmented=on_clouds and "Segments" in settings,
        settings={name: value for name, value in settings.items() if value},
    )


def _intensity_figures(samples: Samples, channels: tuple[str, ...]) -> dict[str, str]:
    features = {channel: f"int_avg_{channel}" for channel in channels} or {"intensity": "int_avg"}
    intensities = {each: samples.only([name]).values[0] for each, name in features.items() if name in samples.names}
    names, figures = samples.legend.names, {}
    if intensities and len(names) <= _MOST_HISTOGRAMS:
        histograms = partial(draw.draw_histograms, intensities, samples.classes, names)
        figures["histograms"] = image_uri(histograms, 9.5, 0.8 + 0.55 * len(names))
    if len(intensities) >= 3:
        colours = dict(zip(names, np.divide([*class_colours(dict(enumerate(names))).values()], 255), strict=True))
        figures["radial"] = image_uri(partial(draw.draw_radial, intensities, samples.classes, colours), 9.5, 6)
    return figures


def _sample_rows(validation: Validation, columns: Mapping[str, HeldOut], table: "Table") -> list[dict[str, Any]]:
    """The user's samples that some column gets wrong, each by the commonest prediction for its pixels."""
    samples, tested = validation.samples, validation.tested
    rows, first, row_of = np.unique(samples.rows[tested], return_index=True, return_inverse=True)
    names, true = samples.legend.with_unclassified, samples.classes[tested][first]
    predicted = np.transpose(
        [
            np.bincount(row_of * len(names) + each.classes[tested], minlength=len(rows) * len(names))
            .reshape(len(rows), -1)
            .argmax(axis=1)
            for each in columns.values()
        ]
    )
    wrong = np.flatnonzero((predicted != true[:, None]).any(axis=1))
    return [
        {"label": label, "true": names[true[k]], "predicted": [names[each] for each in predicted[k]]}
        for k, label in zip(wrong, table.labels(rows[wrong]), strict=True)
    ]
