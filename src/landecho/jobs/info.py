"""What files hold, and what is wrong with them."""

import os
from collections import Counter
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from landecho.cloud.points import GROUND, NO_CHANNEL
from landecho.engine.run import Run
from landecho.errors import LandechoError, counted, listing
from landecho.features.recipe import Recipe
from landecho.features.source import with_channels
from landecho.formats.census import Census
from landecho.formats.channel_clues import suggested_channels
from landecho.formats.channels import ChannelsOption
from landecho.formats.cloud_files import is_cloud_name
from landecho.formats.holes import Hole
from landecho.formats.las import CloudFile
from landecho.formats.paths import CLOUD_SUFFIXES, IMAGE_SUFFIXES, Location, PathLike, find_files, located
from landecho.formats.point_arrays import is_in_memory
from landecho.formats.remote import Remote
from landecho.formats.stamps import SIDECAR, read_stamp
from landecho.formats.survey import survey_of
from landecho.geo.crs import crs_name, parse_crs
from landecho.jobs.inputs import checked_clouds
from landecho.jobs.results import Summary

_RASTERS_AND_MODELS = (*IMAGE_SUFFIXES, ".landecho")


def info(
    inputs: Any,
    *,
    channels: ChannelsOption = None,
    crs: Any = None,
    force_crs: Any = None,
    workers: int | None = None,
    quiet: bool = False,
) -> Summary:
    """Describe clouds (all together), rasters and models. Faults are listed under `problems`, and do not raise.

    Every point is read, so the counts and bounds are the points' own and not the headers'. `suggested_channels` is a
    value for `channels`, where the clouds seem to have several; with that option, each one's points are counted.
    """
    given, forced = parse_crs(crs, "--crs"), parse_crs(force_crs, "--force-crs")
    items = [inputs] if is_in_memory(inputs) or isinstance(inputs, str | os.PathLike) else list(inputs)
    found = [[] if is_in_memory(item) else _other_files(item) for item in items]
    clouds = [item for item, files in zip(items, found, strict=True) if not files]
    summary: Summary = {"problems": []}
    with Run(workers=workers, quiet=quiet) as run:
        if clouds:
            summary = _clouds(clouds, Recipe().with_channels(channels), given, forced, run)
        for path in chain(*found):
            record = read_stamp(path) if isinstance(path, Path) else None
            if record and path.suffix.lower() not in _RASTERS_AND_MODELS:
                kind, description = "outputs", Summary()
            else:
                kind, description = (
                    ("models", _model(path)) if path.suffix == ".landecho" else ("rasters", _raster(path))
                )
            summary["problems"] += description.pop("problems", [])
            summary.setdefault(kind, []).append({"path": str(path)} | description | {"provenance": record})
    return summary


def _other_files(item: PathLike) -> list[Location]:
    """What this names besides clouds. A folder that holds any clouds stands for them alone."""
    file = located(item)
    if isinstance(file, Path) and file.is_file():
        return [file] if not is_cloud_name(item) or Path(f"{file}{SIDECAR}").exists() else []
    if file.suffix.lower() in _RASTERS_AND_MODELS:
        return list(find_files([item], _RASTERS_AND_MODELS))
    if isinstance(file, Path) and file.is_dir():
        files = list(find_files([item], (*CLOUD_SUFFIXES, *_RASTERS_AND_MODELS)))
        return [] if any(each.suffix.lower() in CLOUD_SUFFIXES for each in files) else files
    return []


def _clouds(clouds: list[Any], recipe: Recipe, given: Any, forced: Any, run: Run) -> Summary:
    problems: list[str] = []
    files, damaged = [], []
    for checked in checked_clouds(clouds, run, problems.append):
        damaged.append(checked.fault) if isinstance(checked, Hole) else files.append(checked)
    crs, settled = next((file.stated.crs for file in files if file.stated.crs), None), False
    channels: tuple[str, ...] = ()
    try:
        if files:
            survey = survey_of(files, note=problems.append, crs=given, force_crs=forced)
            crs, files, settled = forced or crs or survey.crs, [*survey.files, *survey.empty], True
            survey, recipe = with_channels(survey, recipe, run)
            files, channels = [*survey.files, *survey.empty], recipe.channels
    except LandechoError as error:
        problems.append(str(error))

    filled, censuses = [file for file in files if file.count], {}
    square = _square(filled)
    with run.messages.progress("Counting", sum(file.count for file in filled)) as advance:
        for file in filled:
            try:
                censuses[file] = Census.of(file, square, parallel=run.workers > 1)
            except LandechoError as error:
                damaged.append(str(error))
            advance(file.count)
    if damaged and not censuses:
        raise LandechoError(damaged[0])
    summary = {"files": len(files), "crs": crs_name(crs), "crs_name": crs and crs.name} | _totals(
        censuses, square, settled
    )
    by_number: Counter[int] = sum((each.channels for each in censuses.values()), Counter())
    counts = {name: by_number[number] for number, name in enumerate(channels)}
    problems += [f"No point is in the channel {name}. Check --channels." for name, count in counts.items() if not count]
    if others := by_number[NO_CHANNEL]:
        problems.append(f"None of the channels holds {counted(others, 'point')}. Metrics and rasters leave those out.")
    summary |= {"channels": counts, "suggested_channels": suggested_channels(censuses)}
    if files and isinstance(first := files[0].path, Path) and files[0].header is None:
        summary["provenance"] = read_stamp(first)
    return summary | {"problems": damaged + problems + _faults(censuses)}


