"""How sure an accuracy, or a difference between two, is. Samples of one place count as less than independent."""

from math import comb, erfc, sqrt

import numpy as np

from landecho.accuracy.areas import Z95


def accuracy_interval(right: np.ndarray, places: np.ndarray) -> list[float] | None:
    """Wilson's 95 % interval, for the number of independent samples that the spread between places amounts to."""
    sizes = np.unique(places, return_counts=True)[1]
    if len(sizes) < 2:
        return None
    share, error = float(right.mean()), _standard_error(right, places)
    # With few mistakes their spread says little, so a place then counts as one sample.
    has_spread = error > 0 and len(np.unique(places[~right])) >= 3
    n = min(share * (1 - share) / error**2, len(right)) if has_spread else sizes.sum() ** 2 / (sizes**2).sum()
    return accuracy_interval_of(share, n, _t95(len(sizes) - 1))


def accuracy_interval_of(share: float, n: float, z: float = Z95) -> list[float]:
    """Wilson's, for `n` independent samples."""
    centre, half = share + z**2 / (2 * n), z * sqrt(share * (1 - share) / n + z**2 / (4 * n**2))
    return np.clip(np.array([centre - half, centre + half]) / (1 + z**2 / n), 0, 1).tolist()


def paired_difference(one: np.ndarray, other: np.ndarray, places: np.ndarray) -> dict[str, float | list[float]]:
    """`one` minus `other`, each telling which samples were right, with a 95 % interval and McNemar's two-sided p.

    The test is exact for independent samples, and otherwise sums the disagreements by place.
    """
    differences = one.astype(float) - other
    leads = np.bincount(place_of := np.unique(places, return_inverse=True)[1], differences)
    half, mean = _t95(int(place_of.max())) * _standard_error(differences, places), float(differences.mean())
    deciding = leads[leads != 0]
    if (np.abs(deciding) == 1).all() and len(deciding) <= 2000:
        fewer = int(min((deciding > 0).sum(), (deciding < 0).sum()))
        p = min(2 * sum(comb(len(deciding), k) for k in range(fewer + 1)) / 2 ** len(deciding), 1.0)
    else:
        p = erfc(abs(deciding.sum()) / sqrt(2 * deciding @ deciding))
    return {"difference": mean, "difference_interval": [mean - half, mean + half], "mcnemar_p": p}


def _standard_error(values: np.ndarray, places: np.ndarray) -> float:
    totals = np.bincount(np.unique(places, return_inverse=True)[1], values - values.mean())
    return sqrt(totals @ totals * len(totals) / max(len(totals) - 1, 1)) / len(values)


def _t95(freedom: int) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(freedom, 0.975)) if freedom else Z95
