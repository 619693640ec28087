"""The report of `assess`."""

from typing import Any

from landecho.report.page import render


def assessment_page(summary: dict[str, Any], checked: Any, settings: dict[str, Any]) -> str:
    """`checked` is the map, its overview and its check, where there is a map."""
    figure = None
    if checked:
        from landecho.formats.colours import class_colours
        from landecho.report.class_figures import class_map_figure

        the_map, overview, check = checked
        colours = class_colours(check.names) | dict(the_map.colours)
        figure = class_map_figure(overview, the_map.stack.grid, check.names, colours, check.spots)
    return render("assessment.html", summary=summary, figure=figure, settings=settings)
