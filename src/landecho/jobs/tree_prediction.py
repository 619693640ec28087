"""`predict` with a model of single trees."""

from collections.abc import Mapping
from typing import Any

from landecho.errors import LandechoError
from landecho.features.options import filled
from landecho.features.tree_finding import FoundTrees
from landecho.features.tree_ids import CROWNS
from landecho.formats.outputs import Output
from landecho.jobs.cloud_options import CloudOptions
from landecho.jobs.inputs import Inputs
from landecho.jobs.results import closing
from landecho.jobs.tree_layers import TreeLayers
from landecho.model.tree_model import TreeModel


def predict_trees(model: TreeModel, options: Mapping[str, Any], inputs: Inputs, *, on_clouds: bool) -> Any:
    """Returns the crowns, or with an output the summary."""
    if not on_clouds or options["zones"] is not None or options["stands"] is not None:
        raise LandechoError("This model finds single trees in clouds. Give it those, without --zones or --stands.")
    assert model.recipe
    reading, run, recipe = filled(CloudOptions, options), inputs.run, model.recipe.narrowed(model.features)
    source = reading.source(options["source"], reading.adapted(recipe), inputs, None)
    draft = options["output"] and run.stage(
        Output.file(options["output"], [".gpkg"], overwrite=options["overwrite"], inputs=inputs.paths)
    )
    trees = FoundTrees.of(source, model.features, learnt=model.features)
    layers = TreeLayers(trees, source, model, probabilities=options["probabilities"])
    if draft:
        layers.write(draft)
        return layers.facts() | closing(run)
    crowns = layers.frames()[CROWNS]
    crowns.attrs |= layers.facts() | {"notes": run.messages.notes}
    return crowns
