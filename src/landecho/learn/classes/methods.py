"""The methods for classes, and their own parameters."""

from collections.abc import Callable, Iterable, Mapping
from importlib import import_module
from typing import Any, NamedTuple

from landecho.errors import LandechoError, choices, listing
from landecho.learn.classes.problem import Fit, Problem

Parameters = str | Mapping[str, Any] | None


class Method(NamedTuple):
    module: str
    parameters: tuple[str, ...] = ()
    balances: bool = False  # by default
    sees_gaps: bool = True  # whether a missing value is itself a feature


METHODS = {
    "auto": Method("automatic"),
    "random-forest": Method("ensembles", ("trees", "depth", "leaf", "features", "extra")),
    "boosting": Method("ensembles", ("trees", "depth", "leaf", "features", "rate")),
    "svm": Method("machines", ("cost", "gamma", "iterations")),
    "knn": Method("nearest", ("neighbours",)),
    "logistic": Method("softmax_regression", ("cost", "iterations")),
    "bayes": Method("gaussians", (), False, False),
    "likelihood": Method("gaussians", ("reject", "shrinkage"), True, False),
    "mahalanobis": Method("gaussians", ("radius",), True, False),
    "distance": Method("gaussians", ("radius",), True, False),
    "box": Method("gaussians", ("sd",), True, False),
    "kmeans": Method("clusters", ("clusters",), False, False),
    "isodata": Method("clusters", ("clusters",), False, False),
}
CLUSTERINGS = ("kmeans", "isodata")
# Those with whole limits take whole numbers.
_LIMITS: dict[str, tuple[float, float]] = {
    **dict.fromkeys(("trees", "depth", "features", "neighbours"), (1, 5000)),
    **dict.fromkeys(("leaf", "iterations"), (1, 10**7)),
    **dict.fromkeys(("cost", "gamma"), (1e-6, 1e6)),
    **dict.fromkeys(("radius", "sd"), (1e-6, 1e12)),
    **dict.fromkeys(("reject", "shrinkage"), (0.0, 0.999)),
    "clusters": (2, 250),
    "rate": (1e-4, 1.0),
    "extra": (0, 1),
}


def fitting_function(method: str) -> Callable[[Problem], Fit]:
    return getattr(import_module(f"landecho.learn.classes.{METHODS[method].module}"), method.replace("-", "_"))


def parameters_for(methods: Iterable[str], given: Parameters) -> dict[str, dict[str, float]]:
    """From 'trees=50,svm.cost=10'. A name without a method serves each that has it."""
    found: dict[str, dict[str, float]] = {method: {} for method in methods}
    pairs = [item.partition("=")[::2] for item in given.split(",") if item] if isinstance(given, str) else None
    for key, text in pairs or dict(given or {}).items():  # type: ignore[arg-type]
        owner, _, name = key.strip().lower().rpartition(".")
        takers = [method for method in found if name in METHODS[method].parameters and owner in ("", method)]
        if not takers:
            known = [name for method in found for name in METHODS[method].parameters]
            remedy = choices(name, known) if known else "Choose a --method that has it."
            raise LandechoError(f"--parameters: {key.strip()} is not a parameter of {listing(found, 11)}. {remedy}")
        for method in takers:
            found[method][name] = _value(name, text)
    return found


def _value(name: str, text: Any) -> float:
    low, high = _LIMITS[name]
    try:
        value = float({"true": 1, "false": 0}.get(str(text).strip().lower(), text))
    except ValueError, TypeError:
        value = float("nan")
    if not low <= value <= high or (isinstance(high, int) and value % 1):
        kind = "a whole number" if isinstance(high, int) else "a number"
        raise LandechoError(f"--parameters: {name} must be {kind} from {low:g} to {high:g}, not {text!r}.")
    return int(value) if isinstance(high, int) else value
