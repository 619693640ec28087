"""Found trees as the layers of tops and crowns, with what a model says of each."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from landecho.accuracy.detection import HEIGHT_STEP, height_class
from landecho.cloud.crown_metrics import AT_EDGE, SIZES
from landecho.features.source import Source
from landecho.features.tree_finding import FoundTrees
from landecho.features.tree_ids import CROWNS, TOPS, TREE_ID
from landecho.forest.tree_stands import TreeStands
from landecho.formats.styles import style_layers, style_layers_by_value
from landecho.geo.rows import Columns, Rows
from landecho.jobs.results import Summary
from landecho.model.model import EXTRAPOLATED, matrix
from landecho.model.tree_model import TreeModel

_MOST_VALUES_AT_ONCE, _MOST_SHOWN = 4_000_000, 30_000
_CROWN, _CLASS = "_crown", "_class"


@dataclass
class TreeLayers:
    """Going through the trees once writes them, and leaves their totals here."""

    trees: FoundTrees
    source: Source
    model: TreeModel | None = None
    stands: TreeStands | None = None
    probabilities: bool = False
    shown: list[Rows] = field(default_factory=list)  # few enough to draw: x and y in metres, height and class
    totals: Counter[Any] = field(default_factory=Counter)
    by_height: Counter[int] = field(default_factory=Counter)
    outside: Any = 0  # the counts of `ClassModel.count_outside`

    def write(self, path: Path) -> None:
        from landecho.formats.layers import add_rows

        for batch in self._batches():
            for layer, (kind, shapes, columns) in self._layers(batch).items():
                wkb = shapely.to_wkb(shapes) if layer == TOPS else shapes
                add_rows(path, layer, kind, wkb, columns, self.source.survey.crs)
        if self.model and (model := self.model.classes):
            style_layers(path, f"{model.legend.label}_predicted", model.map_classes)
        else:
            style_layers_by_value(
                path, "height", HEIGHT_STEP * np.array([min(self.by_height), max(self.by_height) + 0.99])
            )

    def frames(self) -> dict[str, Any]:
        import geopandas

        return {
            layer: geopandas.GeoDataFrame(
                columns, geometry=shapes if layer == TOPS else shapely.from_wkb(shapes), crs=self.source.survey.crs
            )
            for layer, (_, shapes, columns) in self._layers(Rows.join(list(self._groves()))).items()
        }

    def facts(self) -> Summary:
        count, hectares = self.totals["trees"], self.totals["covered"] / 1e4
        facts: Summary = {"trees": count, "scanned_ha": hectares, "stems_per_ha": count / hectares}
        facts["mean_height"] = self.totals["height"] / count
        facts["by_height"] = [height_class(k) | {"trees": trees} for k, trees in sorted(self.by_height.items())]
        if self.model and (classes := self.model.classes):
            from landecho.jobs.class_mapping import unlike_the_samples

            facts["stems"] = {name: self.totals[code] for code, name in enumerate(classes.map_classes.values())}
            facts |= unlike_the_samples(classes, self.outside, "tree", self.source.run)
        if self.model and self.model.quantities:
            facts[EXTRAPOLATED] = self.totals[EXTRAPOLATED] / count
        return self.source.facts | facts

    def _layers(self, batch: Rows) -> dict[str, tuple[str, np.ndarray, Columns]]:
        """Tops have the sizes and the predictions, and crowns the features as well."""
        own = dict(batch.columns)
        crowns, tops = own.pop(_CROWN), shapely.points(own.pop("x"), own.pop("y"))
        features, first = self.trees.names, {TREE_ID: batch.ids} | {name: own[name] for name in SIZES}
        if _CLASS in own:
            assert self.model and self.model.classes
            first |= self.model.classes.decided_columns(own.pop(_CLASS), own.pop("confidence"))
        first |= {name: column for name, column in own.items() if name not in features or name == AT_EDGE}
        return {TOPS: ("Point", tops, first), CROWNS: ("Polygon", crowns, first | own)}

    def _batches(self) -> Iterator[Rows]:
        waiting: list[Rows] = []
        for rows in self._groves():
            waiting.append(rows)
            if sum(len(each.ids) for each in waiting) * (len(rows.columns) + 60) > _MOST_VALUES_AT_ONCE:
                yield Rows.join(waiting)
                waiting = []
        if waiting:
            yield Rows.join(waiting)

    def _groves(self) -> Iterator[Rows]:
        every = self.source.counts["trees"] // _MOST_SHOWN + 1
        for ids, grove in self.trees:
            predicted, height = self._predicted(grove.columns) if len(ids) else {}, grove.columns["height"]
            self.totals.update(trees=len(ids), covered=int(np.bitwise_count(grove.covered).sum()), height=height.sum())
            self.by_height.update((height // HEIGHT_STEP).astype(int).tolist())
            if self.stands:
                self.stands.add(grove, {"mean_height": height} | self._averaged(predicted))
            if len(ids):
                x, y = grove.tops().T
                drawn = {"x": x, "y": y, "height": height, "class": predicted.get(_CLASS, np.zeros(len(ids), int))}
                self.shown.append(Rows(ids, drawn).where(ids % every == 0))
                place = {"x": x / self.source.survey.unit, "y": y / self.source.survey.unit, _CROWN: grove.crowns}
                yield Rows(ids, grove.columns | predicted | place)

    def _predicted(self, features: Columns) -> Columns:
        """Classes stay numbers until they are written."""
        columns: Columns = {}
        everyone = np.arange(len(features["height"]))
        if self.model and (model := self.model.classes):
            values = matrix(features, model.features, everyone).T
            classes, confidence = model.classifier.decide(values)
            columns |= {_CLASS: classes.astype(int), "confidence": confidence}
            if self.probabilities:
                columns |= dict(zip(model.probability_names, model.classifier.probabilities(values), strict=True))
            self.outside += model.count_outside(values)
            self.totals.update(dict(enumerate(np.bincount(classes).tolist())))
        if self.model and self.model.quantities:
            columns |= self.model.quantities.predicted_columns(features, everyone >= 0)
            self.totals[EXTRAPOLATED] += columns[EXTRAPOLATED].sum()
        return columns

    def _averaged(self, predicted: Mapping[str, np.ndarray]) -> Columns:
        averaged: Columns = {}
        if predicted and self.model and self.model.classes:
            names = self.model.classes.map_classes.values()
            averaged |= {f"{name}_share": predicted[_CLASS] == code for code, name in enumerate(names)}
        if predicted and self.model and self.model.quantities:
            averaged |= {
                f"mean_{name}_predicted": predicted[f"{name}_predicted"] for name in self.model.quantities.targets
            }
            averaged[EXTRAPOLATED] = predicted[EXTRAPOLATED]
        return averaged
