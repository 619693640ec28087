"""What the jobs that learn classes share: from a SOURCE and its labels to samples in folds, and to a model."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from landecho.engine.run import Run
from landecho.errors import LandechoError
from landecho.features.options import checked_seed, filled
from landecho.features.samples import Samples
from landecho.formats.marks import ShapeMarks
from landecho.jobs.inputs import Inputs
from landecho.jobs.scenes import RasterOptions
from landecho.jobs.sources import kind_with_samples, one_table
from landecho.learn.classes.learner import Learner
from landecho.learn.classes.training import ClassTraining, Folding, fit_classes
from landecho.learn.classes.validation import Validation

if TYPE_CHECKING:
    from landecho.formats.table import Table
    from landecho.jobs.pixel_scene import PixelScene


@dataclass
class Labelled:
    """Opening it checks the inputs. The long work waits until `validation` is asked for."""

    scene: "PixelScene | None"
    table: "Table | None"  # that the labels come from
    name: str  # of the labels' file
    read: Callable[[], Samples]
    folding: Folding
    seed: int
    run: Run

    @classmethod
    def opened(cls, options: Mapping[str, Any], inputs: Inputs) -> "Labelled":
        folding, seed, most = filled(Folding, options), checked_seed(options["seed"]), options["max_samples"]
        if not 10 <= most <= 5_000_000:
            raise LandechoError(f"--max-samples must be from 10 to 5,000,000, not {most}.")
        if kind_with_samples(options["source"], options["samples"]) == "table":
            from landecho.jobs.table_samples import TableOptions

            table = inputs.table(one_table(options["source"]))
            read = partial(filled(TableOptions, options).samples, table, inputs)
            return cls(None, table, table.name, read, folding, seed, inputs.run)
        scene, group = filled(RasterOptions, options).pixels(options["source"], inputs), options["group"]
        marks = inputs.marks(
            options["samples"], options["label"], scene.stack, options["radius"], options["x"], options["y"]
        )
        shapes = marks.table if isinstance(marks, ShapeMarks) else None
        if group is not None and shapes is None:
            raise LandechoError("--group names a column, and a label raster has none. Use --blocks, or polygons.")
        column = shapes.column(group, "--group") if shapes is not None and group is not None else None
        read = partial(scene.samples, marks, most=most, seed=seed, group=column)
        return cls(scene, shapes, marks.name, read, folding, seed, inputs.run)

    @cached_property
    def validation(self) -> Validation:
        return self.folding.validation(self.read(), self.seed, self.run.note)

    def fit(self, learner: Learner, *, importance: bool = False) -> ClassTraining:
        training = fit_classes(self.validation, learner, self.run, importance=importance)
        return replace(training, model=self.scene.equipped(training.model)) if self.scene else training
