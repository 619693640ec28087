"""Rewriting files whose new values need no neighbours, and so no blocks."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from landecho.cloud.points import Points
from landecho.engine.deal import Adjustment, Batch
from landecho.engine.run import Run
from landecho.engine.sweep import batch_size
from landecho.engine.tasks import Counts
from landecho.features.rewrite import Finish
from landecho.formats.las import CloudFile
from landecho.formats.las_attributes import RAW_INTENSITY, RECORDED, attributes
from landecho.formats.survey import Survey


def with_new_intensity(
    survey: Survey, correction: Adjustment, finish: Finish, run: Run
) -> tuple[list[Any], Counter[str]]:
    """What `finish` makes of each file. The old intensity goes to `raw_intensity`, unless the file has one."""
    counts: Counter[str] = Counter()

    def filling(number: int, file: CloudFile, values: Points) -> Iterator[np.ndarray]:
        """A batch's values are in place before it is handed on, so records are never kept."""
        size = batch_size(run)
        batches = (
            Batch(number, k * size, file.to_ticks, records, file.point_format, file.channel_code)
            for k, records in enumerate(file.batches(size, parallel=run.workers > 1))
        )
        for batch, intensity, more in run.map(partial(_adjusted, correction), batches):
            own = slice(batch.start, batch.start + len(intensity))
            values["intensity"][own] = intensity
            if RAW_INTENSITY in values:
                values[RAW_INTENSITY][own] = attributes(batch.records, file.point_format, [RECORDED])[RECORDED]
            counts.update(more)
            advance(len(intensity))
            yield batch.records

    results = []
    with run.messages.progress("Points", sum(file.count for file in survey.files)) as advance:
        for number, file in enumerate(survey.files):
            names = ["intensity", *{RAW_INTENSITY} - set(file.point_format.dimension_names)]
            values = {name: np.empty(file.count, np.uint16) for name in names}
            results.append(finish(file, filling(number, file, values), values))
    return results, counts


def _adjusted(correction: Adjustment, batch: Batch) -> tuple[Batch, np.ndarray, Counts]:
    return batch, *correction.adjusted(batch)
