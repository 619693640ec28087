"""What the jobs that learn classes share: from a SOURCE and its labels to samples in folds, and to a model."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from landecho.engine.run import Run
from landecho.errors import LandechoError, listing
from landecho.features.options import checked_seed, filled
from landecho.features.samples import Samples
from landecho.formats.class_maps import ClassMap
from landecho.formats.stack import Stack
from landecho.jobs.inputs import Inputs
from landecho.jobs.scenes import Scene, scene_to_learn
from landecho.jobs.sources import FOR_CLOUDS, FOR_RASTERS, kind_of, kind_with_samples, one_table, refuse_unused
from landecho.learn.classes.learner import Learner
from landecho.learn.classes.training import ClassTraining, Folding, fit_classes
from landecho.learn.classes.validation import HeldOut, Validation
from landecho.model.class_model import CONFIDENCE

if TYPE_CHECKING:
    import pandas as pd

    from landecho.features.source import Source
    from landecho.formats.table import Table
    from landecho.jobs.tree_scene import TreeScene


@dataclass
class Labelled:
    """Opening it checks the inputs. The long work waits until `validation` is asked for."""

    scene: Scene | None
    table: "Table | None"  # that the labels come from
    name: str  # of the labels' file
    read: Callable[[], Samples]
    folding: Folding
    seed: int
    run: Run
    trees: "TreeScene | None" = None  # in place of a scene

    @classmethod
    def opened(cls, options: Mapping[str, Any], inputs: Inputs) -> "Labelled":
        folding, seed, most = filled(Folding, options), checked_seed(options["seed"]), options["max_samples"]
        if not 10 <= most <= 5_000_000:
            raise LandechoError(f"--max-samples must be from 10 to 5,000,000, not {most}.")
        if (kind := kind_with_samples(options["source"], options["samples"])) == "table":
            from landecho.jobs.table_samples import TableOptions

            refuse_unused(options, (*FOR_RASTERS, *FOR_CLOUDS, "unit", "zones", "scale", "radius"), "a table")
            table = inputs.table(one_table(options["source"]))
            read = partial(filled(TableOptions, options).samples, table, inputs)
            return cls(None, table, table.name, read, folding, seed, inputs.run)
        if str(options["unit"]).lower() == "tree":
            return cls._of_trees(options, inputs, folding, seed)
        labels = inputs.labels(options["samples"], options["label"])
        shapes, group = None if isinstance(labels, ClassMap) else labels, options["group"]
        if group is not None:
            if shapes is None:
                raise LandechoError("--group names a column, and a label raster has none. Use --blocks, or polygons.")
            group = shapes.column(group, "--group")
        scene = scene_to_learn(options, inputs, shapes)
        if isinstance(labels, ClassMap) and kind == "rasters":
            _check_apart(labels, scene.stack)

        def from_scene() -> Samples:
            return scene.samples(inputs.marks(labels, scene.stack, options), most=most, seed=seed, group=group)

        name = labels.stack.name if isinstance(labels, ClassMap) else labels.name
        return cls(scene, shapes, name, from_scene, folding, seed, inputs.run)

    @classmethod
    def _of_trees(cls, options: Mapping[str, Any], inputs: Inputs, folding: Folding, seed: int) -> "Labelled":
        from landecho.jobs.tree_scene import TreeScene

        table = inputs.labels(options["samples"], options["label"])
        if isinstance(table, ClassMap) or kind_of(options["source"], frame_is_table=False) != "clouds":
            raise LandechoError("--unit tree needs clouds, and field trees as points or polygons in --samples.")
        refuse_unused(options, (*FOR_RASTERS, "zones", "cell", "scale", "radius"), "trees")
        trees = TreeScene.opened(options["source"], table, options, inputs)
        return cls(None, table, table.name, trees.labelled_samples, folding, seed, inputs.run, trees)

    @property
    def clouds(self) -> "Source | None":
        return getattr(self.trees or self.scene, "clouds", None)

    @cached_property
    def validation(self) -> Validation:
        return self.folding.validation(self.read(), self.seed, self.run.note)

    def fit(self, learner: Learner, *, importance: bool = False) -> ClassTraining:
        training = fit_classes(self.validation, learner, self.run, importance=importance)
        return replace(training, model=self.scene.equipped(training.model)) if self.scene else training

    def predictions(self, held_out: Mapping[str, HeldOut]) -> "pd.DataFrame":
        """A row for each sample, and columns for each of the named trials."""
        import pandas as pd

        samples, folds = self.validation.samples, self.validation.fold_of
        legend, columns = samples.legend, {}
        if self.table is not None:
            column, names = self.table.identifiers()
            columns[column if column not in (None, legend.label) else "row"] = np.array(names, object)[samples.rows]
        columns |= {} if samples.xy is None else dict(zip("xy", samples.xy.T, strict=True))
        columns |= {"fold": pd.arrays.IntegerArray(folds + 1, folds < 0), legend.label: legend.column(samples.classes)}
        for name, each in held_out.items():
            columns[name or f"{legend.label}_predicted"] = legend.column(each.classes)
            columns |= {} if name else {CONFIDENCE: each.confidence.round(4)}
        return pd.DataFrame(columns)

    @property
    def settings(self) -> dict[str, Any]:
        """For a report."""
        settings: dict[str, Any] = {"Samples": Path(self.name).name, "Seed": str(self.seed)}
        if self.scene is None:
            return settings | (self.trees.settings if self.trees else {})
        image, clouds = self.scene.image, self.clouds
        settings["Source"] = listing(path.name for path in (clouds.survey if clouds else self.scene.stack).paths)
        settings["Classified by"] = self.scene.noun + (f", in cells of {clouds.recipe.cell:g} m" if clouds else "")
        if clouds:
            settings |= {"Metric sets": ", ".join(clouds.recipe.sets), "Channels": clouds.recipe.channel_mapping}
            settings["Intensity"] = "calibrated" if clouds.recipe.calibrate else "as recorded"
        if image.segmentation:
            settings["Segments"] = f"scale {image.segmentation.scale:g}, on {listing(image.segmented, 12)}"
        windows = [f"{band} in {texture.window[0]} pixels" for band, texture in image.textures]
        return settings | {"Texture": listing(windows, 12)}


def _check_apart(labels: ClassMap, stack: Stack) -> None:
    """A folder or a glob of images easily takes in the labels, and a model would just read them off."""
    files = {Path(str(path)).resolve() for path in labels.stack.paths}
    parts = [each for each in stack.placed if each.part.path and Path(str(each.part.path)).resolve() in files]
    bands = [stack.all_names[band] for each in parts for band in each.bands]
    if any(name == band or name.startswith(f"{band}_") for name in stack.names for band in bands):  # or its texture
        raise LandechoError(
            f"{labels.stack.name} holds the labels, and is also among the images to learn from. Name those without it."
        )
