"""What `predict` and `landcover` share: a class map as it is made, and the facts about it."""

from typing import Any

import numpy as np

from landecho.engine.run import Run
from landecho.errors import LandechoError, listing
from landecho.features.map_tallies import Cover, window_cover
from landecho.formats.images import Layout
from landecho.formats.stack import Stack
from landecho.geo.windows import Window
from landecho.jobs.pixel_scene import MappedWindow
from landecho.model.class_model import ClassModel

_WORTH_A_NOTE = 0.25  # share of values outside the samples' range


class MapFacts:
    def __init__(self, model: ClassModel, stack: Stack, run: Run) -> None:
        self.model, self.stack, self.run = model, stack, run
        self.layout = Layout.of_classes(model.legend.label, model.map_classes)
        self._outside, self._cover = np.zeros(len(model.features) + 1), Cover(stack.grid)

    def noted(self, mapped: MappedWindow) -> np.ndarray:
        """The codes, which may yet be cleaned before they are `counted`."""
        self._outside += mapped.outside
        return mapped.codes

    def counted(self, window: Window, codes: np.ndarray) -> tuple[Window, np.ndarray]:
        self._cover.add(window_cover(self.stack.grid, window, codes, codes > 0))
        return window, codes

    def summary(self, noun: str) -> dict[str, Any]:
        """After the last window. `noun` is what was classified."""
        hectares, classes = self._cover.hectares, self.model.map_classes
        if not hectares.any():
            raise LandechoError(f"No pixel of {self.stack.name} has data in all bands. Check the nodata value.")
        return {
            "pixels": int(self._cover.pixels.sum()),
            "codes": {name: code for code, name in classes.items()},
            "area": {name: _tidy(hectares[code]) if self._cover.has_scale else None for code, name in classes.items()},
            "area_share": {name: _tidy(hectares[code] / hectares.sum()) for code, name in classes.items()},
        } | unlike_the_samples(self.model, self._outside, noun, self.run)


def _tidy(value: float) -> float:
    """Without the last digits of a sum, which depend on the windows."""
    return float(f"{value:.10g}")


def unlike_the_samples(model: ClassModel, outside: np.ndarray, noun: str, run: Run) -> dict[str, Any]:
    """From the counts of `ClassModel.count_outside`."""
    shares = dict(zip(model.features, (outside[:-1] / max(outside[-1], 1)).tolist(), strict=True))
    unlike = {
        name: shares[name] for name in sorted(shares, key=lambda name: -shares[name]) if shares[name] > _WORTH_A_NOTE
    }
    if unlike and outside[-1] >= 10:
        run.note(
            f"Many {noun}s lie outside the range of the training samples "
            f"({listing((f'{name} {share:.0%}' for name, share in unlike.items()), 6)}). The data seem to be on "
            "another scale, or to show what the samples do not, so the model's accuracy does not hold here. "
            "Train on samples from these data."
        )
    return {"outside_samples": unlike}
