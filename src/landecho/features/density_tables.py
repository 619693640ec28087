"""Pulse density by channel, flight line and zone, from the counts of the blocks."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
import pandas as pd
import shapely

from landecho.cloud.grouped import numbered
from landecho.cloud.lines import Lines
from landecho.cloud.spacing import NO_PATTERN, Pattern
from landecho.features.pulse_counts import Counted, band_name
from landecho.geo.lattice import BLOCK, TICKS
from landecho.geo.rows import Columns, Rows
from landecho.geo.zones import Shapes

_SHORES = 2 * BLOCK  # how far from a zone a line's returns may lie and still show that the line passed over it


@dataclass(frozen=True)
class DensityTables:
    results: Iterable[Counted | Rows]
    channels: Sequence[str]

    def _blocks(self) -> Iterator[Counted]:
        return (result for result in self.results if isinstance(result, Counted))

    def _numbered(self) -> Iterator[tuple[np.ndarray, Counted]]:
        """Each block with the survey's numbers for its lines."""
        return ((self.lines.of(block.lines.first), block) for block in self._blocks())

    @cached_property
    def lines(self) -> Lines:
        return Lines.merged([block.lines for block in self._blocks()])

    @cached_property
    def covered(self) -> int:
        """Square metres."""
        return sum(block.covered for block in self._blocks())

    @cached_property
    def _patterns(self) -> list[list[Pattern]]:
        patterns = [[NO_PATTERN] * len(self.channels) for _ in range(self.lines.size)]
        for numbers, block in self._numbered():
            for (line, channel), pattern in block.patterns.items():
                patterns[numbers[line]][channel] = patterns[numbers[line]][channel].plus(pattern)
        return patterns

    @cached_property
    def by_line(self) -> pd.DataFrame:
        """A row for each line and channel, in that order."""
        returns, areas = np.zeros((self.lines.size, len(self.channels)), np.int64), np.zeros(self.lines.size)
        for numbers, block in self._numbered():
            np.add.at(returns, numbers, block.returns)
            np.add.at(areas, numbers, block.areas)
        measures = pd.DataFrame([pattern.measures() for line in self._patterns for pattern in line])
        return pd.concat([self._table(np.arange(self.lines.size), returns, areas), measures], axis=1)

    def by_channel(self, voids: np.ndarray) -> pd.DataFrame:
        """`density` is of all lines together, and the rest of one line at a time."""
        returns = self.by_line.groupby("channel", sort=False)["first_returns"].sum()
        measures = [reduce(Pattern.plus, own).measures() for own in zip(*self._patterns, strict=True)]
        totals = pd.DataFrame({"first_returns": returns, "density": returns / self.covered, "voids": voids})
        return totals.join(pd.DataFrame(measures, index=totals.index))

    def by_zone(self, zones: Shapes, holes: shapely.Geometry) -> tuple[Columns, pd.DataFrame]:
        """Columns for the zones, of all lines together, and a row for each `zone`, line over it and channel.

        A density is over the part of the zone that was flown over, whether or not anything came back from it.
        What lies in `holes` is unknown, and so left out.
        """
        outlines, (zone, line, swaths) = zones.outlines(), self._swaths(zones)
        inside = shapely.intersection(swaths, shapely.difference(outlines, holes)[zone])
        returns, keys = np.zeros((len(zone), len(self.channels)), np.int64), zone * self.lines.size + line
        for numbers, block in self._numbered():
            own_zone, own_line, channel, count = block.in_zones.T
            np.add.at(returns, (np.searchsorted(keys, own_zone * self.lines.size + numbers[own_line]), channel), count)
        areas, totals = shapely.area(inside) / TICKS**2, np.zeros((len(zones), len(self.channels)), np.int64)
        np.add.at(totals, zone, returns)
        pieces = np.split(inside, np.searchsorted(zone, np.arange(1, len(zones))))
        flown = shapely.area([shapely.union_all(own) for own in pieces]) / TICKS**2
        columns: Columns = {}
        for name, own in zip(self.channels, totals.T, strict=True):
            columns |= {band_name("first_returns", name): own, band_name("density", name): _per(own, flown)}
        columns["covered"] = np.nan_to_num(_per(flown, shapely.area(outlines) / TICKS**2)).round(6)
        over = areas > 0
        table = self._table(line[over], returns[over], areas[over])
        table.insert(0, "zone", np.repeat(zone[over], len(self.channels)))
        return columns, table

    def _swaths(self, zones: Shapes) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each zone and line near it, in that order, with the hull of the line's returns around the zone."""
        blocks = [(numbers, block.hulls) for numbers, block in self._numbered()]
        line_of, hulls = map(np.concatenate, zip(*blocks, strict=True))
        boxes = zones.boxes(np.arange(len(zones))) + np.array([-1, -1, 1, 1]) * _SHORES
        zone, hull = shapely.STRtree(hulls).query(shapely.box(*boxes.T))
        pair, examples = numbered(zone, line_of[hull])
        # Neighbouring zones have the same hulls around them, and share the work.
        members = np.split(hull[np.lexsort([hull, pair])], np.cumsum(np.bincount(pair)))[:-1]
        distinct = {own.tobytes(): own for own in members}
        joined = {key: shapely.convex_hull(shapely.geometrycollections(hulls[own])) for key, own in distinct.items()}
        return zone[examples], line_of[hull[examples]], np.array([joined[own.tobytes()] for own in members], object)

    def _table(self, line: np.ndarray, returns: np.ndarray, areas: np.ndarray) -> pd.DataFrame:
        areas = np.repeat(areas, len(self.channels))
        return pd.DataFrame(
            {
                "line": np.repeat(np.array(self.lines.names)[line], len(self.channels)),
                "channel": np.tile(self.channels, len(line)),
                "first_returns": returns.ravel(),
                "area": areas,
                "density": _per(returns.ravel(), areas),
            }
        )


def _per(amounts: np.ndarray, areas: np.ndarray) -> np.ndarray:
    return amounts / np.where(areas > 0, areas, np.nan)
