"""Images and maps with a planted answer."""

import numpy as np
from scipy import ndimage


def fields(shape, count, seed=0):
    """Numbers from 0 for `count` convex fields with slanted borders."""
    seeds = np.random.default_rng(seed).random((count, 2)) * shape
    return np.linalg.norm(np.indices(shape).transpose(1, 2, 0)[:, :, None] - seeds, axis=3).argmin(axis=2)


def painted(truth, colours, noise, seed=0):
    """Bands in which each number of `truth` has its row of `colours`, plus noise."""
    clean = np.asarray(colours, float)[truth].transpose(2, 0, 1)
    return clean + np.random.default_rng(seed).normal(0, noise, clean.shape)


def speckled(shape, classes, smooth, seed=0):
    """Codes from 1 in winding patches of every size."""
    votes = np.random.default_rng(seed).random((classes, *shape))
    return (ndimage.gaussian_filter(votes, (0, smooth, smooth)).argmax(axis=0) + 1).astype("u1")


def purity(groups, truth):
    """The share of pixels that have their group's commonest truth."""
    table = np.zeros((groups.max() + 1, truth.max() + 1))
    np.add.at(table, (groups.ravel(), truth.ravel()), 1)
    return table.max(axis=1).sum() / truth.size


def same_partition(one, other):
    return purity(one, other) == purity(other, one) == 1
