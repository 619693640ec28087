"""The options that say how clouds are read and measured."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from landecho.cloud.custom_metrics import Custom, named_functions
from landecho.features.options import Names, class_codes
from landecho.features.recipe import Recipe
from landecho.features.source import Source
from landecho.formats.channels import ChannelsOption
from landecho.formats.paths import PathLike
from landecho.jobs.inputs import Inputs

if TYPE_CHECKING:
    from landecho.formats.table import Table


@dataclass(frozen=True)
class CloudOptions:
    channels: ChannelsOption = None
    set: Names | None = None
    custom: Custom = None
    floor: float | None = None
    ceiling: float | None = None
    returns: str | None = None
    dtm: PathLike | None = None
    normalized: bool = False
    ground_classes: Any = None
    drop_overlap: bool = False
    denoise: bool = False
    calibrate: bool = False

    def recipe(self, usual_sets: str) -> Recipe:
        sets, selection = usual_sets if self.set is None else self.set, (self.floor, self.ceiling, self.returns)
        points = self.ground_classes, self.drop_overlap, self.denoise
        recipe = Recipe.from_options(sets, named_functions(self.custom), *selection, *points)
        return recipe.with_channels(self.channels).with_calibration(self.calibrate)

    def adapted(self, recipe: Recipe) -> Recipe:
        """A model's recipe, for a survey that marks its ground or channels in another way."""
        if self.ground_classes is not None:
            recipe = replace(recipe, ground_classes=class_codes(self.ground_classes))
        return recipe.remapped(self.channels)

    def source(self, clouds: Any, recipe: Recipe, inputs: Inputs, beside: "Table | None") -> Source:
        functions = named_functions(self.custom)
        return inputs.source(inputs.survey(clouds, beside), recipe, functions, self.dtm, self.normalized)
