"""Drawing among points by their values, so that the draw does not depend on their order or files."""

import numpy as np

_MIXERS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9], np.uint64)


def lots(*columns: np.ndarray) -> np.ndarray:
    """An evenly spread 64-bit number for each row of up to three columns of whole numbers."""
    mixed = np.zeros(len(columns[0]), np.uint64)
    for column, mixer in zip(columns, _MIXERS, strict=False):
        mixed += column.astype(np.uint64) * mixer
    return (mixed ^ (mixed >> np.uint64(29))) * _MIXERS[0]


def drawn(share: float, *columns: np.ndarray) -> np.ndarray:
    """The positions of about this share of the rows. Equal rows are drawn together."""
    return np.arange(len(columns[0])) if share >= 1 else np.flatnonzero(lots(*columns) < np.uint64(share * 2.0**64))
