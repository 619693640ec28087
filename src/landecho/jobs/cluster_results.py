"""What `cluster` says and writes beside its map."""

from pathlib import Path
from typing import Any

import numpy as np

from landecho.errors import counted, listing
from landecho.formats.colours import class_colours
from landecho.formats.stack import Stack
from landecho.jobs.cluster_fitting import Spectral, scaled
from landecho.jobs.results import Summary
from landecho.learn.clustering.naming import Naming

_MOSTLY = 0.9
_REASONS = {
    "changed": "few pixels changed cluster",
    "movement": "the centres had stopped moving",
    "iterations": "that is the limit; to go on, give the table from --statistics as --centres",
}


def cluster_facts(method: str, hybrid: str | None, spectral: Spectral, naming: Naming | None) -> Summary:
    _, iterations, stopped, _ = spectral.clusters
    ending = f" It stopped after {counted(iterations, 'iteration')}, as {_REASONS[stopped]}." if stopped else ""
    findings = [f"{method} gave {counted(len(spectral), 'cluster')}.{ending}"]
    findings += ["The map is by maximum likelihood, trained on these."] * bool(hybrid)
    if method == "peaks" and np.bincount(spectral.label(spectral.sample)).max() > _MOSTLY * spectral.sample.shape[1]:
        findings.append("Nearly all pixels share one peak. Try other bands, or another --method.")
    facts = {"method": method, "clusters": len(spectral), "centres": spectral.centres.tolist(), "findings": findings}
    facts |= {"hybrid": hybrid, "iterations": iterations or None, "stopped": stopped}
    if naming is None:
        return facts
    unnamed = (np.flatnonzero(~naming.counts.any(axis=1)) + 1).tolist()
    findings += [f"Cluster {cluster + 1} is mixed: {naming.mixture(cluster)}." for cluster in naming.mixed[:10]]
    findings += [f"{len(naming.mixed) - 10} more are mixed."] * (len(naming.mixed) > 10)
    findings += [f"Clusters without samples stay unclassified: {listing(unnamed, 12)}."] * bool(unnamed)
    findings += [f"No cluster is mostly {listing(naming.lost, 12)}. More clusters may find them."] * bool(naming.lost)
    return facts | {
        "classes": list(naming.legend.names),
        "samples_by_cluster": naming.counts.tolist(),
        "mixed": (naming.mixed + 1).tolist(),
        "unnamed": unnamed,
    }


def write_statistics(rows: list[dict[str, Any]], path: Path) -> None:
    import pandas as pd

    from landecho.formats.tables import write_table

    write_table(pd.DataFrame(rows), path)


def write_plot(spectral: Spectral, stack: Stack, naming: Naming | None, path: Path) -> None:
    from landecho.report.cluster_figures import draw_feature_space
    from landecho.report.figures import png

    numbers = {cluster + 1: str(cluster + 1) for cluster in range(len(spectral))}
    endings = [f" {naming.legend.with_unclassified[k]}" for k in naming.classes] if naming else [""] * len(numbers)
    legend = [
        (f"{code}{ending}", colour)
        for (code, colour), ending in zip(class_colours(numbers).items(), endings, strict=True)
    ]
    labels = spectral.label(spectral.sample).astype(int)
    picture = png(lambda figure: draw_feature_space(figure, spectral.sample, labels, stack.names, legend), 12, 4.4)
    path.write_bytes(picture)


def write_cluster_model(spectral: Spectral, stack: Stack, naming: Naming | None, facts: Summary, path: Path) -> None:
    from landecho.features.image_recipe import ImageRecipe
    from landecho.formats.labels import Legend
    from landecho.learn.clustering.classifiers import by_names, by_nearest_centre
    from landecho.model.class_model import ClassModel
    from landecho.model.file import write_model

    scaling, centres = spectral.scaling, spectral.clusters.centres
    classifier = spectral.likelihood or by_nearest_centre(centres, scaled(spectral.sample, scaling), scaling)
    model = ClassModel(
        image=ImageRecipe(stack.all_names, stack.named),
        summary={key: facts[key] for key in ("method", "clusters", "centres")},
        legend=naming.full_legend if naming else Legend("cluster", tuple(str(k + 1) for k in range(len(spectral)))),
        names=stack.names,
        columns=stack.all_names,
        classifier=by_names(classifier, naming) if naming else classifier,
        ranges=np.array([spectral.sample.min(axis=1), spectral.sample.max(axis=1)]),
    )
    write_model(model, path)
