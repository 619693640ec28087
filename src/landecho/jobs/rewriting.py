"""What the commands that write clouds share."""

import uuid
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import laspy
import numpy as np
from pyproj import CRS

from landecho.cloud.points import Points
from landecho.engine.journal import Written
from landecho.engine.tasks import Stage
from landecho.errors import listing
from landecho.features.rewrite import Finish, PointFields, Rewrite
from landecho.features.source import Source
from landecho.formats.extra_bytes import ExtraField, add_fields, check_room, widened
from landecho.formats.las import CloudFile
from landecho.formats.las_writer import write_cloud
from landecho.formats.outputs import Output
from landecho.formats.paths import PathLike
from landecho.formats.provenance import Record, describe_input
from landecho.formats.survey import Survey
from landecho.geo.lattice import NO_HEIGHT, TICKS
from landecho.jobs.inputs import Inputs
from landecho.jobs.results import Summary, closing

if TYPE_CHECKING:
    import pandas as pd


class Rewritten(NamedTuple):
    source: Source
    counts: Counter[str]
    frame: "pd.DataFrame | None"

    def deliver(self, facts: Summary) -> Any:
        """The points, or where they were written, the summary."""
        if self.frame is not None:
            return self.frame
        files = self.source.survey.sound_files
        return {"files": len(files), "points": sum(file.count for file in files)} | facts | closing(self.source.run)


def rewrite(
    clouds: Any,
    inputs: Inputs,
    source: Source,
    column: str | None,
    stages: Sequence[Stage],
    output: PathLike | None,
    overwrite: bool,
    added: PointFields | None = None,
) -> Rewritten:
    """Give the points a new `height` as Z, or a new `classification`, or drop those that become `withheld`.

    They also get the values of `added`, and with no `column` only those.
    """
    survey = source.survey
    if output is not None:
        staged = Output.folder(output, cloud_names(survey, added), overwrite=overwrite, inputs=inputs.paths)
        return Rewritten(source, write_into(source.run.stage(staged), inputs, source, column, stages, added), None)
    results, counts = source.sweep(
        Rewrite(survey.files, column, source.heights, as_frame, added), "Points", stages=stages
    )
    return Rewritten(source, counts, joined_frames(clouds, survey, results))


def joined_frames(clouds: Any, survey: Survey, results: Iterable[Any]) -> "pd.DataFrame":
    """From what `as_frame` made of each file."""
    import pandas as pd

    frames = {relative: frame for relative, frame, _ in results}
    frame = pd.concat([frames[file.relative] for file in survey.sound_files], ignore_index=len(frames) > 1)
    if isinstance(clouds, pd.DataFrame):
        spelled, (_, _, changed) = {str(name).lower(): name for name in clouds.columns}, next(iter(results))
        frame = clouds.iloc[frame.index].assign(**{spelled.get(name, name): frame[name].to_numpy() for name in changed})
    return frame


def cloud_names(survey: Survey, added: PointFields | None) -> list[Path]:
    """Of the files that will be written, once it is clear that each has room for the new fields."""
    for file in (*survey.files, *survey.empty):
        check_room(file, added.extra if added else ())
    # What an earlier run made of a skipped file must not stay and pass for this run's.
    skipped = [hole.relative for hole in survey.holes.values() if hole.relative]
    return [file.relative for file in (*survey.files, *survey.empty)] + skipped


def write_into(
    folder: Path, inputs: Inputs, source: Source, column: str | None, stages: Sequence[Stage], added: PointFields | None
) -> Counter[str]:
    finish = writer(folder, inputs, source.survey, column, added.extra if added else ())
    task = Rewrite(source.survey.files, column, source.heights, finish, added)
    results, counts = source.sweep(task, "Points", stages=stages)
    place_clouds(results, source.survey, folder)
    return counts


def place_clouds(results: Iterable[Written], survey: Survey, folder: Path) -> None:
    """Only under the names that the survey gives, whatever an earlier run's journal says."""
    written = {each.name: each for each in results}
    for file in survey.sound_files:
        written[str(file.relative)].place(folder)


