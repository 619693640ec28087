"""Support vector machines with a Gaussian kernel: a duel for each pair of classes, solved by sequential minimal
optimisation with second-order steps (Fan, Chen and Lin 2005).
"""

from itertools import combinations

import numpy as np

from landecho.kernel import kernel, kernel_fused
from landecho.learn.classes.problem import Fit, Problem, single, whole
from landecho.model.forms.arithmetic import decay
from landecho.model.forms.machine import Machine

_MOST_SAMPLES = 20_000  # the time grows with their square
_MOST_STEPS, _TOLERANCE = 10**7, 1e-3
_REMEMBERED = 25_000_000  # kernel values
_INDEX = 2**20 - 1  # the low bits of a key, which hold a sample's position
_LOWEST = -(2**63)


def svm(problem: Problem) -> Fit:
    parameters, part, count = problem.parameters, problem.at_most(_MOST_SAMPLES), len(problem.counts)
    gamma, steps = parameters.get("gamma", 1 / len(part.features)), int(parameters.get("iterations", _MOST_STEPS))
    by_class, starts = part.by_class(), np.cumsum([0, *part.counts])
    limits, sizes = parameters.get("cost", 1.0) * by_class.weights, np.diff(starts)
    coefficients, intercepts = np.zeros((count - 1, len(limits)), np.float32), np.zeros((count, count))
    largest = int(np.sort(sizes)[-2:].sum())
    memory = np.empty(min(largest**2, _REMEMBERED), np.float32)
    for one, other in combinations(range(count), 2):
        ours, theirs = slice(*starts[one : one + 2]), slice(*starts[other : other + 2])
        features = np.hstack([by_class.features[:, ours], by_class.features[:, theirs]])
        bounds = np.concatenate([limits[ours], -limits[theirs]])
        weights, intercepts[one, other] = _duel(features, bounds, np.float32(gamma), steps, memory)
        coefficients[other - 1, ours], coefficients[one, theirs] = weights[: sizes[one]], -weights[sizes[one] :]
    supports = np.flatnonzero(coefficients.any(axis=0))
    vectors, starts = single(by_class.features[:, supports].T), whole(np.searchsorted(supports, starts))
    form = Machine(vectors, starts, single(coefficients[:, supports]), single(intercepts - intercepts.T), gamma)
    return Fit(form, {} if part is problem else {"fitted_on": len(limits)})


@kernel_fused
def _duel(
    features: np.ndarray, bounds: np.ndarray, gamma: np.float32, steps: int, memory: np.ndarray
) -> tuple[np.ndarray, float]:
    """Each sample's weight, from 0 to its bound, whose sign tells its class; and the intercept."""
    count = len(bounds)
    weights, floors, ceilings = np.zeros(count), np.minimum(bounds, 0.0), np.maximum(bounds, 0.0)
    residuals = np.sign(bounds)  # the label less the decision, without the intercept
    slots = min(len(memory) // count, count)
    rows, slot_of, holders = memory[: slots * count].reshape(slots, count), np.full(count, -1), np.full(slots, -1)
    turn = np.zeros(1, np.int64)
    for _ in range(steps):
        rising = _most_wanting(residuals, weights, ceilings)
        first = _likeness(features, rising, gamma, rows, slot_of, holders, turn, -1)
        falling, violation = _best_partner(residuals, weights, floors, residuals[rising], first)
        if violation < _TOLERANCE:
            break
        second = _likeness(features, falling, gamma, rows, slot_of, holders, turn, rising)
        step = (residuals[rising] - residuals[falling]) / _curvature(first[falling])
        rise, fall = ceilings[rising] - weights[rising], weights[falling] - floors[falling]
        step = min(step, rise, fall)
        weights[rising] = ceilings[rising] if step == rise else weights[rising] + step
        weights[falling] = floors[falling] if step == fall else weights[falling] - step
        for k in range(count):
            residuals[k] -= step * (np.float64(first[k]) - second[k])
    return weights, _intercept(residuals, weights, floors, ceilings)


@kernel
def _most_wanting(residuals: np.ndarray, weights: np.ndarray, ceilings: np.ndarray) -> int:
    """The sample with the highest residual among those whose weight can rise."""
    best = _LOWEST
    for k in range(len(residuals)):
        best = max(best, _key(residuals[k], k) if weights[k] < ceilings[k] else _LOWEST)
    return best & _INDEX


@kernel_fused
def _best_partner(
    residuals: np.ndarray, weights: np.ndarray, floors: np.ndarray, highest: float, likeness: np.ndarray
) -> tuple[int, float]:
    """The sample whose weight can fall with most gain, and the widest gap to any that can fall."""
    best, widest = 0, np.int64(0)
    for k in range(len(residuals)):
        gap = max(highest - residuals[k], 0.0) if weights[k] > floors[k] else 0.0
        best = max(best, _key(gap * gap / _curvature(likeness[k]), k))
        widest = max(widest, np.float64(gap).view(np.int64))
    return best & _INDEX, np.int64(widest).view(np.float64)


@kernel
def _key(value: float, position: int) -> int:
    """A whole number that sorts as the value does. The greatest of these is found with vector instructions."""
    bits = int(np.float64(value).view(np.int64))
    return (bits ^ (bits >> 63 & ~_LOWEST)) & ~_INDEX | position


@kernel
def _curvature(likeness: float) -> float:
    return max(2 - 2 * np.float64(likeness), 1e-12)


@kernel_fused
def _likeness(
    features: np.ndarray,
    sample: int,
    gamma: np.float32,
    rows: np.ndarray,
    slot_of: np.ndarray,
    holders: np.ndarray,
    turn: np.ndarray,
    spared: int,
) -> np.ndarray:
    """The kernel between a sample and all. It takes the place of the oldest in `rows`, unless that is `spared`."""
    if slot_of[sample] < 0:
        slot = (turn[0] + (spared >= 0 and holders[turn[0]] == spared)) % len(rows)
        if holders[slot] >= 0:
            slot_of[holders[slot]] = -1
        holders[slot], slot_of[sample], turn[0] = sample, slot, (slot + 1) % len(rows)
        _fill_likeness(features, sample, gamma, rows[slot])
    return rows[slot_of[sample]]


@kernel_fused
def _fill_likeness(features: np.ndarray, sample: int, gamma: np.float32, row: np.ndarray) -> None:
    row[:] = 0
    in_fours = len(features) // 4 * 4
    for first in range(0, in_fours, 4):
        a, b, c, d = features[first], features[first + 1], features[first + 2], features[first + 3]
        at_a, at_b, at_c, at_d = a[sample], b[sample], c[sample], d[sample]
        for k in range(len(row)):
            p, q, r, s = a[k] - at_a, b[k] - at_b, c[k] - at_c, d[k] - at_d
            row[k] = row[k] + p * p + q * q + r * r + s * s
    for a in features[in_fours:]:
        at_a = a[sample]
        for k in range(len(row)):
            row[k] += (a[k] - at_a) * (a[k] - at_a)
    for k in range(len(row)):
        row[k] = decay(-gamma * row[k])


@kernel
def _intercept(residuals: np.ndarray, weights: np.ndarray, floors: np.ndarray, ceilings: np.ndarray) -> float:
    """The mean residual of the samples on the margin, or with none the middle of what the others allow."""
    total, count, low, high = 0.0, 0, -np.inf, np.inf
    for k in range(len(residuals)):
        if weights[k] == floors[k]:
            low = max(low, residuals[k])
        elif weights[k] == ceilings[k]:
            high = min(high, residuals[k])
        else:
            total, count = total + residuals[k], count + 1
    return total / count if count else (low + high) / 2
