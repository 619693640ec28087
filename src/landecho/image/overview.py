"""A raster of any size, made small enough to look at."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely

from landecho.geo.windows import Window

_MOST_PIXELS, _MOST_PANELS = 2048, 6


class Panel(NamedTuple):
    area: Window
    step: int
    values: np.ndarray  # of every `step`th pixel, and NaN where there is none


class Overview:
    """Areas far apart get a panel each, the largest first."""

    def __init__(self, areas: Sequence[Window]) -> None:
        boxes = shapely.box(*np.transpose(areas))
        pieces = shapely.get_parts(shapely.union_all(shapely.buffer(boxes, shapely.length(boxes) / 8, quad_segs=1)))
        inside = [boxes[shapely.intersects(boxes, piece)] for piece in pieces[np.argsort(-shapely.area(pieces))]]
        self.hidden, self.panels = len(inside[_MOST_PANELS:]), []
        for members in inside[:_MOST_PANELS]:
            area = Window(*shapely.total_bounds(members).astype(int).tolist())
            step = -(-max(area.shape) * min(len(inside), 2) // _MOST_PIXELS)
            self.panels.append(Panel(area, step, np.full(-(-np.array(area.shape) // step), np.nan, np.float32)))

    def add(self, window: Window, values: np.ndarray, valid: np.ndarray) -> None:
        for area, step, target in self.panels:
            if shared := window.shared_with(area):
                spans = [slice(-(-span.start // step), -(-span.stop // step)) for span in shared.within(area)]
                first = shared._replace(top=area.top + spans[0].start * step, left=area.left + spans[1].start * step)
                picked = tuple(slice(span.start, span.stop, step) for span in first.within(window))
                target[tuple(spans)] = np.where(valid[picked], values[picked], np.nan)
