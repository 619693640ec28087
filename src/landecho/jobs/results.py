"""Delivering a table or raster: as a file with a summary, or as the object itself."""

import json
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from landecho.engine.run import Run
from landecho.formats.file_names import without_folders
from landecho.formats.outputs import Output
from landecho.formats.paths import PathLike
from landecho.jobs.inputs import Inputs

if TYPE_CHECKING:
    from landecho.formats.images import Image, Layout
    from landecho.formats.raster_files import RasterGrid
    from landecho.formats.rasters import Raster
    from landecho.formats.table import Table
    from landecho.formats.zone_tables import PlacedZones
    from landecho.geo.rows import Columns
    from landecho.geo.windows import Window

Summary = dict[str, Any]


def stage_file(inputs: Inputs, output: PathLike | None, overwrite: bool, *, raster: bool) -> Path | None:
    """Check the output before any long work, and return the path to write to."""
    if output is None:
        return None
    if raster:
        from landecho.formats.raster_files import RASTER_SUFFIXES as SUFFIXES
    else:
        from landecho.formats.tables import TABLE_SUFFIXES as SUFFIXES  # type: ignore[assignment]
    return inputs.run.stage(Output.file(output, SUFFIXES, overwrite=overwrite, inputs=inputs.paths))


def deliver_raster(raster: "Raster", draft: Path | None, run: Run, facts: Summary) -> "Raster | Summary":
    raster.mark(run.holes)
    if draft is None:
        raster.provenance = run.provenance
        return raster
    raster.write(draft, run.workers)
    return facts | {"cell": raster.cell, "shape": list(raster.shape), "bands": list(raster.names)} | closing(run)


def deliver_image(
    windows: Iterable[tuple["Window", Any]],
    grid: "RasterGrid",
    layout: "Layout",
    draft: Path | None,
    run: Run,
    facts: Callable[[], Summary] = dict,
) -> "Image | Summary":
    """Write each window's array. `facts` is called after the last one."""
    from landecho.formats.images import file_or_image

    with file_or_image(draft, grid, layout, run.workers) as (write, image):
        for window, values in windows:
            write(window, values)
    summary = facts() | {"shape": list(grid.shape), "bands": list(layout.names)} | closing(run)
    return replace(image, summary=summary) if image else summary


def write_report(folder: Path, page: str, summary: Summary) -> None:
    (folder / "report.html").write_text(page, "utf-8")
    (folder / "summary.json").write_text(json.dumps(summary, indent=2, allow_nan=False) + "\n", "utf-8")


def stage_folder(inputs: Inputs, output: PathLike | None, overwrite: bool, members: Iterable[PathLike]) -> Path | None:
    """For a job with a report."""
    if output is None:
        return None
    names = ["report.html", "summary.json", *members]
    return inputs.run.stage(Output.folder(output, names, overwrite=overwrite, inputs=inputs.paths))


def closing_with_report(run: Run) -> Summary:
    """A report gets passed on, so its notes name files without the folders that they lie in."""
    notes = without_folders(run.messages.notes, run.inputs)
    return closing(run) | {"notes": notes, "report": run.output and str(run.output / "report.html")}


def deliver_table(rows: "Table | PlacedZones", columns: "Columns", draft: Path | None, run: Run, facts: Summary) -> Any:
    from landecho.formats.table import Table
    from landecho.formats.tables import VECTOR_SUFFIXES, write_table

    as_vector = draft is not None and draft.suffix.lower() in VECTOR_SUFFIXES
    table = rows if isinstance(rows, Table) else rows.spatial_table if as_vector else rows.table
    frame = table.extended(columns, run.note)
    if draft is None:
        frame.attrs["notes"] = run.messages.notes
        return frame
    write_table(frame, draft)
    return facts | {"rows": len(frame), "columns": list(columns)} | closing(run)


def closing(run: Run) -> Summary:
    return {"output": run.output and str(run.output), "notes": run.messages.notes, "provenance": run.provenance}
