"""Predicting each sample with a model that has not seen its place."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from landecho.accuracy.intervals import accuracy_interval
from landecho.accuracy.matrices import class_scores, error_matrix
from landecho.engine.run import Run
from landecho.errors import LandechoError
from landecho.features.samples import Samples
from landecho.geo.links import linked
from landecho.learn.classes.folds import class_folds, splits
from landecho.learn.classes.gaussians import separability
from landecho.learn.classes.learner import Learner, fitting_with
from landecho.learn.classes.places import sample_places
from landecho.learn.classes.ranking import permutation_losses
from landecho.model.classifier import Classifier, Scaling

_BY_CLASS = ("users_accuracy", "commission_error", "conditional_kappa")


class HeldOut(NamedTuple):
    classes: np.ndarray  # -1 for a sample that was never held out
    confidence: np.ndarray
    importance: np.ndarray  # of each feature, where it was asked for
    classifiers: list[Classifier]  # of each fold, likewise


class Trial(NamedTuple):
    learner: Learner
    features: tuple[str, ...]


@dataclass(frozen=True)
class Validation:
    samples: Samples
    places: np.ndarray
    noun: str  # for a place
    fold_of: np.ndarray
    inner_places: np.ndarray  # for tuning. A guess from the order of rows changes the scores, and never the model.

    @classmethod
    def of(cls, samples: Samples, folds: int, block: float | None, seed: int) -> "Validation":
        if block is not None and samples.xy is None:
            raise LandechoError(
                "--blocks needs the samples' positions. Give the table x and y columns, or use --group."
            )
        places, noun = sample_places(samples, folds, block)
        inner = places
        if samples.stretches is not None:
            _, first, stretch_of = np.unique(samples.stretches, return_index=True, return_inverse=True)
            places = linked(places, np.arange(len(places)), first[stretch_of])
            noun = "stretch of rows (as rows resemble the next one, like the pixels of a polygon)"
        trains = ... if samples.trains is None else samples.trains
        return cls(samples, places, noun, class_folds(places, samples.classes, folds, seed, trains), inner)

    @property
    def tested(self) -> np.ndarray:
        return self.fold_of >= 0

    @property
    def unvalidated(self) -> list[str]:
        return [self.samples.legend.names[code] for code in np.unique(self.samples.classes[~self.tested])]

    def sentence(self) -> str:
        if not self.tested.any():
            return f"Nothing could be held out, as each class lies in one {self.noun.rstrip(',')}."
        return (
            f"Each {self.noun} was kept whole in one of {len(np.unique(self.fold_of[self.tested]))} folds, and these "
            "were held out in turn; scaling, ranking, selection and tuning were done again without it each time."
        )

    def to_learn(self, values: np.ndarray, rows: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The values, classes and places of those among `rows` that are learned from."""
        rows = np.arange(len(self.samples)) if rows is None else rows
        rows = rows if self.samples.trains is None else rows[self.samples.trains[rows]]
        return values[:, rows], self.samples.classes[rows], self.inner_places[rows]

    def held_out(self, trials: list[Trial], run: Run, *, importance: bool = False) -> list[HeldOut]:
        pairs, count = list(splits(self.fold_of)), len(self.samples)
        results = [
            HeldOut(np.full(count, -1), np.full(count, np.nan), np.zeros(len(each.features)), []) for each in trials
        ]
        tasks = [(trial, *pair) for trial in trials for pair in pairs]
        with (
            fitting_with([each.learner for each in trials]),
            run.messages.progress("Validating", len(tasks)) as advance,
        ):
            for number, part in enumerate(run.map(partial(self._fold, importance), tasks)):
                result, testing = results[number // len(pairs)], tasks[number][2]
                result.classes[testing], result.confidence[testing] = part.classes, part.confidence
                result.importance[:] += part.importance * len(testing) / self.tested.sum()
                result.classifiers.extend(part.classifiers)
                advance(1)
        return results

    def _fold(self, importance: bool, task: tuple[Trial, np.ndarray, np.ndarray]) -> HeldOut:
        (learner, features), training, testing = task
        values, classes = self.samples.only(features).values, self.samples.classes
        classifier = learner.fit(*self.to_learn(values, training)).classifier
        scaling, unseen, losses = classifier.scaling, values[:, testing], np.zeros(len(features))
        if importance:
            by_input = permutation_losses(classifier.form, scaling.apply(unseen), classes[testing], learner.seed)
            losses += np.bincount(np.concatenate([scaling.chosen, scaling.flagged]), by_input, len(features))
        return HeldOut(*classifier.decide(unseen), losses, [classifier] * importance)

    def right(self, held_out: HeldOut) -> np.ndarray:
        """For the samples that were tested."""
        return (held_out.classes == self.samples.classes)[self.tested]

    def scores(self, held_out: HeldOut) -> dict[str, Any]:
        names, tested = self.samples.legend.names, self.tested
        scores = class_scores(error_matrix(held_out.classes[tested], self.samples.classes[tested], len(names)), names)
        for figure in _BY_CLASS:  # such a class could only ever be wrong
            scores[figure] |= dict.fromkeys(self.unvalidated)
        scores["overall_accuracy_interval"] = accuracy_interval(self.right(held_out), self.places[tested])
        return scores | ({"main_classes": self._main_scores(held_out)} if self.samples.legend.parents else {})

    def _main_scores(self, held_out: HeldOut) -> dict[str, Any]:
        main, main_of = self.samples.legend.main()
        mapped, true = main_of[held_out.classes[self.tested]], main_of[self.samples.classes[self.tested]]
        scores = class_scores(error_matrix(mapped, true, len(main.names)), main.names) | {"label": main.label}
        return scores | {"overall_accuracy_interval": accuracy_interval(mapped == true, self.places[self.tested])}

    def separability(self, ranked: Iterable[str]) -> dict[str, Any]:
        """On no more of the best features than the smaller classes can bear, as any two part in enough dimensions."""
        counts = np.bincount(self.to_learn(self.samples.values[:0])[1])
        names = list(ranked)[: int(np.clip(np.median(counts) // 5, 2, 30))]
        values, classes, _ = self.to_learn(self.samples.only(names).values)
        features = Scaling.of(values, np.arange(len(names)), flag_missing=False).apply(values)
        return {"features": names, "jeffries_matusita": separability(features, classes).round(4).tolist()}

    def facts(self) -> dict[str, Any]:
        classes, names = self.samples.classes, self.samples.legend.names
        places = np.bincount(np.unique(self.places * len(names) + classes) % len(names))
        return {
            "label": self.samples.legend.label,
            "samples": dict(zip(names, np.bincount(classes).tolist(), strict=True)),
            "places": dict(zip(names, places.tolist(), strict=True)),
            "learned_from": len(self.to_learn(self.samples.values[:0])[1]),
            "unvalidated": self.unvalidated,
            "validation": self.sentence(),
        }
