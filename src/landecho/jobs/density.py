"""Pulse density, spacing, voids and return rates."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely

from landecho.engine.run import Run
from landecho.errors import LandechoError, counted, listing
from landecho.features.density_tables import DensityTables
from landecho.features.line_task import channel_names
from landecho.features.option_numbers import number_within, numbers_in
from landecho.features.pulse_counts import CountPulses
from landecho.features.recipe import Recipe
from landecho.features.return_rates import EVERYWHERE, failure_findings, failures, rate_table, with_plan
from landecho.features.voids import DensityCells
from landecho.formats.channels import POOLED, ChannelsOption
from landecho.formats.flight_plans import FlightPlan
from landecho.formats.labels import labels_in
from landecho.formats.paths import PathLike
from landecho.formats.rasters import Raster
from landecho.formats.table import Table
from landecho.geo.frames import Frame
from landecho.geo.grid import Grid
from landecho.jobs.inputs import Inputs
from landecho.jobs.results import Summary, closing_with_report, stage_folder, write_report
from landecho.jobs.table_results import records, write_tables

_MAP, _TABLES = "density.tif", ("lines.csv", "zones.csv", "zone_lines.csv", "rates.csv")
_HIGHEST_RATE = 1.5  # that a nominal plan explains


@dataclass(frozen=True, repr=False)
class Density:
    """What the output folder holds, as objects. The zones' tables need `zones`, and `rates` needs a `plan`."""

    summary: Summary
    map: Raster | None  # None once it is written: a large one is never in memory
    lines: pd.DataFrame
    zones: pd.DataFrame | None
    zone_lines: pd.DataFrame | None
    rates: pd.DataFrame | None

    def __repr__(self) -> str:
        return "\n".join(self.summary["findings"])


def density(
    clouds: Any,
    *,
    zones: Any = None,
    label: str | None = None,
    radius: float | str | None = None,
    x: str | None = None,
    y: str | None = None,
    plan: Any = None,
    height: Any = None,
    min_rate: float = 0.8,
    cell: float = 4,
    channels: ChannelsOption = None,
    drop_overlap: bool = False,
    denoise: bool = False,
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
) -> Density:
    """Count first returns by channel, flight line, cell and zone, and measure their spacing.

    A `plan` turns densities into return rates, for each surface that the zones' column `label` names. They are
    interpolated to each `height`, and one below `min_rate` is a failure. With `output`, the results and a report are
    written to that folder.
    """
    heights, least = (
        () if height is None else numbers_in(height, "--height"),
        number_within(min_rate, 0, 1, "--min-rate"),
    )
    if heights and plan is None:
        raise LandechoError("--height interpolates return rates, which need a flight plan. Add --plan.")
    if label is not None and zones is None:
        raise LandechoError("--label names a column of the zones. Add --zones.")
    grid, recipe = Grid(cell), Recipe.for_points(None, None, drop_overlap, denoise).with_channels(channels)
    with Run.of(density, locals()) as run:
        inputs = Inputs(run, crs, force_crs, encoding)
        table = None if zones is None else inputs.table(zones)
        surfaces = None if table is None else _surfaces(table, label)
        flight_plan = None if plan is None else FlightPlan.of(inputs.table(plan), run.note)
        source = inputs.source(survey := inputs.survey(clouds, table), recipe, {}, None, normalized=True)
        placed = None if table is None else inputs.zones(table, survey, radius, x, y)
        folder = stage_folder(inputs, output, overwrite, [_MAP, *_TABLES])

        task = CountPulses(source.recipe, source.heights, grid, placed.shapes if placed else None)
        results, counts = source.sweep(task, "Pulses")
        source.note_left_out(counts)
        if next(iter(results), None) is None:
            raise LandechoError(f"There is no usable first return in {survey.name}. Check it with `landecho info`.")
        tables = DensityTables(results, channel_names(source.recipe))
        holes = shapely.union_all([shapely.box(*box) for box in survey.hole_boxes])
        lines, zone_table, zone_lines, rates = tables.by_line, None, None, None
        if placed and surfaces is not None:
            columns, zone_lines = tables.by_zone(placed.shapes, holes)
            zone_table, rows = placed.table.extended(columns, run.note), zone_lines["zone"].to_numpy()
            zone_lines["zone"] = np.array(placed.table.identifiers()[1])[rows]
            zone_lines.insert(1, "surface", surfaces[rows])
            if len(missed := np.flatnonzero((columns["covered"] == 0) & placed.has_geometry)):
                run.note(f"No line passes over {listing(placed.table.labels(missed))} of {placed.table.name}.")

        cells = DensityCells.of(results, tables.channels, grid, holes, run)
        by_channel = tables.by_channel(cells.void_shares)
        summary = source.facts | {"cell": grid.cell, "area_ha": tables.covered / 10_000, "lines": tables.lines.size}
        summary["channels"] = dict(zip(by_channel.index, records(by_channel), strict=True))
        findings = [_finding(name, facts, summary) for name, facts in by_channel.iterrows()]
        if flight_plan:
            planned = flight_plan.for_lines(tables.lines.names, tables.channels, run.note).reshape(-1, 2)
            by_scan = lines[["line", "channel"]].assign(height=planned[:, 0], planned=planned[:, 1])
            lines, zone_lines = (
                with_plan(lines, by_scan),
                None if zone_lines is None else with_plan(zone_lines, by_scan),
            )
            rates = _rates(lines, zone_lines, heights, run)
            failing = failures(rates, least)
            summary |= {"min_rate": least, "rates": records(rates), "failures": records(failing)}
            findings += failure_findings(failing, tables.channels, least)
        summary |= {"findings": findings} | closing_with_report(run)
        raster = Raster(cells, Frame.anchored(grid.cell, survey.crs, survey.unit))
        raster.mark(run.holes)
        if folder:
            from landecho.report.density import density_page

            settings = {
                "Clouds": listing(path.name for path in survey.paths),
                "Channels": source.recipe.channel_mapping,
                "Zones": table and Path(table.name).name,
                "Flight plan": flight_plan and Path(flight_plan.name).name,
                "Overlap": "left out" if drop_overlap else "kept",
            }
            page = density_page(summary, cells, survey.unit, lines, zone_lines, settings)
            raster.write(folder / _MAP, run.workers)
            write_tables(folder, _TABLES, (lines, zone_table, zone_lines, rates))
            write_report(folder, page, summary)
        return Density(summary, None if folder else raster, lines, zone_table, zone_lines, rates)


