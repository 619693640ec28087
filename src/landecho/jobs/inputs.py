"""Opening the inputs that jobs share."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pyproj import CRS

from landecho.cloud.custom_metrics import MetricFunction
from landecho.engine.run import Run
from landecho.errors import LandechoError
from landecho.features.heights import Heights
from landecho.features.options import Names, names_in
from landecho.features.recipe import Recipe
from landecho.features.source import Source, with_channels
from landecho.formats.cloud_files import CLOUD_SUFFIXES, cloud_openers
from landecho.formats.paths import PathLike, split_layer
from landecho.formats.point_arrays import is_in_memory
from landecho.formats.survey import Survey, survey_of
from landecho.formats.zone_tables import PlacedZones, place_zones
from landecho.geo.crs import parse_crs

if TYPE_CHECKING:
    from landecho.formats.stack import Stack
    from landecho.formats.table import Table


@dataclass
class Inputs:
    """Opens clouds and tables under one set of options, and remembers the files so that no output replaces one."""

    run: Run
    crs: CRS | None
    force_crs: CRS | None
    encoding: str | None = None

    def __post_init__(self) -> None:
        self.crs, self.force_crs = parse_crs(self.crs, "--crs"), parse_crs(self.force_crs, "--force-crs")
        self.paths: list[Path] = []

    def table(self, source: Any) -> "Table":
        from landecho.formats.tables import read_table

        table = read_table(source, encoding=self.encoding, note=self.run.note)
        self.paths += [table.path] if table.path else []
        return table

    def survey(self, clouds: Any, beside: "Table | None" = None, guess: CRS | None = None) -> Survey:
        """Clouds without a CRS are taken to be in `guess`, or in that of the table `beside` them."""
        guess = guess or (beside.crs if beside is not None else None)
        # --crs in degrees can only be meant for a table.
        crs = None if self.crs and self.crs.is_geographic and beside is not None else self.crs
        files = [opener() for opener in cloud_openers(clouds, self.run.scratch, self.run.note)]
        survey = survey_of(files, note=self.run.note, crs=crs, force_crs=self.force_crs, guess=guess)
        self.paths += survey.paths
        return survey

    def stack(self, rasters: Any, bands: Names | None = None, nodata: float | None = None) -> "Stack":
        from landecho.formats.stacking import open_stack

        stack = open_stack(
            rasters, note=self.run.note, names=names_in(bands), nodata=nodata, crs=self.crs, force_crs=self.force_crs
        )
        self.paths += stack.paths
        return stack

    def source(
        self,
        survey: Survey,
        recipe: Recipe,
        functions: Mapping[str, MetricFunction],
        dtm: PathLike | None,
        normalized: bool,
    ) -> Source:
        """`normalized` also serves a job that needs no heights."""
        survey, recipe = with_channels(survey, recipe, self.run)
        heights = Heights.of(survey, recipe.ground_classes, dtm, normalized=normalized)
        self.paths += [heights.dtm.path] if heights.dtm else []
        return Source(survey, recipe, heights, functions, self.run)

    def zones(
        self,
        table: "Table",
        survey: Survey,
        radius: float | str | None,
        x: str | None,
        y: str | None,
        usual_radius: float | None = None,
    ) -> PlacedZones:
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

    def stands(self, table: "Table", survey: Survey) -> PlacedZones:
        return place_zones(
            table, survey, note=self.run.note, crs=self.crs, force_crs=self.force_crs, polygons_only=True
        )


def table_in(source: Any, *, frame_is_table: bool) -> Any | None:
    """The table that a SOURCE names, or None where it names clouds. A frame with x, y and z could be either."""
    if isinstance(source, list | tuple):
        return table_in(source[0], frame_is_table=frame_is_table) if len(source) == 1 else None
    if isinstance(source, dict) or hasattr(source, "columns"):
        return source if frame_is_table or not {"x", "y", "z"} <= {str(name).lower() for name in source} else None
    if is_in_memory(source):
        return None
    if not isinstance(source, str | os.PathLike) or Path(source).suffix.lower() in (".tif", ".tiff"):
        raise LandechoError("The source must be clouds or a table of features. For a map, give the clouds themselves.")
    text = os.fspath(source)
    if text.lower().endswith(CLOUD_SUFFIXES) or (not Path(text).is_file() and any(sign in text for sign in "*?[")):
        return None
    return source if split_layer(source)[0].is_file() else None
