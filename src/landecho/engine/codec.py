"""Results as JSON and raw arrays. Unlike a pickle, reading them back runs no code, whoever wrote them."""

import json
import sys
from collections import Counter
from dataclasses import is_dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

_CONTAINERS: dict[str, Any] = {"list": list, "tuple": tuple, "set": set, "frozenset": frozenset}
_MAPPINGS: dict[str, Any] = {"dict": dict, "Counter": Counter}
_PLAIN_KINDS = "biufSU"
_ALIGNMENT = 16


class UnstorableError(TypeError):
    """The value holds something other than numbers, text, arrays, geometries, containers and Landecho's records."""


def encode(value: Any) -> list[Any]:
    """Buffers to be written one after another."""
    encoder = _Encoder()
    text = json.dumps(encoder.tree(value), separators=(",", ":")).encode()
    text += b" " * (-len(text) % _ALIGNMENT)
    return [len(text).to_bytes(_ALIGNMENT, "little"), text, *encoder.buffers]


def decode(content: np.ndarray) -> Any:
    """From the bytes of `encode`. Arrays are views of them."""
    end = _ALIGNMENT + int.from_bytes(content[:_ALIGNMENT].tobytes(), "little")
    return _value(content[end:], json.loads(content[_ALIGNMENT:end].tobytes()))


class _Encoder:
    """Not a closure: one that calls itself is a cycle, and would hold the arrays until garbage is collected."""

    def __init__(self) -> None:
        self.buffers: list[Any] = []
        self.length = 0

    def tree(self, value: Any) -> Any:
        kind, tree = type(value), self.tree
        if value is None or kind in (bool, int, float, str):
            return value
        if (kind is np.ndarray or isinstance(value, np.generic)) and value.dtype.kind in _PLAIN_KINDS:
            start, raw = self.length, np.ascontiguousarray(value).reshape(-1).view(np.uint8)
            self.buffers += [raw, bytes(padding := -len(raw) % _ALIGNMENT)]
            self.length += len(raw) + padding
            return ["array" if kind is np.ndarray else "scalar", value.dtype.str, value.shape, start]
        if kind is np.ndarray and value.dtype == object:
            if all(type(each) is bytes for each in value.flat):
                ends = np.cumsum([0, *map(len, value.flat)])
                return ["blobs", value.shape, tree(ends), tree(np.frombuffer(b"".join(value.flat), np.uint8))]
            return ["geometries", value.shape, _as_wkb(value)]
        if kind in _CONTAINERS.values():
            return [kind.__name__, *map(tree, value)]
        if kind in _MAPPINGS.values():
            return [kind.__name__, *([tree(key), tree(item)] for key, item in value.items())]
        if _is_record(kind):
            content = (
                tuple(value) if isinstance(value, tuple) else {name: getattr(value, name) for name in _fields(kind)}
            )
            return ["record", kind.__module__, kind.__name__, tree(content)]
        raise UnstorableError(kind.__name__)


def _value(arrays: np.ndarray, tree: Any) -> Any:
    if not isinstance(tree, list):
        return tree
    (tag, *parts), value = tree, partial(_value, arrays)
    if tag in ("array", "scalar") and (dtype := np.dtype(parts[0])).kind in _PLAIN_KINDS:
        array = np.ndarray(parts[1], dtype, arrays, parts[2])
        return array if tag == "array" else array[()]
    if tag == "blobs":
        joined = value(parts[2]).tobytes()
        blobs = [joined[start:stop] for start, stop in pairwise(value(parts[1]).tolist())]
        return np.array(blobs, object).reshape(parts[0])
    if tag == "geometries":
        import shapely

        return shapely.from_wkb(np.array(parts[1], object)).reshape(parts[0])
    if tag in _CONTAINERS:
        return _CONTAINERS[tag](map(value, parts))
    if tag in _MAPPINGS:
        return _MAPPINGS[tag]({value(key): value(item) for key, item in parts})
    if tag == "record" and _is_record(kind := vars(sys.modules.get(parts[0], sys)).get(parts[1])):
        return _record(kind, value(parts[2]))
    raise UnstorableError(tag)


def _is_record(kind: Any) -> bool:
    is_ours = isinstance(kind, type) and kind.__module__.startswith("landecho.")
    return is_ours and (issubclass(kind, tuple) or is_dataclass(kind))


def _fields(kind: Any) -> list[str]:
    return list(kind.__dataclass_fields__)


def _record(kind: Any, content: Any) -> Any:
    """Without calling the class, whose constructor might do anything."""
    if issubclass(kind, tuple):
        return tuple.__new__(kind, content)
    record = object.__new__(kind)
    vars(record).update({name: content[name] for name in _fields(kind)})
    return record


def _as_wkb(shapes: np.ndarray) -> list[str | None]:
    import shapely

    if not all(each is None or isinstance(each, shapely.Geometry) for each in shapes.flat):
        raise UnstorableError("an array of objects")
    return shapely.to_wkb(shapes.ravel(), hex=True).tolist()
