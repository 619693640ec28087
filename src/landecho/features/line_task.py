"""What the tasks that look at flight lines share."""

from dataclasses import dataclass

import numpy as np

from landecho.cloud.lines import LINE_FIELDS, Lines, moments_of
from landecho.cloud.points import CHANNEL, Points, concatenate
from landecho.engine.tasks import Block, BlockTask
from landecho.features.recipe import Recipe
from landecho.formats.channels import POOLED, ChannelMapping


def ids_per_line(recipe: Recipe) -> int:
    mapping = recipe.channel_mapping and ChannelMapping.parse(recipe.channel_mapping)
    return 10 if mapping and mapping.field == "source_id_digit" else 1


def line_fields(recipe: Recipe) -> tuple[str, ...]:
    return (*LINE_FIELDS, *[CHANNEL] * bool(recipe.channels))


def channel_names(recipe: Recipe) -> tuple[str, ...]:
    """Without a mapping, all points are one channel."""
    return recipe.channels or (POOLED,)


@dataclass(frozen=True)
class LineTask(BlockTask):
    recipe: Recipe
    margin = usual_margin = 0

    @property
    def line_fields(self) -> tuple[str, ...]:
        return line_fields(self.recipe)

    def on_lines(self, block: Block) -> tuple[Points, Lines]:
        """The block's points, each with a channel and with `line`, its number among the block's own lines."""
        points = concatenate(block.pieces)
        moments = moments_of(points, ids_per_line(self.recipe))
        lines = Lines.among(moments)
        return {CHANNEL: np.zeros(len(moments), np.uint8)} | points | {"line": lines.of(moments)}, lines
