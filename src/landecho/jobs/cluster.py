"""Unsupervised and hybrid classification."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from landecho.engine.run import Run
from landecho.errors import LandechoError, counted
from landecho.features.borders import note_black_border
from landecho.features.option_numbers import whole_within
from landecho.features.options import Names, names_in, one_of
from landecho.features.raster_sample import sample_raster
from landecho.formats.centres import read_centres
from landecho.formats.images import Layout
from landecho.formats.labels import Legend
from landecho.formats.outputs import Output
from landecho.formats.paths import PathLike, located
from landecho.formats.stack import Stack
from landecho.jobs.cluster_fitting import Spectral, from_areas, from_patches, scaling_of
from landecho.jobs.cluster_mapping import ClusterMapping, cluster_statistics
from landecho.jobs.cluster_results import cluster_facts, write_cluster_model, write_plot, write_statistics
from landecho.jobs.inputs import Inputs
from landecho.jobs.results import Summary, deliver_image, stage_file
from landecho.learn.clustering.methods import Clustering
from landecho.learn.clustering.naming import Naming

if TYPE_CHECKING:
    from landecho.formats.marks import ShapeMarks

_USUAL_PIXELS, _MOST_PIXELS = 100_000, 2_000_000
_USUAL_VALUES, _MOST_VALUES = 5_000_000, 20_000_000  # pixels times bands
_NAMING_PIXELS = 200_000


def cluster(
    rasters: Any,
    *,
    method: str = "kmeans",
    clusters: int | None = None,
    start: str | None = None,
    centres: Any = None,
    iterations: int | None = None,
    changed: float | None = None,
    movement: float | None = None,
    min_clusters: int | None = None,
    max_clusters: int | None = None,
    max_sd: float | None = None,
    min_distance: float | None = None,
    min_share: float | None = None,
    bins: int | None = None,
    connectivity: int | None = None,
    standardize: bool = False,
    max_samples: int | None = None,
    samples: Any = None,
    label: str | None = None,
    radius: float | str | None = None,
    x: str | None = None,
    y: str | None = None,
    hybrid: str | None = None,
    areas: Any = None,
    statistics: PathLike | None = None,
    figure: PathLike | None = None,
    save_model: PathLike | None = None,
    seed: int = 0,
    band: Names | int | None = None,
    band_names: Names | None = None,
    nodata: float | None = None,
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
) -> Any:
    """Group the pixels into spectral classes, and name these by `samples` where they are given.

    `method` is kmeans, isodata, peaks, rgb, amoeba, agglomerative, divisive or som. With a `hybrid` of patches or
    areas, the clusters train maximum likelihood. Returns an `Image`, or the summary when `output` is given.
    """
    hybrid = _checked_hybrid(hybrid, areas)
    if label is not None and samples is None:
        raise LandechoError("--label names a column of --samples. Give both, or neither.")
    options = {"label": label, "radius": radius, "x": x, "y": y}
    with Run.of(cluster, locals()) as run:
        inputs = Inputs(run, crs, force_crs, encoding)
        note_black_border(stack := inputs.stack(rasters, band_names, nodata), run.note)
        stack = stack.chosen(names_in(band))
        size = _sample_size(max_samples, len(stack.names))
        inputs.paths += [located(centres)] if isinstance(centres, str | Path) else []
        given = None if centres is None else read_centres(centres, stack.names, inputs.table)
        rules = iterations, changed, movement, min_clusters, max_clusters, max_sd, min_distance, min_share
        clustering = Clustering(method, seed, clusters, start, given, *rules, bins, connectivity)
        _check_uses(clustering.method, hybrid, save_model is not None)
        clustering.note_unused(run.note)
        marks = None if samples is None else inputs.marks(inputs.labels(samples, label), stack, options)
        places = None if areas is None else _areas(inputs, areas, stack)
        table_draft, plot_draft, model_draft = (
            None if path is None else run.stage(Output.file(path, suffixes, overwrite=overwrite, inputs=inputs.paths))
            for path, suffixes in ((statistics, [".csv", ".parquet"]), (figure, [".png"]), (save_model, [".landecho"]))
        )
        run.output = None
        draft = stage_file(inputs, output, overwrite, raster=True)

        sample = sample_raster(stack, run, size, seed=seed).values
        scaling = scaling_of(sample, standardize)
        _note_uneven_bands(sample, stack.names, standardize, run)
        if places:
            spectral = from_areas(sample, scaling, clustering, places, stack, run, size)
        else:
            spectral = Spectral.fitted(sample, scaling, clustering)
            if len(spectral) < clustering.count and clustering.method not in ("isodata", "peaks", "rgb"):
                run.note(f"The pixels fill only {counted(len(spectral), 'cluster')}.")
            spectral = from_patches(spectral, stack, run, size, seed) if hybrid else spectral
        mapping, naming = ClusterMapping(spectral, stack), None
        if clustering.method == "amoeba":
            mapping = mapping.with_amoeba(run, connectivity or 8, max_sd)
        if marks:
            from landecho.features.pixel_samples import pixel_samples

            known = pixel_samples(stack, marks, run, most=_NAMING_PIXELS, seed=seed)
            naming = Naming.of(spectral.label(known.values), len(spectral), known.classes, known.legend)
        sums = np.zeros((len(spectral), 1 + 2 * len(stack.names)))

        def finish() -> Summary:
            rows = cluster_statistics(spectral, sums, stack.names, naming)
            facts = cluster_facts(clustering.method, hybrid, spectral, naming)
            if table_draft:
                write_statistics(rows, table_draft)
            if plot_draft:
                write_plot(spectral, stack, naming, plot_draft)
            if model_draft:
                write_cluster_model(spectral, stack, naming, facts, model_draft)
            return facts | {"statistics": rows}

        codes, layout = _legend(len(spectral), naming)
        return deliver_image(mapping.windows(run, codes, sums), stack.grid, layout, draft, run, finish)


def _sample_size(given: int | None, bands: int) -> int:
    if given is None:
        return min(_USUAL_PIXELS, _USUAL_VALUES // bands)
    return whole_within(given, 100, min(_MOST_PIXELS, _MOST_VALUES // bands), "--max-samples")


def _checked_hybrid(hybrid: str | None, areas: Any) -> str | None:
    hybrid = one_of(hybrid, ["patches", "areas"], "--hybrid") if hybrid else None if areas is None else "areas"
    if (hybrid == "areas") != (areas is not None):
        raise LandechoError("--hybrid areas goes with --areas: a few polygons that each hold many kinds of cover.")
    return hybrid


def _check_uses(method: str, hybrid: str | None, saved: bool) -> None:
    if hybrid and method == "amoeba":
        raise LandechoError("A hybrid classifies each pixel alone, and amoeba does not. Choose another --method.")
    if saved and not hybrid and method in ("peaks", "rgb", "amoeba"):
        raise LandechoError(
            f"The clusters of {method} cannot be saved as a model. Use another --method, or a --hybrid."
        )


def _areas(inputs: Inputs, areas: Any, stack: Stack) -> "ShapeMarks":
    """As one class, so that they may overlap."""
    from landecho.formats.marking import shape_marks

    marks = shape_marks(inputs.table(areas), None, stack, note=inputs.run.note, crs=inputs.crs)
    return replace(marks, legend=Legend("area", ("areas",)), classes=np.zeros_like(marks.classes))


def _note_uneven_bands(sample: np.ndarray, names: tuple[str, ...], standardize: bool, run: Run) -> None:
    variances = sample.var(axis=1)
    if not standardize and np.count_nonzero(variances) > 1 and variances.max() > 0.99 * variances.sum():
        run.note(
            f"{names[variances.argmax()]} varies so much that the other bands hardly count. --standardize evens them."
        )


def _legend(count: int, naming: Naming | None) -> tuple[np.ndarray, Layout]:
    """The map's code for nodata and for each cluster."""
    if naming is None:
        return np.arange(count + 1), Layout.of_classes("cluster", {code: str(code) for code in range(1, count + 1)})
    legend = naming.full_legend
    layout = Layout.of_classes(legend.label, dict(zip(legend.codes, legend.names, strict=False)))
    return np.append(0, np.array(legend.codes)[naming.classes]).astype(layout.dtype), layout
