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
_CELLS = (2**16, 2**16, 2**16)  # strata, rows and columns
_LEAST_EVIDENCE = 20  # samples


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
    by_stratum: np.ndarray  # a matrix for each


def check_map(the_map: ClassMap, cover: Cover, marks: Marks, run: Run, strata: np.ndarray | None = None) -> MapCheck:
    """`strata` number the strata that the reference's shapes were drawn from."""
    codes = np.flatnonzero(cover.pixels).tolist()
    if len(codes) > MOST_CLASSES + 1:
        raise LandechoError(f"{the_map.stack.name} has {len(codes):,} different values. Give a map of classes.")
    names, true_names = _names(the_map, codes, marks)
    rejected = [name for name in names.values() if name.lower().startswith(UNCLASSIFIED) and name not in true_names]
    classes = list(dict.fromkeys([*(name for name in names.values() if name not in rejected), *true_names]))
    classes = classes if the_map.names and not all(map(str.isdecimal, classes)) else sorted(classes, key=class_order)
    row_of = np.zeros(max(codes) + 1, int)
    row_of[codes] = [len(classes) if name in rejected else classes.index(name) for name in names.values()]
    column_of = np.array([classes.index(name) for name in true_names])

    cells: Counter[int] = Counter()
    losses, draw = Losses.none(len(true_names)), Draw(_MOST_SHOWN)
    task = partial(_check, the_map, marks, row_of, column_of, strata)
    for _, (lost, counts, shown) in sweep_windows(
        run, task, marks.windows(the_map.stack.windows(MARKING_BYTES)), "Checking"
    ):
        losses.add(lost)
        cells.update(counts)
        draw.add(shown)
    losses.report(marks, the_map.stack, run)
    shape = 1 if strata is None else strata.max() + 1, len(classes) + bool(rejected), len(classes)
    by_stratum = np.zeros(shape, np.int64)
    by_stratum[np.unravel_index(list(cells), _CELLS)] = list(cells.values())
    matrix = by_stratum.sum(axis=0)
    _vouch_for_codes(the_map, marks, true_names, matrix, run)
    mapped = {*names.values(), *the_map.names.values()}
    if strangers := [name for name, count in zip(true_names, losses.used, strict=True) if count and name not in mapped]:
        run.note(f"In the reference and not in the map, so always wrong: {listing(strangers, 12)}. Check the spelling.")
    right = np.trace(matrix)
    shown = draw.drawn(quotas(np.array([matrix.sum() - right, right]), _MOST_SHOWN))
    hectares = np.bincount(row_of[codes], cover.hectares[codes], len(matrix))
    spots = Spots(shown["row"], shown["column"], shown["class"] > 0)
    return MapCheck(tuple(classes), matrix, hectares, names, spots, by_stratum)


def _vouch_for_codes(the_map: ClassMap, marks: Marks, true_names: list[str], matrix: np.ndarray, run: Run) -> None:
    """A map numbers named classes in its own order, which need not be that of the reference's numbers."""
    pairs = zip(marks.legend.names, true_names, strict=True)
    read = [f"{given} {name}" for given, name in pairs if given.isdecimal() and given != name]
    if not read:
        return
    from scipy.optimize import linear_sum_assignment

    right, renumbered = np.trace(matrix), matrix[linear_sum_assignment(matrix, maximize=True)].sum()
    if renumbered >= max(2 * right, right + _LEAST_EVIDENCE):
        raise LandechoError(
            f"The numbers in {marks.name} do not seem to be the codes of {the_map.stack.name} ({listing(read, 12)}): "
            f"{right / matrix.sum():.0%} agree, and {renumbered / matrix.sum():.0%} would in another order. "
            "Label the reference with the classes' names, or renumber it."
        )
    run.note(f"The reference's numbers were read as the map's codes: {listing(read, 30)}.")


def _check(
    the_map: ClassMap,
    marks: Marks,
    row_of: np.ndarray,
    column_of: np.ndarray,
    strata: np.ndarray | None,
    window: Window,
) -> tuple[Losses, dict[int, int], Arrays]:
    codes, valid = the_map.read(window)
    losses, usable = Losses.of(marks.read(window), valid, len(column_of))
    rows, columns = row_of[codes.ravel()[usable.pixels]], column_of[usable.classes]
    stratum = 0 if strata is None else strata[usable.shapes]
    cells, counts = np.unique((stratum * _CELLS[1] + rows) * _CELLS[2] + columns, return_counts=True)
    shown = candidates(window, usable.pixels, (rows == columns).astype(int), _MOST_SHOWN, 0)
    return losses, dict(zip(cells.tolist(), counts.tolist(), strict=True)), shown


def _names(the_map: ClassMap, codes: list[int], marks: Marks) -> tuple[dict[int, str], list[str]]:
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
    if not set(true_names) & set(known.values()):
        raise LandechoError(
            f"No class of {marks.name} ({listing(true_names)}) is in {the_map.stack.name} ({listing(names.values())}). "
            "Label the reference with the map's names or codes, or name the map's classes with `landecho recode`."
        )
    return names, true_names
