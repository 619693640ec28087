"""Clouds whose intensity means the same on every flight line."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from landecho.cloud.gains import STEEPEST
from landecho.cloud.track import Track
from landecho.engine.run import Run
from landecho.errors import listing
from landecho.features.adjusting import with_new_intensity
from landecho.features.calibration import Calibration
from landecho.features.evidence import Evidence, collect_evidence
from landecho.features.given_track import given_track
from landecho.features.line_task import channel_names
from landecho.features.option_numbers import number_within
from landecho.features.pulse_counts import band_name
from landecho.features.recipe import Recipe
from landecho.features.reflectance import WHITE, Surfaces, known_reflectance
from landecho.formats.channels import ChannelsOption
from landecho.formats.extra_bytes import ExtraField
from landecho.formats.las_attributes import RAW_INTENSITY
from landecho.formats.paths import PathLike
from landecho.formats.survey import Survey
from landecho.formats.trajectories import trajectory_rows
from landecho.formats.unpacking import unpacked
from landecho.jobs.inputs import Inputs
from landecho.jobs.results import Summary, closing_with_report, stage_folder, write_report
from landecho.jobs.rewriting import as_frame, cloud_names, joined_frames, place_clouds, writer
from landecho.jobs.table_results import records, write_tables

_RAW = ExtraField(RAW_INTENSITY, "u2", "intensity before calibration")
_TABLES = ("lines.csv", "track.csv")


def calibrate(
    clouds: Any,
    *,
    trajectory: Any = None,
    exponent: float | None = None,
    reference_range: float | None = None,
    reference: Any = None,
    radius: float | str | None = None,
    x: str | None = None,
    y: str | None = None,
    channels: ChannelsOption = None,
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
) -> Any:
    """Correct each channel's intensity for range, and for the gain of each flight line. `raw_intensity` keeps the old.

    Range comes from one `trajectory` or a list of them, or else from the multiple returns. The `exponent` and the gains
    are estimated where lines overlap. Surfaces of known reflectance in `reference` give an absolute scale.

    With `output`, writes a file in that folder for each input file, and a report, and returns the summary. Without it,
    returns the points as a data frame, with the summary in `attrs`.
    """
    exponent = None if exponent is None else number_within(exponent, 0, STEEPEST, "--exponent")
    distance = None if reference_range is None else number_within(reference_range, 1, 20_000, "--reference-range")
    with Run.of(calibrate, locals()) as run:
        inputs = Inputs(run, crs, force_crs, encoding)
        table = None if reference is None else inputs.table(reference)
        source = inputs.source(
            inputs.survey(clouds, table), Recipe().with_channels(channels), {}, None, normalized=True
        )
        survey, recipe = source.survey, source.recipe
        given = [] if trajectory is None else trajectory if isinstance(trajectory, list | tuple) else [trajectory]
        flown = [(each.name, trajectory_rows(each, survey, run.note)) for each in map(inputs.table, given)]
        known = None if table is None else known_reflectance(table, channel_names(recipe))
        shapes = None if table is None else inputs.zones(table, survey, radius, x, y).shapes
        folder = stage_folder(inputs, output, overwrite, [*cloud_names(survey, None), *_TABLES])
        finish = writer(folder, inputs, survey, None, (_RAW,)) if folder else as_frame

        if not run.cluster:  # whose workers decode side by side
            with run.messages.progress("Decoding", sum(file.count for file in survey.files)) as advance:
                survey = unpacked(survey, run.scratch("records"), run.workers, advance)
        evidence = collect_evidence(survey, recipe, run, shapes)
        found, surfaces = Calibration.estimate(evidence, recipe, _given(flown, evidence, run), exponent), None
        if distance and found.correction.reference_range:
            found = replace(found, correction=replace(found.correction, reference_range=distance))
        if table is not None and known is not None:
            surfaces = Surfaces.measured(table, known, found, run.note)
            found = found.scaled(surfaces.scales)
        for doubt in found.doubts(survey):
            run.note(doubt)
        results, counts = with_new_intensity(survey, found.correction, finish, run)
        if folder:
            place_clouds(results, survey, folder)
        source.note_too_bright(counts)

        lines = _line_table(found)
        facts = _facts(found, surfaces) | {"lines": records(lines), "too_bright": counts["too_bright"]}
        sizes = {"files": len(survey.sound_files), "points": sum(file.count for file in survey.sound_files)}
        summary = sizes | facts | closing_with_report(run)
        if folder is None:
            frame = joined_frames(clouds, survey, results)
            frame.attrs["summary"] = summary
            return frame
        from landecho.report.calibration import calibration_page

        settings = {
            "Clouds": listing(path.name for path in survey.paths),
            "Channels": recipe.channel_mapping,
            "Trajectory": listing(Path(name).name for name, _ in flown),
            "Reference surfaces": table and Path(table.name).name,
        }
        page = calibration_page(summary, found, surfaces, survey.unit, settings)
        write_tables(folder, _TABLES, (lines, _track_table(found, survey)))
        write_report(folder, page, summary)
        return summary


def _given(flown: list[tuple[str, np.ndarray]], evidence: Evidence, run: Run) -> Track | None:
    if not flown:
        return None
    names, rows = zip(*flown, strict=True)
    return given_track(np.vstack(rows), listing(names, 3), evidence, run.note)


def _facts(found: Calibration, surfaces: Surfaces | None) -> Summary:
    channels, findings = {name: found.facts(name) for name in found.channels}, found.findings()
    for number, facts in enumerate(channels.values()):
        facts |= surfaces.facts(number) if surfaces else {"surfaces": 0, "reflectance_error": None}
        if facts["surfaces"]:
            findings[number] += f" It is now reflectance times {WHITE:,}"
            error = facts["reflectance_error"]
            check = "from one surface, and so unchecked" if error is None else f"off by {100 * error:.0f} % on average"
            findings[number] += f", {check}{'' if error is None else ' on a surface left out'}."
    changed = any(facts["changed"] for facts in channels.values())
    return {"changed": changed, "reference_range": found.correction.reference_range, "channels": channels} | {
        "findings": findings
    }


def _line_table(found: Calibration) -> pd.DataFrame:
    lines, sample = found.evidence.lines, found.evidence.sample
    ranges = pd.Series(found.correction.ranges(sample)).groupby(sample["line"]).mean().reindex(range(lines.size))
    gains = {
        band_name("gain", name): own
        for name, own in zip(found.channels, found.correction.gains.T.round(5), strict=True)
    }
    start, end = lines.seconds.T
    return pd.DataFrame(
        {"line": lines.names, "start": start, "end": end, "track": found.track_origins, "range": ranges.round(2)}
        | gains
    )


def _track_table(found: Calibration, survey: Survey) -> pd.DataFrame | None:
    """In the clouds' units, so that it can serve as a trajectory."""
    track, file = found.correction.track, survey.files[0]
    time, east, north, up = track.rows.T
    line = np.repeat(found.evidence.lines.names, np.diff(track.offsets))
    place = {"x": east / survey.unit, "y": north / survey.unit, "z": (up + file.level) / file.z_unit}
    return pd.DataFrame({"line": line, "time": time} | place).round(4) if len(time) else None
