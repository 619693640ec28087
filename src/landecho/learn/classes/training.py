"""From samples to a validated model of their classes."""

from dataclasses import dataclass, replace

import numpy as np

from landecho.engine.run import Run
from landecho.errors import LandechoError, listing
from landecho.features.samples import Samples
from landecho.formats.survey import Note
from landecho.learn.classes.learner import Learner, fitting_with
from landecho.learn.classes.validation import HeldOut, Trial, Validation
from landecho.model.class_model import ClassModel

_MOST_VALUES = 200_000_000


@dataclass(frozen=True)
class Folding:
    """The options that say how samples are held out."""

    folds: int = 5
    blocks: float | None = None

    def __post_init__(self) -> None:
        if not 2 <= self.folds <= 100:
            raise LandechoError(f"--folds must be from 2 to 100, not {self.folds}.")
        if self.blocks is not None and not 0 < self.blocks < np.inf:
            raise LandechoError(f"--blocks is the side of a block in metres, and cannot be {self.blocks}.")

    def validation(self, samples: Samples, seed: int, note: Note) -> Validation:
        """Leaves out the classes and features that there is nothing to learn from, and says what cannot be tested."""
        validation = Validation.of(_informative(_with_classes(samples, note), note), self.folds, self.blocks, seed)
        if lone := validation.unvalidated:
            note(
                f"Trained, but could not be validated: {listing(lone, 20)}. Each lies in one "
                f"{validation.noun.rstrip(',')}, which cannot both train and test. {self.remedy(samples)}"
            )
        return validation

    def remedy(self, samples: Samples) -> str:
        """For classes that lie in one place."""
        finer = ["smaller --blocks"] * (self.blocks is not None) + ["a finer --group"] * (samples.groups is not None)
        return "Add samples elsewhere" + (f", or give {' or '.join(finer)}." if finer else ".")


@dataclass(frozen=True)
class ClassTraining:
    model: ClassModel
    validation: Validation
    held_out: HeldOut


def fit_classes(validation: Validation, learner: Learner, run: Run, *, importance: bool = False) -> ClassTraining:
    samples, known = validation.samples, validation.to_learn(validation.samples.values)
    with fitting_with([learner]):
        whole = run.executor.submit(learner.fit, *known)
        (held_out,) = validation.held_out([Trial(learner, samples.names)], run, importance=importance)
        (classifier, facts), ranking = whole.result(), learner.scores(*known)
    if shrunk := [samples.legend.names[code] for code in facts.pop("shrunk", ())]:
        run.note(
            f"Too few or too uniform samples for a covariance of their own, so it was shrunk: {listing(shrunk, 20)}."
        )
    if "fitted_on" in facts:
        run.note(f"{learner.method} was fitted on a random {facts['fitted_on']:,} of the {len(samples):,} samples.")
    model = ClassModel.of(classifier, samples)
    summary = validation.scores(held_out) | validation.facts() | facts
    summary |= {"method": learner.method, "parameters": learner.parameters, "balance": learner.balances}
    summary |= {
        "features": list(model.features),
        "ranked_by": learner.ranking,
        "ranking": best_first(samples.names, ranking),
    }
    if importance and validation.tested.any():
        summary["importance"] = best_first(samples.names, held_out.importance)
    return ClassTraining(replace(model, summary=summary), validation, held_out)


def best_first(names: tuple[str, ...], scores: np.ndarray) -> dict[str, float]:
    return {names[k]: float(scores[k]) for k in np.argsort(-scores, kind="stable")}


def _with_classes(samples: Samples, note: Note) -> Samples:
    usable = samples.without_empty_classes()
    if lost := [name for name in samples.legend.names if name not in usable.legend.names]:
        note(f"No usable sample is left of {listing(lost, 20)}, so the model does not have that class.")
    if len(usable.legend.names) < 2:
        found = f"only {usable.legend.names[0]}" if len(usable) else "none"
        raise LandechoError(f"Training needs samples of two classes, and {samples.legend.label} has {found} with data.")
    if len(usable) >= 20 and np.median(np.bincount(usable.classes)) == 1:
        raise LandechoError(
            f"Most values of {samples.legend.label} occur once ({listing(usable.legend.names, 3)}), so they are not "
            "classes. Give --label a column of classes; a quantity goes in --target."
        )
    if usable.values.size > _MOST_VALUES:
        raise LandechoError(
            f"{len(usable):,} samples of {len(usable.names):,} features are over the limit of {_MOST_VALUES:,} values. "
            "Use fewer of either."
        )
    return usable


def _informative(samples: Samples, note: Note) -> Samples:
    first_with: dict[bytes, str] = {}
    constant, repeats = [], []
    for name, row in zip(samples.names, samples.values, strict=True):
        if len(np.unique(row)) == 1:
            constant.append(name)
        elif (first := first_with.setdefault(row.tobytes(), name)) != name:
            repeats.append(f"{name} (as {first})")
    if not first_with:
        raise LandechoError(f"All samples have the same {listing(constant)}, so nothing tells the classes apart.")
    for names, reason in ((constant, "that are the same in all samples"), (repeats, "that repeat another")):
        if names:
            note(f"Left out features {reason}: {listing(names, 6)}.")
    return samples.only(list(first_with.values()))
