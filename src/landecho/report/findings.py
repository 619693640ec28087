"""What the figures mean, in sentences for both the terminal and the page."""

from typing import Any

from landecho.errors import listing


def comparison_findings(summary: dict[str, Any]) -> list[str]:
    best, methods = summary["method"], summary["methods"]
    scores = (f"{name} {row['overall_accuracy']:.1%}" for name, row in methods.items())
    findings = [f"Methods: {listing(scores, len(methods))}."]
    if len(methods) > 1:
        alike = [name for name, row in methods.items() if name != best and row["mcnemar_p"] >= 0.05]
        findings.append(
            (f"The samples cannot tell {best} from {listing(alike, 12)}." if alike else f"{best} is clearly the best.")
            + " The top score of several is somewhat flattered by being picked."
        )
    for step in summary["steps"]:
        low, high = step["difference_interval"]
        findings.append(
            f"From {step['from']} to {step['to']}, {summary['leading_method']} goes to {step['overall_accuracy']:.1%}: "
            f"{100 * step['difference']:+.1f} points (95 % interval {100 * low:+.1f} to {100 * high:+.1f}, "
            f"McNemar p {'< 0.001' if step['mcnemar_p'] < 0.001 else format(step['mcnemar_p'], '.2g')})."
        )
    for title, features in summary["set_features"].items():
        findings += [f"{title} is {listing(features, 12)}."] if title.endswith(" + best texture") else []
    counts = summary["feature_counts"]
    enough = next(count for count, row in counts.items() if row["difference"] > -0.01)
    if enough != list(counts)[-1]:
        findings.append(
            f"With the best {enough} features, {summary['counted_method']} is within a point of all {list(counts)[-1]}."
        )
    return findings
