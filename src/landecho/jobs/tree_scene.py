"""Clouds as single trees to learn from."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from landecho.cloud.crown_metrics import SHAPES, SIZES
from landecho.errors import LandechoError, counted, listing
from landecho.features.options import filled, names_in
from landecho.features.samples import Samples
from landecho.features.source import Source
from landecho.features.tree_finding import LEAST_HEIGHT, FoundTrees, tree_features
from landecho.formats.labels import Legend, labels_in
from landecho.jobs.cloud_options import CloudOptions
from landecho.jobs.field_trees import FieldTrees, Matches
from landecho.jobs.inputs import Inputs
from landecho.model.model import matrix

if TYPE_CHECKING:
    from landecho.formats.table import Table

_NARROWEST_BLOCK = 10.0  # metres


@dataclass
class TreeScene:
    """Opening it checks the inputs. Each step is taken when it is first needed."""

    clouds: Source
    field: FieldTrees | None
    options: Mapping[str, Any]

    @classmethod
    def opened(cls, clouds: Any, table: "Table | None", options: Mapping[str, Any], inputs: Inputs) -> "TreeScene":
        """The default metrics take longer than the trees do, and so wait for a label or channels to need them."""
        least = options.get("min_height", LEAST_HEIGHT)
        if not 0.5 <= least <= 100:
            raise LandechoError(f"--min-height must be from 0.5 to 100 metres, not {least:g}.")
        reading = filled(CloudOptions, options)
        recipe = replace(reading.recipe("surface"), tree_height=float(least))
        if all(options[name] is None for name in ("set", "label", "channels", "use")):
            recipe = replace(recipe, sets=())
        source = reading.source(clouds, recipe, inputs, table)
        scene = cls(
            source, None if table is None else FieldTrees.opened(table, source.survey, options, inputs), options
        )
        if options["label"] is not None:
            scene.candidates(for_classes=True)
        return scene

    def candidates(self, *, for_classes: bool) -> tuple[str, ...]:
        """Quantities follow from a tree's size and shape, unless the user asks for more."""
        from landecho.learn.candidates import chosen_names

        recipe, use, skip = self.clouds.recipe, names_in(self.options["use"]), names_in(self.options["skip"])
        offered = tree_features(recipe)
        unasked = set(offered) - {*SIZES, *SHAPES} if not for_classes and self.options["set"] is None else recipe.counts
        return tuple(chosen_names(offered, use, skip, unasked))

    @cached_property
    def trees(self) -> FoundTrees:
        return FoundTrees.of(self.clouds, learnt=self.candidates(for_classes=True) if self.options["label"] else ())

    @cached_property
    def matches(self) -> Matches:
        assert self.field
        return self.field.matched(self.trees, self.clouds.survey.unit, self.clouds.run.note)

    def labelled_samples(self) -> Samples:
        table, found = self.matches.field.table, self.matches.found
        legend, classes = labels_in(table, self.options["label"])
        if len(blank := np.flatnonzero(found & (classes < 0))):
            self.clouds.run.note(
                f"Left out {counted(len(blank), 'tree')} with no {legend.label}: {listing(table.labels(blank))}."
            )
        return self.samples(np.flatnonzero(found & (classes >= 0)), self.candidates(for_classes=True), legend, classes)

    def samples(self, rows: np.ndarray, names: tuple[str, ...], legend: Legend, classes: np.ndarray) -> Samples:
        """Neighbouring trees are alike, so plots are held out whole, or blocks where the plots are too few."""
        matches, unit = self.matches, self.clouds.survey.unit
        field, tops, units, noun = matches.field, matches.tops[rows], matches.plots[rows], "plot"
        if len(rows) < 2:
            raise LandechoError(
                f"{counted(len(rows), 'tree')} of {field.table.name} matched a detected one, which is too few to learn "
                "from. Check their positions, their CRS, and that their heights are metres."
            )
        if len(np.unique(units)) < (folds := self.options["folds"] or 5):
            units, side = _blocks(tops, 2 * folds)
            noun = f"block of {side:,g} m"
        return Samples(
            names,
            matrix(matches.features, names, rows).T,
            legend,
            classes[rows],
            rows,
            np.unique(units, return_inverse=True)[1],
            noun,
            xy=tops / unit,
            metres=(unit, unit),
            groups=None if field.groups is None else field.groups[rows],
            group_column=field.group,
        )

    @property
    def settings(self) -> dict[str, Any]:
        recipe = self.clouds.recipe
        return {
            "Source": listing(path.name for path in self.clouds.survey.paths),
            "Least tree height": f"{recipe.tree_height:g} m",
            "Metric sets": ", ".join(recipe.sets),
            "Channels": recipe.channel_mapping,
            "Intensity": "calibrated" * recipe.calibrate,
        }


def _blocks(places: np.ndarray, wanted: int) -> tuple[np.ndarray, float]:
    """The widest squares of which the places fill that many."""
    places, side = places - places.min(axis=0), _NARROWEST_BLOCK

    def squares(width: float) -> np.ndarray:
        return np.unique(places // width @ [1, 1j], return_inverse=True)[1]

    while squares(wider := round(1.25 * side)).max() + 1 >= wanted:
        side = wider
    return squares(side), side
