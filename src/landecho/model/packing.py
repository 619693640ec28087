"""Frozen dataclasses as JSON, with their arrays as members of a zip."""

import dataclasses
import io
import zipfile
from typing import Any

import numpy as np

from landecho.model.forms.blend import Blend
from landecho.model.forms.grouped import Grouped
from landecho.model.forms.linear import Linear
from landecho.model.forms.machine import Machine
from landecho.model.forms.neighbours import Neighbours
from landecho.model.forms.quadratic import Quadratic
from landecho.model.forms.trees import Trees

_FORMS = {form.__name__.lower(): form for form in (Blend, Grouped, Linear, Machine, Neighbours, Quadratic, Trees)}
_INDEXES = frozenset({"chosen", "flagged", "roots", "nodes", "leaf_starts", "outputs", "starts", "classes"})


class Packer:
    def __init__(self) -> None:
        self.members: dict[str, bytes] = {}

    def fields(self, part: Any) -> dict[str, Any]:
        return {field.name: self.value(getattr(part, field.name)) for field in dataclasses.fields(part)}

    def value(self, value: Any) -> Any:
        if isinstance(value, np.ndarray):
            np.save(stream := io.BytesIO(), value, allow_pickle=False)
            self.members[name := f"arrays/{len(self.members)}.npy"] = stream.getvalue()
            return {"array": name}
        if type(value) in _FORMS.values():
            return {"form": type(value).__name__.lower()} | self.fields(value)
        return list(map(self.value, value)) if isinstance(value, tuple) else value


class Unpacker:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive

    def fields(self, packed: dict[str, Any]) -> dict[str, Any]:
        fields = {name: self.value(value) for name, value in packed.items() if name != "form"}
        for name, value in fields.items():
            if isinstance(value, np.ndarray) and (value.dtype == np.int32) != (name in _INDEXES):
                raise ValueError(f"its {name} are of the wrong type")
        return fields

    def value(self, packed: Any) -> Any:
        if isinstance(packed, dict) and "form" in packed:
            return _FORMS[packed["form"]](**self.fields(packed))
        if isinstance(packed, dict):
            array = np.load(io.BytesIO(self._archive.read(packed["array"])), allow_pickle=False)
            if array.dtype not in (np.float32, np.float64, np.int32):
                raise ValueError(f"it holds an array of {array.dtype}")
            return np.ascontiguousarray(array)
        return tuple(map(self.value, packed)) if isinstance(packed, list) else packed
