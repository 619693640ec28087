"""The band values under samples."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from landecho.engine.run import Run
from landecho.engine.windows import sweep_windows
from landecho.errors import LandechoError, counted, listing
from landecho.features.pixel_draws import Arrays, Draw, candidates
from landecho.features.samples import Samples, quotas
from landecho.formats.marks import CONTESTED, Marked, Marks, ShapeMarks
from landecho.formats.stack import Stack
from landecho.geo.pixel_sizes import metres_per_unit
from landecho.geo.rows import Columns
from landecho.geo.windows import Window

MARKING_BYTES = 48  # what a marked pixel takes while its window is worked on


@dataclass
class Losses:
    """Which marked pixels could be used, summed over windows."""

    used: np.ndarray  # by class
    on_nodata: np.ndarray
    contested: int
    shapes: set[int]  # that have a pixel which is used

    @classmethod
    def of(cls, marked: Marked, valid: np.ndarray, count: int) -> tuple["Losses", Marked]:
        """Also returns the pixels that can be used."""
        agreed, has_data = marked.classes != CONTESTED, valid.ravel()[marked.pixels]
        usable = marked.where(agreed & has_data)
        by_class = [np.bincount(each, minlength=count) for each in (usable.classes, marked.classes[agreed & ~has_data])]
        shapes = np.flatnonzero(np.bincount(usable.shapes + 1)[1:])
        return cls(by_class[0], by_class[1], int((~agreed).sum()), set(shapes.tolist())), usable

    def add(self, other: "Losses") -> None:
        self.used, self.on_nodata = self.used + other.used, self.on_nodata + other.on_nodata
        self.contested += other.contested
        self.shapes |= other.shapes

    @classmethod
    def none(cls, count: int) -> "Losses":
        return cls(np.zeros(count, int), np.zeros(count, int), 0, set())

    def report(self, marks: Marks, stack: Stack, run: Run) -> None:
        if not self.used.any():
            raise LandechoError(
                f"No sample of {marks.name} lies on a pixel of {stack.name} that has data. "
                "Check where they lie, and the nodata value."
            )
        if self.on_nodata.any():
            lost = [
                f"{name} ({count:,})" for name, count in zip(marks.legend.names, self.on_nodata, strict=True) if count
            ]
            run.note(f"Left out {counted(self.on_nodata.sum(), 'sample pixel')} on nodata: {listing(lost, 12)}.")
        if self.contested:
            run.note(f"Left out {counted(self.contested, 'pixel')} where polygons of different classes overlap.")
        if isinstance(marks, ShapeMarks) and len(idle := np.setdiff1d(marks.rows, marks.rows[list(self.shapes)])):
            run.note(
                f"No usable pixel under {counted(len(idle), 'sample')} of {marks.name}: "
                f"{listing(marks.table.labels(idle))}."
            )


@dataclass(frozen=True)
class _Sampling:
    stack: Stack
    marks: Marks
    most: int
    seed: int

    def __call__(self, window: Window) -> tuple[Losses, Arrays] | None:
        if not len((marked := self.marks.read(window)).pixels):
            return None
        values, valid = self.stack.read(window)
        losses, usable = Losses.of(marked, valid, len(self.marks.legend.names))
        drawn = candidates(window, usable.pixels, usable.classes, self.most, self.seed)
        chosen = usable.where(drawn.pop("at"))
        return losses, drawn | {"shape": chosen.shapes, "values": values.reshape(len(values), -1)[:, chosen.pixels]}


def pixel_samples(stack: Stack, marks: Marks, run: Run, *, most: int, seed: int, group: str | None = None) -> Samples:
    """Of more than `most` pixels, that many are drawn. `group` is a column of the samples' table."""
    draw, losses, windows = (
        Draw(most),
        Losses.none(len(marks.legend.names)),
        marks.windows(stack.windows(MARKING_BYTES)),
    )
    for _, found in sweep_windows(run, _Sampling(stack, marks, most, seed), windows, "Sampling"):
        if found:
            losses.add(found[0])
            draw.add(found[1])
    losses.report(marks, stack, run)
    drawn = draw.drawn(kept := quotas(losses.used, most))
    if kept.sum() < losses.used.sum():
        run.note(
            f"Drew {kept.sum():,} of the {losses.used.sum():,} sample pixels at random. --max-samples changes that."
        )

    transform = stack.grid.transform
    xy = np.column_stack(transform @ (drawn["column"] + 0.5, drawn["row"] + 0.5))
    metres = metres_per_unit(stack.grid.crs, xy[:, 1].mean())
    side = np.hypot(*(np.reshape(transform.column_vectors[:2], (2, 2)) * metres).T).max()
    # Drawn pixels of one patch lie farther apart than its own.
    stands_for = losses.used / np.maximum(kept, 1)
    reach = side * np.where(stands_for > 1, 3 * np.sqrt(stands_for), 1.5)
    rows, units, noun, groups = drawn["shape"], np.arange(len(xy)), "pixel", None
    if isinstance(marks, ShapeMarks):
        rows, units, noun = marks.rows[drawn["shape"]], drawn["shape"], "polygon" if marks.has_polygons else "point"
        groups = None if group is None else marks.table.keys(group)[rows]
    values = np.ascontiguousarray(drawn["values"])
    samples = Samples(stack.names, values, marks.legend, drawn["class"], rows, units, noun, xy, metres, reach)
    return replace(samples, groups=groups, group_column=group, stands_for=stands_for)


def zone_means(stack: Stack, marks: ShapeMarks, run: Run) -> Columns:
    """The mean of each band in each row of the marks' table, whose zones may overlap."""
    windows = marks.windows(stack.windows())
    totals = np.zeros((len(stack.names) + 1, len(marks.table)))
    for _, sums in sweep_windows(run, partial(_zone_sums, stack, marks), windows, "Sampling"):
        for shape, part in sums:
            totals[:, marks.rows[shape]] += part
    return dict(zip(stack.names, totals[:-1] / np.where(totals[-1], totals[-1], np.nan), strict=True))


def _zone_sums(stack: Stack, marks: ShapeMarks, window: Window) -> list[tuple[int, np.ndarray]]:
    """For each shape, the sum of each band and then the number of pixels."""
    values, valid = stack.read(window)
    return [
        (shape, np.append(values.reshape(len(values), -1)[:, usable].sum(axis=1, dtype=float), len(usable)))
        for shape, pixels in marks.one_by_one(window)
        for usable in [pixels[valid.ravel()[pixels]]]
    ]
