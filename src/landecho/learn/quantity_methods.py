"""The methods for quantities. Each also fits the best plain equation, to show beside its own model."""

from dataclasses import dataclass, field
from typing import NamedTuple

from landecho.errors import LandechoError
from landecho.features.options import checked_seed, one_of
from landecho.learn.blending import TREES, as_estimate, blend
from landecho.learn.design import Design
from landecho.learn.extra_trees import tree_mean
from landecho.learn.regression import Fit, Regression
from landecho.learn.ridge import ridge
from landecho.model.estimate import Estimate, Member

METHODS = ("auto", "regression", "mixed", "ridge", "random-forest")
_FOLDS = 10


class Learned(NamedTuple):
    estimate: Estimate
    members: tuple[str, ...]  # what the estimate's are called
    fits: list[Fit]  # the plain equation under each transformation, the best first


@dataclass(frozen=True)
class Method:
    name: str = "auto"
    regression: Regression = field(default_factory=Regression)
    folds: int | None = None
    seed: int = 0

    @classmethod
    def from_options(
        cls, name: str, max_predictors: int, criterion: str, transform: str, search: str, folds: int | None, seed: int
    ) -> "Method":
        name = one_of(name, METHODS, "--method")
        regression = Regression.from_options(max_predictors, criterion, transform, search, mixed=name == "mixed")
        if folds is not None and folds < 2:
            raise LandechoError(f"--folds must be 2 or more, not {folds}.")
        # Whoever names every predictor wants that equation.
        name = "regression" if name == "auto" and regression.criterion == "none" else name
        return cls(name, regression, folds, checked_seed(seed))

    @property
    def is_equation(self) -> bool:
        return self.name in ("regression", "mixed")

    def fold_count(self, places: int) -> int:
        """Each place is held out alone, as far as the method's speed allows."""
        return self.folds or (places if places <= (300 if self.name == "regression" else 30) else _FOLDS)

    def learn(self, design: Design) -> Learned:
        fits = self.regression.fits(design)
        members: dict[str, tuple[Member, float]]
        if self.is_equation or not len(design.names):
            members = {"equation": (fits[0].equation, 1.0)}
        elif self.name == "ridge":
            members = {"ridge regression": (ridge(design, self.regression.transforms(design)), 1.0)}
        elif self.name == "random-forest":
            scale = "sqrt-response" if self.regression.transform == "auto" else self.regression.transform
            members = {"decision trees": (tree_mean(design, design.nearest(scale), TREES, self.seed), 1.0)}
        else:
            members = blend(design, self.regression, fits[0], self.seed)
        return Learned(as_estimate(members), tuple(members), fits)
