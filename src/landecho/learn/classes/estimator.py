"""The classifiers as a scikit-learn estimator, for pipelines and searches."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from landecho.formats.labels import MOST_CLASSES
from landecho.learn.classes.learner import Learner, fitting_with
from landecho.learn.classes.methods import Parameters
from landecho.model.class_model import labels_of


class Classifier(ClassifierMixin, BaseEstimator):
    """Takes the options of `train`, and only fits. `groups` keeps rows together where `auto` tunes or selects."""

    def __init__(
        self,
        method: str = "auto",
        *,
        parameters: Parameters = None,
        balance: bool | None = None,
        select: int | str | None = None,
        ranking: str = "information-gain",
        seed: int = 0,
    ) -> None:
        self.method, self.parameters, self.balance = method, parameters, balance
        self.select, self.ranking, self.seed = select, ranking, seed

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        learner = Learner.from_options(self.get_params())
        X, y = validate_data(self, X, y, dtype=float, ensure_all_finite="allow-nan")
        check_classification_targets(y)
        self.classes_, classes = np.unique(y, return_inverse=True)
        if not 2 <= len(self.classes_) <= MOST_CLASSES:
            raise ValueError(f"y must have 2 to {MOST_CLASSES} classes, and has {len(self.classes_)} class(es).")
        places = np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
        with fitting_with([learner]):
            self.frozen_ = learner.fit(X.T, classes, places).classifier
        return self

    def predict(self, X: Any) -> np.ndarray:
        """A row that a threshold rejects is None."""
        values = self._values(X)
        return labels_of(self.classes_, self.frozen_.decide(values).classes)

    def predict_proba(self, X: Any) -> np.ndarray:
        values = self._values(X)
        return self.frozen_.probabilities(values).T.astype(float)

    def _values(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, reset=False, dtype=float, ensure_all_finite="allow-nan").T

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
