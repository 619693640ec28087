"""Which samples are so alike by their position that they must be held out together."""

import numpy as np

from landecho.features.samples import Samples
from landecho.geo.links import linked
from landecho.learn.folds import Places

_LEAST_FOR_CROWDING, _CROWDED_KAPPA, _NEIGHBOURS = 20, 0.5, 5
_LEAST_FOR_STRETCHES, _STRETCHES = 100, 5  # rows; for each class
_ALIKE = 0.5  # a ratio of squared distances, which is 1 for independent rows


def sample_places(samples: Samples, folds: int, block: float | None) -> Places:
    """By position, by the user's groups instead, or by both those and blocks of a given side. No unit is parted."""
    places = Places(samples.units, samples.noun)
    if samples.xy is not None and (samples.groups is None or block is not None):
        places = _by_position(samples, (samples.xy - samples.xy.min(axis=0)) * samples.metres, folds, block)
    if samples.groups is None:
        return places
    named = np.flatnonzero(samples.groups != "")
    _, first, group_of = np.unique(samples.groups[named], return_index=True, return_inverse=True)
    return Places(linked(places.numbers, named, named[first][group_of]), f"group ({samples.group_column})")


def _by_position(samples: Samples, positions: np.ndarray, folds: int, block: float | None) -> Places:
    """Units join into patches where those of a class touch or crowd, and patches go to blocks by their centres."""
    units, classes = samples.units, samples.classes if samples.patch_classes is None else samples.patch_classes
    patches = linked(units, *_touching(positions, classes, samples.reach))
    first = np.unique(patches, return_index=True)[1]
    crowd = _crowd(_centres(positions, patches), classes[first]) if block is None else None
    patches = patches if crowd is None else linked(patches, first[crowd[0]], first[crowd[1]])
    sprawling = _sprawling(positions, patches, units, classes)[patches]
    if block is None and crowd is None and not sprawling.any():
        return Places(patches, _patch_noun(samples.noun) if len(first) < len(np.unique(units)) else samples.noun)
    pieces = np.unique(np.where(sprawling, patches.max() + 1 + units, patches), return_inverse=True)[1]
    centres = _centres(positions, pieces)
    if block is not None:
        cut = " (which cut up a class that is mostly one sprawling patch)" if sprawling.any() else ""
        return Places(_blocks(centres, block)[pieces], f"block of {block:g} m{cut}")
    side, wanted = np.ptp(positions, axis=0).max() / 3.999, min(4 * folds, 0.75 * len(np.unique(centres, axis=0)))
    while _blocks(centres, side).max() + 1 < wanted:
        side /= 1.25
    cause = "samples of one class crowd together" if crowd is not None else "a class is mostly one sprawling patch"
    return Places(_blocks(centres, side)[pieces], f"spatial block of {float(f'{side:.2g}'):,g} m (as {cause})")


def _patch_noun(unit: str) -> str:
    if unit in ("pixel", "object"):
        return "connected patch"
    return f"{unit.split(',')[0]}, with all of its class that it touches,"


def stretches(values: np.ndarray, classes: np.ndarray) -> np.ndarray | None:
    """Places for rows that have none, if their order shows that they are neighbours, as exported pixels are.

    Each class is cut into stretches of about equal length, at the greatest steps from one row to the next.
    """
    order = np.argsort(classes, kind="stable")
    alike = np.diff(classes[order]) == 0
    if alike.sum() < _LEAST_FOR_STRETCHES:
        return None
    values = np.nan_to_num(values[:, np.isfinite(values).any(axis=0)])
    values = values[:, np.ptp(values, axis=0) > 0]
    values = values / values.std(axis=0)
    changes = np.diff(values[order], axis=0)
    if ((changes[alike] >= 0).all(axis=0) | (changes[alike] <= 0).all(axis=0)).any():
        return None  # sorted by a feature
    shuffled = np.lexsort((np.random.default_rng(0).random(len(classes)), classes))
    steps, by_chance = (np.square(each).sum(axis=1) for each in (changes, np.diff(values[shuffled], axis=0)))
    if np.median(steps[alike]) >= _ALIKE * np.median(by_chance[alike]):
        return None
    cuts = ~alike
    for code in np.unique(classes):
        halves = np.array_split(np.flatnonzero(alike & (classes[order][1:] == code)), 2 * _STRETCHES)
        for around in map(np.concatenate, zip(halves[1::2], halves[2::2], strict=False)):
            cuts[around[np.argsort(steps[around])[-1:]]] = True
    return np.append(0, np.cumsum(cuts))[np.argsort(order)]


def _touching(positions: np.ndarray, classes: np.ndarray, reach: np.ndarray | None) -> np.ndarray:
    """Pairs of samples of one class within its reach."""
    from scipy.spatial import KDTree

    pairs = [np.empty((0, 2), int)]
    for code in np.unique(classes):
        members = np.flatnonzero(classes == code)
        spots, first, spot_of = np.unique(positions[members] @ [1, 1j], return_index=True, return_inverse=True)
        pairs.append(members[np.column_stack([np.arange(len(members)), first[spot_of]])])
        if reach is not None:
            tree = KDTree(np.column_stack([spots.real, spots.imag]))
            pairs.append(members[first[tree.query_pairs(reach[code], output_type="ndarray")]])
    return np.concatenate(pairs).T


def _crowd(centres: np.ndarray, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """Near patches of one class, if position alone tells the class so well that a model could live off that."""
    from scipy.spatial import KDTree

    if len(centres) < _LEAST_FOR_CROWDING:
        return None
    near = KDTree(centres).query(centres, _NEIGHBOURS + 1)[1][:, 1:]
    alike, chance = classes[near] == classes[:, None], np.square(np.bincount(classes) / len(classes)).sum()
    if alike[:, 0].mean() - chance <= _CROWDED_KAPPA * (1 - chance):
        return None
    return np.nonzero(alike)[0], near[alike]


def _sprawling(positions: np.ndarray, patches: np.ndarray, units: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Patches of several units that hold most of their class and span half the area, as a background does."""
    first, sizes = np.unique(patches, return_index=True, return_counts=True)[1:]
    sprawling = sizes > np.bincount(classes)[classes[first]] / 2
    for patch in np.flatnonzero(sprawling):
        span = np.hypot(*np.ptp(positions[patches == patch], axis=0))
        sprawling[patch] = span > np.hypot(*np.ptp(positions, axis=0)) / 2 and np.ptp(units[patches == patch]) > 0
    return sprawling


def _centres(positions: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    return np.column_stack([np.bincount(numbers, along) / np.bincount(numbers) for along in positions.T])


def _blocks(positions: np.ndarray, side: float) -> np.ndarray:
    return np.unique(positions // (side or 1) @ [1, 1j], return_inverse=True)[1]
