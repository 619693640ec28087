"""Classes that each consist of several classes of another form, such as named clusters."""

from dataclasses import dataclass

import numpy as np

from landecho.model.forms import Form


@dataclass(frozen=True)
class Grouped:
    """A class counts as its likeliest member. With their sum, two weak members could outvote the likeliest of all."""

    members: Form
    classes: np.ndarray  # of each member
    count: int

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        best = np.zeros((self.count, features.shape[1]), np.float32)
        for position, member in zip(self.classes, self.members.probabilities(features), strict=True):
            np.maximum(best[position], member, out=best[position])
        return np.divide(best, np.maximum(best.sum(axis=0), 1e-30), out=best)

    def fits(self, features: int, classes: int) -> bool:
        return (
            (self.count, self.classes.ndim) == (classes, 1)
            and self.members.fits(features, len(self.classes))
            and bool(((self.classes >= 0) & (self.classes < classes)).all())
        )
