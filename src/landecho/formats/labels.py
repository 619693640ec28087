"""Class labels as people type them, and the codes that they get in a map."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count
from typing import TYPE_CHECKING, Any

import numpy as np

from landecho.errors import LandechoError, listing
from landecho.formats.numbers import MISSING

if TYPE_CHECKING:
    from landecho.formats.table import Table

MOST_CLASSES, MOST_CODE = 250, 65_535
UNCLASSIFIED = "unclassified"
_NO_LABEL = MISSING - {"none"}  # which can be a class, as of damage
_WHOLE = re.compile(r"\+?(-?(?:0|[1-9]\d{0,14}))(?:[.,]0+)?")


@dataclass(frozen=True)
class Legend:
    """The classes of the column `label`, in order."""

    label: str
    names: tuple[str, ...]
    given_codes: tuple[int, ...] = ()  # of a label raster
    parent_label: str | None = None
    parents: tuple[str, ...] = ()  # the main class of each, where classes have two levels

    @property
    def is_numeric(self) -> bool:
        return all(map(_WHOLE.fullmatch, self.names))

    @property
    def codes(self) -> tuple[int, ...]:
        """For each class, and last for unclassified. Positive whole numbers keep their values, and 0 is nodata."""
        numbers = self.given_codes or [int(name) if _WHOLE.fullmatch(name) else 0 for name in self.names]
        own = [number if 0 < number < MOST_CODE else 0 for number in numbers]
        free = (code for code in count(1) if code not in own)
        codes = [code or next(free) for code in own]
        return (*codes, max(codes) + 1)

    @property
    def with_unclassified(self) -> tuple[str, ...]:
        return (*self.names, UNCLASSIFIED + " (rejected)" * (UNCLASSIFIED in map(str.lower, self.names)))

    def map_classes(self, with_unclassified: bool) -> dict[int, str]:
        return dict(zip(self.codes[: len(self.names) + with_unclassified], self.with_unclassified, strict=False))

    def only(self, positions: Iterable[int]) -> "Legend":
        kept = list(positions)
        names, codes = tuple(self.names[k] for k in kept), tuple(self.codes[k] for k in kept)
        return Legend(self.label, names, codes, self.parent_label, tuple(self.parents[k] for k in kept if self.parents))

    def main(self) -> tuple["Legend", np.ndarray]:
        """The main classes, and the position among them of each class, of unclassified, and last of -1."""
        main = Legend(self.parent_label or "", tuple(sorted(set(self.parents), key=class_order)))
        return main, np.array([*map(main.names.index, self.parents), len(main.names), -1])

    def column(self, classes: np.ndarray) -> Any:
        """Positions as labels of the kind that the user gave. A negative one is missing."""
        import pandas as pd

        if self.is_numeric and not (classes == len(self.names)).any():
            numbers = np.array(list(map(int, self.names)))[classes]
            return numbers if (classes >= 0).all() else pd.arrays.IntegerArray(numbers, classes < 0)
        if self.names == ("False", "True") and np.isin(classes, (0, 1)).all():
            return classes == 1
        return np.array([*self.with_unclassified, None], object)[classes]


def clean_label(value: Any) -> str:
    """Without stray spaces, 3.0 as 3, and empty where it is missing."""
    text = " ".join(unicodedata.normalize("NFC", str(value)).replace("\u200b", "").replace("\0", "").split())
    return "" if text.lower() in _NO_LABEL else whole[1] if (whole := _WHOLE.fullmatch(text)) else text


def label_keys(table: "Table", column: str) -> np.ndarray:
    """Text that is equal where two cells mean the same label, and empty where it is missing."""
    positions, distinct = table.frame[column].astype(object).factorize()
    return np.array([*(_spelling(clean_label(value)) for value in distinct), ""], object)[positions]


def labels_in(table: "Table", label: str) -> tuple[Legend, np.ndarray]:
    """Each row's position among the classes, or -1. `label` is a column, or those of main classes and subclasses."""
    if table.find(label) or label.count(",") != 1:
        return _labels_in(table, table.column(label, "--label"))
    (main, parents), (sub, children) = (_labels_in(table, table.column(each, "--label")) for each in label.split(","))
    pairs, classes = np.unique(np.column_stack([parents, children])[parents >= 0], axis=0, return_inverse=True)
    if len(pairs) > MOST_CLASSES:
        raise LandechoError(f"{label} in {table.name} make over {MOST_CLASSES} classes. Use fewer subclasses.")
    names = [main.names[parent] if child < 0 else sub.names[child] for parent, child in pairs]
    if len(set(names)) < len(names):  # as with worn grass and worn asphalt
        names = [main.names[parent] + (f": {sub.names[child]}" if child >= 0 else "") for parent, child in pairs]
    positions = np.full(len(table), -1)
    positions[parents >= 0] = classes
    return Legend(sub.label, tuple(names), (), main.label, tuple(main.names[k] for k in pairs[:, 0])), positions


def _labels_in(table: "Table", column: str) -> tuple[Legend, np.ndarray]:
    """A class is named by its commonest spelling."""
    positions, distinct = table.frame[column].astype(object).factorize()
    texts = list(map(clean_label, distinct))
    spellings: Counter[str] = Counter()
    for text, rows in zip(texts, np.bincount(positions[positions >= 0], minlength=len(texts)), strict=True):
        spellings[text] += int(rows)
    by_rarity = sorted(filter(None, spellings), key=lambda text: (spellings[text], text))
    usual = {_spelling(text): text for text in by_rarity}
    if len(usual) > MOST_CLASSES:
        raise LandechoError(
            f"{column} in {table.name} has {len(usual):,} different values ({listing(usual.values(), 3)}), over the "
            f"limit of {MOST_CLASSES} classes. Give --label a column of classes; a quantity goes in --target."
        )
    if not usual:
        raise LandechoError(f"The column {column} of {table.name} is empty. Fill in the classes, or name another.")
    legend = Legend(column, tuple(sorted(usual.values(), key=class_order)))
    position_of = {_spelling(name): position for position, name in enumerate(legend.names)}
    return legend, np.array([*(position_of.get(_spelling(text), -1) for text in texts), -1])[positions]


def _spelling(text: str) -> str:
    """Labels that differ only in case, letter width or a final full stop have the same."""
    return clean_label(unicodedata.normalize("NFKC", text).casefold().removesuffix(".")) or text


def class_order(name: str) -> tuple[float, str]:
    return int(name) if _WHOLE.fullmatch(name) else np.inf, name.casefold()
