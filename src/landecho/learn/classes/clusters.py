"""Unsupervised methods as classifiers: clusters are found without the labels, and each takes its commonest class."""

import numpy as np

from landecho.learn.classes.problem import Fit, Problem, single
from landecho.learn.clustering.classifiers import nearest_centre_form
from landecho.learn.clustering.methods import Clustering
from landecho.model.forms.grouped import Grouped

_PER_CLASS, _MOST = 3, 250


def kmeans(problem: Problem) -> Fit:
    return _named("kmeans", problem)


def isodata(problem: Problem) -> Fit:
    return _named("isodata", problem)


def _named(method: str, problem: Problem) -> Fit:
    values, counts = problem.features.astype(float), problem.counts
    wanted = int(problem.parameters.get("clusters", min(_PER_CLASS * len(counts), _MOST)))
    clusters = Clustering(method, problem.seed, min(wanted, len(problem.classes))).fit(values)
    votes = np.zeros((len(clusters.centres), len(counts)))
    np.add.at(votes, (clusters.label(values), problem.classes), 1 / counts[problem.classes] if problem.balance else 1)
    form = Grouped(nearest_centre_form(clusters.centres, values), single(votes.T / votes.sum(axis=1).clip(1e-30)))
    return Fit(form, {"clusters": len(clusters.centres)})
