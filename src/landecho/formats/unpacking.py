"""Decoding a survey once, for a job that reads all of it twice."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from landecho.errors import DamagedError
from landecho.formats.las import LAZ_CHUNK, CloudFile
from landecho.formats.survey import Survey

_MOST_BYTES = 4 * 2**30  # beyond what a system keeps cached, a disk may be slower than the decoder


def unpacked(survey: Survey, folder: Path, workers: int, advance: Callable[[int], None]) -> Survey:
    """With the records of compressed files kept in `folder`, as far as they take a small part of its room."""
    room, files = min(_MOST_BYTES, shutil.disk_usage(folder).free // 4), []
    for number, file in enumerate(survey.files):
        size = file.count * file.point_format.size
        if file.compression and file.data is None and size <= room:
            room -= size
            with suppress(DamagedError):  # the next pass names it, or skips it
                file = _unpacked(file, folder / str(number), workers)
        files.append(file)
        advance(file.count)
    return replace(survey, files=tuple(files))


def _unpacked(file: CloudFile, path: Path, workers: int) -> CloudFile:
    with path.open("wb") as stream:
        stream.writelines(each.data for each in file.batches(4 * LAZ_CHUNK * workers, parallel=workers > 1))
    return replace(file, records_path=path, start=0, compression=b"")
