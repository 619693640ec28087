"""`--write-points`: the clouds again, with each point's class."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from landecho.errors import LandechoError
from landecho.formats.class_maps import ClassMap
from landecho.formats.labels import Legend, labels_in
from landecho.formats.stacking import open_stack
from landecho.geo.grid import Grid
from landecho.jobs.inputs import Inputs
from landecho.jobs.labelled import Labelled
from landecho.model.class_model import ClassModel

if TYPE_CHECKING:
    from landecho.features.point_classes import PointClasses
    from landecho.features.source import Source
    from landecho.formats.table import Table

_FOLDER = "points"


@dataclass(frozen=True)
class PointWriting:
    clouds: "Source | None"
    wanted: bool
    codes: "Table | None"
    inputs: Inputs

    @classmethod
    def opened(cls, options: Mapping[str, Any], labelled: Labelled, inputs: Inputs) -> "PointWriting":
        """Checks what it can before the long work."""
        clouds, codes = getattr(labelled.scene, "clouds", None), options["codes"]
        wanted = options["write_points"] or codes is not None
        if wanted and (clouds is None or options["output"] is None):
            raise LandechoError("--write-points and --codes need clouds as the source, and an output folder.")
        writing = cls(clouds, wanted, None if codes is None else inputs.table(codes), inputs)
        if wanted and labelled.table is not None:
            writing._fields(labels_in(labelled.table, options["label"])[0])
        return writing

    @property
    def names(self) -> list[Path]:
        """Also where none is written, so that those of an earlier run do not stay beside a new map."""
        files = (*self.clouds.survey.files, *self.clouds.survey.empty) if self.clouds else ()
        return [_FOLDER / file.relative for file in files]

    def write(self, folder: Path, map_path: Path, model: ClassModel) -> None:
        if not self.wanted or self.clouds is None:
            return
        from landecho.features.heights import Heights
        from landecho.jobs.rewriting import write_into

        assert model.recipe and model.recipe.cell
        classes = ClassMap.of(open_stack(map_path, note=self.inputs.run.note))
        fields = self._fields(model.legend).from_map(classes, Grid(model.recipe.cell))
        # Noise that the job found is left out of its features, and is not marked in the user's clouds.
        source = replace(
            self.clouds, recipe=replace(self.clouds.recipe, denoise=False), counts=Counter(), prepared=None
        )
        if self.codes is None:
            source = replace(source, heights=Heights.of(source.survey, (), None, normalized=True))
        write_into(folder / _FOLDER, self.inputs, source, None, [], fields)

    def _fields(self, legend: Legend) -> "PointClasses":
        from landecho.features.point_classes import PointClasses
        from landecho.jobs.rewriting import cloud_names

        assert self.clouds
        fields = PointClasses.of(legend, self.clouds.survey, self.clouds.heights, self.codes)
        cloud_names(self.clouds.survey, fields)
        return fields
