"""Opening the inputs that jobs share."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from operator import call
from typing import TYPE_CHECKING, Any

from pyproj import CRS

from landecho.engine.run import Run
from landecho.errors import LandechoError, listing
from landecho.features.options import Names, names_in
from landecho.formats.holes import Hole, sound_and_damaged
from landecho.formats.paths import PathLike
from landecho.formats.remote import is_url
from landecho.geo.crs import parse_crs
from landecho.jobs.sources import is_label_raster

# Each kind of input brings libraries of its own, and a job pays only for those that it opens.
if TYPE_CHECKING:
    from landecho.cloud.custom_metrics import MetricFunction
    from landecho.features.recipe import Recipe
    from landecho.features.source import Source
    from landecho.formats.class_maps import ClassMap
    from landecho.formats.las import CloudFile
    from landecho.formats.marks import Marks
    from landecho.formats.stack import Stack
    from landecho.formats.survey import Survey
    from landecho.formats.table import Table
    from landecho.formats.zone_tables import PlacedZones

_REQUESTS = 16  # at a time


def checked_clouds(clouds: Any, run: Run, note: Callable[[str], None]) -> "list[CloudFile | Hole]":
    """Every header. Those on a server are asked for side by side, as the time goes in waiting."""
    from landecho.formats.cloud_files import cloud_openers

    openers, files = cloud_openers(clouds, run.scratch, note), []
    is_remote = any(map(is_url, clouds if isinstance(clouds, list | tuple) else [clouds]))
    with ThreadPoolExecutor(_REQUESTS) as pool, run.messages.progress("Headers", len(openers)) as advance:
        for file in (pool.map if is_remote else map)(call, openers):
            files.append(file)
            advance(1)
    return files


@dataclass
class Inputs:
    """Opens clouds and tables under one set of options, and remembers the files so that no output replaces one."""

    run: Run
    crs: CRS | None
    force_crs: CRS | None
    encoding: str | None = None

    def __post_init__(self) -> None:
        self.crs, self.force_crs = parse_crs(self.crs, "--crs"), parse_crs(self.force_crs, "--force-crs")
        self.paths = self.run.inputs

    def table(self, source: Any) -> "Table":
        from landecho.formats.tables import read_table

        table = read_table(source, encoding=self.encoding, note=self.run.note)
        self.paths += [table.path] if table.path else []
        return table

    def survey(self, clouds: Any, beside: "Table | None" = None, guess: CRS | None = None) -> "Survey":
        """Clouds without a CRS are taken to be in `guess`, or in that of the table `beside` them."""
        from landecho.formats.survey import survey_of

        guess = guess or (beside.crs if beside is not None else None)
        # --crs in degrees can only be meant for a table.
        crs = None if self.crs and self.crs.is_geographic and beside is not None else self.crs
        files, holes = sound_and_damaged(checked_clouds(clouds, self.run, self.run.note), skip=self.run.skip_damaged)
        survey = survey_of(files, note=self.run.note, crs=crs, force_crs=self.force_crs, guess=guess)
        for hole in holes:
            self.run.skip(survey.add_hole(hole))
        self.paths += [*survey.paths, *survey.holes]
        return survey

    def stack(self, rasters: Any, bands: Names | None = None, nodata: float | None = None) -> "Stack":
        from landecho.formats.stacking import open_stack

        run, crs = self.run, {"crs": self.crs, "force_crs": self.force_crs}
        skip = run.skip if run.skip_damaged else None
        stack = open_stack(rasters, note=run.note, names=names_in(bands), nodata=nodata, skip=skip, **crs)
        self.paths += [*stack.paths, *(hole.path for hole in run.holes)]
        return stack

    def labels(self, samples: Any, label: str | None) -> "Table | ClassMap":
        """A label raster, or a table whose `label` has been checked."""
        from landecho.formats.class_maps import ClassMap
        from landecho.formats.labels import labels_in
        from landecho.formats.stacking import open_stack

        if is_label_raster(samples):
            labels = ClassMap.of(open_stack(samples, note=self.run.note, crs=self.crs))
            self.paths += labels.stack.paths
            return labels
        table = self.table(samples)
        if label is None:
            raise LandechoError(f"Name the classes of {table.name} with --label, from: {listing(table.frame, 12)}.")
        labels_in(table, label)
        return table

    def marks(self, labels: "Table | ClassMap", stack: "Stack", options: Mapping[str, Any]) -> "Marks":
        """The pixels that samples give a class, by the `options` label, radius, x and y."""
        from landecho.features.map_tallies import code_counts
        from landecho.formats.class_maps import ClassMap
        from landecho.formats.marking import raster_marks, shape_marks

        if isinstance(labels, ClassMap):
            return raster_marks(labels, code_counts(labels, self.run), options["label"], stack)
        place = {name: options[name] for name in ("radius", "x", "y")}
        return shape_marks(labels, options["label"], stack, note=self.run.note, crs=self.crs, **place)

    def source(
        self,
        survey: "Survey",
        recipe: "Recipe",
        functions: Mapping[str, "MetricFunction"],
        dtm: PathLike | None,
        normalized: bool,
    ) -> "Source":
        """`normalized` also serves a job that needs no heights."""
        from landecho.features.heights import Heights
        from landecho.features.source import Source, with_channels

        survey, recipe = with_channels(survey, recipe, self.run)
        heights = Heights.of(survey, recipe.ground_classes, dtm, normalized=normalized)
        self.paths += [heights.dtm.path] if heights.dtm else []
        if not recipe.calibrate:
            return Source(survey, recipe, heights, functions, self.run)
        from landecho.features.calibration import with_calibration

        correction, recipe = with_calibration(survey, recipe, self.run)
        return Source(survey, recipe, heights, functions, self.run, correction)

    def zones(
        self,
        table: "Table",
        survey: "Survey",
        radius: float | str | None,
        x: str | None,
        y: str | None,
        usual_radius: float | None = None,
    ) -> "PlacedZones":
        from landecho.formats.zone_tables import place_zones

        return place_zones(
            table,
            survey,
            note=self.run.note,
            radius=radius,
            usual_radius=usual_radius,
            x=x,
            y=y,
            crs=self.crs,
            force_crs=self.force_crs,
        )

    def stands(self, table: "Table", survey: "Survey") -> "PlacedZones":
        from landecho.formats.zone_tables import place_zones

        return place_zones(
            table, survey, note=self.run.note, crs=self.crs, force_crs=self.force_crs, polygons_only=True
        )
