"""Numbers as people type them: decimal commas, grouped thousands and marks for what is missing."""

import re
from collections.abc import Iterable

import numpy as np

MISSING = frozenset({"", "-", "\u2013", "\u2014", ".", "?", "na", "n/a", "#n/a", "n.a.", "nan", "null", "none"})

_SPACES = str.maketrans({"\u2212": "-", "\xa0": " ", "\u202f": " ", "\u2009": " ", "'": " ", "\u2019": " "})
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_PATTERNS = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[ {group}]\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?"
    )
    for mark, group in (".,", ",.")
}


def decimal_marks(texts: Iterable[str]) -> set[str]:
    """The marks that these texts prove to be decimal ones: 1,5 and 1.234,5 do, and 1,234 does not."""
    marks: set[str] = set()
    for text in texts:
        if ("," in text and "," not in marks) or ("." in text and "." not in marks):
            fitting = [mark for mark, pattern in _PATTERNS.items() if pattern.fullmatch(text.translate(_SPACES))]
            marks.update(fitting if len(fitting) == 1 else ())
    return marks


def parse_number(text: str, mark: str | None) -> float:
    """NaN for a missing value. `mark` is the table's decimal mark, or None where that is in doubt."""
    if text.lower() in MISSING:
        return np.nan
    text = text.translate(_SPACES)
    if mark is None and _AMBIGUOUS.fullmatch(text):
        raise ValueError("could have decimals or thousands. Use one decimal mark, and do not group thousands")
    for decimal in (",", ".") if mark == "," else (".", ","):
        if _PATTERNS[decimal].fullmatch(text):
            return float(re.sub(rf"[^\deE+\-{decimal}]", "", text).replace(",", "."))
    raise ValueError("is not a number. Correct it, or leave the cell empty")


def parse_plain(texts: np.ndarray) -> np.ndarray | None:
    """The quick way for a column that a program wrote, or None if it is not one."""
    try:
        return None if "_" in "".join(texts) else np.where(texts == "", "nan", texts).astype(float)
    except ValueError:
        return None
