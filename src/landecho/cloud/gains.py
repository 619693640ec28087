"""The range exponent and the gains that make one channel's flight lines agree, and a held-out check of them.

All is in logs. A row of `squares` says that `difference + exponent * farther + gain[a] - gain[b]` should be 0, where
`farther` is the log of a's range over b's.
"""

from typing import NamedTuple

import numpy as np

from landecho.cloud.grouped import means, medians, numbered
from landecho.cloud.overlaps import SQUARE
from landecho.cloud.points import Points, take

INVERSE_SQUARE, STEEPEST = 2.0, 4.0  # the exponents for a surface that fills the beam, and for a point
PATCH = 128  # metres
_LEAST_CELLS = 20  # that two lines must share
# A weak prior centres the gains of each set of connected lines on 1. Without a track, a gain stands in for range too.
_GAIN_SPREAD, _UNTRACKED_SPREAD = 1.0, 10.0
# Under foliage, a pulse whose other returns were too faint to be recorded passes for a single one, but is darker.
_TRUST_IN_FOLIAGE = 0.05
_EXPONENT_ERROR = 0.15  # the greatest standard error; neighbouring squares are alike, so the true one is larger
_GAINS_MUST_REACH, _RANGE_MAY_REACH = 0.9, 1.05  # of the held-out difference without them
_NEGLIGIBLE = 0.002
STRIPED = 0.1  # an overlap difference that shows in an image
_AT_ONCE = 3  # seconds; beams that look ahead and straight down pass a place within these


class Agreement(NamedTuple):
    exponent: float  # 0 for no range correction
    basis: str  # given, estimated, assumed, contradicted, or no ranges
    gains: np.ndarray  # logs, for each line
    squares: Points  # those that were used, with `after`: the difference when corrected by a fit to other squares

    @property
    def changes(self) -> bool:
        return bool(self.exponent or self.gains.any())


def agreement(squares: Points, tracked: np.ndarray, exponent: float | None) -> Agreement:
    """`tracked` says which lines have ranges. A part of the correction is kept only if held-out squares bear it out."""
    has_ranges = tracked.any()
    squares = comparable(squares)
    basis = "no ranges" if not has_ranges else "assumed" if exponent is None else "given"
    exponent = 0.0 if not has_ranges else INVERSE_SQUARE if exponent is None else exponent
    if not len(squares["a"]):
        return Agreement(exponent, basis, np.zeros(len(tracked)), squares | {"after": squares["difference"]})

    if basis == "assumed":
        estimate, error, _ = _fit(squares, tracked, None)
        if error <= _EXPONENT_ERROR and estimate <= STEEPEST:
            exponent, basis = (estimate, "estimated") if estimate > 0 else (0.0, "contradicted")
    best = _with_useful_gains(squares, tracked, exponent, basis)
    if basis in ("assumed", "estimated"):
        plain = _with_useful_gains(squares, tracked, 0.0, "contradicted")
        limit = _RANGE_MAY_REACH * disagreement(plain.squares, "after") + _NEGLIGIBLE
        best = plain if disagreement(best.squares, "after") > limit else best
    return best


def comparable(squares: Points) -> Points:
    """Those of the pairs of lines that share enough ground."""
    pair, _ = numbered(squares["a"], squares["b"])
    return take(squares, np.flatnonzero(np.bincount(pair, squares["cells"])[pair] >= _LEAST_CELLS))


def passes(squares: Points, lines: int) -> np.ndarray:
    """A number for each line, the same for those that were recorded together, as beams are."""
    pair, examples = numbered(squares["a"], squares["b"])
    timed = np.bincount(pair, squares["spread_a"]) > 0
    together = examples[timed & (medians(pair, np.abs(squares["time_a"] - squares["time_b"])) < _AT_ONCE)]
    return connected_sets(squares["a"][together], squares["b"][together], lines)


