"""Drawing pixels of each class at random from a raster of any size. The draw does not depend on the windows."""

from dataclasses import dataclass, field

import numpy as np

from landecho.features.samples import lowest_of_each
from landecho.geo.windows import Window
from landecho.image.tallies import lots_of

Arrays = dict[str, np.ndarray]  # with the pixels along the last axis


def candidates(window: Window, pixels: np.ndarray, classes: np.ndarray, most: int, seed: int) -> Arrays:
    """Those of a window's `pixels` that could be among the `most` of their class. `at` gives their positions."""
    rows, columns = np.divmod(pixels, window.shape[1])
    rows, columns = rows + window.top, columns + window.left
    lots, counts = lots_of(rows, columns, seed), np.bincount(classes)
    # Sorting every pixel would be slow, and the lowest lots all but certainly lie below this.
    at = np.flatnonzero(lots < ((most + 8 * most**0.5 + 40) / np.maximum(counts, 1))[classes])
    return {"at": at, "row": rows[at], "column": columns[at], "class": classes[at], "lot": lots[at]}


@dataclass
class Draw:
    """Keeps the lowest lots of each class as candidates come in."""

    most: int
    _parts: list[Arrays] = field(default_factory=list)
    _waiting: int = 0

    def add(self, part: Arrays) -> None:
        self._parts.append(part)
        self._waiting += len(part["lot"])
        if self._waiting > 4 * self.most + len(self._parts[0]["lot"]):
            self._parts, self._waiting = [self.drawn(np.full(2**16, self.most))], 0

    def drawn(self, quotas: np.ndarray) -> Arrays:
        """In reading order."""
        joined = {name: np.concatenate([part[name] for part in self._parts], axis=-1) for name in self._parts[0]}
        kept = lowest_of_each(joined["class"], joined["lot"], quotas)
        kept = kept[np.lexsort((joined["class"][kept], joined["column"][kept], joined["row"][kept]))]
        return {name: array[..., kept] for name, array in joined.items()}
