"""Principal components of a raster's bands."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from landecho.engine.run import Run
from landecho.engine.windows import sweep_windows
from landecho.features.raster_sample import no_data
from landecho.formats.stack import Stack
from landecho.geo.windows import Window
from landecho.image.projection import projected, scatter


@dataclass(frozen=True)
class Components:
    means: np.ndarray
    spreads: np.ndarray  # 1 unless the bands are standardised
    loadings: np.ndarray  # a unit vector for each component, whose largest entry is positive
    variances: np.ndarray  # falling

    @classmethod
    def fitted(cls, stack: Stack, run: Run, *, standardize: bool) -> "Components":
        """From every valid pixel."""
        count, means, products = 0, np.zeros(len(stack.names)), np.zeros((len(stack.names),) * 2)
        for _, (more, their_means, theirs) in sweep_windows(
            run, partial(_scatter, stack), stack.windows(), "Covariance"
        ):
            share, step = more / max(count + more, 1), their_means - means
            products += theirs + np.outer(step, step) * count * share
            count, means = count + more, means + step * share
        if count == 0:
            raise no_data(stack)
        covariance = products / max(count - 1, 1)
        deviations = np.sqrt(np.diag(covariance))
        spreads = np.where(standardize & (deviations > 1e-12 * np.abs(means)), deviations, 1.0)
        variances, vectors = np.linalg.eigh(covariance / np.outer(spreads, spreads))
        loadings = vectors.T[::-1]
        signs = np.sign(np.take_along_axis(loadings, np.abs(loadings).argmax(axis=1)[:, None], axis=1))
        return cls(means, spreads, loadings * signs, np.maximum(variances[::-1], 0))

    def project(self, stack: Stack, count: int, window: Window) -> np.ndarray:
        axes = self.loadings[:count] / self.spreads
        return projected(*stack.read(window).flat(), self.means, axes).reshape(count, *window.shape)


def _scatter(stack: Stack, window: Window) -> tuple[int, np.ndarray, np.ndarray]:
    values, valid = stack.read(window).flat()
    count = int(np.count_nonzero(valid))
    means = values.sum(axis=1, where=valid.all() or valid, dtype=float) / max(count, 1)
    return count, means, scatter(values, valid, means)
