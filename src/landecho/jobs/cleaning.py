"""Cleaning a map as `landcover` makes it, and the accuracy of the cleaned map."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from landecho.engine.run import Run
from landecho.features.cleanup import LARGEST_SIEVE, WIDEST_MAJORITY, majority_windows, sieve_windows
from landecho.features.option_numbers import odd_window, whole_within
from landecho.formats.class_maps import ClassMap
from landecho.formats.images import TILE, Layout, geotiff
from landecho.formats.stack import Stack
from landecho.formats.stacking import open_stack
from landecho.geo.windows import Window, windows_over
from landecho.jobs.scenes import Scene
from landecho.learn.classes.folds import splits
from landecho.learn.classes.validation import HeldOut, Validation
from landecho.model.class_model import ClassModel

Codes = Iterable[tuple[Window, np.ndarray]]


@dataclass(frozen=True)
class Cleaning:
    majority: int | None
    sieve: int | None

    def __post_init__(self) -> None:
        if self.majority is not None:
            odd_window(self.majority, WIDEST_MAJORITY, "--majority")
        if self.sieve is not None:
            whole_within(self.sieve, 1, LARGEST_SIEVE, "--sieve")

    def __bool__(self) -> bool:
        return bool(self.majority or self.sieve)

    def cleaned(self, windows: Codes, stack: Stack, layout: Layout, run: Run) -> Codes:
        if self.majority:
            windows = majority_windows(_stored(windows, stack, layout, run), run, window=self.majority)
        if self.sieve:
            windows = sieve_windows(_stored(windows, stack, layout, run), run, size=self.sieve)
        return windows

    def held_out(self, raw: HeldOut, validation: Validation, scene: Scene) -> HeldOut:
        """Each fold's model maps the surroundings of the samples that it has not seen, and that map is cleaned."""
        samples, classes, stack = validation.samples, raw.classes.copy(), scene.stack
        assert samples.xy is not None
        columns, rows = np.floor(~stack.grid.transform @ samples.xy.T).astype(int)
        halo = (self.majority or 0) // 2 + min(2 * (self.sieve or 0), TILE)
        for (_, testing), classifier in zip(splits(validation.fold_of), raw.classifiers, strict=True):
            model = ClassModel.of(classifier, samples)
            near = np.unique(np.column_stack([rows[testing], columns[testing]]) // 16, axis=0) * 16
            areas = [Window(top, left, top + 16, left + 16).grown(halo) for top, left in near.tolist()]
            around = replace(stack, areas=tuple(windows_over(areas, stack.grid.shape, TILE, TILE)))
            mapped = ((window, each.codes) for window, each in scene.mapped(model, list(around.areas)))
            layout, position_of = (
                Layout.of_classes("class", model.map_classes),
                np.zeros(max(model.legend.codes) + 1, int),
            )
            position_of[list(model.legend.codes)] = np.arange(len(model.legend.codes))
            for window, codes in self.cleaned(mapped, around, layout, scene.run):
                down, across = rows[testing] - window.top, columns[testing] - window.left
                inside = (down >= 0) & (down < window.shape[0]) & (across >= 0) & (across < window.shape[1])
                classes[testing[inside]] = position_of[codes[down[inside], across[inside]]]
        return raw._replace(classes=classes)


def _stored(windows: Codes, like: Stack, layout: Layout, run: Run) -> ClassMap:
    path = run.scratch("map") / "map.tif"
    with geotiff(path, like.grid, layout, run.workers) as write:
        for window, codes in windows:
            write(window, codes)
    return ClassMap.of(replace(open_stack(path, note=run.note), areas=like.covered))
