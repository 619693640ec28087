"""Dealing places to folds so that each fold gets its share of every class."""

from collections.abc import Iterator
from typing import Any

import numpy as np


def class_folds(places: np.ndarray, classes: np.ndarray, count: int, seed: int, trains: Any = ...) -> np.ndarray:
    """A fold for each sample, or -1 where its class lies in one fold only: such samples always train.

    `trains` picks the samples that are learned from, where not all are.
    """
    _, place_of, sizes = np.unique(places, return_inverse=True, return_counts=True)
    class_count = classes.max() + 1
    pairs = np.unique((place_of * class_count + classes)[trains])
    rarity = np.argsort(np.argsort(np.bincount(pairs % class_count), kind="stable"))
    rarest = np.full(len(sizes), class_count)
    np.minimum.at(rarest, pairs // class_count, rarity[pairs % class_count])
    # Places of about one size are dealt together, which keeps the folds even and still leaves the seed a say.
    lots = np.random.default_rng(seed).random(len(sizes))
    order = np.lexsort((-np.log2(sizes) + 2 * lots, rarest))
    fold_of = (np.argsort(order) % count)[place_of]
    folds_with = np.bincount(np.unique((fold_of * class_count + classes)[trains]) % class_count)
    return np.where(folds_with[classes] > 1, fold_of, -1)


def splits(fold_of: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The positions to train on and to test, for each fold."""
    for fold in np.unique(fold_of[fold_of >= 0]):
        yield np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)
