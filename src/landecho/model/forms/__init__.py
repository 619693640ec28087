"""Fitted estimators frozen into arrays, each with one fast predictor.

A form takes 32-bit `features` with a row for each feature and a column for each sample, so that its loops run along
the samples. It returns a row of probabilities for each class. A sample with none at all is unclassified.
"""

from typing import Protocol

import numpy as np


class Form(Protocol):
    def probabilities(self, features: np.ndarray) -> np.ndarray: ...

    def fits(self, features: int, classes: int) -> bool:
        """Whether its arrays agree with each other and these counts. Kernels trust them, so a file is checked."""
