"""From matched field trees to a validated model of their classes and quantities."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from landecho.errors import LandechoError, counted
from landecho.features.options import checked_seed, names_in, one_of
from landecho.formats.labels import Legend, labels_in
from landecho.geo.rows import Columns
from landecho.jobs.tree_scene import TreeScene
from landecho.learn import quantity_methods
from landecho.learn.classes import methods
from landecho.learn.classes.learner import Learner
from landecho.learn.classes.places import sample_places
from landecho.learn.classes.training import ClassTraining, Folding, fit_classes
from landecho.learn.plots import FEWEST_PLOTS, Plots, observed_values
from landecho.learn.quantities import Training, fit_quantities
from landecho.learn.target_rules import columns_named
from landecho.learn.targets import Targets
from landecho.model.quantity_model import Rules
from landecho.model.tree_model import TreeModel


@dataclass(frozen=True)
class Learned:
    model: TreeModel
    classes: ClassTraining | None
    quantities: Training | None

    def held_out(self, count: int) -> Columns:
        """For each of the `count` field trees."""
        columns: Columns = {}
        if self.classes:
            rows = self.classes.validation.samples.rows
            classes, confidence = np.full(count, -1), np.full(count, np.nan)
            classes[rows], confidence[rows] = self.classes.held_out[:2]
            columns |= self.classes.model.decided_columns(classes, confidence)
        if self.quantities:
            columns |= {f"{name}_predicted": values for name, values in self.quantities.held_out.items()}
        return columns


@dataclass(frozen=True)
class TreeLearning:
    scene: TreeScene
    folding: Folding
    learner: Learner | None
    targets: Targets | None

    @classmethod
    def opened(cls, scene: TreeScene, options: Mapping[str, Any]) -> "TreeLearning":
        """Checks what it can before the long work. A method that suits only one of the models leaves the other auto."""
        assert scene.field
        table, learner, targets = scene.field.table, None, None
        known = [*methods.METHODS] * bool(options["label"]) + [*quantity_methods.METHODS] * bool(options["target"])
        method = one_of(options["method"], dict.fromkeys(known), "--method")
        folding = Folding(options["folds"], options["blocks"])
        if options["label"]:
            labels_in(table, options["label"])
            learner = Learner.from_options({**options, "method": method if method in methods.METHODS else "auto"})
        if options["target"]:
            rules = {name: Rules() for name in columns_named(table, names_in(options["target"]), "--target")}
            if options["label"] and table.find(options["label"]) in rules:
                raise LandechoError(f"{options['label']} is both --label and --target. Name it only once.")
            for name in rules:
                table.numbers(name)
            scene.candidates(for_classes=False)
            name = method if method in quantity_methods.METHODS else "auto"
            targets = Targets(
                rules, quantity_methods.Method(name, folds=folding.folds, seed=checked_seed(options["seed"]))
            )
        return cls(scene, folding, learner, targets)

    def fit(self) -> Learned:
        run, classes = self.scene.clouds.run, None
        if self.learner:
            validation = self.folding.validation(self.scene.labelled_samples(), self.learner.seed, run.note)
            classes = fit_classes(validation, self.learner, run)
        quantities = fit_quantities(self._plots(self.targets), self.targets, run.messages) if self.targets else None
        summary = classes.model.summary if classes else {}
        if quantities:
            own = quantities.model.summary
            summary = own | summary | {"target_method": own["method"], "target_validation": own["validation"]}
        model = TreeModel(
            recipe=self.scene.trees.recipe,
            summary=summary,
            classes=classes.model if classes else None,
            quantities=quantities.model if quantities else None,
        )
        return Learned(model, classes, quantities)

    def _plots(self, targets: Targets) -> Plots:
        """To the learner, each tree is a plot."""
        matches, note = self.scene.matches, self.scene.clouds.run.note
        table, found, names = matches.field.table, matches.found, self.scene.candidates(for_classes=False)
        observed = {name: observed_values(table, name, found, note) for name in targets.rules}
        for name, values in observed.items():
            if (count := int(np.isfinite(values).sum())) < FEWEST_PLOTS:
                raise LandechoError(
                    f"{table.name} has {counted(count, 'matched tree')} with {name}. A model needs {FEWEST_PLOTS}."
                )
        samples = self.scene.samples(np.flatnonzero(found), (), Legend("", ("",)), np.zeros(len(table), int))
        places, numbers = sample_places(samples, self.folding.folds, self.folding.blocks), np.full(len(table), -1)
        numbers[found] = places.numbers
        places = places._replace(numbers=numbers)
        return Plots(table, observed, matches.features, found, names, ("height",), (), places, numbers)
