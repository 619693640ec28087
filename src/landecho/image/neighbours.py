"""The pixels around a pixel."""

import numpy as np


def neighbour_steps(connectivity: int) -> np.ndarray:
    """Rows down and columns right to the 4 or 8 neighbours. The first two are the right one and the lower one."""
    return np.array([(0, 1), (1, 0), (0, -1), (-1, 0), (1, 1), (1, -1), (-1, 1), (-1, -1)])[:connectivity]
