"""Refusing at the start what would end with the system killing the job."""

from collections import Counter
from collections.abc import Iterable, Mapping
from math import prod

from landecho.cloud.points import Points
from landecho.engine.memory import machine_memory
from landecho.errors import LandechoError
from landecho.formats.las import CloudFile
from landecho.formats.survey import Survey
from landecho.geo.lattice import BLOCK, TICKS, BlockKey, Box

BYTES_A_POINT = 250  # of a block at work: what the most demanding jobs take, and some to spare
_MOST_IN_BLOCK = 2**31 - 1
_FILLS_A_BLOCK, _MANY_CELLS, _MOST_CELLS_A_POINT = 1000, 10**9, 100


def require_raster(survey: Survey, cell: float, *, as_file: bool) -> None:
    """By the headers of files that have points all over. The bounds of the others may be those of one stray point."""
    files = [file for file in survey.files if file.count >= _FILLS_A_BLOCK * _blocks(file.box)]
    if not files:
        return
    west, south, east, north = (edge / TICKS / cell for edge in Box.around([file.box for file in files]))
    if as_file:
        from landecho.formats.rasters import require_writable

        require_writable(int(north - south), int(east - west), cell)
    for file in files:
        cells = prod(file.high[:2] - file.low[:2]) * (file.unit / cell) ** 2
        if cells > max(_MANY_CELLS, _MOST_CELLS_A_POINT * file.count):
            raise LandechoError(
                f"Cells of {cell:g} m would put the {file.count:,} points of {file.path} in {cells:,.0f} cells, over "
                f"the limit of {_MOST_CELLS_A_POINT} for each point. Use a larger --cell, or map a part with --like."
            )


def _blocks(box: Box) -> int:
    west, south, east, north = box.snapped()
    return prod(round(side / BLOCK) for side in (east - west, north - south))


class Room:
    """The points of one block are worked on together, so they must fit in memory whatever the budget."""

    def __init__(self, budget: float | None) -> None:
        self._most = min(max(machine_memory(), budget or 0) // BYTES_A_POINT, _MOST_IN_BLOCK)
        self._counts: Counter[BlockKey] = Counter()

    def check_headers(self, files: Iterable[CloudFile]) -> None:
        """The fullest of the blocks that some files share has at least their mean."""
        counts: Counter[Box] = Counter()
        for file in files:
            counts[box := file.box.snapped()] += file.count
            if counts[box] > self._most * _blocks(box):
                raise self._refusal(file)

    def add(self, file: CloudFile, pieces: Mapping[BlockKey, Points]) -> None:
        """Headers do not show how a scan's points crowd around the scanner."""
        for key, points in pieces.items():
            self._counts[key] += len(points["x"])
            if self._counts[key] > self._most:
                raise self._refusal(file)

    def _refusal(self, file: CloudFile) -> LandechoError:
        return LandechoError(
            f"At {file.path}, one square of {BLOCK // TICKS} m has over {self._most:,.0f} points, the most that the "
            f"memory here holds at {BYTES_A_POINT} bytes each. Subsample the scan in the program that exported it, or "
            "use a machine with more memory. With swap space, a --memory above the machine's raises the limit."
        )
