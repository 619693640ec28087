"""How large a cell's error is, and how much of it the other cells of its stand share."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class ErrorSize:
    """standard deviation = scale * max(prediction, floor) ** power"""

    scale: float
    power: float
    floor: float
    correlation: float

    def deviation(self, predicted: np.ndarray) -> np.ndarray:
        return self.scale * np.maximum(predicted, self.floor) ** self.power
