"""Clusters frozen as classifiers of raw band values."""

import numpy as np

from landecho.learn.classes.gaussians import likelihood
from landecho.learn.classes.problem import Problem, single
from landecho.learn.clustering.distances import nearest
from landecho.learn.clustering.naming import Naming
from landecho.model.classifier import Classifier, Scaling
from landecho.model.forms.grouped import Grouped
from landecho.model.forms.quadratic import Quadratic


def by_nearest_centre(centres: np.ndarray, values: np.ndarray, scaling: Scaling) -> Classifier:
    """`centres` and `values` are scaled."""
    return Classifier(scaling, nearest_centre_form(centres, values), len(centres))


def nearest_centre_form(centres: np.ndarray, values: np.ndarray) -> Quadratic:
    """The typical distance of `values` from their centres only scales the confidence."""
    typical = float(np.sqrt(max(nearest(values, centres)[1].mean() / len(values), 1e-6 * values.var()))) or 1.0
    rotations, scales = np.empty((0, len(values), len(values))), np.full(centres.shape, 1 / typical)
    return Quadratic(single(rotations), single(centres), single(scales), single(np.zeros(len(centres))))


def by_likelihood(groups: list[np.ndarray]) -> Classifier:
    """Maximum likelihood with equal priors, with each group of raw pixels as a class."""
    values, classes = np.hstack(groups), np.repeat(np.arange(len(groups)), [group.shape[1] for group in groups])
    scaling = Scaling.of(values, np.arange(len(values)), flag_missing=False)
    problem = Problem(scaling.apply(values), classes, classes, scaling.spreads, balance=True, seed=0)
    return Classifier(scaling, likelihood(problem).form, len(groups))


def by_names(clusters: Classifier, naming: Naming) -> Classifier:
    """The class of the likeliest cluster."""
    count = len(naming.full_legend.names)
    shares = np.column_stack([naming.shares, ~naming.shares.any(axis=1)])[:, :count]
    return Classifier(clusters.scaling, Grouped(clusters.form, single(shares.T)), count)
