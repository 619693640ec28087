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

    def touching(self, box: Box) -> np.ndarray:
        """Positions of the boxes that touch `box`, in ascending order."""
        return np.sort(self._tree.query(shapely.box(*box)))

    def touches(self, box: Box) -> bool:
        return len(self.touching(box)) > 0
