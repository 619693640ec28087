"""A COPC file as pieces with bounds of their own, so that only those near a place are fetched and decoded."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from landecho.formats.las import CloudFile, Node

_ENTRY = np.dtype([("level", "<i4"), ("cell", "<i4", 3), ("start", "<u8"), ("length", "<i4"), ("count", "<i4")])
_PAGE = -1  # as a count: the entry points to more entries


def in_pieces(file: CloudFile) -> list[CloudFile]:
    """Each holds the nodes of one level under one square of the level above. Any other file stays whole."""
    if file.octree is None or file.data is not None:
        return [file]
    entries: Any = np.empty(0, _ENTRY)
    with suppress(ValueError, OSError), file.path.open("rb") as stream:
        entries = np.sort(
            _entries(stream, file.octree.hierarchy_root_offset, file.octree.hierarchy_root_size), order="start"
        )
    # A program that knows nothing of COPC may have rewritten the points, and kept the index.
    starts = file.start + 8 + np.cumsum(entries["length"], dtype=np.int64) - entries["length"]
    if entries["count"].sum() != file.count or (entries["start"] != starts).any() or (entries["level"] > 60).any():
        return [file]
    squares = defaultdict(list)
    for level, (column, row, _), *node in entries.tolist():
        squares[level, column // 2, row // 2].append(Node(*node))
    pieces, corner = [], np.array(file.octree.center[:2]) - file.octree.halfsize
    for (level, *cell), nodes in squares.items():
        side = 4 * file.octree.halfsize / 2**level
        low, high = file.low.copy(), file.high.copy()
        low[:2], high[:2] = np.clip(corner + np.add(cell, [[0], [1]]) * side, file.low[:2], file.high[:2])
        pieces.append(replace(file, low=low, high=high, count=sum(node.points for node in nodes), nodes=tuple(nodes)))
    return pieces


def _entries(stream: Any, start: int, length: int) -> np.ndarray:
    pages, seen, found, size = [(start, length)], set(), [], stream.seek(0, 2)
    while pages:
        start, length = pages.pop()
        if start in seen or not 0 <= length <= size - start:
            raise ValueError("the index is damaged")
        seen.add(stream.seek(start))
        page = np.frombuffer(stream.read(length), _ENTRY)
        pages += page[page["count"] == _PAGE][["start", "length"]].tolist()
        found.append(page[page["count"] > 0])
    return np.concatenate(found)
