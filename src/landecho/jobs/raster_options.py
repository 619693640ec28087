"""The options that say how rasters are read, and what texture is added to their bands."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from landecho.errors import LandechoError, listing
from landecho.features.borders import note_black_border
from landecho.features.image_recipe import ImageRecipe
from landecho.features.option_numbers import odd_window
from landecho.features.options import Names, names_in
from landecho.formats.stack import Stack
from landecho.geo.pixel_sizes import pixel_side
from landecho.jobs.inputs import Inputs
from landecho.jobs.pixel_scene import PixelScene
from landecho.model.model import Model

if TYPE_CHECKING:
    from landecho.features.textured_stack import Textures

_MOST_TEXTURED, _USUAL_WINDOW = 8, 11


@dataclass(frozen=True)
class RasterOptions:
    band_names: Names | None = None
    nodata: float | None = None
    use: Names | None = None
    skip: Names | None = None
    texture: Any = None
    measures: Names | None = None
    band: Names | None = None

    def pixels(self, rasters: Any, inputs: Inputs) -> PixelScene:
        from landecho.learn.candidates import chosen_names

        note_black_border(stack := inputs.stack(rasters, self.band_names, self.nodata), inputs.run.note)
        image = ImageRecipe(stack.names, stack.named, "pixel", pixel_side(stack.grid), self._textures(stack, inputs))
        stack = image.with_textures(stack)
        names = chosen_names(stack.names, names_in(self.use), names_in(self.skip), ())
        return PixelScene(stack.only(names), image, inputs.run)

    def pixels_for(self, model: Model, needed: tuple[str, ...], rasters: Any, inputs: Inputs) -> PixelScene:
        """A model from a table finds its columns among the bands."""
        stack = inputs.stack(rasters, self.band_names, self.nodata)
        image = model.image or ImageRecipe(getattr(model, "columns", model.features), named=True)
        side, trained = pixel_side(stack.grid), image.pixel_size
        if (image.textures or image.unit != "pixel") and side and trained and not 0.8 < side / trained < 1.25:
            raise LandechoError(
                f"{stack.name} has pixels of {side:.3g} m, and the model's texture or objects were measured on pixels "
                f"of {trained:.3g} m. Resample it with gdalwarp, or train on it."
            )
        return PixelScene(image.found_in(stack, needed, inputs.run.note), image, inputs.run)

    def _textures(self, stack: Stack, inputs: Inputs) -> "Textures":
        if self.texture in (None, False):
            if self.measures or self.band:
                raise LandechoError("--measures and --band say what texture to compute. Add --texture.")
            return ()
        from landecho.features.texture import WIDEST, Texture

        given = (_USUAL_WINDOW,) if self.texture is True else names_in(self.texture)
        windows = sorted({odd_window(each, WIDEST, "--texture") for each in given})
        bands = stack.bands_named(names_in(self.band)) or stack.finest_names
        if len(bands) > _MOST_TEXTURED and not self.band:
            raise LandechoError(f"Choose the bands for --texture with --band, from: {listing(bands, 12)}.")
        textures = []
        for band in bands:
            first = Texture.fitted(stack.only([band]), inputs.run, window=windows[0], measures=self.measures)
            settled: dict[str, Any] = {"measures": self.measures, "range": (first.low, first.high)}
            textures += [(band, Texture.fitted(stack, inputs.run, window=each, **settled)) for each in windows]
        return tuple(textures)
