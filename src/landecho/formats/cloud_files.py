"""From what a user names as clouds to opened files, of any format or in memory."""

import os
from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

from landecho.errors import LandechoError
from landecho.formats.las import CloudFile, open_las
from landecho.formats.paths import CLOUD_SUFFIXES, SCAN_SUFFIXES, PathLike, find_files
from landecho.formats.point_arrays import from_memory, is_in_memory
from landecho.formats.scans import TEXT_CLOUD_SUFFIXES, open_scan


def is_cloud_name(path: PathLike) -> bool:
    return Path(path).suffix.lower() in (*CLOUD_SUFFIXES, *TEXT_CLOUD_SUFFIXES)


def cloud_openers(
    clouds: Any, scratch: Callable[[str], Path], note: Callable[[str], None]
) -> list[Callable[[], CloudFile]]:
    """A function for each file that opens it. `scratch` makes a work folder, for formats that must be converted."""
    several = isinstance(clouds, Iterable) and not isinstance(clouds, str) and not is_in_memory(clouds)
    items = list(clouds) if several else [clouds]
    in_memory = [item for item in items if is_in_memory(item)]
    paths = [item for item in items if isinstance(item, str | os.PathLike)]
    if len(in_memory) + len(paths) < len(items):
        raise LandechoError("Clouds must be paths, laspy objects, data frames or arrays, or a list of them.")
    openers: list[Callable[[], CloudFile]] = [
        partial(from_memory, item, f"points{f'_{number}' * (len(in_memory) > 1)}.laz")
        for number, item in enumerate(in_memory, 1)
    ]
    files = find_files(paths, CLOUD_SUFFIXES, TEXT_CLOUD_SUFFIXES)
    stems, folder = Counter(relative.with_suffix("") for relative in files.values()), None
    for number, (path, relative) in enumerate(files.items()):
        if path.suffix.lower() in (*SCAN_SUFFIXES, *TEXT_CLOUD_SUFFIXES):
            # It will be written as LAZ, under a name that no other file has.
            stem, folder = relative.with_suffix(""), folder or scratch("converted")
            as_laz = Path(f"{stem if stems[stem] == 1 else relative}.laz")
            openers.append(partial(open_scan, path, as_laz, folder / str(number), note))
        else:
            openers.append(partial(open_las, path, relative))
    return openers
