"""Connected sets, by union and find. `parents` starts with each item as its own."""

import numpy as np

from landecho.kernel import kernel


@kernel
def root(parents: np.ndarray, item: int) -> int:
    while parents[item] != item:
        parents[item] = parents[parents[item]]
        item = parents[item]
    return item


@kernel
def join(parents: np.ndarray, one: int, other: int) -> None:
    one, other = root(parents, one), root(parents, other)
    parents[max(one, other)] = min(one, other)
