"""Rectangles of pixels. Rows count down from the top of a raster."""

from collections.abc import Iterable
from itertools import product
from typing import NamedTuple


class Window(NamedTuple):
    top: int
    left: int
    bottom: int  # the first row below it
    right: int

    @classmethod
    def whole(cls, shape: tuple[int, ...]) -> "Window":
        return cls(0, 0, shape[-2], shape[-1])

    @property
    def shape(self) -> tuple[int, int]:
        return self.bottom - self.top, self.right - self.left

    @property
    def size(self) -> int:
        return self.shape[0] * self.shape[1]

    def grown(self, halo: int) -> "Window":
        return Window(self.top - halo, self.left - halo, self.bottom + halo, self.right + halo)

    def shared_with(self, other: "Window") -> "Window | None":
        top, left = max(self.top, other.top), max(self.left, other.left)
        bottom, right = min(self.bottom, other.bottom), min(self.right, other.right)
        return Window(top, left, bottom, right) if top < bottom and left < right else None

    def within(self, outer: "Window | None" = None) -> tuple[slice, slice]:
        """Its rows and columns in an array that holds `outer`, or the whole raster."""
        top, left = outer[:2] if outer else (0, 0)
        return slice(self.top - top, self.bottom - top), slice(self.left - left, self.right - left)


def windows_over(areas: Iterable[Window], shape: tuple[int, int], height: int, width: int) -> list[Window]:
    """The windows of a fixed lattice that touch some area, in reading order and cut to the raster's `shape`."""
    corners = {
        corner
        for area in areas
        for corner in product(
            range(area.top // height * height, area.bottom, height),
            range(area.left // width * width, area.right, width),
        )
    }
    cut = (Window(top, left, top + height, left + width).shared_with(Window.whole(shape)) for top, left in corners)
    return sorted(filter(None, cut))
