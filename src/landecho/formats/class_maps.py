"""Rasters whose values are classes."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from landecho.errors import LandechoError
from landecho.formats.colours import Colour
from landecho.formats.labels import MOST_CODE
from landecho.formats.stack import Stack
from landecho.geo.windows import Window


@dataclass(frozen=True)
class ClassMap:
    """Values are whole numbers from 0 to 65,535. 0 is nodata, unless the raster states another value for that."""

    stack: Stack
    zero_is_class: bool

    @classmethod
    def of(cls, stack: Stack) -> "ClassMap":
        if len(stack.names) > 1:
            raise LandechoError(f"{stack.name} has {len(stack.names)} bands, and a class map has one. Give the map.")
        if len({tuple(each.part.classes.items()) for each in stack.placed}) > 1:
            raise LandechoError(f"The files of {stack.name} name their classes differently. Give them one at a time.")
        return cls(stack, stack.placed[0].part.nodata[0] not in (None, 0))

    @property
    def names(self) -> Mapping[int, str]:
        """Those that the file states."""
        return self.stack.placed[0].part.classes

    @property
    def colours(self) -> Mapping[int, Colour]:
        return self.stack.placed[0].part.colours

    def name_of(self, code: int) -> str:
        return self.names.get(code, str(code))

    def read(self, window: Window) -> tuple[np.ndarray, np.ndarray]:
        """Unsigned codes, which are 0 where the second array says that they are not valid."""
        (values,), valid = self.stack.read(window)
        values = np.where(valid, values, 0) if values.dtype.kind == "f" else values * valid
        if values.dtype not in (np.uint8, np.uint16):
            if (wrong := (values < 0) | (values > MOST_CODE) | (values % 1 != 0)).any():
                raise LandechoError(
                    f"{self.stack.name} holds the value {values[wrong][0]:g}, and classes are whole numbers from 0 to "
                    f"{MOST_CODE:,}. Give a class map, or mark that value as nodata."
                )
            values = values.astype(np.uint16)
        return values, valid if self.zero_is_class else values > 0