def writer(folder: Path, inputs: Inputs, survey: Survey, column: str | None, extra: tuple[ExtraField, ...]) -> Finish:
    """What writes each file, for `place_clouds`. Those without points are put in the `folder` at once."""
    run = inputs.run
    clouds = {*survey.paths, *survey.holes}
    record = run.provenance | {"inputs": [describe_input(path) for path in inputs.paths if path not in clouds]}
    parallel = run.workers > 1 and not run.cluster
    finish = _Write(column, extra, run.scratch("clouds"), inputs.crs, inputs.force_crs, parallel, record)
    for file in survey.empty:
        finish(file, iter(()), {}).place(folder)
    if copc := [name for name in cloud_names(survey, None) if name.name.lower().endswith(".copc.laz")]:
        run.note(f"Written as plain LAZ, without the COPC index: {listing(copc, 3)}.")
    if waveforms := [file.relative for file in survey.files if file.point_format.has_waveform_packet]:
        run.note(f"Points keep their references to waveforms, but those are not copied: {listing(waveforms, 3)}.")
    return finish


@dataclass(frozen=True)
class _Write:
    column: str | None
    extra: tuple[ExtraField, ...]
    folder: Path
    crs: CRS | None
    force_crs: CRS | None
    parallel: bool = field(compare=False)
    record: Record = field(
        compare=False
    )  # of the inputs, a cloud names only its own source and those that are not clouds

    def __call__(self, file: CloudFile, batches: Iterator[np.ndarray], values: Points) -> Written:
        header = file.read_header()
        add_fields(header, file, self.extra)
        if self.column == "height":
            # Heights lie around 0, which the stored integers may not reach from the offset of the elevations.
            scale = max(header.scales[2], 1 / TICKS / file.z_unit)
            header.scales, header.offsets = np.array([*header.scales[:2], scale]), np.array([*header.offsets[:2], 0.0])
        stated = self.force_crs or (None if file.stated.crs else self.crs)
        changed = _changed(file, header, batches, values)
        record = self.record | {"inputs": [describe_input(file.path), *self.record["inputs"]]}
        path = self.folder / f"{uuid.uuid4().hex}{file.relative.suffix}"
        write_cloud(path, header, changed, crs=stated, parallel=self.parallel, record=record)
        return Written(str(file.relative), path)


def _changed(
    file: CloudFile, header: laspy.LasHeader, batches: Iterator[np.ndarray], values: Points
) -> Iterator[np.ndarray]:
    start = 0
    for batch in batches:
        own = {name: column[start : start + len(batch)] for name, column in values.items()}
        start, dropped, heights = start + len(batch), own.pop("withheld", None), own.pop("height", None)
        if file.data is not None or batch.itemsize < header.point_format.size:
            batch = widened(batch, header.point_format)
        records = laspy.PackedPointRecord(batch, header.point_format)
        for name, column in own.items():
            records[name] = column
        if heights is not None:
            records["Z"] = np.rint(heights / (header.scales[2] * file.z_unit * TICKS))
            if (missing := heights == NO_HEIGHT).any():
                records["Z"][missing], records["withheld"][missing] = 0, 1
        yield records.array if dropped is None else records.array[dropped == 0]


def as_frame(file: CloudFile, batches: Iterator[np.ndarray], values: Points) -> tuple[Path, "pd.DataFrame", list[str]]:
    """With the names of the columns that changed."""
    import pandas as pd

    records = laspy.ScaleAwarePointRecord(np.concatenate(list(batches)), file.point_format, file.scales, file.offsets)
    columns = {name: np.asarray(records[name]) for name in [*"xyz", *list(file.point_format.dimension_names)[3:]]}
    dropped, heights = values.pop("withheld", None), values.pop("height", None)
    if heights is not None:
        values["z"] = np.where(heights == NO_HEIGHT, np.nan, heights / TICKS / file.z_unit)
    frame = pd.DataFrame({name: column for name, column in (columns | values).items() if column.ndim == 1})
    return file.relative, frame if dropped is None else frame[dropped == 0], list(values)
