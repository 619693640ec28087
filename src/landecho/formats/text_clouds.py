"""Points from PTS, PTX and XYZ text, in chunks of named columns."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from landecho.cloud.points import Points
from landecho.errors import LandechoError, listing
from landecho.formats.columns import COLOURS
from landecho.formats.text_lines import CHUNK, Layout, Lines, is_comment, is_number

_ALIASES = {
    "x": ("easting", "east", "e", "lon", "longitude"),
    "y": ("northing", "north", "n", "lat", "latitude"),
    "z": ("elevation", "elev", "height", "h"),
    "intensity": ("i", "scalar_intensity"),
    "classification": ("class", "scalar_classification"),
    "return_number": ("returnnumber",),
    "number_of_returns": ("numberofreturns",),
    "gps_time": ("gpstime",),
    "point_source_id": ("pointsourceid",),
    "user_data": ("userdata",),
    **{colour: (colour[0],) for colour in COLOURS},
}
_NAMES = {alias: name for name, aliases in _ALIASES.items() for alias in aliases}


def read_text_cloud(path: Path, note: Callable[[str], None]) -> Iterator[Points]:
    with path.open(encoding="utf-8-sig", errors="replace") as stream:
        lines = Lines(path, stream)
        if path.suffix.lower() == ".ptx":
            yield from _ptx(lines)
        elif (lines.peek() or "").strip().isdecimal():
            yield from _pts(lines, note)
        else:
            yield from _xyz(lines, note)


def _pts(lines: Lines, note: Callable[[str], None]) -> Iterator[Points]:
    """Scans of a count, and then that many rows."""
    scan = 0
    while line := lines.peek():
        if line.strip().isdecimal():
            scan, count = scan + 1, lines.count()
        else:
            note(f"{lines.path} holds more points than its header says. All were read.")
            rows = lines.ahead(CHUNK)
            count = next((k for k, row in enumerate(rows) if row.strip().isdecimal() or row.isspace()), len(rows))
        for values in lines.scan(count):
            yield _unnamed(values, lines.path) | {"point_source_id": np.full(len(values), scan)}


def _ptx(lines: Lines) -> Iterator[Points]:
    """Scans of a grid size, the scanner's position and axes, a pose, and a row for each beam; 0 0 0 is a miss."""
    scan = 0
    while lines.peek():
        scan, count = scan + 1, lines.count() * lines.count()
        list(lines.scan(4))
        pose = np.vstack(list(lines.scan(4)))
        if pose.shape[1] != 4:
            raise LandechoError(f"{lines.path}, line {lines.number}: expected a 4 x 4 pose. Export the file again.")
        for beams in lines.scan(count):
            points = _unnamed(beams[beams[:, :3].any(axis=1)], lines.path)
            with np.errstate(all="ignore"):  # points without finite coordinates are counted and dropped later
                placed = np.column_stack([points[axis] for axis in "xyz"]) @ pose[:3, :3] + pose[3, :3]
            yield points | dict(zip("xyz", placed.T, strict=True)) | {"point_source_id": np.full(len(placed), scan)}


def _xyz(lines: Lines, note: Callable[[str], None]) -> Iterator[Points]:
    titles: list[str] = []
    while (first := lines.peek()) and len(titles) < 100 and not _is_data(first, titles):
        titles += lines.take(1)
    if first is None and (len(titles) < 2 or _column_names(titles)):
        return
    if first is None or not _is_data(first, titles):
        raise LandechoError(f"{lines.path} is not a point cloud: it has no lines of numbers. Save it as UTF-8 text.")
    layout, names = Layout.of(first), _column_names(titles)
    rows = [layout.fields(line.strip()) for line in lines.ahead(50) if line.strip()]
    if names and not len(names) <= layout.width <= len(names) + (rows[0][-1] == ""):
        raise LandechoError(
            f"{lines.path}, line {lines.number + 1}, has {layout.width} values for {len(names)} column names. "
            "Write plain numbers, without grouped thousands."
        )
    heading = layout.fields(titles[-1].strip()) if titles and layout.delimiter and not is_comment(titles[-1]) else []
    if names is None and len(heading) == layout.width > 3 and all(heading):
        raise LandechoError(
            f"{lines.path} has the columns {listing(heading, 8)}. If it is a cloud, name three of them x, y and z."
        )
    numeric = [
        k
        for k in range(layout.width)
        if (names and names[k : k + 1] in (["x"], ["y"], ["z"]))
        or any(is_number(row[k]) for row in rows if k < len(row))
    ]
    if len(numeric) < layout.width:
        layout = layout._replace(numeric=tuple(numeric))
        if texts := [names[k] if names else k + 1 for k in range(layout.width) if k not in numeric and rows[0][k]]:
            note(f"Skipped the columns of text in {lines.path}: {listing(texts)}.")
    if names is None and len(numeric) > 3:
        assumed = ", ".join(_unnamed(np.zeros((0, len(numeric))), lines.path))
        note(f"{lines.path} names no columns. They were taken as: {assumed}.")
    while lines.peek():
        values = lines.table(CHUNK, layout)
        yield (
            _unnamed(values, lines.path)
            if names is None
            else {names[k]: column for k, column in zip(numeric, values.T, strict=True)}
        )


def _is_data(line: str, titles: list[str]) -> bool:
    """Below the column names, any row of several values is data, however faulty. A lone count is not."""
    if is_comment(line):
        return False
    fields = Layout.of(line).fields(line.strip())
    numbers = sum(map(is_number, fields))
    return (numbers > 1 and numbers >= len(fields) / 2) or (
        _column_names(titles) is not None and len(fields) > 2 and bool(re.search(r"\d", line))
    )


def _column_names(titles: list[str]) -> list[str] | None:
    for title in reversed(titles):
        text = re.sub(r"\[.*?\]|\(.*?\)|[\"'/#]", "", title).strip().lower().rstrip(",;")
        words = [
            re.sub(r"\W+", "_", word.strip())
            for word in re.split(r"[,;\t]" if re.search("[,;\t]", text) else r"\s+", text)
        ]
        names = [_NAMES.get(word, word) if _NAMES.get(word) not in words else word for word in words]
        names = [name if name and name not in names[:k] else f"column_{k + 1}" for k, name in enumerate(names)]
        if {"x", "y", "z"} <= set(names):
            return names
    return None


def _unnamed(values: np.ndarray, path: Path) -> Points:
    """The usual orders: x y z, then intensity, or colour, or both. Anything else is kept by its number."""
    width = values.shape[1]
    if width < 3:
        raise LandechoError(f"{path} has {width} numbers on a line, and a point needs x, y and z. Check the file.")
    usual = {4: ("intensity",), 6: COLOURS, 7: ("intensity", *COLOURS), 10: ("intensity", *COLOURS)}.get(width, ())
    names = ["x", "y", "z", *usual]
    names += [f"column_{number}" for number in range(len(names) + 1, width + 1)]
    return dict(zip(names, values.T, strict=True))
