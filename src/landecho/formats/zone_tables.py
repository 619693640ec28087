"""Plots, stands and other zones: from a user's table to shapes on a survey's map."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import shapely
from pyproj import CRS

from landecho.errors import LandechoError
from landecho.formats.geometries import geometries_of, radii_of, remedy_for_missing, repaired, reprojected
from landecho.geo.boxes import BoxIndex
from landecho.geo.crs import crs_name
from landecho.geo.lattice import Box
from landecho.geo.zones import Shapes

if TYPE_CHECKING:
    from landecho.formats.survey import Note, Survey
    from landecho.formats.table import Table


@dataclass(frozen=True)
class PlacedZones:
    table: "Table"  # with geometries only if its file had them
    shapes: Shapes
    geometries: np.ndarray  # as given, or made from coordinate columns
    crs: CRS | None  # of the geometries

    @property
    def has_geometry(self) -> np.ndarray:
        return ~shapely.is_missing(self.shapes.geometries)

    @property
    def spatial_table(self) -> "Table":
        return replace(self.table, geometries=self.geometries, crs=self.crs)


def place_zones(
    table: "Table",
    survey: "Survey",
    *,
    note: "Note",
    radius: float | str | None = None,
    usual_radius: float | None = None,
    x: str | None = None,
    y: str | None = None,
    crs: CRS | None = None,
    force_crs: CRS | None = None,
    polygons_only: bool = False,
) -> PlacedZones:
    """Reproject a table's features to the survey, make circles of its points, and check that they meet the data."""
    given, own_crs = geometries_of(table, x, y, crs or survey.crs)
    geometries = repaired(given, table, note)
    points = shapely.get_type_id(geometries) == shapely.GeometryType.POINT
    if polygons_only and points.any():
        raise LandechoError(f"{table.name} holds points, and stands must be polygons. Give a file of their outlines.")
    radii = radii_of(table, points, usual_radius if radius is None and points.any() else radius, note)

    files = BoxIndex([file.box for file in survey.files])
    attempts: list[Shapes] = []
    # --crs may have been meant for the clouds alone, and --force-crs for these zones too.
    for system in (own_crs, force_crs or (own_crs if table.crs else survey.crs)):
        shapes = Shapes.from_map(reprojected(geometries, system, survey.crs, table, "the clouds"), radii, survey.unit)
        if any(shapes.index.touches(file.box) for file in survey.files):
            if attempts:
                note(f"{table.name} meets the clouds only in {crs_name(system)}, so it was taken to be in that.")
            return PlacedZones(table, shapes, given, system)
        attempts.append(shapes)
    boxes = attempts[0].index.boxes
    extent = Box.around(boxes).describe(survey.unit) if np.isfinite(boxes).any() else "nowhere on their map"
    swapped = any(files.touches(Box(*box)) for box in boxes[np.isfinite(boxes[:, 0])][:100, [1, 0, 3, 2]])
    remedy = remedy_for_missing(table, geometries, swapped=swapped)
    raise LandechoError(
        f"No zone of {table.name} ({extent}) meets the clouds ({survey.box.describe(survey.unit)}, "
        f"{crs_name(survey.crs) or 'no CRS'}). {remedy}"
    )
