"""Field trees, as stem points or drawn crowns, and the detected trees that they are."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely

from landecho.accuracy import detection
from landecho.cloud.forest_metrics import CEILING
from landecho.errors import LandechoError, counted, listing
from landecho.features.tree_finding import FoundTrees
from landecho.formats.survey import Note, Survey
from landecho.formats.zone_tables import PlacedZones
from landecho.geo.lattice import BLOCK, TICKS
from landecho.geo.rows import Columns, Rows
from landecho.jobs.inputs import Inputs

if TYPE_CHECKING:
    from landecho.formats.table import Table

_HEIGHT_NAMES = ("height", "height_m", "tree_height", "h", "h_m", "ht")
_ANY_RADIUS = 0.01
_NEAR = 2 * detection.PLOT_GAP


@dataclass(frozen=True)
class Matches:
    """Arrays have an entry for each row of the field trees' table."""

    field: "FieldTrees"
    ids: np.ndarray  # of the detected trees, or 0
    features: Columns  # NaN where there is no tree
    tops: np.ndarray  # rows of x and y in metres, likewise
    plots: np.ndarray  # -1 outside the scan
    scores: dict[str, Any]

    @property
    def found(self) -> np.ndarray:
        return self.ids > 0


@dataclass(frozen=True)
class FieldTrees:
    table: "Table"
    zones: PlacedZones
    heights: np.ndarray
    groups: np.ndarray | None
    group: str | None

    @classmethod
    def opened(cls, table: "Table", survey: Survey, options: Mapping[str, Any], inputs: Inputs) -> "FieldTrees":
        zones = inputs.zones(table, survey, None, options["x"], options["y"], _ANY_RADIUS)
        group = options["group"] and table.column(options["group"], "--group")
        heights = _heights(table, options.get("height_column"), bool(zones.shapes.radii.any()), inputs.run.note)
        return cls(table, zones, heights, table.keys(group) if group else None, group)

    @property
    def shapes(self) -> np.ndarray:
        """In metres."""
        return shapely.transform(self.zones.shapes.geometries, lambda corners: corners / TICKS)

    def matched(self, trees: FoundTrees, unit: float, note: Note) -> Matches:
        rows = self._scanned(trees, note)
        shapes, heights = self.shapes[rows], self.heights[rows]
        plots = detection.field_plots(shapes)
        if self.groups is not None:
            group_of = np.unique(self.groups[rows], return_inverse=True)[1]
            plots = np.unique(plots * len(rows) + group_of, return_inverse=True)[1]
        hulls, lone = detection.plot_hulls(shapes, plots)
        near = _trees_near(trees, np.concatenate([hulls, shapes[lone]]))
        places = np.column_stack([near.column("x"), near.column("y")])
        tops, top_heights, in_plots = shapely.points(places), near.column("height"), np.zeros(len(places), bool)
        in_plots[shapely.STRtree(tops).query(hulls, predicate="dwithin", distance=detection.PLOT_RIM)[1]] = True

        is_stem = shapely.get_dimensions(shapes) == 0
        pairs = detection.stem_pairs(np.where(is_stem, shapes, np.array(None)), heights, tops, top_heights)
        if len(near.ids) and not is_stem.all():
            crowns = shapely.transform(shapely.from_wkb(near.columns["crown"]), lambda corners: corners * unit)
            pairs = np.vstack([pairs, detection.crown_pairs(np.where(is_stem, np.array(None), shapes), tops, crowns)])
        field, top = pairs[:, :2].astype(int).T
        top_of = detection.one_to_one(pairs[in_plots[top] | lone[field]], len(rows))
        scores = detection.detection_scores(top_of, heights, top_heights, in_plots)
        if scores["recall"] < 0.2:
            note(
                f"Only {scores['matched']:,} of the {len(rows):,} trees of {self.table.name} match a detected one. "
                "Check their positions, their CRS, and that their heights are metres."
            )

        def by_row(values: np.ndarray, missing: float) -> np.ndarray:
            column = np.full((len(self.table), *values.shape[1:]), missing)
            column[rows[top_of >= 0]] = values[top_of[top_of >= 0]]
            return column

        plot_of = np.full(len(self.table), -1)
        plot_of[rows] = plots
        names = [name for name in near.columns if name not in ("x", "y", "crown")] or ["height"]
        features = {name: by_row(near.column(name), np.nan) for name in names}
        scores |= {"plots": len(hulls), "drawn_crowns": not is_stem.all()}
        return Matches(self, by_row(near.ids, 0), features, by_row(places, np.nan), plot_of, scores)

    def _scanned(self, trees: FoundTrees, note: Note) -> np.ndarray:
        """The rows whose trees stand where the scan has points."""
        placed, scanned = np.flatnonzero(self.zones.has_geometry), np.zeros(len(self.table), bool)
        blocks, inside = np.divmod(self.zones.shapes.centres(placed).astype(np.int64), BLOCK)
        squares = inside[:, 1] // TICKS * (BLOCK // TICKS) + inside[:, 0] // TICKS
        for _, grove in trees:
            if (own := (blocks == grove.key).all(axis=1)).any():
                scanned[placed[own]] = np.unpackbits(grove.covered)[squares[own]]
        if not scanned.any():
            raise LandechoError(f"No tree of {self.table.name} stands where the clouds have points. Check both.")
        if len(outside := placed[~scanned[placed]]):
            note(
                f"Left out {counted(len(outside), 'tree')} of {self.table.name} where the clouds have no points: "
                f"{listing(self.table.labels(outside))}."
            )
        return np.flatnonzero(scanned)


def _trees_near(trees: FoundTrees, areas: np.ndarray) -> Rows:
    index, parts = shapely.STRtree(shapely.box(*(shapely.bounds(areas) + np.array([-1, -1, 1, 1]) * _NEAR / 2).T)), []
    for ids, grove in trees:
        tops = grove.tops()
        if len(near := np.unique(index.query(shapely.points(tops))[0])):
            columns = grove.columns | {"x": tops[:, 0], "y": tops[:, 1], "crown": grove.crowns}
            parts.append(Rows(ids, columns).where(near))
    return Rows.join(parts)


def _heights(table: "Table", given: str | None, has_stems: bool, note: Note) -> np.ndarray:
    column = table.column(given, "--height-column") if given else next(filter(None, map(table.find, _HEIGHT_NAMES)), "")
    if not column:
        if has_stems:
            note(
                f"{table.name} has no column of heights, so a stem may be matched with the top of a taller tree. "
                "Name one with --height-column."
            )
        return np.full(len(table), np.nan)
    heights = table.numbers(column)
    if len(wrong := np.flatnonzero(heights > CEILING)):
        raise LandechoError(
            f"{table.name}, row {table.lines[wrong[0]]}: {column} is {heights[wrong[0]]:g}, too tall for a tree. "
            "Give heights in metres."
        )
    return np.where(heights > 0, heights, np.nan)  # 0 and below stand for a height that was not measured
