"""The accuracy of a class map or of predictions, and the areas of the classes."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from landecho.accuracy.areas import area_estimates, crossed_estimates
from landecho.accuracy.intervals import accuracy_interval_of
from landecho.accuracy.matrices import class_scores, named
from landecho.engine.run import Run
from landecho.errors import LandechoError, listing
from landecho.formats.labels import MOST_CLASSES, UNCLASSIFIED
from landecho.formats.matrix_files import areas_in, read_matrix
from landecho.formats.paths import PathLike, split_layer
from landecho.jobs.inputs import Inputs
from landecho.jobs.results import Summary, closing_with_report, stage_folder, write_report
from landecho.jobs.sources import is_label_list, is_label_raster, one_table, the_map_in

if TYPE_CHECKING:
    from landecho.features.map_checks import MapCheck
    from landecho.formats.marks import Marks

STRATUM = "stratum_ha"  # the column that tells the check points of `sample`
_PROBABILITY = (
    "Areas and their intervals hold only if the reference is a probability sample, as the command sample draws."
)
_DRAWN = (
    "The reference is not a probability sample of points, so areas are as mapped and there are no intervals. "
    "If the map was trained on it, the accuracy is too high."
)
_HELD_OUT = "Held-out rows of one place are not independent, so their interval is the one that training gave."
_FEW = 20  # points in a class


def assess(
    predictions: Any = None,
    *,
    reference: Any = None,
    label: str | None = None,
    matrix: Any = None,
    areas: Any = None,
    probability_sample: bool = False,
    radius: float | str | None = None,
    x: str | None = None,
    y: str | None = None,
    nodata: float | None = None,
    crs: Any = None,
    force_crs: Any = None,
    encoding: str | None = None,
    output: PathLike | None = None,
    overwrite: bool = False,
    workers: int | None = None,
    memory: str | float | None = None,
    scheduler: Any = None,
    skip_damaged: bool = False,
    quiet: bool = False,
) -> Summary:
    """Compare a class map, or a table from `predict`, with the `reference`, or score a given error `matrix`.

    `areas` are the mapped hectares of each class. Accuracy is weighted by area where they are given, where the points
    come from `sample`, or with `probability_sample`. Returns the summary, and with `output` writes a report there.
    """
    predictions = None if isinstance(predictions, list) and not predictions else the_map_in(predictions)
    options = dict(locals())
    if (predictions is None) == (matrix is None):
        raise LandechoError("Give either a map or a table of predictions, or --matrix.")
    with Run.of(assess, locals()) as run:
        inputs = Inputs(run, crs, force_crs, encoding)
        if is_label_list(reference) and is_label_list(predictions):
            from landecho.jobs.table_checks import paired_labels

            predictions, reference, label = paired_labels(predictions, reference), None, "class"
        if matrix is None and is_label_raster(predictions):
            return _of_map(options, inputs)
        if matrix is not None:
            inputs.paths += [split_layer(matrix)[0]] if isinstance(matrix, str | os.PathLike) else []
            classes, counts = read_matrix(matrix, encoding, run.note)
        else:
            from landecho.jobs.table_checks import check_table

            table = inputs.table(one_table(predictions))
            if label is None:
                raise LandechoError(f"Name the true classes with --label. {table.name} has {listing(table.frame, 12)}.")
            classes, counts = check_table(
                table, None if reference is None else inputs.table(reference), label, run.note
            )
        hectares = None
        if areas is not None:
            given = {"class": list(areas), "area": list(areas.values())} if isinstance(areas, dict) else areas
            hectares = areas_in(inputs.table(given), [*classes, UNCLASSIFIED][: len(counts)], counts.sum(axis=1))
        folder = stage_folder(inputs, output, overwrite, ())
        summary = _scores(classes, counts, hectares, run, weighted=hectares is not None)
        if matrix is None and hectares is None and table.find("fold"):
            summary |= {"overall_accuracy_interval": None, "findings": [_HELD_OUT]}
        return _delivered(summary, folder, inputs, None)


def _of_map(options: dict[str, Any], inputs: Inputs) -> Summary:
    from landecho.features.map_checks import check_map
    from landecho.features.map_tallies import map_cover
    from landecho.features.raster_sample import no_data
    from landecho.formats.class_maps import ClassMap
    from landecho.image.overview import Overview

    if options["reference"] is None or options["areas"] is not None:
        raise LandechoError("A map is assessed against --reference, and gives its own areas.")
    the_map, run = ClassMap.of(inputs.stack(options["predictions"], None, options["nodata"])), inputs.run
    marks = inputs.marks(inputs.labels(options["reference"], options["label"]), the_map.stack, options)
    folder = stage_folder(inputs, options["output"], options["overwrite"], ())
    cover = map_cover(the_map, run, overview := Overview(the_map.stack.covered) if folder else None)
    if not cover.pixels.any():
        raise no_data(the_map.stack)
    strata = _strata(marks, cover.hectares.sum())
    check = check_map(the_map, cover, marks, run, None if strata is None else strata.of_points)
    if marks.has_polygons:
        mapped = named(check.hectares[: len(check.classes)], check.classes)
        summary = class_scores(check.matrix, check.classes) | {"area": mapped, "mapped_area": mapped}
        summary |= {"area_ci95": dict.fromkeys(check.classes), "weighted_by_area": False, "findings": [_DRAWN]}
    else:
        weighted = options["probability_sample"] or strata is not None
        crossed = None if strata is None else _crossed(check, strata, run)
        summary = _scores(check.classes, check.matrix, check.hectares, run, weighted=weighted, estimates=crossed)
    if not cover.has_scale:
        summary |= {key: dict.fromkeys(check.classes) for key in ("area", "area_ci95", "mapped_area")}
    return _delivered(summary, folder, inputs, (the_map, overview, check))


class _Strata(NamedTuple):
    of_points: np.ndarray
    hectares: np.ndarray


def _strata(marks: "Marks", total: float) -> _Strata | None:
    """Those that `sample` drew the points from, if it did. The map has `total` hectares."""
    from landecho.formats.marks import ShapeMarks

    if not isinstance(marks, ShapeMarks) or marks.has_polygons or not (column := marks.table.find(STRATUM)):
        return None
    hectares, mapped = marks.table.numbers(column)[marks.rows], marks.table.find("mapped")
    # Two strata may be of one size.
    names = np.unique(marks.table.keys(mapped)[marks.rows], return_inverse=True)[1] if mapped else 0
    if not (hectares >= 0).all() or len(np.unique(hectares)) > MOST_CLASSES + 1:
        raise LandechoError(
            f"{column} in {marks.name} is not as `landecho sample` wrote it, so not all points can be weighted. "
            "Remove the points that were added, or that column."
        )
    if np.ptp(hectares) == 0 and np.isclose(hectares[0], total, rtol=0.3):  # a random design
        return _Strata(np.zeros(len(hectares), int), hectares[:1])
    strata, of_points = np.unique(hectares + 1j * names, return_inverse=True)
    return _Strata(of_points, strata.real)


def _crossed(check: "MapCheck", strata: _Strata, run: Run) -> Summary | None:
    """The estimates from points that were drawn on another map, whose classes then give the weights."""
    points, held = np.bincount(strata.of_points), check.by_stratum.any(axis=2)
    if len(points) == 1 or max(held.sum(axis=0).max(), held.sum(axis=1).max()) == 1:
        return None
    run.note("The points were drawn on another map, so they are weighted by the classes of that one.")
    return crossed_estimates(check.by_stratum, check.classes, points, strata.hectares, check.hectares.sum())


def _scores(
    classes: tuple[str, ...],
    counts: np.ndarray,
    hectares: np.ndarray | None,
    run: Run,
    *,
    weighted: bool,
    estimates: Summary | None = None,
) -> Summary:
    summary: Summary = class_scores(counts, classes) | {"weighted_by_area": weighted}
    summary["overall_accuracy_interval"] = accuracy_interval_of(summary["overall_accuracy"], summary["n"])
    if hectares is None:
        return summary
    points, rows = counts.sum(axis=1), [*classes, UNCLASSIFIED]
    if not estimates and (unchecked := [rows[k] for k in np.flatnonzero((points == 0) & (hectares > 0))]):
        run.note(
            f"No reference point lies in {listing(unchecked, 12)}. It is taken as mapped, and widens each interval."
        )
    if few := [f"{rows[k]} ({points[k]})" for k in np.flatnonzero((points > 0) & (points < _FEW))]:
        run.note(f"With so few points in a map class, the intervals may be too narrow: {listing(few, 12)}.")
    summary |= estimates or area_estimates(counts, classes, hectares)
    summary["mapped_area"] = named(hectares[: len(classes)], classes)
    adjusted, by_count = summary["area_adjusted"], summary["overall_accuracy"]
    overall, half = adjusted["overall_accuracy"], adjusted["overall_accuracy_ci95"]
    if not weighted:
        other = f"Weighted by mapped area, as a stratified sample must be, accuracy is {overall:.1%} +/- {half:.1%}."
        return summary | {"findings": [other, _PROBABILITY]}
    summary |= {"unweighted": {key: summary[key] for key in adjusted if key in summary}} | adjusted
    low, high = max(overall - half, 0), min(overall + half, 1)
    # No spread among a class's points is no proof that there is none in the map.
    if any(count and right in (0, count) for right, count in zip(np.diag(counts), points, strict=False)):
        shares = (hectares / hectares.sum())[points > 0]
        least, most = accuracy_interval_of(overall, 1 / (shares**2 / points[points > 0]).sum())
        low, high = min(low, least), max(high, most)
    summary["overall_accuracy_interval"] = [low, high]
    return summary | {
        "findings": [f"Accuracy is weighted by mapped area. By count it is {by_count:.1%}.", _PROBABILITY]
    }


def _delivered(summary: Summary, folder: Path | None, inputs: Inputs, checked: Any) -> Summary:
    summary |= closing_with_report(inputs.run)
    if folder:
        from landecho.report.assessment import assessment_page

        write_report(
            folder, assessment_page(summary, checked, {"Inputs": listing(path.name for path in inputs.paths)}), summary
        )
    return summary
