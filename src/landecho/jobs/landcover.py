"""From rasters or clouds and samples to a land-cover map and its report."""

from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from landecho.engine.run import Run
from landecho.errors import LandechoError
from landecho.features.options import Names
from landecho.formats.images import Image, Layout, file_or_image
from landecho.formats.paths import PathLike
from landecho.formats.tables import write_table
from landecho.image.overview import Overview
from landecho.jobs.class_mapping import MapFacts
from landecho.jobs.cleaning import Cleaning
from landecho.jobs.inputs import Inputs
from landecho.jobs.labelled import Labelled
from landecho.jobs.pixel_scene import PixelScene
from landecho.jobs.point_writing import PointWriting
from landecho.jobs.results import Summary, closing_with_report, stage_folder, write_report
from landecho.jobs.scenes import Scene
from landecho.jobs.sources import kind_of
from landecho.learn.classes.learner import Learner
from landecho.learn.classes.methods import Parameters
from landecho.model.class_model import CONFIDENCE, ClassModel
from landecho.model.file import write_model

if TYPE_CHECKING:
    import pandas as pd

    from landecho.formats.channels import ChannelsOption

_MAP, _CONFIDENCE, _MAIN, _OBJECTS = "map.tif", "confidence.tif", "main-classes.tif", "objects.gpkg"
_FILES = (_MAP, _CONFIDENCE, _MAIN, _OBJECTS, "model.landecho", "held-out.csv")


@dataclass(frozen=True, repr=False)
class Landcover:
    """`map`, `confidence` and `objects` are None where they were written to a folder, as they can be very large."""

    summary: Summary
    model: ClassModel
    held_out: "pd.DataFrame"
    map: Image | None
    confidence: Image | None
    objects: "pd.DataFrame | None"

    def __repr__(self) -> str:
        return f"Landcover({self.model!r})"


def landcover(
    source: Any,
    *,
    samples: Any,
    label: str | None = None,
    radius: float | str | None = None,
    x: str | None = None,
    y: str | None = None,
    max_samples: int = 50_000,
    method: str = "auto",
    parameters: Parameters = None,
    balance: bool | None = None,
    use: Names | None = None,
    skip: Names | None = None,
    select: int | str | None = None,
    ranking: str = "information-gain",
    group: str | None = None,
    folds: int = 5,
    blocks: float | None = None,
    seed: int = 0,
    unit: str | None = None,
    zones: Any = None,
    cell: float | None = None,
    scale: float | None = None,
    texture: Any = None,
    measures: Names | None = None,
    band: Names | None = None,
    band_names: Names | None = None,
    nodata: float | None = None,
    majority: int | None = None,
    sieve: int | None = None,
    write_points: bool = False,
    codes: Any = None,
    channels: "ChannelsOption" = None,
    set: Names | None = None,
    floor: float | None = None,
    ceiling: float | None = None,
    returns: str | None = None,
    dtm: PathLike | None = None,
    normalized: bool = False,
    ground_classes: Any = None,
    drop_overlap: bool = False,
    denoise: bool = True,
    calibrate: bool = False,
    crs: Any = None,
    force_crs: Any = None,
    encoding: str | None = None,
    output: PathLike | None = None,
    overwrite: bool = False,
    workers: int | None = None,
    memory: str | float | None = None,
    scheduler: Any = None,
    skip_damaged: bool = False,
    quiet: bool = False,
) -> Landcover:
    """Learn the classes of `samples`, score them on held-out places, and map them.

    Rasters are classified by pixel and clouds by object, unless `unit` says otherwise. With `output`, the results and a
    report are written to that folder.
    """
    options = dict(locals())
    learner, cleaning = Learner.from_options(options), Cleaning(majority, sieve)
    if kind_of(source, frame_is_table=False) == "table":
        raise LandechoError("landcover maps rasters or clouds. For a table, use train and predict.")
    if str(unit).lower() == "tree":
        raise LandechoError("--unit tree goes with compare. To classify trees, use the command trees.")
    with Run.of(landcover, locals()) as run:
        inputs = Inputs(run, crs, force_crs, encoding)
        labelled = Labelled.opened(options, inputs)
        scene, points = labelled.scene, PointWriting.opened(options, labelled, inputs)
        assert scene
        folder = stage_folder(inputs, output, overwrite, [*_FILES, *points.names])

        with run.importing(("landecho.report.landcover",) if folder else ()):
            validation = labelled.validation
        training = labelled.fit(learner, importance=True)
        model, held_out = training.model, training.held_out
        summary = model.summary
        if cleaning:
            held_out = cleaning.held_out(held_out, validation, scene)
            summary = summary | validation.scores(held_out) | {"accuracy_before_cleaning": summary["overall_accuracy"]}
        overviews = Overview(scene.stack.covered), Overview(scene.stack.covered)
        facts, the_map, sureness = _map(scene, model, cleaning, folder, *overviews)
        objects = None
        if not isinstance(scene, PixelScene) and scene.noun != "cell":
            from landecho.jobs.object_tables import deliver_objects

            objects = deliver_objects(scene, model, folder and folder / _OBJECTS)
        summary = summary | scene.facts | facts | {"separability": validation.separability(model.summary["ranking"])}
        table = labelled.predictions({"": held_out})
        if folder is None:
            return Landcover(summary | closing_with_report(run), model, table, the_map, sureness, objects)
        from landecho.report.landcover import landcover_page

        points.write(folder, folder / _MAP, model)
        summary |= closing_with_report(run)
        write_table(table, folder / "held-out.csv")
        write_model(model, folder / "model.landecho")
        settings = labelled.settings | {"Majority window": majority, "Sieve size": sieve}
        page = landcover_page(summary, model, validation, held_out, scene.stack.grid, *overviews, settings)
        write_report(folder, page, summary)
        return Landcover(summary, model, table, None, None, None)


def _map(
    scene: Scene, model: ClassModel, cleaning: Cleaning, folder: Path | None, classes: Overview, confidence: Overview
) -> tuple[Summary, Image | None, Image | None]:
    stack, run, legend = scene.stack, scene.run, model.legend
    facts, opened = MapFacts(model, stack, run), partial(file_or_image, grid=stack.grid, workers=run.workers)
    with ExitStack() as files:
        write_map, the_map = files.enter_context(opened(folder and folder / _MAP, layout=facts.layout))
        write_sureness, sureness = files.enter_context(
            opened(folder and folder / _CONFIDENCE, layout=Layout((CONFIDENCE,)))
        )
        write_main = None
        if legend.parents and folder:
            (main, main_of), main_codes = legend.main(), np.zeros(max(legend.codes) + 1, np.uint16)
            main_codes[list(legend.codes)] = np.array(main.codes)[main_of[:-1]]
            layout = Layout.of_classes(main.label, main.map_classes(model.classifier.can_reject))
            write_main, _ = files.enter_context(opened(folder / _MAIN, layout=layout))

        def raw() -> Any:
            for window, mapped in scene.mapped(model, confidence=True):
                assert mapped.confidence is not None
                write_sureness(window, mapped.confidence)
                confidence.add(window, mapped.confidence, mapped.codes > 0)
                yield window, facts.noted(mapped)

        for window, codes in cleaning.cleaned(raw(), stack, facts.layout, run):
            write_map(*facts.counted(window, codes))
            classes.add(window, codes, codes > 0)
            if write_main:
                write_main(window, main_codes[codes])
    return facts.summary(scene.noun), the_map, sureness
