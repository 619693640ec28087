"""Damaged files, and the holes that they leave where a job goes on without them."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from landecho.errors import DamagedError, counted, listing

if TYPE_CHECKING:
    from pyproj import CRS

    from landecho.formats.paths import Location

Bounds = tuple[float, float, float, float]

SKIP_HINT = "--skip-damaged goes on without what is damaged, and marks the hole."


class Hole(NamedTuple):
    path: "Location"
    fault: str
    bounds: Bounds | None  # west, south, east and north in map units, if the header still tells
    crs: "CRS | None" = None
    relative: Path | None = None  # the name that a cloud would have been written under

    @property
    def facts(self) -> dict[str, Any]:
        return {"name": self.path.name, "bounds": self.bounds and list(self.bounds)}

    @property
    def note(self) -> str:
        place = "Its header does not tell where its hole is"
        if self.bounds:
            place = "Its hole is x {0:.0f} to {2:.0f}, y {1:.0f} to {3:.0f}".format(*self.bounds)
        return f"Skipped a damaged file. {self.fault.rpartition('. ')[0] or self.fault}. {place}."


def opened_or_hole[Opened](
    path: "Location",
    opener: Callable[[], Opened],
    bounds_of: Callable[["Location"], Bounds | None],
    relative: Path | None = None,
) -> Opened | Hole:
    try:
        return opener()
    except DamagedError as error:
        return Hole(path, str(error), bounds_of(path), None, relative)


def sound_and_damaged[Opened](checked: Iterable[Opened | Hole], *, skip: bool) -> tuple[list[Opened], list[Hole]]:
    """Every file is checked before any is refused, so that one run names all that need mending."""
    files = list(checked)
    sound, holes = [each for each in files if not isinstance(each, Hole)], [e for e in files if isinstance(e, Hole)]
    if holes and not (skip and sound):
        others = [hole.path for hole in holes[1:]]
        more = f" {counted(len(others), 'more file')} cannot be read either: {listing(others, 20)}." if others else ""
        raise DamagedError(f"{holes[0].fault}{more}{f' {SKIP_HINT}' if sound else ''}")
    return sound, holes