def _surfaces(table: Table, label: str | None) -> np.ndarray:
    """Without a label, each zone is a surface of its own."""
    if label is None:
        return np.array(table.labels(range(len(table))), object)
    legend, classes = labels_in(table, table.column(label, "--label"))
    return np.array([*legend.names, "unlabelled"], object)[classes]


def _rates(lines: pd.DataFrame, zone_lines: pd.DataFrame | None, heights: tuple[float, ...], run: Run) -> pd.DataFrame:
    rows = lines.assign(surface=EVERYWHERE) if zone_lines is None else zone_lines
    rates = rate_table(rows, heights)
    if heights and rates["height"].isna().all():
        raise LandechoError("--height needs the heights that were flown. Add the column height to the plan.")
    if (usual := rates["rate"].median()) > _HIGHEST_RATE:
        run.note(
            f"The clouds have {usual:.1f} times the planned density, so the rates may hide a loss. Check the plan's "
            "units, and if the scanner has several channels, name them with --channels."
        )
    if len(beyond := rates.loc[rates["rate"].isna(), "height"].unique()):
        run.note(
            f"Rates are not extrapolated, so some surfaces have none at {listing(f'{each:g} m' for each in beyond)}."
        )
    return rates


def _three_digits(value: float) -> str:
    return f"{value:.3g}" if value < 100 else f"{value:,.0f}"


def _finding(channel: str, facts: pd.Series, summary: Summary) -> str:
    subject = "The survey" if channel == POOLED else channel
    text = (
        f"{subject} has {_three_digits(facts['density'])} first returns per m² from {counted(summary['lines'], 'line')}"
    )
    if np.isfinite(facts["spacing"]):
        text += f", {facts['spacing']:.2f} m apart within a line"
    return f"{text}. {100 * facts['voids']:.1f} % of its {summary['cell']:g} m cells are voids."
