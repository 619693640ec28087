"""Refusing at the start what would end with the system killing the job."""

import os
from contextlib import suppress
from math import inf, prod
from pathlib import Path

from landecho.errors import LandechoError
from landecho.formats.survey import Survey
from landecho.geo.lattice import BLOCK, TICKS

_LEAST_BYTES_A_POINT = 30  # of a block at work, in the most frugal job
_MOST_IN_BLOCK = 2**31 - 1


def machine_memory() -> float:
    """Bytes, within a container's limit."""
    sizes = [inf]
    with suppress(AttributeError, ValueError, OSError):
        sizes.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    with suppress(ValueError, OSError):
        sizes.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return min(sizes)


def require_room(survey: Survey) -> None:
    """The points of one block are worked on together. Headers tell how many a file's fullest block has at least."""
    most = min(machine_memory() / _LEAST_BYTES_A_POINT, _MOST_IN_BLOCK)
    for file in (file for file in survey.files if file.count > most):
        west, south, east, north = file.box.snapped()
        if (points := file.count / prod(round(side / BLOCK) for side in (east - west, north - south))) > most:
            raise LandechoError(
                f"{file.path} has at least {points:,.0f} points in one square of {BLOCK // TICKS} m, and the memory "
                f"here holds at most {most:,.0f}. Export it with fewer points, or use a machine with more memory."
            )
