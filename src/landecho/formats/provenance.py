"""The record of what made an output: version, command, settings, inputs and holes.

It names files without their folders, since outputs get passed on, and holds no clock time, so that runs match.
"""

import glob
import math
import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from landecho.formats.holes import Hole
from landecho.formats.paths import Location
from landecho.formats.remote import Remote, is_url
from landecho.version import __version__

Record = dict[str, Any]

_MOST_LISTED = 100  # inputs in a record that goes inside a data file, and items of one setting
_NO_BEARING = ("workers", "memory", "scheduler", "quiet", "output", "overwrite")


def call_record(job: Callable[..., Any], variables: Mapping[str, Any]) -> Record:
    """Arguments that name or hold data go under `sources`, and the rest under `settings`."""
    record: Record = {"landecho": __version__, "command": job.__name__, "settings": {}, "sources": {}}
    for name, kind in job.__annotations__.items():
        if name != "return" and name not in _NO_BEARING and (value := variables.get(name)) is not None:
            is_source = "PathLike" in str(kind) or (kind is Any and "crs" not in name and _is_data(value))
            record["sources" if is_source else "settings"][name] = _plain(value, is_source)
    return record


def with_inputs(call: Record, inputs: Iterable[Location], holes: Iterable[Hole]) -> Record:
    paths = list(dict.fromkeys(inputs))
    namesakes = Counter(path.name for path in paths)
    described = [describe_input(path, in_folder=namesakes[path.name] > 1) for path in paths]
    return call | {"input_count": len(paths), "inputs": described, "holes": [hole.facts for hole in holes]}


def describe_input(path: Location, *, in_folder: bool = False) -> Record:
    if isinstance(path, Remote):
        return {"name": str(path), "bytes": path.size, "version": path.status[1]}
    name = "/".join(path.absolute().parts[-1 - in_folder :])
    try:
        status = path.expanduser().stat()
    except OSError:  # it was moved after it had been read
        return {"name": name}
    modified = datetime.fromtimestamp(status.st_mtime, UTC).isoformat(timespec="seconds")
    return {"name": name, "bytes": status.st_size, "modified": modified}


def abridged(record: Record) -> Record:
    """`input_count` still tells how many there were."""
    return record | {"inputs": record["inputs"][:_MOST_LISTED]} if "inputs" in record else record


def anonymous(record: Record) -> Record:
    """For a model, which names no file and no place."""
    kept = {key: record[key] for key in ("landecho", "command", "settings", "input_count") if key in record}
    return kept | ({"skipped_files": len(record["holes"])} if record.get("holes") else {})


def _is_data(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(map(_is_data, value))
    if isinstance(value, str):
        names = value, value.rpartition(":")[0]
        return is_url(value) or glob.has_magic(value) or any(os.path.lexists(os.path.expanduser(n)) for n in names)  # noqa: PTH111
    return not isinstance(value, int | float | range | set) and getattr(value, "ndim", 2) > 0


def _plain(value: Any, is_source: bool) -> Any:
    if is_source and isinstance(value, str | os.PathLike):
        return str(Remote(str(value))) if is_url(value) else Path(value).absolute().name
    if getattr(value, "ndim", None) == 0:
        value = value.item()
    if value is None or isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if isinstance(value, list | tuple | range | set):
        items = sorted(value, key=str) if isinstance(value, set) else value[:_MOST_LISTED]
        return [_plain(item, is_source) for item in items]
    if is_source:
        return f"{type(value).__name__} in memory"
    if isinstance(value, Mapping):
        return {str(key): _plain(item, False) for key, item in value.items()}
    return getattr(value, "__name__", type(value).__name__) if callable(value) else str(value)
