"""Finding which of many boxes touch another."""

from collections.abc import Sequence

import numpy as np
import shapely

from landecho.geo.lattice import Box


class BoxIndex:
    """Boxes in a search tree. A box of NaN touches nothing."""

    def __init__(self, boxes: np.ndarray | Sequence[Box]) -> None:
        self.boxes = np.asarray(boxes, float).reshape(-1, 4)
        self._tree = shapely.STRtree(shapely.box(*self.boxes.T))

    def __reduce__(self) -> tuple[type, tuple[np.ndarray]]:
        return BoxIndex, (self.boxes,)

    def touched_among(self, boxes: np.ndarray | Sequence[Box]) -> list[int]:
        """Positions of those of `boxes` that touch any of these."""
        return np.unique(self._tree.query(shapely.box(*np.reshape(boxes, (-1, 4)).T))[0]).tolist()

    def touching(self, box: Box) -> np.ndarray:
        """Positions of the boxes that touch `box`, in ascending order."""
        return np.sort(self._tree.query(shapely.box(*box)))

    def touches(self, box: Box) -> bool:
        return len(self.touching(box)) > 0
