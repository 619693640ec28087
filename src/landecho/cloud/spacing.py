"""How far apart the pulses of one scan lie: their Voronoi cells, and the TIN's edges along and across the track."""

from typing import NamedTuple

import numpy as np

from landecho.cloud.delaunay import triangulate
from landecho.cloud.tin import OUTSIDE, Tin, at
from landecho.geo.lattice import BLOCK, TICKS
from landecho.kernel import kernel

_STEPS, _BINS = 32, 48 * 32  # bins for each doubling, and in all
_VOID = 4  # a gap this many times the median spacing is a void, and not part of the scan's pattern
_MILLIMETRE = TICKS // 1000


class Tally(NamedTuple):
    """The counts and sums of whole numbers in bins about 2 % wide. Tallies add up exactly, in any order."""

    bins: np.ndarray
    counts: np.ndarray
    sums: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> "Tally":
        return cls._filled(*_binned(values))

    @classmethod
    def _filled(cls, counts: np.ndarray, sums: np.ndarray) -> "Tally":
        bins = np.flatnonzero(counts)
        return cls(bins, counts[bins], sums[bins])

    def plus(self, other: "Tally") -> "Tally":
        bins, counts, sums = map(np.concatenate, zip(self, other, strict=True))
        return self._filled(np.bincount(bins, counts), np.bincount(bins, sums))

    def quantile(self, share: float) -> float:
        if not len(self.bins):
            return np.nan
        found = np.searchsorted(np.cumsum(self.counts), share * self.counts.sum())
        return float(self.sums[found] / self.counts[found])

    def mean_below(self, medians: float) -> float:
        usual = self.sums <= medians * self.quantile(0.5) * self.counts
        return float(self.sums[usual].sum() / self.counts[usual].sum()) if usual.any() else np.nan


class Pattern(NamedTuple):
    """Areas in square millimetres, and lengths in millimetres."""

    areas: Tally
    along: Tally
    across: Tally

    def plus(self, other: "Pattern") -> "Pattern":
        return Pattern(*map(Tally.plus, self, other, strict=True))

    def measures(self) -> dict[str, float]:
        """In pulses per square metre, and metres."""
        density = 1e6 / self.areas.mean_below(_VOID**2)
        return {
            "nominal_density": density,
            "density_95": 1e6 / self.areas.quantile(0.95),
            "spacing": density**-0.5,
            "spacing_along": self.along.mean_below(_VOID) / 1000,
            "spacing_across": self.across.mean_below(_VOID) / 1000,
        }


NO_PATTERN = Pattern(*[Tally(*np.empty((3, 0), np.int64))] * 3)


def pattern_of(x: np.ndarray, y: np.ndarray, time: np.ndarray) -> tuple[Pattern, np.ndarray]:
    """For points in a block, with the corners of their hull."""
    tin = triangulate(np.column_stack([x, y, np.zeros_like(x)]))
    if not len(tin.corners):
        return NO_PATTERN, tin.vertices[:, :2]
    areas, heading = voronoi_areas(tin), _heading(x, y, time)
    whole = areas > 0
    pattern = NO_PATTERN._replace(areas=Tally.of(np.rint(areas[whole] / _MILLIMETRE**2)))
    if heading is not None:
        along, across = _steps(tin.vertices, tin.corners, whole, *heading)
        pattern = Pattern(pattern.areas, Tally.of(along), Tally.of(across))
    return pattern, tin.vertices[tin.corners[tin.corners[:, 2] == OUTSIDE, 0], :2]


def voronoi_areas(tin: Tin) -> np.ndarray:
    """In square ticks. NaN for a cell that reaches into a void or beyond the scan or the block; 0 for a repeat."""
    (ax, ay), (bx, by) = (
        tin.vertices[tin.corners[tin.corners[:, 2] == OUTSIDE, :2], :2].astype(float).transpose(1, 2, 0)
    )
    mean_area = abs((ax * by - ay * bx).sum()) / 2 / len(tin.vertices)
    return _areas(tin.vertices, tin.corners, _VOID * np.sqrt(mean_area))


