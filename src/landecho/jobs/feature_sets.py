"""The sets of features that `compare` sets against each other."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from landecho.errors import LandechoError
from landecho.features.options import names_in
from landecho.jobs.scenes import Scene
from landecho.learn.candidates import matching

if TYPE_CHECKING:
    from landecho.features.source import Source

ALL = "all"


class FeatureSet(NamedTuple):
    features: tuple[str, ...]
    searched: bool = False  # whether the best subset of them is found, inside the folds


def feature_sets(
    names: tuple[str, ...], scene: Scene | None, clouds: "Source | None", subsets: Any
) -> dict[str, FeatureSet]:
    """The first holds all features. Those of channels, or of texture, follow unless the user gives `subsets`."""
    if subsets:
        sets = {ALL: FeatureSet(names)} | _given(names, subsets)
    elif clouds:
        sets = _by_channel(names, clouds.recipe.channels)
    elif scene and scene.image.textures:
        sets = _by_texture(names, scene)
    else:
        sets = {ALL: FeatureSet(names)}
    titles = {each: title for title, each in reversed(sets.items())}
    return {title: each for title, each in sets.items() if each.features and (subsets or titles[each] == title)}


def _given(names: tuple[str, ...], subsets: Any) -> dict[str, FeatureSet]:
    """From 'visible=B1,B2,B3;infrared=B4,B5', or a dict or list of patterns."""
    if not isinstance(subsets, Mapping):
        items = [part for item in ([subsets] if isinstance(subsets, str) else subsets) for part in _parts(item)]
        subsets = {
            (title if patterns else item).strip(): patterns or item
            for item in items
            for title, _, patterns in [item.partition("=")]
        }
    if ALL in subsets:
        raise LandechoError(f"--subsets: `{ALL}` is the set of every feature. Choose another name.")
    found = {str(title): matching(names, names_in(patterns), "--subsets") for title, patterns in subsets.items()}
    return {title: FeatureSet(tuple(name for name in names if name in chosen)) for title, chosen in found.items()}


def _parts(item: Any) -> list[str]:
    return [part for part in item.split(";") if part.strip()] if isinstance(item, str) else [",".join(item)]


def _by_channel(names: tuple[str, ...], channels: tuple[str, ...]) -> dict[str, FeatureSet]:
    """Channels are dropped from the last that was listed. Heights stay throughout."""
    from landecho.features.feature_channels import channels_of

    kept = {"+".join(channels[:count]): set(channels[:count]) for count in range(len(channels), 0, -1)} or {ALL: {""}}
    kept["height"] = set()
    return {
        title: FeatureSet(tuple(name for name in names if channels_of(name, channels) <= allowed))
        for title, allowed in kept.items()
    }


def _by_texture(names: tuple[str, ...], scene: Scene) -> dict[str, FeatureSet]:
    from landecho.features.textured_stack import texture_names

    measures, textured = texture_names(scene.image.textures), dict.fromkeys(band for band, _ in scene.image.textures)
    band_of = {name: name if scene.noun == "pixel" else name.rpartition("_")[0] for name in names}
    tone = tuple(name for name in names if band_of[name] in textured)
    with_texture = tuple(name for name in names if band_of[name] in textured or band_of[name] in measures)
    title, bands = next(iter(textured)) if len(textured) == 1 else "bands", scene.image.bands
    sets = {ALL: FeatureSet(names)} if with_texture != names else {}
    return sets | {
        "other bands": FeatureSet(tuple(name for name in names if name not in with_texture and band_of[name] in bands)),
        f"{title} + texture": FeatureSet(with_texture),
        f"{title} + best texture": FeatureSet(with_texture, searched=True),
        title: FeatureSet(tone),
    }
