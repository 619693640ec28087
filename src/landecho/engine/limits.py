"""Refusing at the start what would end with the system killing the job."""

import os
from contextlib import suppress
from math import inf, prod
from pathlib import Path

from landecho.errors import LandechoError
from landecho.formats.survey import Survey
from landecho.geo.lattice import BLOCK, TICKS, Box

_LEAST_BYTES_A_POINT = 30  # of a block at work, in the most frugal job
_MOST_IN_BLOCK = 2**31 - 1
_FILLS_A_BLOCK, _MANY_CELLS, _MOST_CELLS_A_POINT = 1000, 10**9, 100


def machine_memory() -> float:
    """Bytes, within a container's limit."""
    sizes = [inf]
    with suppress(AttributeError, ValueError, OSError):
        sizes.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    with suppress(ValueError, OSError):
        sizes.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return min(sizes)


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


def require_room(survey: Survey) -> None:
    """The points of one block are worked on together. Headers tell how many a file's fullest block has at least."""
    most = min(machine_memory() / _LEAST_BYTES_A_POINT, _MOST_IN_BLOCK)
    for file in (file for file in survey.files if file.count > most):
        if (points := file.count / _blocks(file.box)) > most:
            raise LandechoError(
                f"{file.path} has at least {points:,.0f} points in one square of {BLOCK // TICKS} m, and the memory "
                f"here holds at most {most:,.0f}. Export it with fewer points, or use a machine with more memory."
            )
