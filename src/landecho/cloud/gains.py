"""The range exponent and the gains that make one channel's flight lines agree, and a held-out check of them.

All is in logs. A row of `squares` says that `difference + exponent * farther + gain[a] - gain[b]` should be 0, where
`farther` is the log of a's range over b's.
"""

from typing import NamedTuple

import numpy as np

from landecho.cloud.grouped import means, numbered
from landecho.cloud.overlaps import SQUARE
from landecho.cloud.points import Points, take

INVERSE_SQUARE, STEEPEST = 2.0, 4.0  # the exponents for a surface that fills the beam, and for a point
PATCH = 128  # metres
_LEAST_CELLS = 20  # that two lines must share
_GAIN_SPREAD = 0.3  # a weak prior. It centres the gains of each set of connected lines on 1.
_EXPONENT_ERROR = 0.15  # the greatest standard error; neighbouring squares are alike, so the true one is larger
_GAINS_MUST_REACH, _RANGE_MAY_REACH = 0.9, 1.05  # of the held-out difference without them
_NEGLIGIBLE = 0.002


class Agreement(NamedTuple):
    exponent: float  # 0 for no range correction
    basis: str  # given, estimated, assumed, contradicted, or no ranges
    gains: np.ndarray  # logs, for each line
    squares: Points  # those that were used, with `after`: the difference when corrected by a fit to other squares

    @property
    def changes(self) -> bool:
        return bool(self.exponent or self.gains.any())


def agreement(squares: Points, lines: int, exponent: float | None, *, has_ranges: bool) -> Agreement:
    """Each part of the correction is kept only if the squares held out of its fit bear it out."""
    pair, _ = numbered(squares["a"], squares["b"])
    squares = take(squares, np.flatnonzero(np.bincount(pair, squares["cells"])[pair] >= _LEAST_CELLS))
    basis = "no ranges" if not has_ranges else "assumed" if exponent is None else "given"
    exponent = 0.0 if not has_ranges else INVERSE_SQUARE if exponent is None else exponent
    if not len(squares["a"]):
        return Agreement(exponent, basis, np.zeros(lines), squares | {"after": squares["difference"]})

    if basis == "assumed":
        estimate, error, _ = _fit(squares, lines, None)
        if error <= _EXPONENT_ERROR and estimate <= STEEPEST:
            exponent, basis = (estimate, "estimated") if estimate > 0 else (0.0, "contradicted")
    best = _with_useful_gains(squares, lines, exponent, basis)
    if basis in ("assumed", "estimated"):
        plain = _with_useful_gains(squares, lines, 0.0, "contradicted")
        limit = _RANGE_MAY_REACH * disagreement(plain.squares, "after") + _NEGLIGIBLE
        best = plain if disagreement(best.squares, "after") > limit else best
    return best


def disagreement(squares: Points, column: str) -> float:
    """How much two lines typically differ over a patch, as a share. A patch is large enough to average out speckle."""
    # The two folds are kept apart, as their errors are opposite and would cancel.
    patch, _ = numbered(squares["a"], squares["b"], squares["x"] // PATCH, squares["y"] // PATCH, _folds(squares))
    by_patch = means(patch, squares[column], squares["cells"])
    return float(np.expm1(np.average(np.abs(by_patch), weights=np.bincount(patch, squares["cells"]))))


def _folds(squares: Points) -> np.ndarray:
    """The colours of a chessboard."""
    return (squares["x"] // SQUARE + squares["y"] // SQUARE) % 2


def _with_useful_gains(squares: Points, lines: int, exponent: float, basis: str) -> Agreement:
    without = squares["difference"] + exponent * squares["farther"]
    held_out, folds = without.copy(), _folds(squares)
    for fold in (0, 1) if np.ptp(folds) else ():
        others = take(squares, np.flatnonzero(folds != fold))
        own_exponent, _, gains = _fit(others, lines, None if basis == "estimated" else exponent)
        held_out[folds == fold] = _left_over(squares, own_exponent, gains)[folds == fold]
    with_gains, no_gains = squares | {"after": held_out}, squares | {"after": without}
    if disagreement(with_gains, "after") < _GAINS_MUST_REACH * disagreement(no_gains, "after") - _NEGLIGIBLE:
        return Agreement(exponent, basis, _fit(squares, lines, exponent)[2], with_gains)
    return Agreement(exponent, basis, np.zeros(lines), no_gains)


def _left_over(squares: Points, exponent: float, gains: np.ndarray) -> np.ndarray:
    return squares["difference"] + exponent * squares["farther"] + gains[squares["a"]] - gains[squares["b"]]


def _fit(squares: Points, lines: int, given: float | None) -> tuple[float, float, np.ndarray]:
    """The exponent, its standard error and the gains, by least squares that discounts outliers."""
    from scipy import sparse
    from scipy.sparse.linalg import splu

    a, b, difference, farther = (squares[name] for name in ("a", "b", "difference", "farther"))
    pair, examples = numbered(a, b)
    rows, ends = np.tile(np.arange(len(examples)), 2), np.concatenate([a[examples], b[examples]])
    links = sparse.csr_array((np.repeat([1.0, -1.0], len(examples)), (rows, ends)), (len(examples), lines))
    trust = squares["cells"] / (squares["cells"] + 4.0)
    weights = trust / 0.1**2
    for _ in range(5):
        normal = links.T @ sparse.diags_array(np.bincount(pair, weights)) @ links
        solve = splu((normal + sparse.eye_array(lines) / _GAIN_SPREAD**2).tocsc()).solve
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
