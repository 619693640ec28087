"""Decoding a survey once, for a job that reads all of it twice."""

import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from landecho.formats.las import LAZ_CHUNK
from landecho.formats.survey import Survey

_MOST_BYTES = 4 * 2**30  # beyond what a system keeps cached, a disk may be slower than the decoder


def unpacked(survey: Survey, folder: Path, workers: int, advance: Callable[[int], None]) -> Survey:
    """With the records of compressed files kept in `folder`, as far as they take a small part of its room."""
    room, files = min(_MOST_BYTES, shutil.disk_usage(folder).free // 4), []
    for number, file in enumerate(survey.files):
        size = file.count * file.point_format.size
        if not file.compression or file.data is not None or size > room:
            files.append(file)
            advance(file.count)
            continue
        room, path = room - size, folder / str(number)
        with path.open("wb") as stream:
            for records in file.batches(4 * LAZ_CHUNK * workers, parallel=workers > 1):
                stream.write(records.data)
                advance(len(records))
        files.append(replace(file, records_path=path, start=0, compression=b""))
    return replace(survey, files=tuple(files))
