"""The clusters of every pixel, window by window, and their statistics."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from landecho.engine.run import Run
from landecho.engine.windows import sweep_windows
from landecho.formats.raster_parts import Pixels
from landecho.formats.stack import Stack
from landecho.geo.windows import Window
from landecho.image.regions import band_sums, means_and_deviations
from landecho.jobs.cluster_fitting import Spectral
from landecho.learn.clustering.amoeba import Amoeba
from landecho.learn.clustering.naming import Naming

_IMAGE_SD, _OWN_SD = 0.5, 1.5  # by default AMOEBA lets a cluster's SD grow to the larger of these multiples


@dataclass(frozen=True)
class ClusterMapping:
    spectral: Spectral
    stack: Stack
    amoeba: Amoeba | None = None
    admitted: np.ndarray | None = None

    def with_amoeba(self, run: Run, connectivity: int, max_sd: float | None) -> "ClusterMapping":
        spectral, variances = self.spectral, self.spectral.variances
        whole = (spectral.sample.var(axis=1) / spectral.scaling.spreads**2).sum()
        usual = np.maximum(_IMAGE_SD**2 * whole, _OWN_SD**2 * variances)
        limits = usual if max_sd is None else np.full(len(spectral), max_sd**2 * len(spectral.sample))
        spatial = replace(self, amoeba=(amoeba := Amoeba(spectral.squares, variances, connectivity)))
        parts = sweep_windows(run, spatial._census, spatial._windows, "Neighbours")
        return replace(spatial, admitted=amoeba.admitted(np.asarray(sum(part for _, part in parts)), limits))

    def windows(self, run: Run, codes: np.ndarray, sums: np.ndarray) -> Iterator[tuple[Window, np.ndarray]]:
        """`codes` are for nodata and each cluster. The clusters' `band_sums` are added to `sums` on the way."""
        for window, (labels, part) in sweep_windows(run, self._mapped, self._windows, "Mapping"):
            sums += part[1:]
            yield window, labels if np.array_equal(codes, np.arange(len(codes))) else codes[labels]

    @property
    def _windows(self) -> list[Window]:
        return self.stack.windows(64 if self.amoeba or self.spectral.clusters.cells else 24)

    def _labels(self, pixels: Pixels) -> np.ndarray:
        """From 1, with 0 for nodata."""
        values, valid = pixels
        values = np.where(valid, values, 0) if values.dtype.kind == "f" and not valid.all() else values
        return (self.spectral.label(values.reshape(len(values), -1)).reshape(valid.shape) + 1) * valid

    def _surroundings(self, window: Window) -> tuple[np.ndarray, np.ndarray]:
        """Labels with a halo, and values without one."""
        pixels = self.stack.read(window.grown(1))
        return self._labels(pixels), np.ascontiguousarray(pixels.values[:, 1:-1, 1:-1])

    def _census(self, window: Window) -> np.ndarray:
        assert self.amoeba
        return self.amoeba.census(*self._surroundings(window))

    def _mapped(self, window: Window) -> tuple[np.ndarray, np.ndarray]:
        if self.amoeba and self.admitted is not None:
            labels, values = self._surroundings(window)
            labels = self.amoeba.relabel(labels, values, self.admitted)
        else:
            labels, values = self._labels(pixels := self.stack.read(window)), pixels.values
        return labels, band_sums(labels, len(self.spectral) + 1, values, self.spectral.scaling.means)


def cluster_statistics(
    spectral: Spectral, sums: np.ndarray, bands: tuple[str, ...], naming: Naming | None
) -> list[dict[str, Any]]:
    """A row for each cluster. One that has no pixel in the map shows its centre."""
    means, deviations = means_and_deviations(sums, spectral.scaling.means)
    means, pixels = np.where(np.isnan(means), spectral.centres, means), sums[:, 0].astype(int)
    columns: dict[str, Any] = {"cluster": np.arange(len(sums)) + 1, "pixels": pixels, "share": pixels / pixels.sum()}
    if naming:
        columns["class"] = np.array(naming.legend.with_unclassified)[naming.classes]
        columns["samples"] = naming.counts.sum(axis=1)
        columns["purity"] = np.where(columns["samples"], naming.shares.max(axis=1), np.array(None))
    columns |= {f"{band}_mean": column for band, column in zip(bands, means.T, strict=True)}
    columns |= {f"{band}_sd": column for band, column in zip(bands, np.nan_to_num(deviations).T, strict=True)}
    return [
        dict(zip(columns, row, strict=True)) for row in zip(*(each.tolist() for each in columns.values()), strict=True)
    ]
