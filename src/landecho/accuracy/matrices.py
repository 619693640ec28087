"""Error matrices. Rows are the map and columns the reference, and one more row may hold what was left unclassified."""

from collections.abc import Sequence
from typing import Any

import numpy as np

_AGREEMENT = ("slight", "fair", "moderate", "substantial", "almost perfect")


def error_matrix(mapped: np.ndarray, reference: np.ndarray, count: int) -> np.ndarray:
    """From positions among `count` classes. A mapped position of `count` is unclassified."""
    cells = np.bincount(mapped.astype(np.int64) * count + reference, minlength=(count + 1) * count)
    return cells.reshape(-1, count)[: count + cells[count * count :].any()]


def accuracies(matrix: np.ndarray, classes: Sequence[str]) -> dict[str, Any]:
    """From counts or from area shares. A figure that nothing was there to measure is None."""
    right, mapped, true = np.diag(matrix), matrix[: len(classes)].sum(axis=1), matrix.sum(axis=0)
    total = matrix.sum(dtype=float)
    with np.errstate(all="ignore"):
        overall, chance = right.sum() / total, (mapped / total) @ (true / total)
        users, producers = right / mapped, right / true
        by_class = {
            "users_accuracy": users,
            "producers_accuracy": producers,
            "commission_error": 1 - users,
            "omission_error": 1 - producers,
            "conditional_kappa": (users - true / total) / (1 - true / total),
            "f1": np.where(true > 0, 2 * right / (mapped + true), np.nan),
        }
        kappa = known((overall - chance) / (1 - chance))
    return {
        "overall_accuracy": known(overall),
        "kappa": kappa,
        "agreement": None if kappa is None else agreement(kappa),
        "mean_class_accuracy": known(np.nanmean(producers)) if total else None,
        "commonest_class_share": known(true.max() / total) if total else None,
    } | {name: named(values, classes) for name, values in by_class.items()}


def class_scores(matrix: np.ndarray, classes: Sequence[str]) -> dict[str, Any]:
    counts = {"n": int(matrix.sum()), "classes": list(classes), "matrix": matrix.tolist()}
    return counts | {"unclassified": int(matrix[len(classes) :].sum())} | accuracies(matrix, classes)


def agreement(kappa: float) -> str:
    """Landis and Koch's words."""
    return "none" if round(kappa, 9) <= 0 else _AGREEMENT[int(np.ceil(round(5 * kappa, 6))) - 1]


def known(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None


def named(values: np.ndarray, classes: Sequence[str]) -> dict[str, float | None]:
    return dict(zip(classes, map(known, values), strict=True))
