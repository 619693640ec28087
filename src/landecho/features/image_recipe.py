"""How a model's features are made from an image, and finding its bands again in another."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from landecho.errors import LandechoError, counted, listing

if TYPE_CHECKING:
    from landecho.features.segmentation import Segmentation
    from landecho.features.textured_stack import Textures
    from landecho.formats.stack import Stack

UNITS = ("pixel", "object", "zone")


@dataclass(frozen=True)
class ImageRecipe:
    """For clouds, the image is their raster of heights, intensities and density."""

    bands: tuple[str, ...]  # all of the image, also those that the model does not use
    named: bool
    unit: str = "pixel"
    pixel_size: float | None = None  # metres
    textures: "Textures" = ()
    segmented: tuple[str, ...] = ()  # the bands
    segmentation: "Segmentation | None" = None

    @classmethod
    def from_json(cls, document: dict[str, Any]) -> "ImageRecipe":
        lists: dict[str, Any] = {name: tuple(map(str, document[name])) for name in ("bands", "segmented")}
        recipe = cls(**document | lists)
        if recipe.textures:
            from landecho.features.texture import Texture

            recipe = replace(
                recipe, textures=tuple((band, Texture.from_json(each)) for band, each in document["textures"])
            )
        if recipe.segmentation:
            from landecho.features.segmentation import Segmentation

            recipe = replace(recipe, segmentation=Segmentation.from_json(document["segmentation"]))
        if recipe.unit not in UNITS or (recipe.unit == "object" and not recipe.segmentation):
            raise ValueError("its recipe cannot be followed")
        return replace(recipe, textures=tuple(recipe.textures))

    def with_textures(self, stack: "Stack") -> "Stack":
        if not self.textures:
            return stack
        from landecho.features.textured_stack import TexturedStack

        return TexturedStack.of(stack, self.textures)

    def found_in(self, stack: "Stack", needed: Sequence[str], note: Callable[[str], None]) -> "Stack":
        """The needed bands, under the model's names. They go by name where both have names, and else by order."""
        if self.named and stack.named:
            spelled = {name.casefold(): name for name in self.bands if name not in stack.all_names}
            stack = replace(stack, all_names=tuple(spelled.get(name.casefold(), name) for name in stack.all_names))
        elif len(stack.all_names) == len(self.bands):
            if self.named != stack.named:
                pairs = (f"{given} as {own}" for given, own in zip(stack.all_names, self.bands, strict=True))
                note(f"The bands were matched by their order: {listing(pairs, 12)}. --band-names names them otherwise.")
            stack = replace(stack, all_names=self.bands)
        elif not stack.named:
            lacking = self.bands[len(stack.all_names) :]
            raise LandechoError(
                f"{stack.name} has {counted(len(stack.all_names), 'band')} without names, and the model was trained on "
                f"{len(self.bands)}: {listing(self.bands, 20)}. "
                + (f"In that order it lacks {listing(lacking, 20)}. " if lacking else "")
                + "Give the same bands, or name these with --band-names."
            )
        sources = list(needed)
        if self.textures:
            from landecho.features.textured_stack import texture_names

            measures = texture_names(self.textures)
            sources = [self.textures[measures[name][0]][0] if name in measures else name for name in needed]
        if missing := [name for name in dict.fromkeys(sources) if name not in stack.all_names]:
            raise LandechoError(
                f"{stack.name} lacks bands that the model needs: {listing(missing, 20)}. "
                f"It has {listing(stack.all_names, 20)}. Add them, or rename these with --band-names."
            )
        return self.with_textures(stack).only(needed)
