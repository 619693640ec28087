"""What `predict` and `inventory` share: a model applied to the cells of a survey, and averaged into stands."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from landecho.errors import LandechoError, counted, listing
from landecho.features.measure import COVERED
from landecho.features.options import one_of
from landecho.features.source import WHOLE, Source
from landecho.forest.stands import BORDERS, Pieces, border_pull, stand_estimates
from landecho.formats.rasters import Raster
from landecho.formats.zone_tables import PlacedZones
from landecho.geo.boxes import BoxIndex
from landecho.geo.frames import Frame
from landecho.geo.grid import Grid
from landecho.geo.overlap import Overlaps, overlaps
from landecho.geo.rows import Columns, Rows
from landecho.model.model import EXTRAPOLATED, describable
from landecho.model.quantity_model import COVER, QuantityModel, is_bare

_WORTH_A_NOTE = 0.2  # share of cells that are extrapolated
_NOTABLE_PULL = 0.03
_BATCH = 20_000  # cells whose features are in memory at once


@dataclass(frozen=True)
class Mapped:
    cells: Rows
    raster: Raster
    pieces: Pieces  # without stands, the whole cells, all in one
    stands: Columns

    @property
    def facts(self) -> dict[str, float]:
        return {"cells": len(self.cells.ids), EXTRAPOLATED: float(self.cells.columns[EXTRAPOLATED].mean())}


def checked_borders(borders: str, stands: object) -> str:
    if (borders := one_of(borders, BORDERS, "--borders")) != "area" and stands is None:
        raise LandechoError("--borders goes with --stands. Add them, or leave it out.")
    return borders


def for_model(source: Source, model: QuantityModel) -> Source:
    """A source that computes only the sets that the model uses."""
    recipe = source.recipe.narrowed(model.measured)
    if missing := [name for name in recipe.custom if name not in source.functions]:
        raise LandechoError(
            f"The model uses the custom metric {missing[0]!r}, and a model file holds no code. "
            "Pass the function again from Python: landecho.predict(..., custom=...)."
        )
    return replace(source, recipe=recipe, functions={name: source.functions[name] for name in recipe.custom})


def map_cells(
    source: Source, model: QuantityModel, stands: PlacedZones | None, borders: str, *, coverage: bool = False
) -> Mapped:
    """Predict every cell that has returns, or those that `stands` reach into, with each stand's covariates.

    The pieces know how much of their cells is scanned if there are stands, or with `coverage`.
    """
    assert model.recipe and model.recipe.cell
    grid, shared, areas = Grid(model.recipe.cell), None, None
    attributes = _attributes(source, model, stands)
    if stands:
        shared = overlaps(stands.shapes.geometries, grid)
        # By cell, with its largest piece first.
        shared = Overlaps(*(each[np.lexsort([-shared.areas, shared.cells])] for each in shared))
        areas = BoxIndex(grid.runs(np.unique(shared.cells)))
    patches = for_model(source, model).cells(grid, only=model.measured, areas=areas, coverage=coverage or bool(stands))
    found = list(source.run.map(partial(_predicted, model, shared, attributes), _batches(patches)))
    features, predictions = (Rows.join([each[part] for each in found]) for part in (0, 1))
    if len(ids := features.ids) == 0:
        raise LandechoError(
            "No cell of the area to be mapped has returns. Check the clouds, and the CRS of the stands."
        )
    if shared is None or stands is None:
        cells, estimates = predictions, {}
        pieces = Pieces(np.zeros(len(ids), int), np.full(len(ids), grid.cell**2), features.columns, cells.columns)
    else:
        cells = Rows(shared.cells[ids], predictions.columns).where(np.unique(shared.cells[ids], return_index=True)[1])
        pieces = Pieces(shared.polygons[ids], shared.areas[ids], features.columns, predictions.columns)
        sizes = np.nan_to_num(stands.shapes.areas(np.arange(len(stands.table))))
        estimates = stand_estimates(sizes, pieces, grid.cell, model, attributes, borders)
    raster = Raster([cells], Frame.anchored(grid.cell, source.survey.crs, source.survey.unit))
    _note_doubts(source, model, mapped := Mapped(cells, raster, pieces, estimates), stands)
    if stands and borders == "area":
        _note_borders(source, model, pieces)
    return mapped


def _attributes(source: Source, model: QuantityModel, stands: PlacedZones | None) -> Columns:
    if stands is None:
        require_no_attributes(model.attributes.columns)
        return {}
    attributes = model.attributes.read(stands.table)
    for column in model.attributes.columns:
        if len(gaps := np.flatnonzero(np.isnan(attributes[model.attributes.features_from(column)[0]]))):
            source.run.note(
                f"{column} is missing, or of a class that no plot has, in {counted(len(gaps), 'stand')}: "
                f"{listing(stands.table.labels(gaps))}. Where the model uses it, they are marked `{EXTRAPOLATED}`."
            )
    return attributes


def require_no_attributes(columns: tuple[str, ...]) -> None:
    if columns:
        raise LandechoError(f"To map with {listing(columns)}, each cell must get it from its stand. Give --stands.")


def _batches(patches: Iterable[Rows]) -> Iterator[Rows]:
    waiting, count = [], 0
    for patch in patches:
        waiting.append(patch)
        if (count := count + len(patch.ids)) >= _BATCH:
            yield Rows.join(waiting)
            waiting, count = [], 0
    yield Rows.join(waiting)


def _predicted(model: QuantityModel, shared: Overlaps | None, attributes: Columns, cells: Rows) -> tuple[Rows, Rows]:
    """The features that stand estimates need, and the predictions. With `shared`, ids are positions in it."""
    rows = cells.where(describable({name: cells.column(name) for name in model.measured}, len(cells.ids)))
    if shared is not None:
        first, end = (np.searchsorted(shared.cells, rows.ids, side) for side in ("left", "right"))
        cell_of = np.repeat(np.arange(len(first)), end - first)
        pieces = first[cell_of] + np.arange(len(cell_of)) - np.searchsorted(cell_of, cell_of)
        given = {name: column[shared.polygons[pieces]] for name, column in attributes.items()}
        rows = Rows(pieces, rows.where(cell_of).columns | given)
    used = (name for target in model.targets.values() for name in target.equation.predictors if shared)
    kept = {name: rows.column(name) for name in (COVER, COVERED, *used)}
    return Rows(rows.ids, kept), Rows(rows.ids, model.apply(rows.columns, np.ones(len(rows.ids), bool)))


def _note_borders(source: Source, model: QuantityModel, pieces: Pieces) -> None:
    pulls = {name: border_pull(pieces, model, name) for name in model.targets}
    if strong := [f"{name} by {pull:+.0%}" for name, pull in pulls.items() if abs(pull) > _NOTABLE_PULL]:
        source.run.note(
            f"Cells on the stands' borders hold other forest too, and move {listing(strong)} on average. "
            "--borders inner goes by the cells inside."
        )


def _note_doubts(source: Source, model: QuantityModel, mapped: Mapped, stands: PlacedZones | None) -> None:
    note = source.run.note
    if (share := mapped.facts[EXTRAPOLATED]) > _WORTH_A_NOTE:
        note(f"{share:.0%} of the mapped cells are unlike the plots, and are marked `{EXTRAPOLATED}`.")
    has_bare = is_bare(mapped.pieces.features, np.arange(len(mapped.pieces.areas))).any()
    for name, target in model.targets.items():
        if has_bare and target.rules.of_trees and not target.rules.weight and stands:
            note(f"{name} is taken to describe trees, so bare cells do not count in a stand's mean of it.")
        elif has_bare and not (target.saw_bare or target.rules.amount or target.rules.of_trees):
            note(f"No plot is bare, so bare cells got at most the least {name} of any plot. See --per-hectare.")
    if stands and len(cut := np.flatnonzero((mapped.stands[COVERED] < WHOLE) & stands.has_geometry)):
        note(
            f"The scan misses part of {counted(len(cut), 'stand')}: {listing(stands.table.labels(cut))}. "
            f"Their values hold for the share in `{COVERED}`."
        )
