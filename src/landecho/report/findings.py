"""What the figures mean, in sentences for both the terminal and the page."""

from typing import Any

from landecho.errors import counted, listing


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


def tree_findings(summary: dict[str, Any]) -> list[str]:
    findings = [
        f"Found {counted(summary['trees'], 'tree')} on {summary['scanned_ha']:,.2f} ha: "
        f"{summary['stems_per_ha']:,.0f} per hectare, of mean height {summary['mean_height']:.1f} m."
    ]
    if scores := summary.get("detection"):
        findings.append(f"{scores['matched']:,} of {counted(scores['field_trees'], 'field tree')} were found: ")
        findings[-1] += f"recall {scores['recall']:.2f}"
        findings[-1] += "." if scores["f"] is None else f", precision {scores['precision']:.2f}, F {scores['f']:.2f}."
        if scores["height_rmse"] is not None:
            findings[-1] += f" Heights are off by {scores['height_bias']:+.1f} m, RMSE {scores['height_rmse']:.1f} m."
    if summary.get("overall_accuracy") is not None:
        guess, accuracy = summary["commonest_class_share"], summary["overall_accuracy"]
        findings.append(
            f"The model gets {summary['label']} right for {accuracy:.1%} of held-out trees, and always guessing the "
            f"commonest would for {guess:.1%}."
        )
        if (summary["overall_accuracy_interval"] or [accuracy])[0] <= guess:
            findings[-1] += " It is not clearly better than guessing, and should not be relied on."
        elif summary["kappa"] <= 0.4:
            findings[-1] += " It is only a little better than guessing."
    return findings