def disagreement(squares: Points, column: str) -> float:
    """How much two lines typically differ over a patch, as a share. A patch is large enough to average out speckle."""
    # The two folds are kept apart, as their errors are opposite and would cancel.
    patch, _ = numbered(squares["a"], squares["b"], squares["x"] // PATCH, squares["y"] // PATCH, _folds(squares))
    by_patch = means(patch, squares[column], squares["cells"])
    return float(np.expm1(np.average(np.abs(by_patch), weights=np.bincount(patch, squares["cells"]))))


def connected_sets(a: np.ndarray, b: np.ndarray, lines: int) -> np.ndarray:
    """A number for each line, the same for those that a chain of overlaps joins."""
    from scipy import sparse
    from scipy.sparse.csgraph import connected_components

    return connected_components(sparse.coo_array((np.ones(len(a)), (a, b)), (lines, lines)), directed=False)[1]


def _folds(squares: Points) -> np.ndarray:
    """The colours of a chessboard."""
    return (squares["x"] // SQUARE + squares["y"] // SQUARE) % 2


def _with_useful_gains(squares: Points, tracked: np.ndarray, exponent: float, basis: str) -> Agreement:
    without = squares["difference"] + exponent * squares["farther"]
    held_out, folds = without.copy(), _folds(squares)
    for fold in (0, 1) if np.ptp(folds) else ():
        others = take(squares, np.flatnonzero(folds != fold))
        own_exponent, _, gains = _fit(others, tracked, None if basis == "estimated" else exponent)
        held_out[folds == fold] = _left_over(squares, own_exponent, gains)[folds == fold]
    with_gains, no_gains = squares | {"after": held_out}, squares | {"after": without}
    if disagreement(with_gains, "after") < _GAINS_MUST_REACH * disagreement(no_gains, "after") - _NEGLIGIBLE:
        return Agreement(exponent, basis, _fit(squares, tracked, exponent)[2], with_gains)
    return Agreement(exponent, basis, np.zeros(len(tracked)), no_gains)


def _left_over(squares: Points, exponent: float, gains: np.ndarray) -> np.ndarray:
    return squares["difference"] + exponent * squares["farther"] + gains[squares["a"]] - gains[squares["b"]]


def _fit(squares: Points, tracked: np.ndarray, given: float | None) -> tuple[float, float, np.ndarray]:
    """The exponent, its standard error and the gains, by least squares that discounts outliers."""
    from scipy import sparse
    from scipy.sparse.linalg import splu

    a, b, difference, farther = (squares[name] for name in ("a", "b", "difference", "farther"))
    pair, examples = numbered(a, b)
    rows, ends = np.tile(np.arange(len(examples)), 2), np.concatenate([a[examples], b[examples]])
    links = sparse.csr_array((np.repeat([1.0, -1.0], len(examples)), (rows, ends)), (len(examples), len(tracked)))
    trust = squares["cells"] / (squares["cells"] + 4.0) * np.maximum(squares["open"] ** 2, _TRUST_IN_FOLIAGE)
    weights, prior = trust / 0.1**2, sparse.diags_array(np.where(tracked, _GAIN_SPREAD, _UNTRACKED_SPREAD) ** -2)
    for _ in range(5):
        normal = links.T @ sparse.diags_array(np.bincount(pair, weights)) @ links
        solve = splu((normal + prior).tocsc()).solve
        for_difference, for_range = (
            solve(links.T @ np.bincount(pair, weights * each)) for each in (difference, farther)
        )
        # Only the part of the ranges that no gains could imitate says anything of the exponent.
        telling = weights * (farther - for_range[a] + for_range[b])
        information = max(float((telling * farther).sum()), 1e-12)
        exponent = -float((telling * difference).sum()) / information if given is None else given
        gains = -(for_difference + exponent * for_range)
        misfit = np.abs(_left_over(squares, exponent, gains)) * np.sqrt(trust)
        deviation = max(1.4826 * float(np.median(misfit)), _NEGLIGIBLE)
        weights = trust / deviation**2 / (1 + (misfit / (2.385 * deviation)) ** 2)
    return exponent, information**-0.5, gains
