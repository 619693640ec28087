"""Checking what was read from a model file against the types that its classes declare."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from types import NoneType, UnionType
from typing import Any, get_args, get_origin

import numpy as np

_STANDS_FOR: dict[Any, Any] = {
    float: int | float,
    int: int,
    bool: int,
    str: str,
    NoneType: NoneType,
    np.ndarray: np.ndarray,
}


def finite(text: str) -> float:
    """For the numbers of a JSON document."""
    if not abs(number := float(text)) < np.inf:
        raise ValueError(f"it holds the number {text}")
    return number


def whole(text: str) -> int:
    if abs(number := int(text)) >= 2**63:
        raise ValueError("it holds a number that is too large")
    return number


def require_typed(value: Any) -> None:
    """Of all the records inside `value`. A wrong type would otherwise show only deep in a job."""
    if is_dataclass(value) or hasattr(value, "_fields"):
        kinds = {each.name: each.type for each in fields(value)} if is_dataclass(value) else value.__annotations__
        for name, kind in kinds.items():
            if not _fits(getattr(value, name), kind):
                raise ValueError(f"its {name} is of the wrong type")
            require_typed(getattr(value, name))
    elif isinstance(value, Mapping | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            require_typed(item)


def _fits(value: Any, kind: Any) -> bool:
    origin, parts = get_origin(kind), get_args(kind)
    if origin is UnionType:
        return any(_fits(value, part) for part in parts)
    if origin is tuple:
        return isinstance(value, tuple | list) and (
            parts[-1] is not ... or all(_fits(each, parts[0]) for each in value)
        )
    return isinstance(value, _STANDS_FOR.get(kind, object))
