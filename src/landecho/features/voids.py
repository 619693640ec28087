"""The cells of a density map: those with returns, and the voids, which were flown over and have none."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
import shapely

from landecho.engine.run import Run
from landecho.features.pulse_counts import Counted, band_name
from landecho.geo.grid import Grid
from landecho.geo.lattice import BLOCK, TICKS, Box
from landecho.geo.rows import Rows

_SEAM = 4 * TICKS  # half the widest gap between the hulls of neighbouring blocks


@dataclass(frozen=True)
class DensityCells:
    """Iterating gives the bands of the map, as often as needed."""

    counts: Iterable[Rows]  # of first returns, in a column for each channel
    cell: float

    @classmethod
    def of(
        cls, results: Iterable[Counted | Rows], channels: Iterable[str], grid: Grid, holes: shapely.Geometry, run: Run
    ) -> "DensityCells":
        patches, hulls, spanning = run.results(), {}, [np.empty(0, np.int64)]
        for number, result in enumerate(results):
            if isinstance(result, Counted):
                hulls[result.key] = shapely.union_all(result.hulls)
            else:
                patches.put(number, Box.around([Box(*box) for box in grid.boxes(result.ids)]), result)
                spanning.append(result.ids)
        flown, elsewhere = _flown_over(list(hulls.values()), holes, grid), np.sort(np.concatenate(spanning))

        def put_with_voids(key: tuple[int, int], filled: Rows) -> None:
            ids = np.setdiff1d(grid.in_block(key), filled.ids, assume_unique=True)
            ids = ids[np.searchsorted(elsewhere, ids) == np.searchsorted(elsewhere, ids, side="right")]
            centres = grid.centres(ids)
            voids = ids[(centres // BLOCK == key).all(axis=1) & shapely.intersects_xy(flown, centres)]
            columns = {name: np.pad(own, (0, len(voids))) for name, own in filled.columns.items()}
            patches.put(key, Box.of_blocks(key, key), Rows(np.append(filled.ids, voids), columns))

        for block in (result for result in results if isinstance(result, Counted)):
            put_with_voids(block.key, block.cells)
        for key in _blocks_under(flown) - hulls.keys():
            put_with_voids(key, Rows(np.empty(0, np.int64), dict.fromkeys(channels, np.empty(0, np.int32))))
        return cls(patches, grid.cell)

    def __iter__(self) -> Iterator[Rows]:
        for ids, counts in self.counts:
            bands = {band_name("density", name): own / np.float32(self.cell**2) for name, own in counts.items()}
            voids = {band_name("void", name): (own == 0).astype(np.float32) for name, own in counts.items()}
            yield Rows(ids, bands | voids)

    @property
    def void_shares(self) -> np.ndarray:
        """By channel."""
        sums = sum(np.array([len(ids), *((own == 0).sum() for own in by.values())]) for ids, by in self.counts)
        return np.asarray(sums)[1:] / np.asarray(sums)[0]


def _flown_over(hulls: list[shapely.Geometry], holes: shapely.Geometry, grid: Grid) -> shapely.Geometry:
    """The lines' hulls in each block and all that they enclose, less the holes and the cells on any rim."""
    joined = shapely.union_all(shapely.buffer(hulls, _SEAM, quad_segs=2))
    whole = shapely.union_all(shapely.polygons(shapely.get_exterior_ring(shapely.get_parts(joined))))
    flown = whole.buffer(-_SEAM - grid.step / 2, quad_segs=2) - holes.buffer(grid.step / 2, join_style="mitre")
    shapely.prepare(flown)
    return flown


def _blocks_under(area: shapely.Geometry) -> set[tuple[int, int]]:
    found: set[tuple[int, int]] = set()
    for west, south, east, north in (shapely.bounds(shapely.get_parts(area)) // BLOCK).tolist() * (not area.is_empty):
        keys = np.array(list(product(range(int(west), int(east) + 1), range(int(south), int(north) + 1))))
        boxes = shapely.box(*(np.hstack([keys, keys + 1]).T * float(BLOCK)))
        found.update(map(tuple, keys[shapely.intersects(area, boxes)].tolist()))
    return found
