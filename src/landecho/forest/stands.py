"""Stand estimates: cells averaged by the area that they have inside each stand, with standard errors."""

from dataclasses import dataclass

import numpy as np

from landecho.features.measure import COVERED
from landecho.geo.rows import Columns
from landecho.model.estimate import predicted_by
from landecho.model.model import EXTRAPOLATED, matrix
from landecho.model.quantity_model import QuantityModel, is_bare
from landecho.model.tending_rule import NEED, OUTGROWN, TendingRule

BORDERS = ("area", "inner")
AREA, ADVICE, TENDING_SHARE = "area_ha", "advice", "tending_share"
_INNER_POWER = 12  # a cell that is nine tenths inside counts as a quarter of a whole one


@dataclass(frozen=True)
class Pieces:
    """The parts that stands have of mapped cells, each with the features that the model's equations use."""

    stands: np.ndarray
    areas: np.ndarray  # square metres
    features: Columns
    predictions: Columns

    def scanned(self, cell: float) -> np.ndarray:
        """Where a stand and the survey end in the same cell, the cell's covered part is the stand's."""
        return np.minimum(self.areas, self.features[COVERED] * cell**2)

    def counted(self, borders: str) -> np.ndarray:
        """The square metres that each stands for. With `inner`, a stand's whole cells speak for its border."""
        if borders == "area":
            return self.areas
        inner = self.areas**_INNER_POWER
        return inner / np.bincount(self.stands, inner)[self.stands] * np.bincount(self.stands, self.areas)[self.stands]

    def weights(self, model: QuantityModel, name: str) -> np.ndarray:
        """How much a square metre counts for a target. Gaps count for next to nothing in a height or diameter."""
        rules, rows = model.targets[name].rules, np.arange(len(self.areas))
        if rules.weight:
            return np.maximum(self.predictions[rules.weight], 1e-12)
        return np.where(is_bare(self.features, rows) & rules.of_trees, 1e-12, 1.0)


def stand_estimates(
    areas: np.ndarray, pieces: Pieces, cell: float, model: QuantityModel, attributes: Columns, borders: str = "area"
) -> Columns:
    """`areas` are the stands' in square metres, and `attributes` their covariates."""

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(pieces.stands, values, len(areas))

    def shares(values: np.ndarray) -> np.ndarray:
        return values / np.maximum(total(values), 1e-300)[pieces.stands]

    unmapped, rows = np.where(total(pieces.areas) > 0, 0, np.nan), np.arange(len(pieces.areas))
    counted, inner, columns = pieces.counted(borders), pieces.counted("inner"), {}
    for name, target in model.targets.items():
        predicted, worth = pieces.predictions[name], pieces.weights(model, name)
        weights, equation, errors = shares(counted * worth), target.equation, model.errors[name]
        mean = total(weights * predicted)
        design = equation.design(matrix(pieces.features, equation.predictors, rows))
        slope = equation.slope(np.abs(predicted))
        gradient = np.column_stack([total(weights * slope * column) for column in design.T])
        from_coefficients = np.einsum("si,ij,sj->s", gradient, equation.covariance, gradient)
        noise = weights * errors.deviation(predicted)
        from_residuals = errors.correlation * total(noise) ** 2 + (1 - errors.correlation) * total(noise**2)
        # A cell on the border holds trees of the next stand. The cells well inside show how far that pulls the mean.
        from_borders = (mean - total(shares(inner * worth) * predicted)) ** 2
        # Where two models that both fit the plots disagree, the plots do not say which is right.
        plain = target.limited(predicted_by(equation, pieces.features, rows), pieces.features, rows)
        from_form = (mean - total(weights * plain)) ** 2 / 4
        columns[name] = mean + unmapped
        columns[f"{name}_se"] = np.sqrt(from_coefficients + from_residuals + from_borders + from_form) + unmapped
        if target.rules.per_hectare:
            columns[f"{name}_total"] = columns[name] * areas / 10_000

    def share_of_stand(part: np.ndarray) -> np.ndarray:
        return np.round(np.minimum(total(part) / np.maximum(areas, 1e-9), 1), 6)

    scanned = pieces.scanned(cell)
    marked = scanned * pieces.predictions[EXTRAPOLATED]
    columns |= {AREA: areas / 10_000, COVERED: share_of_stand(scanned), EXTRAPOLATED: share_of_stand(marked)}
    if rule := model.tending:
        need, no_need, outgrown = (
            np.round(total(shares(counted) * (pieces.predictions[band] == value)), 6) + unmapped
            for band, value in ((NEED, 1), (NEED, 0), (OUTGROWN, 1))
        )
        known = columns[COVERED] - columns[EXTRAPOLATED]
        site = attributes[rule.site] if rule.site else np.zeros(len(areas))
        columns |= {TENDING_SHARE: need, OUTGROWN: outgrown, ADVICE: advice(rule, need, no_need, known, site)}
    return columns


def border_pull(pieces: Pieces, model: QuantityModel, name: str) -> float:
    """By what share the border cells move a target's mean over the stands, or 0 where that may be chance."""
    weights, worth = (pieces.counted(borders) for borders in BORDERS), pieces.weights(model, name)
    mapped = np.unique(pieces.stands, return_inverse=True)[1]
    by_area, inner = (
        np.bincount(mapped, each * worth * pieces.predictions[name]) / np.bincount(mapped, each * worth)
        for each in weights
    )
    pulls = by_area - inner
    is_clear = len(pulls) > 2 and inner.mean() > 0 and abs(pulls.mean()) > 2 * pulls.std(ddof=1) / len(pulls) ** 0.5
    return float(pulls.mean() / inner.mean()) if is_clear else 0.0


def advice(rule: TendingRule, need: np.ndarray, no_need: np.ndarray, known: np.ndarray, site: np.ndarray) -> np.ndarray:
    """From shares of each stand's area. `known` is that which is scanned and like the plots."""
    trusted = known >= 0.5
    if rule.visit_above is not None:
        trusted &= site <= rule.visit_above
    verdicts = [trusted & (share >= rule.agreement) for share in (need, no_need)]
    return np.select(verdicts, ["tend", "leave"], "visit").astype(object)
