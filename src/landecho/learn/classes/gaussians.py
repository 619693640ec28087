"""The classic classifiers of remote sensing, which need only each class's mean and spread."""

from typing import NamedTuple

import numpy as np

from landecho.learn.classes.problem import Fit, Problem, single
from landecho.model.forms.quadratic import NO_LIMIT, Quadratic

_FLAT = 1e-7  # a variance this small, where the usual one is 1, is none


class Gaussians(NamedTuple):
    """On `axes` that span the samples, so that a band which is a sum of others does no harm."""

    axes: np.ndarray
    means: np.ndarray
    covariances: np.ndarray
    pooled: np.ndarray
    shrunk: list[int]

    @classmethod
    def of(cls, features: np.ndarray, classes: np.ndarray, shrinkage: float | None = None) -> "Gaussians":
        """A covariance that is singular, or rests on under two samples a feature, leans on the pooled one."""
        variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(features)))
        axes = axes[:, variances >= min(_FLAT * 1e-3, variances.max())].T
        parts, counts, size = _by_class(axes @ features, classes), np.bincount(classes), len(axes)
        scatters = np.array([np.atleast_2d(np.cov(part, bias=True)) * part.shape[1] for part in parts])
        freedom = len(classes) - len(counts)
        pooled = scatters.sum(axis=0) / max(freedom, 1)
        if freedom < 2 * size or np.linalg.eigvalsh(pooled).min() < _FLAT * 1e-4:
            usual = max(np.trace(pooled) / size, 1e-4) * np.eye(size)
            pooled = (freedom * pooled + size * usual) / (freedom + size)
        own = scatters / np.maximum(counts - 1, 1)[:, None, None]
        whitening = _whitening(pooled)
        is_poor = (counts < 2 * size) | (np.linalg.eigvalsh(whitening @ own @ whitening.T).min(axis=1) < _FLAT)
        leaning = np.maximum(is_poor * (size + 1) / (counts + size), shrinkage or 0)[:, None, None]
        means = np.array([part.mean(axis=1) for part in parts])
        return cls(axes, means, (1 - leaning) * own + leaning * pooled, pooled, np.flatnonzero(is_poor).tolist())

    def form(self, covariances: np.ndarray, constants: np.ndarray, radius: float) -> Quadratic:
        whitening, padding = _whitening(covariances), (0, self.axes.shape[1] - len(self.axes))
        turns, triangles = np.linalg.qr(whitening @ self.axes)  # a turn changes no length
        rotations = np.pad(triangles, [(0, 0), padding, (0, 0)])
        centres = np.pad((turns.mT @ (whitening @ self.means[:, :, None]))[:, :, 0], [(0, 0), padding])
        return Quadratic(single(rotations), single(centres), single(np.ones_like(centres)), single(constants), radius)


def likelihood(problem: Problem) -> Fit:
    gaussians = Gaussians.of(problem.features, problem.classes, problem.parameters.get("shrinkage"))
    radius = NO_LIMIT
    if reject := problem.parameters.get("reject"):
        from scipy.special import chdtri

        radius = float(chdtri(len(gaussians.axes), reject) ** 0.5)
    constants = _log_priors(problem) - np.linalg.slogdet(gaussians.covariances)[1] / 2
    return Fit(gaussians.form(gaussians.covariances, constants, radius), {"shrunk": gaussians.shrunk})


def mahalanobis(problem: Problem) -> Fit:
    gaussians, radius = Gaussians.of(problem.features, problem.classes), problem.parameters.get("radius", NO_LIMIT)
    return Fit(gaussians.form(gaussians.pooled[None], _log_priors(problem), radius), {})


def distance(problem: Problem) -> Fit:
    """In the features' own units. The typical distance within a class only scales the confidence."""
    means, _, pooled = _moments(problem)
    typical = float(np.sqrt(np.mean(pooled * problem.spreads**2)))
    radius = min(problem.parameters.get("radius", np.inf) / typical, NO_LIMIT)
    scales = np.broadcast_to(problem.spreads / typical, means.shape)
    return Fit(_unturned(means, scales, _log_priors(problem), radius=radius), {})


def bayes(problem: Problem) -> Fit:
    means, variances, _ = _moments(problem)
    return Fit(_unturned(means, variances**-0.5, _log_priors(problem) - np.log(variances).sum(axis=1) / 2), {})


def box(problem: Problem) -> Fit:
    """Where boxes overlap, the nearest mean in standard deviations decides."""
    means, variances, _ = _moments(problem, lost=1)
    return Fit(_unturned(means, variances**-0.5, _log_priors(problem), side=problem.parameters.get("sd", 3.0)), {})


def separability(features: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """The Jeffries-Matusita distance of each pair of classes, from 0 to 2 for those that do not overlap."""
    _, means, covariances, _, _ = Gaussians.of(features, classes)
    sizes, distances = np.linalg.slogdet(covariances)[1], np.zeros((len(means), len(means)))
    for one, other in zip(*np.triu_indices(len(means), 1), strict=True):
        shared, gap = (covariances[one] + covariances[other]) / 2, means[one] - means[other]
        shapes = np.linalg.slogdet(shared)[1] - (sizes[one] + sizes[other]) / 2
        distances[one, other] = 2 * (1 - np.exp(-gap @ np.linalg.solve(shared, gap) / 8 - shapes / 2))
    return distances + distances.T


def _by_class(features: np.ndarray, classes: np.ndarray) -> list[np.ndarray]:
    return [features[:, classes == code].astype(float) for code in range(classes.max() + 1)]


def _whitening(covariances: np.ndarray) -> np.ndarray:
    return np.linalg.inv(np.linalg.cholesky(covariances))


def _log_priors(problem: Problem) -> np.ndarray:
    return np.zeros(len(problem.counts)) if problem.balance else np.log(problem.counts / problem.counts.sum())


def _moments(problem: Problem, lost: int = 0) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Means and variances by class, and pooled variances. A class with no spread gets a share of the pooled one."""
    parts, counts = _by_class(problem.features, problem.classes), problem.counts[:, None]
    means, variances = np.array([part.mean(axis=1) for part in parts]), np.array([part.var(axis=1) for part in parts])
    pooled = np.maximum((variances * counts).sum(axis=0) / counts.sum(), 1e-4)
    return (
        means,
        np.where(variances < _FLAT**2, pooled / counts, variances * counts / np.maximum(counts - lost, 1)),
        pooled,
    )


def _unturned(means: np.ndarray, scales: np.ndarray, constants: np.ndarray, **limits: float) -> Quadratic:
    rotations = np.empty((0, means.shape[1], means.shape[1]), np.float32)
    return Quadratic(rotations, single(means), single(scales), single(constants), **limits)
