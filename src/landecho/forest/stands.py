"""Stand estimates: cells averaged by the area that they have inside each stand, with standard errors."""

from collections.abc import Mapping

import numpy as np
import shapely

from landecho.features.measure import COVERED
from landecho.geo.lattice import TICKS
from landecho.geo.overlap import Overlaps
from landecho.geo.rows import Columns, Rows
from landecho.learn.quantities import Training, Validated
from landecho.model.model import EXTRAPOLATED, matrix

_STAND_WIDTH = 200 * TICKS
_INNER_POWER = 12  # a cell that is nine tenths inside counts as a quarter of a whole one
_ASSUMED_CORRELATION, _ASSUMPTION_WEIGHT = 0.5, 10


def residual_correlation(validated: Validated, centres: np.ndarray) -> float:
    """How much of a cell's error the rest of its stand shares, from the held-out errors of plots near each other.

    Few such plots would make a stand look surer than it is, so the estimate starts from 0.5, as if from ten plots.
    """
    slope = validated.fit.equation.slope(validated.held_out)
    errors = (validated.held_out - validated.observed) / np.maximum(slope, 0.1 * slope.mean() + 1e-300)
    points = shapely.points(centres[validated.rows])
    first, second = shapely.STRtree(points).query(points, predicate="dwithin", distance=_STAND_WIDTH)
    first, second = first[first != second], second[first != second]
    if len(first) == 0 or not errors[first].any():
        return _ASSUMED_CORRELATION
    measured = np.clip(errors[first] @ errors[second] / (errors[first] @ errors[first]), 0, 1)
    weight = min(len(first) / 2, len(np.unique(first)))
    return float((weight * measured + _ASSUMPTION_WEIGHT * _ASSUMED_CORRELATION) / (weight + _ASSUMPTION_WEIGHT))


def stand_estimates(
    areas: np.ndarray,
    overlaps: Overlaps,
    cell: float,
    features: Rows,
    predictions: Columns,
    training: Training,
    correlations: Mapping[str, float],
) -> Columns:
    """`areas` are the stands' in square metres. `predictions` are those of the cells in `features`."""
    position = np.minimum(np.searchsorted(features.ids, overlaps.cells), len(features.ids) - 1)
    mapped = features.ids[position] == overlaps.cells
    cells, stands, inside = position[mapped], overlaps.polygons[mapped], overlaps.areas[mapped]

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(stands, values, len(areas))

    mapped_area = total(inside)
    weights, unmapped = inside / mapped_area[stands], np.where(mapped_area > 0, 0, np.nan)
    inner = (inside / cell**2) ** _INNER_POWER
    inner /= total(inner)[stands]
    columns = {}
    for name, validated in training.targets.items():
        equation, predicted = validated.fit.equation, predictions[name][cells]
        slope = equation.slope(predicted)
        design = equation.design(matrix(features.columns, equation.predictors, cells))
        gradient = np.column_stack([total(weights * slope * column) for column in design.T])
        from_coefficients = np.einsum("si,ij,sj->s", gradient, equation.covariance, gradient)
        # A cell's error grows with its prediction as the transformation implies. Its size is the held-out one.
        errors = validated.held_out - validated.observed
        noise = weights * slope * np.sqrt((errors**2).sum() / (equation.slope(validated.held_out) ** 2).sum())
        from_residuals = correlations[name] * total(noise) ** 2 + (1 - correlations[name]) * total(noise**2)
        mean = total(weights * predicted)
        # A cell on the border holds trees of the next stand. The cells well inside show how far that pulls the mean.
        from_borders = (mean - total(inner * predicted)) ** 2
        columns[name] = mean + unmapped
        columns[f"{name}_se"] = np.sqrt(from_coefficients + from_residuals + from_borders) + unmapped
        if training.model.targets[name].per_hectare:
            columns[f"{name}_total"] = columns[name] * areas / 10_000

    def share(part: np.ndarray) -> np.ndarray:
        return np.round(np.minimum(total(part) / np.maximum(areas, 1e-9), 1), 6)

    # Where a stand and the survey end in the same cell, the cell's covered part is the stand's.
    scanned = np.minimum(inside, features.columns[COVERED][cells] * cell**2)
    marked = scanned * predictions[EXTRAPOLATED][cells]
    return columns | {"area_ha": areas / 10_000, COVERED: share(scanned), EXTRAPOLATED: share(marked)}
