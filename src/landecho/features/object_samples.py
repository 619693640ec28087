"""Objects take their labels from the samples that they overlap."""

from dataclasses import dataclass, replace

import numpy as np

from landecho.features.samples import Samples
from landecho.features.segmentation import Segments
from landecho.formats.raster_parts import Pixels
from landecho.formats.stack import Stack
from landecho.geo.links import linked
from landecho.geo.windows import Window

_LEAST_AGREEING, _LEAST_INSIDE = 0.6, 0.5


@dataclass(frozen=True)
class IdStack(Stack):
    """The objects' ids as a band, so that samples are drawn as they are for pixels."""

    objects: Segments

    @classmethod
    def of(cls, stack: Stack, objects: Segments) -> "IdStack":
        return cls(stack.grid, ("id",), True, stack.placed, (0,), objects, areas=stack.areas)

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(np.uint32)

    def read(self, window: Window) -> Pixels:
        ids = self.objects.read(window)
        return Pixels(ids[None], ids > 0)


def on_objects(pixels: Samples, cells: np.ndarray) -> Samples:
    """From sample pixels whose value is their object's id. `cells` are the objects' sizes.

    Every pixel is scored, also in an object that straddles classes. An object trains once, and only if its pixels
    mostly agree and either fill half of it or are half of one sample.
    """
    count, classes = len(pixels.legend.names), pixels.classes
    ids, object_of = np.unique(pixels.values[0].astype(np.int64), return_inverse=True)
    votes = np.bincount(object_of * count + classes, minlength=len(ids) * count).reshape(-1, count) * pixels.stands_for
    majority, overlap = votes.argmax(axis=1), votes.max(axis=1)
    agreeing = np.flatnonzero(classes == majority[object_of])
    well_inside, units = overlap >= _LEAST_INSIDE * cells[ids - 1], object_of
    if (pixels.rows >= 0).all():
        shapes = np.unique(pixels.units, return_inverse=True)[1]
        pairs, shared = np.unique(np.column_stack([object_of, shapes])[agreeing], axis=0, return_counts=True)
        well_inside[pairs[shared >= _LEAST_INSIDE * np.bincount(shapes)[pairs[:, 1]], 0]] = True
        _, first, shape_of = np.unique(shapes[agreeing], return_index=True, return_inverse=True)
        units = linked(object_of, agreeing, agreeing[first][shape_of])
    trains = np.zeros(len(classes), bool)
    first = agreeing[np.unique(object_of[agreeing], return_index=True)[1]]
    trains[first[well_inside & (overlap >= _LEAST_AGREEING * votes.sum(axis=1))]] = True
    for code in np.setdiff1d(classes, classes[trains]):  # a class with no such object gets its best one
        trains[np.argmax((object_of == votes[:, code].argmax()) & (classes == code))] = True
    groups = None if pixels.groups is None else np.where(classes == majority[object_of], pixels.groups, "")
    noun = "object" if pixels.noun == "pixel" else f"{pixels.noun}, with the objects under it,"
    return replace(pixels, units=units, noun=noun, groups=groups, trains=trains, patch_classes=majority[object_of])
