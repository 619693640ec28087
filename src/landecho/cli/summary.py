"""A job's summary in a few lines of text."""

from typing import Any

from landecho.cli.class_summary import class_lines
from landecho.errors import counted

_COUNTS = {"files": "file", "points": "point", "rows": "row", "cells": "cell", "stands": "stand", "trees": "tree"}
_OUTCOMES = ("ground", "low_noise", "high_noise", "kept")


def score_lines(summary: dict[str, Any]) -> list[str]:
    lines = class_lines(summary) if "matrix" in summary else []
    for name, scores in summary.get("targets", {}).items():
        percent = "" if scores["rmse_percent"] is None else f" ({scores['rmse_percent']:.1f} %)"
        lines += [
            f"{name}: held-out RMSE {scores['rmse']:.4g}{percent}, bias {scores['bias']:+.3g}, "
            f"R2 {scores['r2']:.2f}, n = {scores['n']}",
            f"  {scores['model']}",
        ]
        if scores["model"] != scores["equation"]:
            lines.append(f"  Best plain equation (RMSE {scores['plain']['rmse']:.4g}): {scores['equation']}")
        if test := scores.get("test"):
            lines.append(f"  On {counted(test['n'], 'test plot')}: RMSE {test['rmse']:.4g}, bias {test['bias']:+.3g}")
        if mean := summary.get("area_means", {}).get(name):
            lines.append(f"  Mean of the whole area: {mean['mean']:.4g}, standard error {mean['se']:.3g}")
    lines += [summary["validation"]] if "validation" in summary else []
    return lines + (_tending_lines(summary["tending"]) if "tending" in summary else [])


def _tending_lines(tending: dict[str, Any]) -> list[str]:
    lines = [
        f"Tending, {name.replace('_', ' ')}: {scores['overall_accuracy']:.1%} right, kappa {scores['kappa']:.2f}"
        for name, scores in tending["models"].items()
    ]
    if "advice" in tending:
        counts = ", ".join(f"{advice} {count:,}" for advice, count in tending["advice"].items())
        lines.append(f"Advice for stands: {counts}. That saves {tending['visits_saved']:.0%} of the visits.")
    return lines


def summary_lines(summary: dict[str, Any]) -> list[str]:
    lines = score_lines(summary) + summary.get("findings", []) + summary.get("truth", [])
    sizes = [counted(summary[key], noun) for key, noun in _COUNTS.items() if isinstance(summary.get(key), int)]
    sizes += [f"{summary[key]:,} {key.replace('_', ' ')}" for key in _OUTCOMES if key in summary]
    if "shape" in summary:
        sizes.append("{} x {} cells, {}".format(*summary["shape"], counted(len(summary["bands"]), "band")))
    if summary["output"]:
        lines.append(f"Wrote {summary['output']}" + (f" ({', '.join(sizes)})." if sizes else "."))
    return lines + ([f"Open {summary['report']}"] if summary.get("report") else [])
