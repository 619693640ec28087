"""From spectral clusters to information classes, by the samples that fall in each."""

from dataclasses import dataclass

import numpy as np

from landecho.formats.labels import Legend

PURE = 0.8  # a cluster is mixed where its commonest class has a smaller share of its samples


@dataclass(frozen=True)
class Naming:
    legend: Legend
    counts: np.ndarray  # clusters, classes

    @classmethod
    def of(cls, clusters: np.ndarray, count: int, classes: np.ndarray, legend: Legend) -> "Naming":
        size = len(legend.names)
        return cls(
            legend, np.bincount(clusters.astype(int) * size + classes, minlength=count * size).reshape(count, size)
        )

    @property
    def classes(self) -> np.ndarray:
        """Each cluster's position in the legend. One without samples is unclassified, which comes last."""
        return np.where(self.counts.any(axis=1), self.counts.argmax(axis=1), len(self.legend.names)).astype(np.int32)

    @property
    def full_legend(self) -> Legend:
        """With a class for the unclassified, if there are any."""
        if self.counts.any(axis=1).all():
            return self.legend
        return Legend(self.legend.label, self.legend.with_unclassified, self.legend.codes)

    @property
    def shares(self) -> np.ndarray:
        return self.counts / np.maximum(self.counts.sum(axis=1, keepdims=True), 1)

    @property
    def mixed(self) -> np.ndarray:
        return np.flatnonzero(self.counts.any(axis=1) & (self.shares.max(axis=1) < PURE))

    @property
    def lost(self) -> list[str]:
        """The classes that lead in no cluster."""
        return [name for position, name in enumerate(self.legend.names) if position not in self.classes]

    def mixture(self, cluster: int) -> str:
        shares = self.shares[cluster]
        return ", ".join(
            f"{self.legend.names[k]} ({shares[k]:.0%})"
            for k in np.argsort(-shares, kind="stable")[:3]
            if shares[k] > 0.005
        )
