"""The codes of a class map, in which 0 may be a class."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from landecho.engine.run import Run
from landecho.errors import LandechoError, choices
from landecho.features.map_tallies import code_counts
from landecho.features.raster_sample import no_data
from landecho.formats.class_maps import ClassMap
from landecho.formats.colours import Colour
from landecho.formats.images import Layout
from landecho.formats.labels import clean_label
from landecho.geo.windows import Window


def codes_from_one(class_map: ClassMap, window: Window) -> np.ndarray:
    """The codes, raised by 1 where 0 is a class, so that 0 is always nodata."""
    codes, valid = class_map.read(window)
    return codes.astype(np.uint32) + valid if class_map.zero_is_class else codes


def restored(class_map: ClassMap, codes: np.ndarray, nodata: int) -> np.ndarray:
    """The reverse of `codes_from_one`."""
    if not class_map.zero_is_class and nodata == 0:
        return codes
    return np.where(codes > 0, codes - class_map.zero_is_class, np.uint32(nodata))


def classes_in(class_map: ClassMap, run: Run) -> dict[int, str]:
    """The names of the codes that occur or that the file names."""
    stack, counts = class_map.stack, code_counts(class_map, run)
    if counts[0] and not class_map.zero_is_class:
        run.note(f"0 was taken as nodata in {stack.name}. If it is a class, give an unused value as --nodata.")
        counts[0] = 0
    if not counts.any():
        raise no_data(stack)
    return {code: class_map.name_of(code) for code in sorted({*np.flatnonzero(counts).tolist(), *class_map.names})}


def code_of(wanted: str, classes: Mapping[int, str]) -> int | None:
    """A class by its name in any letter case, or else by its code."""
    by_name, wanted = {clean_label(name).casefold(): code for code, name in classes.items()}, clean_label(wanted)
    return by_name.get(wanted.casefold(), int(wanted) if wanted.isdecimal() else None)


def known_code(wanted: str, classes: Mapping[int, str], where: str) -> int:
    if (code := code_of(wanted, classes)) is None:
        raise LandechoError(f"{where}: the map has no class {wanted!r}. {choices(wanted, classes.values())}")
    return code


def class_layout(like: ClassMap, classes: Mapping[int, str], colours: Mapping[int, Colour]) -> Layout:
    """Where 0 is a class, nodata is the largest value of the type."""
    name = like.stack.names[0] if like.stack.named else "class"
    layout = Layout.of_classes(name, classes, {code: colours[code] for code in classes if code in colours})
    if 0 not in classes:
        return layout
    dtype = np.min_scalar_type(max(classes) + 1)
    return replace(layout, dtype=dtype.name, nodata=int(np.iinfo(dtype).max))
