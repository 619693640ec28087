"""A correction of intensity, and applying it to points."""

from dataclasses import dataclass

import numpy as np

from landecho.cloud.lines import LINE_FIELDS, Lines, moments_of
from landecho.cloud.points import CHANNEL, Points
from landecho.cloud.track import Track
from landecho.engine.deal import Adjustment, Batch
from landecho.engine.tasks import Counts
from landecho.formats.las_attributes import RECORDED, attributes
from landecho.geo.lattice import TICKS

BRIGHTEST = 65_535


@dataclass(frozen=True)
class Correction(Adjustment):
    """Corrected = raw * (range / reference range) ^ exponent * the line's gain * the channel's scale."""

    lines: Lines
    ids_per_line: int
    track: Track
    reference_range: float | None  # metres; None where no line has a track
    exponents: np.ndarray  # by channel
    gains: np.ndarray  # by line and channel
    scales: np.ndarray  # by channel
    replaces = "intensity"
    attributes = (RECORDED, *LINE_FIELDS)

    def ranges(self, points: Points) -> np.ndarray:
        """For points with a `line`, in metres on the map."""
        return self.track.ranges(*(points[name] for name in ("line", "gps_time", *"xyz")))

    def corrected(self, points: Points) -> np.ndarray:
        """Not yet rounded. Points of no channel stay as they are."""
        channel = np.minimum(points[CHANNEL], len(self.scales)).astype(np.intp)
        factors = np.pad(self.gains * self.scales, [(0, 0), (0, 1)], constant_values=1)
        values = points["intensity"] * factors.take(points["line"] * factors.shape[1] + channel)
        if self.exponents.any():
            farther = np.log(np.maximum(self.ranges(points), 1) / self.reference_range)
            farther[np.isnan(farther)] = 0
            values *= np.exp(farther * np.append(self.exponents, 0).take(channel))
        return values

    def adjusted(self, batch: Batch) -> tuple[np.ndarray, Counts]:
        records, (scales, offsets) = batch.records, batch.to_ticks
        points = attributes(records, batch.point_format, self.attributes)
        points |= {"intensity": points[RECORDED], "line": self.lines.of(moments_of(points, self.ids_per_line))}
        code = batch.channel_code
        points[CHANNEL] = code.of(records, batch.point_format) if code else np.zeros(len(records), np.uint8)
        for k, axis in enumerate("xyz" if self.exponents.any() else ""):
            points[axis] = np.rint(records[axis.upper()] * scales[k] + offsets[k]) / TICKS
        values = np.rint(self.corrected(points))
        too_bright = int(np.count_nonzero(values > BRIGHTEST))
        # A measured return never becomes 0, which stands for no measurement.
        return values.clip(points["intensity"] > 0, BRIGHTEST).astype(np.uint16), {"too_bright": too_bright}
