"""A model of classes."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from landecho.features.samples import Samples
from landecho.formats.labels import Legend
from landecho.geo.rows import Columns
from landecho.model.classifier import Classifier
from landecho.model.model import Model, matrix

CONFIDENCE = "confidence"
_SLACK = 0.02  # of a feature's range


@dataclass(frozen=True, repr=False, kw_only=True)
class ClassModel(Model):
    legend: Legend
    names: tuple[str, ...]  # of the features, in the order that the classifier takes them
    columns: tuple[str, ...]  # of the features that it was offered, as in an array given to `predict`
    classifier: Classifier
    ranges: np.ndarray  # the least and the greatest sample of each feature

    @classmethod
    def of(cls, classifier: Classifier, samples: Samples) -> "ClassModel":
        """It asks only for the features that were selected."""
        chosen, flagged = classifier.scaling.chosen, classifier.scaling.flagged
        scaling = replace(
            classifier.scaling,
            chosen=np.arange(len(chosen), dtype=np.int32),
            flagged=np.searchsorted(chosen, flagged).astype(np.int32),
        )
        values = samples.values[chosen].astype(float)
        return cls(
            legend=samples.legend,
            names=tuple(samples.names[k] for k in chosen),
            columns=samples.offered or samples.names,
            classifier=replace(classifier, scaling=scaling),
            ranges=np.array([np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)]),
        )

    @property
    def features(self) -> tuple[str, ...]:
        return self.names

    @property
    def classes_(self) -> np.ndarray:
        return np.asarray(self.legend.column(np.arange(len(self.legend.names))))

    def predicted_columns(self, features: Columns, usable: np.ndarray, *, probabilities: bool = False) -> Columns:
        rows = np.flatnonzero(usable)
        values = matrix(features, self.names, rows).T
        classes, confidence = np.full(len(usable), -1), np.full(len(usable), np.nan)
        classes[rows], confidence[rows] = self.classifier.decide(values)
        columns = self.decided_columns(classes, confidence)
        if probabilities:
            shares = np.full((len(self.legend.names), len(usable)), np.nan)
            shares[:, rows] = self.classifier.probabilities(values)
            columns |= dict(zip(self.probability_names, shares.round(6), strict=True))
        return columns

    def decided_columns(self, classes: np.ndarray, confidence: np.ndarray) -> Columns:
        columns = {f"{self.legend.label}_predicted": self.legend.column(classes)}
        if self.legend.parents:
            main, main_of = self.legend.main()
            columns[f"{main.label}_predicted"] = main.column(main_of[classes])
        return columns | {CONFIDENCE: confidence.astype(float).round(6)}

    @property
    def probability_names(self) -> tuple[str, ...]:
        return tuple(f"probability_{name}" for name in self.legend.names)

    @property
    def map_classes(self) -> dict[int, str]:
        """The names of the codes that its maps can have."""
        return self.legend.map_classes(self.classifier.can_reject)

    def codes_of(self, classes: np.ndarray) -> np.ndarray:
        codes = list(self.map_classes)
        return np.array(codes, np.min_scalar_type(max(codes))).take(classes, mode="clip")

    def count_outside(self, values: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """For each feature, how many values lie beyond the range of the samples, and last how many there are."""
        low, high = self.ranges[:, :, None]
        beyond = (values < low - _SLACK * (high - low)) | (values > high + _SLACK * (high - low))
        weights = np.ones(values.shape[1], np.int8) if weights is None else weights
        return np.append((beyond * weights).sum(axis=1), weights.sum())

    def predict(self, X: Any) -> np.ndarray:
        """The class of each row of a data frame or an array. One that a threshold rejects is None."""
        return labels_of(self.classes_, self.classifier.decide(self._values(X)).classes)

    def predict_proba(self, X: Any) -> np.ndarray:
        """A column for each of `classes_`."""
        return self.classifier.probabilities(self._values(X)).T.astype(float)

    def _values(self, X: Any) -> np.ndarray:
        return np.array(list(self.features_in(X, self.columns).values()))

    def __repr__(self) -> str:
        accuracy = self.summary.get("overall_accuracy")
        score = "not validated" if accuracy is None else f"held-out accuracy {accuracy:.1%}, n = {self.summary['n']}"
        method = self.summary.get("method")
        return (
            f"{self.legend.label}: {len(self.legend.names)} classes from {len(self.names)} features, {method} ({score})"
        )


def labels_of(labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
    return (np.array([*labels, None], object) if (classes == len(labels)).any() else labels)[classes]
