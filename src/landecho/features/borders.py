"""Noticing a black border that a raster does not mark as nodata."""

from collections.abc import Callable

from landecho.formats.stack import Stack
from landecho.geo.windows import Window

_CORNER = 4  # pixels


def note_black_border(stack: Stack, note: Callable[[str], None]) -> None:
    """It would count as the darkest surface, and stretch every range and spread. Turned scenes have it in a corner."""
    if any(value is not None for each in stack.placed for value in each.part.nodata):
        return
    height, width = stack.grid.shape
    for top in (0, height - _CORNER):
        for left in (0, width - _CORNER):
            # One band mostly settles it, and hundreds are slow to read.
            corner = Window(top, left, top + _CORNER, left + _CORNER)
            reads = (each.read(corner) for each in (stack.only(stack.names[:1]), stack))
            if all(valid.all() and not values.any() for values, valid in reads):
                note(f"A corner of {stack.name} is 0 in every band, and counts as data. For a border, give --nodata 0.")
                return
