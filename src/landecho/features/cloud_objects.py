"""The raster that clouds are segmented on, and the point metrics of the objects in it."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from landecho.features.binning import Binning, Patch
from landecho.features.intensity_check import IntensityCheck
from landecho.features.layers import COUNT, Layer
from landecho.features.raster_sample import sample_raster
from landecho.features.recipe import Recipe
from landecho.features.segmentation import Segments
from landecho.features.source import Source
from landecho.features.surfaces import finish_layers
from landecho.formats.raster_files import RasterGrid
from landecho.formats.rasters import Raster
from landecho.formats.stack import Stack
from landecho.formats.stacking import open_stack
from landecho.geo import segments as zones
from landecho.geo.frames import Frame
from landecho.geo.grid import Grid
from landecho.geo.lattice import TICKS, Box
from landecho.geo.rows import Rows
from landecho.geo.windows import Window

HEIGHT, ECHOES, DENSITY = "log_height", "echoes", "density"
_POINTS_IN_CELL = 5


def band_weights(recipe: Recipe) -> dict[str, float]:
    """Height counts as much as all intensities together. Density mostly shows the flight lines, and counts little."""
    intensities = _intensity_bands(recipe)
    return {HEIGHT: 2.0, ECHOES: 0.5, **dict.fromkeys(intensities, 2 / len(intensities)), DENSITY: 0.2}


def _intensity_bands(recipe: Recipe) -> list[str]:
    return [f"intensity_{name}" for name in recipe.channels] or ["intensity"]


def cloud_stack(source: Source, *, alone: bool) -> tuple[Stack, IntensityCheck, float]:
    """In the recipe's cells, or else the smallest of 0.5, 1 or 2 m that hold five points.

    Cells that are to be classified `alone` get twice that side.
    """
    cell, uncounted = source.recipe.cell or 1.0, replace(source, counts=Counter())
    check, counts = IntensityCheck.during(uncounted, _binning(source, cell), "Points")
    source.note_left_out(counts)
    stack = _stack(source, cell, check)
    if source.recipe.cell:
        return stack, check, cell
    density = sample_raster(stack.only([DENSITY]), source.run, 100_000).values.mean()
    best = next((side for side in (0.5, 1.0, 2.0) if side**2 * density >= _POINTS_IN_CELL), 2.0) * (2 if alone else 1)
    if best != cell:
        stack = _stack(source, best, uncounted.sweep(_binning(source, best), "Points").results)
    return stack, check, best


def _binning(source: Source, cell: float) -> Binning:
    recipe = source.recipe
    layers = (
        Layer(HEIGHT, "height", "max"),
        Layer(ECHOES, "number_of_returns", "mean"),
        *(
            Layer(name, "intensity", "mean", (k,) * bool(recipe.channels))
            for k, name in enumerate(_intensity_bands(recipe))
        ),
        Layer(DENSITY, COUNT, "sum"),
    )
    frame = Frame.anchored(Grid(cell).cell, source.survey.crs, source.survey.unit)
    return Binning(layers, frame, replace(recipe, returns=None), source.heights, None)


def _stack(source: Source, cell: float, blocks: Iterable[list[Patch]]) -> Stack:
    """In a file that lasts as long as the run."""
    run, binning = source.run, _binning(source, cell)
    raster = Raster(_Prepared(finish_layers(blocks, binning.layers, cell, run)), binning.frame)
    raster.write(path := run.scratch("layers") / "layers.tif", packed=False)
    stack = open_stack(path, note=run.note)
    whole = stack.placed[0]._replace(part=replace(stack.placed[0].part, label=source.survey.name))
    return replace(stack, grid=raster.grid, placed=(whole,), areas=raster.areas)


@dataclass(frozen=True)
class _Prepared:
    patches: Iterable[Rows]

    def __iter__(self) -> Iterator[Rows]:
        """On a log scale a car differs from the road as a tall tree does from a low one. No return is dark."""
        for patch in self.patches:
            columns = {name: np.nan_to_num(column) for name, column in patch.columns.items()}
            yield Rows(patch.ids, columns | {HEIGHT: np.log1p(np.maximum(patch.columns[HEIGHT], 0))})


def reader_on_lattice(read: Callable[[Window], np.ndarray], grid: RasterGrid) -> zones.ReadIds:
    """For a raster whose cells are those of a `Grid`."""
    return partial(_read, read, round(grid.transform.c / grid.transform.a), round(grid.transform.f / grid.transform.a))


def _read(
    read: Callable[[Window], np.ndarray], west: int, north: int, column: int, row: int, across: int, up: int
) -> np.ndarray:
    return read(Window(north - row - up, column - west, north - row, column - west + across))[::-1]


def point_metrics(source: Source, objects: Segments, stack: Stack, only: Collection[str] | None) -> Iterable[Rows]:
    assert source.recipe.cell
    grid, to_ticks = Grid(source.recipe.cell), source.survey.unit * TICKS
    corners = [
        (stack.grid.transform @ (each.left, each.bottom), stack.grid.transform @ (each.right, each.top))
        for each in stack.covered
    ]
    boxes = [Box(*np.ravel(pair) * to_ticks) for pair in corners]
    segments = zones.Segments.of(grid, reader_on_lattice(objects.read, stack.grid), boxes)
    return WithShares(source.segments(segments, only=needed_metrics(source.recipe, only)), source.recipe, first_id=1)


def share_names(recipe: Recipe) -> dict[str, str]:
    """Each channel's share of the returns, with the count that it comes from. Counts themselves follow the flight."""
    several = "surface" in recipe.sets and len(recipe.channels) > 1
    return {f"share_{name}": f"all_{name}" for name in recipe.channels} if several else {}


def needed_metrics(recipe: Recipe, features: Collection[str] | None) -> tuple[str, ...] | None:
    shares = share_names(recipe)
    return None if features is None else (*features, *(shares.values() if shares.keys() & set(features) else ()))


@dataclass(frozen=True)
class WithShares:
    """Patches whose ids count from 0."""

    patches: Iterable[Rows]
    recipe: Recipe
    first_id: int

    def __iter__(self) -> Iterator[Rows]:
        for ids, columns in self.patches:
            counts = {share: columns[name] for share, name in share_names(self.recipe).items() if name in columns}
            total = np.maximum(sum(counts.values()), 1)
            yield Rows(ids - self.first_id, columns | {share: count / total for share, count in counts.items()})
