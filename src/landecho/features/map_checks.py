"""A class map against reference samples."""

from collections import Counter
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from landecho.engine.run import Run
from landecho.engine.windows import sweep_windows
from landecho.errors import LandechoError, listing
from landecho.features.map_tallies import Cover
from landecho.features.pixel_draws import Arrays, Draw, candidates
from landecho.features.pixel_samples import MARKING_BYTES, Losses
from landecho.features.samples import quotas
from landecho.formats.class_maps import ClassMap
from landecho.formats.labels import MOST_CLASSES, UNCLASSIFIED, Legend, class_order
from landecho.formats.marks import Marks
from landecho.geo.windows import Window

_MOST_SHOWN = 4000


class Spots(NamedTuple):
    """Some of the checked pixels, to show where the errors lie."""

    rows: np.ndarray
    columns: np.ndarray
    right: np.ndarray


@dataclass(frozen=True)
class MapCheck:
    classes: tuple[str, ...]
    matrix: np.ndarray
    hectares: np.ndarray  # mapped, for each row of the matrix
    names: dict[int, str]  # of the map's codes
    spots: Spots


def check_map(the_map: ClassMap, cover: Cover, marks: Marks, run: Run) -> MapCheck:
    codes = np.flatnonzero(cover.pixels).tolist()
    if len(codes) > MOST_CLASSES + 1:
        raise LandechoError(f"{the_map.stack.name} has {len(codes):,} different values. Give a map of classes.")
    names, true_names = _names(the_map, codes, marks, run)
    rejected = [name for name in names.values() if name.lower().startswith(UNCLASSIFIED) and name not in true_names]
    classes = list(dict.fromkeys([*(name for name in names.values() if name not in rejected), *true_names]))
    classes = classes if the_map.names else sorted(classes, key=class_order)
    row_of = np.zeros(max(codes) + 1, int)
    row_of[codes] = [len(classes) if name in rejected else classes.index(name) for name in names.values()]
    column_of = np.array([classes.index(name) for name in true_names])

    cells: Counter[int] = Counter()
    losses, draw = Losses.none(len(true_names)), Draw(_MOST_SHOWN)
    task = partial(_check, the_map, marks, row_of, column_of)
    for _, (lost, counts, shown) in sweep_windows(
        run, task, marks.windows(the_map.stack.windows(MARKING_BYTES)), "Checking"
    ):
        losses.add(lost)
        cells.update(counts)
        draw.add(shown)
    losses.report(marks, the_map.stack, run)
    matrix = np.zeros((len(classes) + bool(rejected), len(classes)), np.int64)
    matrix[np.divmod(list(cells), 2**16)] = list(cells.values())
    right = np.trace(matrix)
    shown = draw.drawn(quotas(np.array([matrix.sum() - right, right]), _MOST_SHOWN))
    hectares = np.bincount(row_of[codes], cover.hectares[codes], len(matrix))
    return MapCheck(tuple(classes), matrix, hectares, names, Spots(shown["row"], shown["column"], shown["class"] > 0))


def _check(
    the_map: ClassMap, marks: Marks, row_of: np.ndarray, column_of: np.ndarray, window: Window
) -> tuple[Losses, dict[int, int], Arrays]:
    codes, valid = the_map.read(window)
    losses, usable = Losses.of(marks.read(window), valid, len(column_of))
    rows, columns = row_of[codes.ravel()[usable.pixels]], column_of[usable.classes]
    cells, counts = np.unique(rows * 2**16 + columns, return_counts=True)
    shown = candidates(window, usable.pixels, (rows == columns).astype(int), _MOST_SHOWN, 0)
    return losses, dict(zip(cells.tolist(), counts.tolist(), strict=True)), shown


def _names(the_map: ClassMap, codes: list[int], marks: Marks, run: Run) -> tuple[dict[int, str], list[str]]:
    """Of the map's codes and of the reference's classes, spelled alike where they are the same class."""
    legend: Legend = marks.legend
    known = {code: the_map.name_of(code) for code in sorted({*codes, *the_map.names})}
    by_text = {str(code): name for code, name in known.items()} | {name.casefold(): name for name in known.values()}
    if legend.given_codes and not the_map.names and not legend.is_numeric:  # only the reference raster has names
        known |= {code: name for code, name in zip(legend.given_codes, legend.names, strict=True) if code in known}
        by_text = {name.casefold(): name for name in known.values()}
    names, true_names = (
        {code: known[code] for code in codes},
        [by_text.get(name.casefold(), name) for name in legend.names],
    )
    strangers = [name for name in true_names if name not in known.values()]
    if len(strangers) == len(true_names):
        raise LandechoError(
            f"No class of {marks.name} ({listing(true_names)}) is in {the_map.stack.name} ({listing(names.values())}). "
            "Label the reference with the map's names or codes, or name the map's classes with `landecho recode`."
        )
    if strangers:
        run.note(f"In the reference and not in the map, so always wrong: {listing(strangers, 12)}. Check the spelling.")
    return names, true_names
