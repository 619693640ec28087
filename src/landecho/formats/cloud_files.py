"""From what a user names as clouds to opened files, of any format or in memory."""

import os
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from landecho.errors import DamagedError, LandechoError
from landecho.formats.holes import Hole, opened_or_hole
from landecho.formats.las import CloudFile, open_las, stated_bounds
from landecho.formats.paths import CLOUD_SUFFIXES, SCAN_SUFFIXES, Location, PathLike, find_files, located, on_disk
from landecho.formats.point_arrays import from_memory, is_in_memory
from landecho.formats.scans import TEXT_CLOUD_SUFFIXES, open_scan


def is_cloud_name(path: PathLike) -> bool:
    return located(path).suffix.lower() in (*CLOUD_SUFFIXES, *TEXT_CLOUD_SUFFIXES)


def cloud_openers(
    clouds: Any, scratch: Callable[[str], Path], note: Callable[[str], None]
) -> list[Callable[[], CloudFile | Hole]]:
    """A function for each file that opens it. `scratch` makes a work folder, for formats that must be converted."""
    several = isinstance(clouds, Iterable) and not isinstance(clouds, str) and not is_in_memory(clouds)
    items = list(clouds) if several else [clouds]
    in_memory = [item for item in items if is_in_memory(item)]
    paths = [item for item in items if isinstance(item, str | os.PathLike)]
    if len(in_memory) + len(paths) < len(items):
        raise LandechoError("Clouds must be paths, laspy objects, data frames or arrays, or a list of them.")
    openers: list[Callable[[], CloudFile | Hole]] = [
        partial(from_memory, item, f"points{f'_{number}' * (len(in_memory) > 1)}.laz")
        for number, item in enumerate(in_memory, 1)
    ]
    files = find_files(paths, CLOUD_SUFFIXES, TEXT_CLOUD_SUFFIXES)
    stems, folder = Counter(relative.with_suffix("") for relative in files.values()), None
    for number, (path, relative) in enumerate(files.items()):
        opener = partial(open_las, path, relative)
        if path.suffix.lower() in (*SCAN_SUFFIXES, *TEXT_CLOUD_SUFFIXES):
            # It will be written as LAZ, under a name that no other file has.
            stem, folder = relative.with_suffix(""), folder or scratch("converted")
            relative = Path(f"{stem if stems[stem] == 1 else relative}.laz")
            opener = partial(_converted, path, relative, folder / str(number), note)
        openers.append(partial(opened_or_hole, path, opener, stated_bounds, relative))
    return openers


def _converted(path: Location, relative: Path, records_path: Path, note: Callable[[str], None]) -> CloudFile:
    with on_disk(path) as local:
        try:
            file = open_scan(local, relative, records_path, lambda text: note(text.replace(str(local), str(path))))
        except LandechoError as error:
            raise DamagedError(str(error)) from None
    return replace(file, path=path)