def _heading(x: np.ndarray, y: np.ndarray, time: np.ndarray) -> tuple[float, float] | None:
    """The direction in which time passes over the ground, which is across the scan's rows."""
    columns = [x // (TICKS // 10), y // (TICKS // 10), (time - time.min()) * 1000]
    east, north, since = ((whole := column.astype(np.int64)) - whole.sum() // len(x) for column in columns)
    ee, en, nn, et, nt = map(float, (east @ east, east @ north, north @ north, east @ since, north @ since))
    direction = nn * et - en * nt, ee * nt - en * et
    length = float(np.hypot(*direction))
    return (direction[0] / length, direction[1] / length) if length else None


@kernel
def _areas(vertices: np.ndarray, corners: np.ndarray, reach: float) -> np.ndarray:
    """A triangle gives each corner the kite between it, the middles of its two edges and the circumcentre."""
    areas = np.zeros(len(vertices))
    for triangle in range(len(corners)):
        a, b, c = at(corners, triangle, 0), at(corners, triangle, 1), at(corners, triangle, 2)
        if c == OUTSIDE:
            areas[a] = areas[b] = np.nan
            continue
        x, y = np.float64(at(vertices, a, 0)), np.float64(at(vertices, a, 1))
        bx, by, cx, cy = at(vertices, b, 0) - x, at(vertices, b, 1) - y, at(vertices, c, 0) - x, at(vertices, c, 1) - y
        to_b, to_c, scale = bx * bx + by * by, cx * cx + cy * cy, 0.5 / (bx * cy - by * cx)
        ux, uy = (cy * to_b - by * to_c) * scale, (bx * to_c - cx * to_b) * scale
        room = min(x + ux, y + uy, BLOCK - x - ux, BLOCK - y - uy, reach)
        quarter = 0.25 if room > 0 and room * room > ux * ux + uy * uy else np.nan
        on_ab, on_ca, on_bc = bx * uy - by * ux, ux * cy - uy * cx, (cx - bx) * (uy - by) - (cy - by) * (ux - bx)
        areas[a] += quarter * (on_ab + on_ca)
        areas[b] += quarter * (on_ab + on_bc)
        areas[c] += quarter * (on_bc + on_ca)
    return areas


@kernel
def _steps(
    vertices: np.ndarray, corners: np.ndarray, whole: np.ndarray, east: float, north: float
) -> tuple[np.ndarray, np.ndarray]:
    """How far each edge between whole cells leads along the track or across it, whichever is more, in millimetres."""
    steps, alongs, acrosses = np.empty((2, 3 * len(corners) // 2 + 1)), 0, 0
    for triangle in range(len(corners)):
        if at(corners, triangle, 2) == OUTSIDE:
            continue
        for k in range(3):
            a, b = at(corners, triangle, k), at(corners, triangle, (k + 1) % 3)
            x, y = at(vertices, b, 0) - at(vertices, a, 0), at(vertices, b, 1) - at(vertices, a, 1)
            along, across, counts = abs(x * east + y * north), abs(x * north - y * east), (a < b) & whole[a] & whole[b]
            steps[0, alongs], steps[1, acrosses] = np.rint(along / _MILLIMETRE), np.rint(across / _MILLIMETRE)
            alongs += counts & (along > across)
            acrosses += counts & (along <= across)
    return steps[0, :alongs], steps[1, :acrosses]


@kernel
def _binned(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A float's exponent and leading bits are its bin, which spares a logarithm. Zeros are left out."""
    counts, sums, bits = np.zeros(_BINS), np.zeros(_BINS), np.ascontiguousarray(values).view(np.int64)
    for k in range(len(values)):
        if values[k] >= 1:
            found = min(bits[k] // (2**52 // _STEPS) - 1023 * _STEPS, _BINS - 1)
            counts[found] += 1
            sums[found] += values[k]
    return counts, sums
