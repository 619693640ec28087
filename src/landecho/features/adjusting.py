"""Rewriting files whose new values need no neighbours, and so no blocks."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from landecho.cloud.points import Points
from landecho.engine.deal import Adjustment, Batch
from landecho.engine.journal import Written
from landecho.engine.rounds import batch_size
from landecho.engine.run import Run
from landecho.engine.tasks import Counts
from landecho.engine.windows import sweep_files
from landecho.features.rewrite import Finish
from landecho.formats.las import CloudFile
from landecho.formats.las_attributes import RAW_INTENSITY, RECORDED, attributes
from landecho.formats.survey import Survey


def with_new_intensity(
    survey: Survey, correction: Adjustment, finish: Finish, run: Run
) -> tuple[list[Any], Counter[str]]:
    """What `finish` makes of each file. The old intensity goes to `raw_intensity`, unless the file has one."""
    task = _Adjust(correction, finish, batch_size(run), run.workers > 1 and not run.cluster)
    outcomes = list(sweep_files(run, task, survey, "Points"))
    counts = sum((Counter(each[-1]) for each in outcomes), Counter[str]())
    return [each if isinstance(each, Written) else each[0] for each in outcomes], counts


@dataclass(frozen=True)
class _Adjust:
    correction: Adjustment
    finish: Finish
    size: int = field(compare=False)
    parallel: bool = field(compare=False)

    def __call__(self, file: CloudFile) -> Written | tuple[Any, Counts]:
        names = ["intensity", *{RAW_INTENSITY} - set(file.point_format.dimension_names)]
        values, counts = {name: np.empty(file.count, np.uint16) for name in names}, Counter[str]()
        result = self.finish(file, self._filling(file, values, counts), values)
        return result._replace(counts=counts) if isinstance(result, Written) else (result, counts)

    def _filling(self, file: CloudFile, values: Points, counts: Counter[str]) -> Iterator[np.ndarray]:
        """A batch's values are in place before it is handed on, so records are never kept."""
        for number, records in enumerate(file.batches(self.size, parallel=self.parallel)):
            own = slice(number * self.size, number * self.size + len(records))
            batch = Batch(0, own.start, file.to_ticks, records, file.point_format, file.channel_code)
            values["intensity"][own], more = self.correction.adjusted(batch)
            if RAW_INTENSITY in values:
                values[RAW_INTENSITY][own] = attributes(records, file.point_format, [RECORDED])[RECORDED]
            counts.update(more)
            yield records
