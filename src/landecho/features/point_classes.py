"""Giving points the class of the map under them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from landecho.cloud.points import Points
from landecho.engine.tasks import Block, Counts
from landecho.errors import LandechoError, choices
from landecho.features.cloud_objects import reader_on_lattice
from landecho.features.heights import Heights
from landecho.formats.class_maps import ClassMap
from landecho.formats.columns import LONGEST_NAME
from landecho.formats.extra_bytes import ExtraField
from landecho.formats.labels import Legend, clean_label
from landecho.formats.survey import Survey
from landecho.geo.grid import Grid
from landecho.geo.lattice import NO_HEIGHT, TICKS
from landecho.geo.segments import ReadIds, ids_in_block
from landecho.geo.windows import Window

if TYPE_CHECKING:
    from landecho.formats.table import Table

_KEPT = (2, 7, 9, 18)  # ground, noise and water
_RAISED, _LEAST_HEIGHT = (3, 4, 5, 6), TICKS // 2  # vegetation and buildings


@dataclass(frozen=True)
class PointClasses:
    extra: tuple[ExtraField, ...]
    heights: Heights
    las_codes: np.ndarray | None = None  # for each code of the map, or -1
    read: ReadIds | None = None
    grid: Grid | None = None
    attributes, margin = ("classification",), 0

    @classmethod
    def of(cls, legend: Legend, survey: Survey, heights: Heights, codes: "Table | None") -> "PointClasses":
        """The field is named after the label, unless LAS has no room for that name."""
        taken = {name for file in survey.files for name in file.point_format.standard_dimension_names}
        fits = legend.label.isascii() and len(legend.label) <= LONGEST_NAME and legend.label not in taken | set("xyz")
        field = ExtraField(legend.label if fits else "landcover", "u2", "Code of the land-cover class")
        return cls((field,), heights, None if codes is None else _las_codes(codes, legend, survey))

    def from_map(self, classes: ClassMap, grid: Grid) -> "PointClasses":
        return replace(self, grid=grid, read=reader_on_lattice(partial(_codes, classes), classes.stack.grid))

    def values(self, block: Block, points: Points) -> tuple[Points, Counts]:
        assert self.read and self.grid
        mapped = ids_in_block(self.grid, self.read, block.key).take(
            self.grid.place(block.key, points["x"], points["y"])
        )
        values = {self.extra[0].name: mapped.astype(np.uint16)}
        if self.las_codes is not None:
            new, old = self.las_codes[mapped], points["classification"]
            heights = self.heights.above_ground(block, **{axis: points[axis] for axis in "xyz"})
            too_low = np.isin(new, _RAISED) & ((heights <= _LEAST_HEIGHT) | (heights == NO_HEIGHT))
            stays = (new < 0) | too_low | np.isin(old, (*_KEPT, *self.heights.ground_classes))
            values["classification"] = np.where(stays, old, new).astype(old.dtype)
        return values, {}


def _codes(classes: ClassMap, window: Window) -> np.ndarray:
    return classes.read(window)[0]


def _las_codes(table: "Table", legend: Legend, survey: Survey) -> np.ndarray:
    """The table has a column of classes, or of main classes, and then one of LAS codes."""
    if len(table.frame.columns) < 2:
        raise LandechoError(f"{table.name} needs two columns: the class, and its LAS code.")
    names = table.find("class") or table.find(legend.label) or table.frame.columns[0]
    numbers = table.find("code") or table.find("las_code") or next(each for each in table.frame if each != names)
    highest = 31 if any(file.point_format.id < 6 for file in survey.files) else 255
    given: dict[str, float] = {}
    known = {name.casefold(): name for name in (*legend.parents, *legend.names)}
    for line, name, code in zip(table.lines, map(clean_label, table.frame[names]), table.numbers(numbers), strict=True):
        if name.casefold() not in known:
            raise LandechoError(
                f"{table.name}, row {line}: there is no class {name!r}. {choices(name, known.values())}"
            )
        if np.isnan(code):
            continue
        if code not in range(highest + 1) or given.setdefault(known[name.casefold()], code) != code:
            raise LandechoError(
                f"{table.name}, row {line}: {name} needs one LAS code, which in these clouds is from 0 to {highest}."
            )
    return _by_map_code(given, legend)


def _by_map_code(given: Mapping[str, float], legend: Legend) -> np.ndarray:
    codes = np.full(max(legend.codes) + 1, -1, np.int16)
    for code, name, parent in zip(legend.codes, legend.names, legend.parents or legend.names, strict=False):
        codes[code] = given.get(name, given.get(parent, -1))
    return codes
