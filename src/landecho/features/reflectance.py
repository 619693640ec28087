"""An absolute scale for intensity, from surfaces whose reflectance is known."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from landecho.cloud.grouped import medians, numbered
from landecho.cloud.points import CHANNEL
from landecho.errors import LandechoError, listing
from landecho.features.calibration import Calibration
from landecho.formats.survey import Note
from landecho.formats.table import Table

WHITE = 10_000  # the intensity of a reflectance of 1, which leaves room for glints
_LEAST_RETURNS = 10
_BRIGHTEST = 1.5


class Surfaces(NamedTuple):
    """Arrays have a row for each reference surface and a column for each channel. NaN is unknown or unseen."""

    names: list[str]
    known: np.ndarray
    intensity: np.ndarray  # the median of the corrected single returns, before any scale

    @classmethod
    def measured(cls, table: Table, known: np.ndarray, calibration: Calibration, note: Note) -> "Surfaces":
        points, intensity = calibration.evidence.on_references, np.full(known.shape, np.nan)
        labels, examples = numbered(points["zone"], points[CHANNEL])
        found = medians(labels, calibration.correction.corrected(points))
        enough = np.bincount(labels) >= _LEAST_RETURNS
        intensity[points["zone"][examples], points[CHANNEL][examples]] = np.where(enough, found, np.nan)
        if np.isnan(intensity / known).all():
            raise LandechoError(
                f"No surface of {table.name} has {_LEAST_RETURNS} single returns with an intensity. Draw larger ones."
            )
        if len(unseen := np.flatnonzero((np.isnan(intensity) & ~np.isnan(known)).any(axis=1))):
            note(f"Too few single returns in some channel on {listing(table.labels(unseen))} of {table.name}.")
        if unscaled := np.array(list(calibration.channels))[np.isnan(intensity / known).all(axis=0)].tolist():
            note(f"{table.name} gives no absolute scale for {listing(unscaled)}.")
        return cls(table.identifiers()[1], known, intensity)

    def _logs(self, channel: int) -> np.ndarray:
        logs = np.log(WHITE * self.known[:, channel] / self.intensity[:, channel])
        return logs[~np.isnan(logs)]

    @property
    def scales(self) -> np.ndarray:
        logs = map(self._logs, range(self.known.shape[1]))
        return np.array([np.exp(np.median(own)) if len(own) else 1.0 for own in logs])

    def facts(self, channel: int) -> dict[str, Any]:
        """The error is that of each surface under the scale of the others, as a share of its reflectance."""
        logs = self._logs(channel)
        errors = [np.median(np.delete(logs, k)) - logs[k] for k in range(len(logs) if len(logs) > 1 else 0)]
        return {"surfaces": len(logs), "reflectance_error": float(np.abs(np.expm1(errors)).mean()) if errors else None}


def known_reflectance(table: Table, channels: Sequence[str]) -> np.ndarray:
    """From a column for each channel. One value cannot serve several wavelengths."""
    known = np.full((len(table), len(channels)), np.nan)
    for number, name in enumerate(channels):
        spellings = [f"reflectance_{name}", name, *["reflectance"] * (len(channels) == 1)]
        if column := next(filter(None, map(table.find, spellings)), None):
            known[:, number] = values = table.numbers(column)
            if len(wrong := np.flatnonzero((values <= 0) | (values > _BRIGHTEST))):
                raise LandechoError(
                    f"{table.name}, row {table.lines[wrong[0]]}: {column} is {values[wrong[0]]:g}. "
                    "Give reflectance as a share above 0, such as 0.25 for 25 %."
                )
    if np.isnan(known).all():
        wanted = "the column reflectance, or use --channels for a column reflectance_NAME of each"
        if len(channels) > 1:
            wanted = f"the columns {listing(f'reflectance_{name}' for name in channels)}"
        raise LandechoError(f"{table.name} gives no reflectance. Add {wanted}.")
    return known
