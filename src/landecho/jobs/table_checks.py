"""Predictions in a table against their reference."""

from typing import Any

import numpy as np
import pandas as pd
import shapely

from landecho.accuracy.matrices import error_matrix
from landecho.errors import LandechoError, counted, listing
from landecho.formats.geometries import Note, coordinate_columns, geometries_of, reprojected
from landecho.formats.labels import UNCLASSIFIED, clean_label, labels_in
from landecho.formats.matrix_files import Matrix
from landecho.formats.table import Table


def check_table(table: Table, reference: Table | None, label: str, note: Note) -> Matrix:
    """Without a `reference`, the table holds the true classes too."""
    truth = table if reference is None else reference
    true = truth.frame[truth.column(label, "--label")].to_numpy(object)
    column = table.find(f"{label}_predicted") or (reference is not None and table.find(label))
    if not column or (column == label and reference is not None and table.path and table.path == reference.path):
        raise LandechoError(f"{table.name} has no column {label}_predicted. Give a table from `landecho predict`.")
    rows = np.arange(len(table)) if reference is None else _matching_rows(table, reference, label)
    mapped = np.array([*table.frame[column], None], object)[rows]
    both = Table(pd.DataFrame({label: np.concatenate([true, mapped])}), table.path, np.arange(2 * len(true)))
    legend, positions = labels_in(both, label)
    true, mapped = positions.reshape(2, -1)
    for lacking, what in ((true < 0, "reference class"), ((mapped < 0) & (true >= 0), "prediction")):
        if len(blank := np.flatnonzero(lacking)):
            note(f"Left out {counted(len(blank), 'row')} with no {what}: {listing(truth.labels(blank))}.")
    true, mapped = (each[(true >= 0) & (mapped >= 0)] for each in (true, mapped))
    if not np.intersect1d(true, mapped).size:
        raise LandechoError(
            f"No class is both predicted in {table.name} and true in {truth.name} ({listing(legend.names, 12)}). "
            "Check --label, and that the two belong together."
        )
    is_class = np.array([not name.lower().startswith(UNCLASSIFIED) or k in true for k, name in enumerate(legend.names)])
    position, count = np.where(is_class, np.cumsum(is_class) - 1, is_class.sum()), int(is_class.sum())
    return Matrix(
        tuple(np.array(legend.names)[is_class].tolist()), error_matrix(position[mapped], position[true], count)
    )


def _matching_rows(table: Table, reference: Table, label: str) -> np.ndarray:
    """For each reference row: the polygon that it lies in, the row with its id, or the one in its position. Or -1."""
    has_places = reference.geometries is not None or coordinate_columns(reference)
    if table.geometries is not None and shapely.get_dimensions(table.geometries).max() == 2 and has_places:
        shapes, crs = geometries_of(reference, None, None, table.crs)
        points = shapely.point_on_surface(reprojected(shapes, crs, table.crs, reference, "the predictions"))
        inside, polygon = shapely.STRtree(table.geometries).query(points, predicate="intersects")
        rows = np.full(len(reference), -1)
        rows[inside] = polygon
        return rows
    for name in reference.frame.columns:
        if name.lower() != label.lower() and (own := table.find(name)) and reference.frame[name].dtype.kind != "f":
            theirs, ours = (pd.Index(map(clean_label, column)) for column in (reference.frame[name], table.frame[own]))
            if theirs.is_unique and ours.is_unique:
                return ours.get_indexer(theirs)
    if len(table) != len(reference):
        raise LandechoError(
            f"{table.name} has {len(table):,} rows and {reference.name} {len(reference):,}, and no column of ids joins "
            "them. Add one to both."
        )
    return _by_shared_values(table, reference, label)


def _by_shared_values(table: Table, reference: Table, label: str) -> np.ndarray:
    """Row by row, unless the features that both have show one table to be the other in another order."""
    shared = [name for name in reference.frame if name in table.frame and name.lower() != label.lower()]
    shared = [name for name in shared if all(each.frame[name].dtype.kind in "fiu" for each in (table, reference))]
    rows = np.arange(len(table))
    if shared:
        ours, theirs = (np.array([each.numbers(name) for name in shared]) for each in (table, reference))
        our_order, their_order = np.lexsort(ours), np.lexsort(theirs)
        if np.allclose(ours[:, our_order], theirs[:, their_order], equal_nan=True):
            rows[their_order] = our_order
    return rows


def paired_labels(predicted: Any, true: Any) -> pd.DataFrame:
    if len(predicted) != len(true):
        raise LandechoError(
            f"There are {len(predicted):,} predictions and {len(true):,} classes. Give as many of each."
        )
    return pd.DataFrame({"class": list(true), "class_predicted": list(predicted)})
