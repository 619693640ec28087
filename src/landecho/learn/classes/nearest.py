"""k nearest neighbours, whose model is the samples themselves."""

import numpy as np

from landecho.learn.classes.problem import Fit, Problem, single, whole
from landecho.model.forms.neighbours import Neighbours

_MOST_SAMPLES = 20_000  # every pixel is compared with each


def knn(problem: Problem) -> Fit:
    part = problem.at_most(_MOST_SAMPLES)
    # In a random order, few samples displace an earlier neighbour, and ties favour no class.
    order = np.random.default_rng(problem.seed).permutation(len(part.classes))
    worth = single(1 / part.counts if problem.balance else np.ones(len(part.counts)))
    count = min(int(problem.parameters.get("neighbours", 3)), len(order))
    form = Neighbours(single(part.features.T[order]), whole(part.classes[order]), worth, count)
    return Fit(form, {} if part is problem else {"fitted_on": len(order)})
