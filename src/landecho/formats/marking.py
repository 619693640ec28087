"""Placing a user's samples on a raster's grid."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import shapely
from pyproj import CRS, Transformer

from landecho.errors import LandechoError, counted, listing
from landecho.formats.class_maps import ClassMap
from landecho.formats.geometries import Note, geometries_of, radii_of, remedy_for_missing, repaired, reprojected
from landecho.formats.labels import MOST_CLASSES, MOST_CODE, Legend, labels_in
from landecho.formats.marks import RasterMarks, ShapeMarks
from landecho.formats.stack import Stack
from landecho.geo.boxes import BoxIndex
from landecho.geo.crs import crs_name, horizontal, same_map
from landecho.geo.pixel_sizes import metres_per_unit

if TYPE_CHECKING:
    from landecho.formats.table import Table


def shape_marks(
    table: "Table",
    label: str | None,
    stack: Stack,
    *,
    note: Note,
    radius: float | str | None = None,
    x: str | None = None,
    y: str | None = None,
    crs: CRS | None = None,
) -> ShapeMarks:
    """Without a `label`, each row is a class of its own. `crs` serves a table that has none."""
    legend, classes = Legend("", ()), np.arange(len(table))
    if label is not None:
        legend, classes = labels_in(table, label)
    if len(blank := np.flatnonzero(classes < 0)):
        note(f"Left out {counted(len(blank), 'row')} of {table.name} with no class: {listing(table.labels(blank))}.")
    given, own_crs = geometries_of(table, x, y, crs or stack.grid.crs)
    is_multipoint = shapely.get_type_id(given) == shapely.GeometryType.MULTIPOINT
    shapes = np.where(is_multipoint, given, repaired(np.where(is_multipoint, shapely.Point(0, 0), given), table, note))
    # The parts of a multipolygon lie apart, and often a whole class is one.
    shapes, rows = shapely.get_parts(np.where(classes >= 0, shapes, np.array(None)), return_index=True)
    on_map = reprojected(shapes, own_crs, stack.grid.crs, table, "the rasters")
    if radius is not None:
        is_point = np.isin(np.arange(len(table)), rows[shapely.get_dimensions(shapes) == 0])
        on_map = _circles(on_map, radii_of(table, is_point, radius, note)[rows], stack)
    in_pixels = _in_pixels(on_map, stack, table, note)
    tiny = (shapely.get_dimensions(in_pixels) > 0) & (shapely.area(in_pixels) < 0.999)
    in_pixels[tiny] = shapely.point_on_surface(in_pixels[tiny])
    return ShapeMarks(table, legend, in_pixels, classes[rows], rows, BoxIndex(shapely.bounds(in_pixels)))


def _circles(shapes: np.ndarray, radii: np.ndarray, stack: Stack) -> np.ndarray:
    metres, shapes = np.array(metres_per_unit(stack.grid.crs, stack.grid.transform.f)), shapes.copy()
    circles = shapely.buffer(
        shapely.transform(shapes[radii > 0], lambda xy: xy * metres), radii[radii > 0], quad_segs=16
    )
    shapes[radii > 0] = shapely.transform(circles, lambda xy: xy / metres)
    return shapes


def _in_pixels(shapes: np.ndarray, stack: Stack, table: "Table", note: Note) -> np.ndarray:
    transform, (height, width) = stack.grid.transform, stack.grid.shape

    def placed(east: int = 0, north: int = 1, sign: int = 1) -> np.ndarray:
        # Rounded, so that a point on a pixel's edge does not fall to either side by chance.
        return shapely.transform(shapes, lambda xy: np.c_[~transform @ (xy[:, east], sign * xy[:, north])].round(7))

    def meet(candidates: np.ndarray) -> bool:
        return bool(shapely.intersects(candidates, shapely.box(0.01, 0.01, width, height)).any())

    if meet(in_pixels := placed()):
        return in_pixels
    if transform.is_identity and meet(placed(sign=-1)):
        note(f"{stack.name} has no coordinates, and y in {table.name} was taken to be minus the row, as in QGIS.")
        return placed(sign=-1)
    known = shapes[~shapely.is_missing(shapes)]
    extent = _extent(*shapely.total_bounds(known)) if len(known) else "nowhere on their map"
    remedy = remedy_for_missing(table, known, swapped=meet(placed(1, 0))) if len(known) else "Check the CRS of both."
    raise LandechoError(f"No sample of {table.name} ({extent}) lies on {_placed_name(stack)}. {remedy}")


def raster_marks(labels: ClassMap, counts: np.ndarray, label: str | None, stack: Stack) -> RasterMarks:
    """`counts` are the pixels of each code in `labels`, with the zeros."""
    own, grid = labels.stack.grid, stack.grid
    # In a mask of one class, the zeros are the other class.
    is_mask = np.count_nonzero(counts[1:]) == 1 and labels.stack.placed[0].part.nodata[0] is None
    labels = replace(labels, zero_is_class=labels.zero_is_class or is_mask)
    codes = np.flatnonzero(counts * (labels.zero_is_class | (np.arange(len(counts)) > 0)))
    if not 0 < len(codes) <= MOST_CLASSES:
        raise LandechoError(
            f"{labels.stack.name} has {len(codes):,} different labels, and must have 1 to {MOST_CLASSES}. "
            "Give a raster of class numbers, with 0 for no label."
        )
    names = tuple(dict.fromkeys(map(labels.name_of, codes.tolist())))
    class_of = np.full(MOST_CODE + 1, -1, np.int16)
    class_of[codes] = [names.index(labels.name_of(code)) for code in codes.tolist()]
    own_codes = tuple(int(np.argmax(class_of == position)) for position in range(len(names)))
    reprojection = None
    if own.crs and grid.crs and not same_map(own.crs, grid.crs):
        reprojection = Transformer.from_crs(horizontal(grid.crs), horizontal(own.crs), always_xy=True)
    elif own.transform.is_identity and own.shape == grid.shape:  # painted over the image in a photo editor
        grid = own
    marks = RasterMarks(labels, Legend(label or "class", names, own_codes), class_of, grid, reprojection)
    if not marks.windows(stack.windows()):
        raise LandechoError(f"{_placed_name(labels.stack)} does not overlap {_placed_name(stack)}. Check both CRS.")
    return marks


def _placed_name(stack: Stack) -> str:
    (left, top), (right, bottom) = stack.grid.transform @ (0, 0), stack.grid.transform @ stack.grid.shape[::-1]
    extent = _extent(min(left, right), min(top, bottom), max(left, right), max(top, bottom))
    return f"{stack.name} ({extent}, {crs_name(stack.grid.crs) or 'no CRS'})"


def _extent(west: float, south: float, east: float, north: float) -> str:
    return f"x {west:.8g} to {east:.8g}, y {south:.8g} to {north:.8g}"
