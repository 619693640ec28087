"""How features are made from points. A model keeps its recipe, so that mapping cannot differ from training."""

import re
from collections.abc import Collection
from dataclasses import asdict, dataclass, replace
from typing import Any

from landecho.cloud.members import Selection
from landecho.cloud.metric_sets import METRIC_SETS, MetricSet, metric_set
from landecho.cloud.points import GROUND, WATER
from landecho.errors import LandechoError, listing
from landecho.features.options import Names, class_codes, names_in, one_of
from landecho.formats.channels import ChannelMapping, ChannelsOption

RETURNS = ("first", "last", "single", "all")


@dataclass(frozen=True)
class Recipe:
    """Lengths are metres. Where `floor`, `ceiling` or `returns` is None, each set has its own default."""

    sets: tuple[str, ...] = ()
    custom: tuple[str, ...] = ()  # the names of the user's functions, which a model file cannot hold
    floor: float | None = None
    ceiling: float | None = None
    returns: str | None = None
    ground_classes: tuple[int, ...] = (GROUND, WATER)
    drop_overlap: bool = False
    denoise: bool = False
    cell: float | None = None
    plot_area: float | None = None  # square metres
    tree_height: float | None = None  # where the rows are single trees: the least height of one
    channels: tuple[str, ...] = ()  # their names; none yet for a mapping that is a bare field, until it has been read
    channel_mapping: str | None = None  # as --channels spells it
    calibrate: bool = False
    # The range that calibrated intensity is brought to: None until a survey has been read, and 0 if that had none.
    reference_range: float | None = None
    intensity_levels: tuple[tuple[float, ...], ...] = ()  # of each channel in the survey that a model learnt from

    @classmethod
    def for_points(
        cls, returns: str | None = None, ground_classes: Any = None, drop_overlap: bool = False, denoise: bool = False
    ) -> "Recipe":
        """For a job that computes no metrics."""
        codes = cls.ground_classes if ground_classes is None else class_codes(ground_classes)
        returns = returns and one_of(returns, RETURNS, "--returns")
        return cls(returns=returns, ground_classes=codes, drop_overlap=drop_overlap, denoise=denoise)

    @classmethod
    def from_options(
        cls,
        sets: Names | None,
        custom: Collection[str],
        floor: float | None,
        ceiling: float | None,
        returns: str | None,
        ground_classes: Any,
        drop_overlap: bool,
        denoise: bool,
    ) -> "Recipe":
        recipe = replace(
            cls.for_points(returns, ground_classes, drop_overlap, denoise),
            sets=tuple(dict.fromkeys(one_of(name, METRIC_SETS, "--set") for name in names_in(sets))),
            custom=tuple(custom),
            floor=None if floor is None else float(floor),
            ceiling=None if ceiling is None else float(ceiling),
        )
        if not recipe.sets and not recipe.custom:
            raise LandechoError(f"--set names no metrics. Choose from: {', '.join(METRIC_SETS)}.")
        if not all(abs(limit) < 10_000 for limit in (floor or 0, ceiling or 0)):
            raise LandechoError("--floor and --ceiling are heights in metres, and must be below 10,000.")
        for _, low, high in recipe.selections():
            if low is not None and high is not None and low >= high:
                raise LandechoError(f"The floor ({low:g} m) must be below the ceiling ({high:g} m). Change one.")
        return recipe

    def with_channels(self, channels: ChannelsOption) -> "Recipe":
        """For a new recipe: the channels are those that the option names."""
        if channels is None:
            return self
        mapping = ChannelMapping.parse(channels)
        return replace(self, channels=mapping.names, channel_mapping=str(mapping))

    def with_calibration(self, calibrate: bool) -> "Recipe":
        return replace(self, calibrate=bool(calibrate))

    def remapped(self, channels: ChannelsOption) -> "Recipe":
        """For a model's recipe: the same channels in the same order, in a survey that marks them in another way."""
        if channels is None:
            return self
        mapping = ChannelMapping.parse(channels)
        if not self.channels:
            return self
        if not mapping.pairs:
            mapping = mapping.by_value([int(name[1:]) for name in self.channels if re.fullmatch(r"c\d\d?", name)])
        if missing := [name for name in self.channels if name not in mapping.names]:
            raise LandechoError(
                f"--channels does not name {listing(missing)}, which the model needs. "
                f"Name all its channels, as it was trained with '{self.channel_mapping}'."
            )
        return replace(self, channel_mapping=str(mapping))

    def metric_sets(self, only: Collection[str] | None = None) -> list[MetricSet]:
        return [metric_set(name, self.channels, only) for name in self.sets]

    @property
    def features(self) -> tuple[str, ...]:
        """The names of the built-in metrics."""
        return tuple(dict.fromkeys(name for each in self.metric_sets() for name in each.names))

    @property
    def counts(self) -> tuple[str, ...]:
        """The features that count returns, and so follow the flight and the zone's size."""
        return tuple(dict.fromkeys(name for each in self.metric_sets() for name in each.counts))

    def selection(self, default: Selection) -> Selection:
        given = {name: getattr(self, name) for name in Selection._fields}
        return default._replace(**{name: value for name, value in given.items() if value is not None})

    def selections(self) -> list[Selection]:
        defaults = [METRIC_SETS[name].default for name in self.sets] + [Selection()] * bool(self.custom)
        return [self.selection(default) for default in defaults]

    def narrowed(self, features: Collection[str]) -> "Recipe":
        """With only the sets that these features come from."""
        sets = tuple(name for name in self.sets if set(features) & set(metric_set(name, self.channels).names))
        custom = () if set(features) <= set(self.features) else self.custom
        return replace(self, sets=sets or (() if custom else self.sets[:1]), custom=custom)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, document: dict[str, Any]) -> "Recipe":
        lists: dict[str, Any] = {
            name: tuple(document[name]) for name in ("sets", "custom", "ground_classes", "channels")
        }
        lists["intensity_levels"] = tuple(map(tuple, document["intensity_levels"]))
        recipe = cls(**document | lists)
        if set(recipe.sets) - METRIC_SETS.keys() or recipe.returns not in (None, *RETURNS):
            raise ValueError("its recipe cannot be followed")
        return recipe
