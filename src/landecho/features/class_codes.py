"""The codes of a class map, in which 0 may be a class."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from landecho.engine.run import Run
from landecho.engine.windows import sweep_windows
from landecho.errors import LandechoError, choices
from landecho.features.pixel_sample import no_data
from landecho.formats.class_maps import MOST_CODE, ClassMap
from landecho.formats.colours import Colour
from landecho.formats.images import Layout
from landecho.geo.windows import Window
from landecho.image.patches import tally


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
    stack, counts = class_map.stack, np.zeros(MOST_CODE + 2, np.int64)
    for _, part in sweep_windows(run, partial(_counts, class_map), stack.windows(8), "Classes"):
        counts += part
    if not counts[1:].any():
        raise no_data(stack)
    if counts[0] and stack.placed[0].part.nodata[0] is None:
        run.note(f"0 was taken as nodata in {stack.name}. If it is a class, give an unused value as --nodata.")
    found = np.flatnonzero(counts[1:]) + (not class_map.zero_is_class)
    return {code: class_map.name_of(code) for code in sorted({*found.tolist(), *class_map.names})}


def _counts(class_map: ClassMap, window: Window) -> np.ndarray:
    return tally(codes_from_one(class_map, window), MOST_CODE + 2)


def code_of(wanted: str, classes: Mapping[int, str]) -> int | None:
    """A class by its name in any letter case, or else by its code."""
    by_name = {" ".join(name.split()).casefold(): code for code, name in classes.items()}
    number = wanted.strip().removesuffix(".0")
    return by_name.get(" ".join(wanted.split()).casefold(), int(number) if number.isdecimal() else None)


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