def _square(files: list[CloudFile]) -> float:
    """A side, in map units, at which a scanned square is hardly ever empty."""
    spacings = [np.sqrt(np.prod((file.high - file.low)[:2]) / file.count) for file in files]
    return float(2 ** np.round(np.log2(4 * (np.median(spacings) if files else 0) or 1)))


def _totals(censuses: dict[CloudFile, Census], square: float, settled: bool) -> Summary:
    if not censuses:
        return {"points": 0, "bounds": None, "density": None, "classes": {}, "returns": {}}
    first, all_of = next(iter(censuses)), censuses.values()
    classes: Counter[int] = sum((each.classes for each in all_of), Counter())
    returns: Counter[int] = sum((each.returns for each in all_of), Counter())
    low, high = np.min([each.low for each in all_of], axis=0), np.max([each.high for each in all_of], axis=0)
    squares = len(np.unique(np.concatenate([part for each in all_of for part in each.squares])))
    area = min(squares * square**2, np.prod((high - low)[:2])) * first.unit**2 if settled else 0
    return {
        "points": classes.total(),
        "bounds": np.round([*low, *high], 7).tolist(),
        "unit": first.unit if settled else None,
        "z_unit": first.z_unit if settled else None,
        "area_ha": area / 10_000 or None,
        "density": classes.total() / area if area else None,
        "first_return_density": (returns[0] + returns[1]) / area if area else None,
        "classes": {str(code): count for code, count in sorted(classes.items())},
        "returns": {str(number): count for number, count in sorted(returns.items())},
        "withheld": sum(each.withheld for each in all_of),
        "formats": sorted({_format_of(file) for file in censuses}),
        "extra_attributes": sorted({name for file in censuses for name in file.point_format.extra_dimension_names}),
    }


def _format_of(file: CloudFile) -> str:
    if file.header is not None:
        return file.path.suffix[1:].upper() or "memory"
    return f"{'LAZ' if file.compression else 'LAS'} point format {file.point_format.id}"


def _faults(censuses: dict[CloudFile, Census]) -> list[str]:
    def wrong_bounds(file: CloudFile, census: Census) -> bool:
        header = file.read_header() if file.header is None else None
        return header is not None and not np.allclose(
            [header.mins, header.maxs], [census.low, census.high], rtol=0, atol=max(2 * file.scales.max(), 0.01)
        )

    checks = {
        "No ground class in {}. Unless other files have one, jobs find the ground first, as `landecho ground` does.": (
            lambda file, census: not census.classes[GROUND]
        ),
        "Return numbers of 0 in {}. Such points count as single returns.": lambda file, census: census.returns[0],
        "The header's bounds are not those of the points in {}.": wrong_bounds,
    }
    faults = []
    for text, check in checks.items():
        if paths := [file.path for file, census in censuses.items() if check(file, census)]:
            faults.append(text.format(listing(paths, 3)))
    if far := {file.path: count for file, census in censuses.items() if (count := census.far_in_height)}:
        faults.append(
            f"{counted(sum(far.values()), 'point')} over 100 m above or below the rest in {listing(far, 3)}. "
            "`landecho denoise` marks such points."
        )
    return faults


def _raster(path: Location) -> Summary:
    from landecho.formats.raster_files import describe_raster

    return describe_raster(path, f"Give clouds ({', '.join(CLOUD_SUFFIXES)}), rasters or models.")


def _model(path: Location) -> Summary:
    from landecho.model.model import Model

    model = Model.load(path.url if isinstance(path, Remote) else path)
    made = {"recipe": model.recipe and model.recipe.to_json(), "bands": model.image and list(model.image.bands)}
    return model.summary | made | {"features": list(model.features)}
