"""The accuracy of classes in a few lines of text."""

from typing import Any


def class_lines(summary: dict[str, Any]) -> list[str]:
    if summary["overall_accuracy"] is None:
        return []
    headline = "Held-out accuracy" if "validation" in summary else "Overall accuracy"
    headline += f" {_percent(summary['overall_accuracy'])} %"
    if interval := summary.get("overall_accuracy_interval"):
        headline += f" (95 % interval {_percent(interval[0])} to {_percent(interval[1])})"
    headline += "" if summary["kappa"] is None else f", kappa {summary['kappa']:.3f} ({summary['agreement']})"
    headline += f", n = {summary['n']:,}" + (f", by {summary['method']}" if "method" in summary else "")
    columns = {
        "Class": summary["classes"],
        "n": [f"{sum(column):,}" for column in zip(*summary["matrix"], strict=True)],
        "User's %": [_percent(summary["users_accuracy"][name]) for name in summary["classes"]],
        "Producer's %": [_percent(summary["producers_accuracy"][name]) for name in summary["classes"]],
    }
    largest = max(filter(None, (summary.get("area") or {}).values()), default=0)
    decimals = 0 if largest > 1000 else 2 if largest > 1 else 3 if largest > 0.1 else 5
    for title, key in (("Area, ha", "area"), ("+/- 95 %", "area_ci95")):
        if any(values := [(summary.get(key) or {}).get(name) for name in summary["classes"]]):
            columns[title] = ["-" if value is None else f"{value:,.{decimals}f}" for value in values]
    padded = [
        [
            (str.ljust if title == "Class" else str.rjust)(cell, max(map(len, [title, *cells])))
            for cell in [title, *cells]
        ]
        for title, cells in columns.items()
    ]
    lines = [headline, *("  " + "  ".join(row) for row in zip(*padded, strict=True))]
    main = summary.get("main_classes")
    return lines + ([f"On the main classes ({main['label']}): {_percent(main['overall_accuracy'])} %"] if main else [])


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{100 * share:.1f}"
