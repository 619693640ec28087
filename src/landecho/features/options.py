"""Reading the values of options, which may be comma-separated text or Python sequences."""

from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import Any

from landecho.errors import LandechoError, choices

Names = str | Iterable[str]


def names_in(value: Any) -> tuple[str, ...]:
    """Each name once, in the order given."""
    items = () if value is None else value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    texts = str(value).split(",") if isinstance(value, str) else map(str, items)
    return tuple(dict.fromkeys(text.strip() for text in texts if text.strip()))


def one_of(value: str, known: Iterable[str], option: str) -> str:
    known = list(known)
    if value.lower() not in known:
        raise LandechoError(f"{option} {value} is not known. {choices(value, known)}")
    return value.lower()


def class_codes(value: Any) -> tuple[int, ...]:
    codes = names_in(value)
    if not codes or not all(code.isdecimal() and int(code) < 256 for code in codes):
        raise LandechoError(f"--ground-classes needs class numbers from 0 to 255, such as 2,9, not {value!r}.")
    return tuple(sorted(map(int, codes)))


def filled[Bundle](bundle: type[Bundle], options: Mapping[str, Any], **others: Any) -> Bundle:
    """A dataclass of options, from those of a job's that have its fields' names."""
    names = {field.name for field in fields(bundle)}  # type: ignore[arg-type]
    return bundle(**{name: value for name, value in options.items() if name in names} | others)


def checked_seed(seed: int) -> int:
    if seed < 0:
        raise LandechoError(f"--seed must be 0 or more, not {seed}.")
    return seed
