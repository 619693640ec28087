"""Which channels a feature tells of."""

from collections.abc import Iterable

from landecho.cloud.surface_metrics import surface_features
from landecho.features.recipe import Recipe
from landecho.formats.channels import POOLED


def channels_used(features: Iterable[str], recipe: Recipe) -> set[str]:
    return {each or POOLED for name in features for each in channels_of(name, recipe.channels)}


def channels_of(feature: str, channels: tuple[str, ...]) -> set[str]:
    """The channels whose brightness or presence a feature tells of. Heights tell of none."""
    if known := surface_features(channels).get(feature.removeprefix("upper_")):
        if known.quantity == "count" and known.statistic in ("strongest", "weakest"):
            return set(channels)
        is_geometry = known.quantity in ("height", "roughness") or known.statistic == "multiple"
        return set() if is_geometry else {channels[k] for k in known.channels} or {""}
    if feature.startswith("share_"):
        return set(channels)
    band = feature.rpartition("_")[0]
    return {band.removeprefix("intensity").removeprefix("_")} if band.startswith("intensity") else set()
