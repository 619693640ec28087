"""Clouds whose Z is the height above the ground."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import laspy
import numpy as np
from pyproj import CRS

from landecho.engine.run import Run
from landecho.engine.sweep import sweep
from landecho.errors import LandechoError, listing
from landecho.features.normalize import Finish, Normalize
from landecho.features.options import class_codes
from landecho.features.recipe import Recipe
from landecho.formats.las import CloudFile, write_cloud
from landecho.formats.outputs import Output
from landecho.formats.paths import PathLike
from landecho.formats.survey import Survey
from landecho.geo.lattice import NO_HEIGHT, TICKS
from landecho.jobs.inputs import Inputs
from landecho.jobs.results import closing

if TYPE_CHECKING:
    import pandas as pd


def normalize(
    clouds: Any,
    *,
    dtm: PathLike | None = None,
    ground_classes: Any = None,
    crs: Any = None,
    force_crs: Any = None,
    output: PathLike | None = None,
    overwrite: bool = False,
    workers: int | None = None,
    memory: str | float | None = None,
    quiet: bool = False,
) -> Any:
    """Replace each point's Z by its height above the ground, in the cloud's own unit.

    With `output`, writes a file in that folder for each input file and returns the summary. Without it, returns the
    points as a data frame, in which `z` is NaN where there is no ground to measure from.
    """
    recipe = Recipe() if ground_classes is None else Recipe(ground_classes=class_codes(ground_classes))
    with Run(workers=workers, memory=memory, quiet=quiet) as run:
        inputs = Inputs(run, crs, force_crs)
        survey = inputs.survey(clouds)
        heights = inputs.heights(survey, recipe, dtm)
        finish: Finish = _as_frame
        if output is not None:
            folder = run.stage(_output_folder(Path(output), survey, inputs, overwrite))
            finish = partial(_write, folder, inputs.crs, inputs.force_crs, run.workers > 1)
            for file in survey.empty:
                finish(file, iter(()), np.empty(0, np.int32))
        results, counts = sweep(survey, Normalize(survey.files, heights, finish), run, title="Heights")
        heights.require_ground(survey, counts)
        if counts["no_height"]:
            fate = "are NaN" if output is None else "are kept, with Z 0 and the withheld flag"
            run.note(f"{heights.explain_missing(counts['no_height'])}. Such points {fate}.")
        if output is None:
            return _joined(dict(iter(results)), survey, clouds)
        if copc := [file.relative for file in survey.files if file.path.name.lower().endswith(".copc.laz")]:
            run.note(f"Written as plain LAZ, without the COPC index: {listing(copc, 3)}.")
        facts = {"files": len(survey.files), "points": sum(file.count for file in survey.files)}
        return facts | {"no_height": counts["no_height"]} | closing(run)


def _output_folder(path: Path, survey: Survey, inputs: Inputs, overwrite: bool) -> Output:
    if path.suffix.lower() in (".las", ".laz"):
        raise LandechoError(f"-o names the folder for the new clouds, not a file such as {path}.")
    names = [file.relative for file in (*survey.files, *survey.empty)]
    return Output.folder(path, names, overwrite=overwrite, inputs=inputs.paths)


def _write(
    folder: Path,
    crs: CRS | None,
    force_crs: CRS | None,
    parallel: bool,
    file: CloudFile,
    batches: Iterator[np.ndarray],
    heights: np.ndarray,
) -> None:
    header = file.read_header()
    # Heights lie around 0, which the stored integers may not reach from the offset of the elevations.
    scale = max(header.scales[2], 1 / TICKS / file.z_unit) if file.count else header.scales[2]
    header.scales, header.offsets = np.array([*header.scales[:2], scale]), np.array([*header.offsets[:2], 0.0])

    def with_heights() -> Iterator[np.ndarray]:
        start = 0
        for batch in batches:
            ticks, start = heights[start : start + len(batch)], start + len(batch)
            batch = batch if file.data is None else batch.copy()
            batch["Z"] = np.rint(ticks / (scale * file.z_unit * TICKS))
            if (missing := ticks == NO_HEIGHT).any():
                batch["Z"][missing] = 0
                laspy.PackedPointRecord(batch, header.point_format)["withheld"][missing] = 1
            yield batch

    stated = force_crs or (None if file.stated.crs else crs)
    write_cloud(folder / file.relative, header, with_heights(), crs=stated, parallel=parallel)


def _as_frame(file: CloudFile, batches: Iterator[np.ndarray], heights: np.ndarray) -> tuple[Path, "pd.DataFrame"]:
    import pandas as pd

    point_format = file.point_format
    records = laspy.ScaleAwarePointRecord(np.concatenate(list(batches)), point_format, file.scales, file.offsets)
    z = np.where(heights == NO_HEIGHT, np.nan, heights / TICKS / file.z_unit)
    columns = {name: np.asarray(records[name]) for name in ["x", "y", *list(point_format.dimension_names)[3:]]}
    frame = pd.DataFrame({name: column for name, column in columns.items() if column.ndim == 1})
    frame.insert(2, "z", z)
    return file.path, frame


def _joined(frames: dict[Path, "pd.DataFrame"], survey: Survey, clouds: Any) -> "pd.DataFrame":
    import pandas as pd

    joined = pd.concat([frames[file.path] for file in survey.files], ignore_index=True)
    if isinstance(clouds, pd.DataFrame):
        return clouds.assign(**{name: joined["z"].to_numpy() for name in clouds.columns if str(name).lower() == "z"})
    return joined
