"""Which stand each plot lies in, and what it can take from it."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import shapely

from landecho.formats.geometries import reprojected
from landecho.formats.survey import Note, Survey
from landecho.formats.zone_tables import PlacedZones
from landecho.geo.lattice import TICKS


def centres_on(plots: PlacedZones, survey: Survey, other: Survey) -> np.ndarray:
    """The centres of plots that were placed on `survey`, in the ticks of `other`. NaN where there is none."""
    points = shapely.points(plots.shapes.centres(np.arange(len(plots.table))) / TICKS / survey.unit)
    points = reprojected(
        np.where(plots.has_geometry, points, np.array(None)), survey.crs, other.crs, plots.table, "the clouds"
    )
    return shapely.bounds(points)[:, :2] * other.unit * TICKS


def stand_of(centres: np.ndarray, stands: PlacedZones | None) -> np.ndarray:
    """-1 outside all stands."""
    found, known = np.full(len(centres), -1), np.flatnonzero(np.isfinite(centres[:, 0]))
    if stands:
        inside, stand = shapely.STRtree(stands.shapes.geometries).query(shapely.points(centres[known]), "intersects")
        found[known[inside]] = stand
    return found


def with_stand_columns(
    plots: PlacedZones, stand: np.ndarray, stands: PlacedZones, columns: Iterable[str], note: Note
) -> PlacedZones:
    """Plots get those of the `columns` that only the stands have."""
    frame = plots.table.frame
    for name in columns:
        if plots.table.find(name) is None and (own := stands.table.find(name)) and (stand >= 0).any():
            values = stands.table.frame[own].reset_index(drop=True).reindex(stand)
            frame = frame.assign(**{own: values.set_axis(frame.index)})
            note(f"{plots.table.name} has no {own}, so each plot gets that of the stand it lies in.")
    return replace(plots, table=replace(plots.table, frame=frame))
