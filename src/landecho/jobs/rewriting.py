"""What the commands that write clouds share."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import laspy
import numpy as np
from pyproj import CRS

from landecho.engine.tasks import Stage
from landecho.errors import LandechoError, listing
from landecho.features.rewrite import Finish, Rewrite
from landecho.features.source import Source
from landecho.formats.las import CloudFile
from landecho.formats.las_writer import write_cloud
from landecho.formats.outputs import Output
from landecho.formats.paths import PathLike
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
        files = self.source.survey.files
        return {"files": len(files), "points": sum(file.count for file in files)} | facts | closing(self.source.run)


def rewrite(
    clouds: Any,
    inputs: Inputs,
    source: Source,
    column: str,
    stages: Sequence[Stage],
    output: PathLike | None,
    overwrite: bool,
) -> Rewritten:
    """Give the points a new `height` as Z, or a new `classification`, or drop those that become `withheld`."""
    survey, run = source.survey, source.run
    finish: Finish = _AsFrame(column)
    if output is not None:
        if Path(output).suffix.lower() in (".las", ".laz"):
            raise LandechoError(f"-o names the folder for the new clouds, not a file such as {output}.")
        names = [file.relative for file in (*survey.files, *survey.empty)]
        folder = run.stage(Output.folder(output, names, overwrite=overwrite, inputs=inputs.paths))
        finish = _Write(column, folder, inputs.crs, inputs.force_crs, run.workers > 1)
        for file in survey.empty:
            finish(file, iter(()), np.empty(0, np.int32))
        if copc := [name for name in names if name.name.lower().endswith(".copc.laz")]:
            run.note(f"Written as plain LAZ, without the COPC index: {listing(copc, 3)}.")
        if waveforms := [file.relative for file in survey.files if file.point_format.has_waveform_packet]:
            run.note(f"Points keep their references to waveforms, but those are not copied: {listing(waveforms, 3)}.")
    results, counts = source.sweep(Rewrite(survey.files, column, source.heights, finish), "Points", stages=stages)
    if output is not None:
        return Rewritten(source, counts, None)

    import pandas as pd

    frames = dict(iter(results))
    frame = pd.concat([frames[file.relative] for file in survey.files], ignore_index=len(frames) > 1)
    if isinstance(clouds, pd.DataFrame):
        changed = {"height": "z", "classification": "classification"}.get(column)
        name = next((name for name in clouds.columns if str(name).lower() == changed), changed)
        frame = clouds.assign(**{name: frame[changed].to_numpy()}) if name else clouds.iloc[frame.index]
    return Rewritten(source, counts, frame)


@dataclass(frozen=True)
class _Write:
    column: str
    folder: Path
    crs: CRS | None
    force_crs: CRS | None
    parallel: bool

    def __call__(self, file: CloudFile, batches: Iterator[np.ndarray], values: np.ndarray) -> None:
        header = file.read_header()
        if self.column == "height":
            # Heights lie around 0, which the stored integers may not reach from the offset of the elevations.
            scale = max(header.scales[2], 1 / TICKS / file.z_unit)
            header.scales, header.offsets = np.array([*header.scales[:2], scale]), np.array([*header.offsets[:2], 0.0])
        stated = self.force_crs or (None if file.stated.crs else self.crs)
        changed = self._changed(file, header.scales[2], batches, values)
        write_cloud(self.folder / file.relative, header, changed, crs=stated, parallel=self.parallel)

    def _changed(
        self, file: CloudFile, z_scale: float, batches: Iterator[np.ndarray], values: np.ndarray
    ) -> Iterator[np.ndarray]:
        for batch in batches:
            own, values = values[: len(batch)], values[len(batch) :]
            if self.column == "withheld":
                yield batch[own == 0]
                continue
            records = laspy.PackedPointRecord(batch if file.data is None else batch.copy(), file.point_format)
            if self.column == "classification":
                records["classification"] = own
            else:
                records["Z"] = np.rint(own / (z_scale * file.z_unit * TICKS))
                if (missing := own == NO_HEIGHT).any():
                    records["Z"][missing], records["withheld"][missing] = 0, 1
            yield records.array


@dataclass(frozen=True)
class _AsFrame:
    column: str

    def __call__(
        self, file: CloudFile, batches: Iterator[np.ndarray], values: np.ndarray
    ) -> tuple[Path, "pd.DataFrame"]:
        import pandas as pd

        records = laspy.ScaleAwarePointRecord(
            np.concatenate(list(batches)), file.point_format, file.scales, file.offsets
        )
        columns = {name: np.asarray(records[name]) for name in [*"xyz", *list(file.point_format.dimension_names)[3:]]}
        if self.column == "height":
            columns["z"] = np.where(values == NO_HEIGHT, np.nan, values / TICKS / file.z_unit)
        elif self.column == "classification":
            columns["classification"] = values
        frame = pd.DataFrame({name: column for name, column in columns.items() if column.ndim == 1})
        return file.relative, frame[values == 0] if self.column == "withheld" else frame
